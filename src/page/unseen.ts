// What a page shows that its host has not shown before. Its text is cut into lines, and those into runs of up to four
// words. No run crosses from one row, item or link to the next, so the same rows in another order show nothing new.
import { unescape } from 'node:querystring';
import { hasAssetExtension } from '../policy/asset-extension.js';
import type { Unseen } from '../policy/endless.js';
import { pathOf } from '../policy/identity.js';
import { Tokenizer } from './html/tokenizer.js';

/** Remembers a hash, and returns true if it had not been met. */
export type Remember = (hash: number) => boolean;

const WORDS_IN_A_RUN = 4;
/** Some scripts have no spaces, so text that is not ASCII is cut into words of this many bytes. */
const MAX_WIDE_BYTES = 12;
/** A calendar has the same days in every year, so all years count as one word. */
const ANY_YEAR = 1;
const MEDIA = new Set(['img', 'video', 'audio', 'source', 'embed']);
/** A query that holds an address, as that of a tracking pixel or a QR code does. */
const ECHOES_URL = /\?.*(?:\/|%2f)/i;

const [HEX_LETTER, LETTER, CAPITAL, DIGIT, WIDE] = [1, 2, 4, 8, 16];
const KIND_OF_BYTE = new Uint8Array(256)
  .fill(DIGIT, 0x30, 0x3a)
  .fill(CAPITAL, 0x41, 0x5b)
  .fill(HEX_LETTER, 0x61, 0x67)
  .fill(LETTER, 0x67, 0x7b)
  .fill(WIDE, 0x80);

const FNV_START = 0x811c9dc5 | 0;
const FNV_PRIME = 0x01000193;

export function hashOfText(text: string): number {
  let hash = FNV_START;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), FNV_PRIME);
  return hash;
}

interface WordReader {
  /** `kinds` has the kinds of all its bytes but a leading capital. */
  onWord(hash: number, kinds: number): void;
}

function readWords(bytes: Buffer, start: number, end: number, reader: WordReader): void {
  for (let at = start; at < end;) {
    const first = KIND_OF_BYTE[bytes[at]!]!;
    if (first === 0) {
      at++;
      continue;
    }
    const from = at;
    const isWide = first === WIDE;
    const stop = isWide ? Math.min(end, at + MAX_WIDE_BYTES) : end;
    let hash = Math.imul(FNV_START ^ (bytes[at]! | (isWide ? 0 : 0x20)), FNV_PRIME);
    let kinds = first & ~CAPITAL;
    for (at++; at < stop; at++) {
      const kind = KIND_OF_BYTE[bytes[at]!]!;
      if (kind === 0 || (kind === WIDE) !== isWide) break;
      kinds |= kind;
      hash = Math.imul(hash ^ (bytes[at]! | (isWide ? 0 : 0x20)), FNV_PRIME);
    }
    const isYear = kinds === DIGIT && at - from === 4 && (bytes[from] === 0x31 || bytes[from] === 0x32);
    reader.onWord(isYear ? ANY_YEAR : hash, kinds);
  }
}

/** A word as people write one, and no token such as `3fa9`, `beef` or `xKqP`. */
const isName = (kinds: number): boolean => (kinds & (LETTER | WIDE)) !== 0 && (kinds & (CAPITAL | DIGIT)) === 0;

class Runs implements WordReader {
  readonly unseen: Unseen = { words: 0, wordsOfProse: 0, names: 0, pictures: 0, labelled: [], discouraged: [] };
  private readonly ownWords = new Set<number>();
  private readonly names: number[] = [];
  private hash = 0;
  private length = 0;
  private nameCount = 0;
  private hasDigit = false;
  private hasOwnWord = false;
  /** Of the link whose text is being read. */
  private href: string | undefined;

  constructor(
    url: string,
    private readonly remember: Remember,
  ) {
    const spellings = Buffer.from(`${pathOf(url)} ${unescape(pathOf(url))}`);
    readWords(spellings, 0, spellings.length, { onWord: (hash) => this.ownWords.add(hash) });
  }

  onWord(hash: number, kinds: number): void {
    this.hash = Math.imul((this.hash << 5) ^ (this.hash >>> 27) ^ hash, FNV_PRIME);
    this.hasDigit ||= (kinds & DIGIT) !== 0;
    this.hasOwnWord ||= this.ownWords.has(hash);
    if (isName(kinds) && !this.ownWords.has(hash)) this.names[this.nameCount++] = hash;
    if (++this.length === WORDS_IN_A_RUN) this.endRun();
  }

  endRun(): void {
    if (this.length === 0) return;
    const { unseen } = this;
    const isNew = !this.hasOwnWord && this.remember(this.hash);
    if (isNew) {
      unseen.words += this.length;
      if (this.href !== undefined) unseen.labelled.push(this.href);
      if (!this.hasDigit) unseen.wordsOfProse += this.length;
    }
    if (isNew || this.hasOwnWord) {
      for (let n = 0; n < this.nameCount; n++) if (this.remember(this.names[n]!)) unseen.names++;
    }
    this.hash = this.length = this.nameCount = 0;
    this.hasDigit = this.hasOwnWord = false;
  }

  /** At the start tag of a link, or without one at its end. */
  onLink(start: Tokenizer | undefined): void {
    this.endRun();
    this.href = start?.attribute('href');
    if (this.href !== undefined && /nofollow/i.test(start!.attribute('rel') ?? ''))
      this.unseen.discouraged.push(this.href);
  }

  /** What a form shows in a field is a line of its own. */
  onField(tokens: Tokenizer): void {
    if (!/^(?:|text|search|email|url|tel|number)$/i.test(tokens.attribute('type') ?? '')) return;
    const value = Buffer.from(tokens.attribute('value') ?? '');
    this.endRun();
    readWords(value, 0, value.length, this);
    this.endRun();
  }

  onMedia(tokens: Tokenizer): void {
    const source = tokens.attribute('data-src') ?? tokens.attribute('src');
    if (!source || /^[01](?:px)?$/.test(tokens.attribute('width') ?? '')) return;
    // The query of a file only defeats caches. A script may serve a photograph, but also a CAPTCHA.
    const path = source.split('?', 1)[0]!;
    if (path === source || hasAssetExtension(`http://host/${path}`))
      this.unseen.pictures += Number(this.remember(hashOfText(path)));
    else if (!ECHOES_URL.test(source)) this.unseen.names += Number(this.remember(hashOfText(source)));
  }
}

/** Any charset that keeps ASCII as it is will do, since bytes are only compared. */
export function unseenIn(html: Buffer, url: string, remember: Remember): Unseen {
  const runs = new Runs(url, remember);
  const tokens = new Tokenizer(html);
  for (;;) {
    const token = tokens.next();
    readWords(html, tokens.textStart, tokens.textEnd, runs);
    if (token === 'eof') break;
    if (token !== 'start' && token !== 'end') continue;
    const { name, block, content } = tokens.tag;
    // The cells of a row stay together, or a table of small numbers would soon show nothing new.
    if (block ? name !== 'td' && name !== 'th' : name === 'label') runs.endRun();
    if (name === 'a') runs.onLink(token === 'start' ? tokens : undefined);
    if (token === 'end') continue;
    if (name === 'input') runs.onField(tokens);
    else if (MEDIA.has(name)) runs.onMedia(tokens);
    else if (content !== undefined && !tokens.selfClosing) {
      tokens.readContent(token);
      if (content === 'rcdata') readWords(html, tokens.textStart, tokens.textEnd, runs);
    }
  }
  runs.endRun();
  return runs.unseen;
}
