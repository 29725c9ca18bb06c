// Text as a reader sees it: every run of white space is one space, characters of no width are gone, and it is in NFC.
// `VisibleText` does that to a page's bytes and `tidyText` to a string, and the two must agree.
import type { ByteText } from './byte-text.js';
import { decodeReference } from './entities.js';

const UNSEEN = /[\0\xad\u200b\u2060\ufeff]/g;

/** A cheap test for characters that NFC may change: any but Latin, Cyrillic, punctuation, kana, Han and Hangul. */
const MAY_COMPOSE = /[^\0-\u02ff\u0400-\u0482\u2010-\u205e\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3]/;
const MAY_BE_LONG_RUN = new RegExp(`${MAY_COMPOSE.source}{31}`);
let longRunOfMarks: RegExp | undefined;

/** Ordering a run of combining marks takes quadratic time, so a joiner is put after every thirty (UAX #15 §13). */
export function toNfc(text: string): string {
  if (!MAY_COMPOSE.test(text)) return text;
  if (!MAY_BE_LONG_RUN.test(text)) return text.normalize();
  longRunOfMarks ??= new RegExp(String.raw`[^\P{M}\u034f]{30}(?=[^\P{M}\u034f])`, 'gu');
  return text.replace(longRunOfMarks, '$&\u034f').normalize();
}

/** Keeps a space at either end, where a search pattern may mean it. */
export const collapseText = (text: string): string => toNfc(text.replace(UNSEEN, '').replace(/\s{2,}|[^\S ]/g, ' '));

export const tidyText = (text: string): string => collapseText(text).trim();

const SPACE = 0x20;
const HASH = 0x23;
const AMPERSAND = 0x26;
const SEMICOLON = 0x3b;

/** What an ASCII byte becomes; 0 for a byte that needs a closer look. */
const PLAIN = new Uint8Array(256)
  .map((_, byte) => (byte >= 0x80 || byte === AMPERSAND ? 0 : byte))
  .fill(SPACE, 0x09, 0x0e);

const isAlphanumeric = (byte: number): boolean => ((byte | 0x20) - 0x61) >>> 0 < 26 || (byte - 0x30) >>> 0 < 10;
const isUnseen = (code: number): boolean =>
  code === 0 || code === 0xad || code === 0x200b || code === 0x2060 || code === 0xfeff;
const isWideSpace = (code: number): boolean =>
  code === 0xa0 ||
  code === 0x1680 ||
  (code >= 0x2000 && code <= 0x200a) ||
  code === 0x2028 ||
  code === 0x2029 ||
  code === 0x202f ||
  code === 0x205f ||
  code === 0x3000;
/** Latin letters and general punctuation are in NFC as they stand. */
const mayCompose = (code: number): boolean => code >= 0x300 && (code < 0x2010 || code > 0x205e);

/** Larger pages get a buffer of their own, so that one of them does not hold memory for the rest of the crawl. */
const KEPT_UNITS = 1 << 20;
let kept = new Uint16Array(0);

/** Gathers one page's text as UTF-16. All instances share a buffer, so only the newest may be used. */
export class VisibleText {
  /** The units written so far. The buffer starts with a space, so that leading ones collapse into it. */
  length = 1;
  private readonly units: Uint16Array;
  private readonly bytes: Buffer;
  private readonly latin1: ByteText;
  private needsNfc = false;

  /** `bytes` are valid UTF-8. No text is longer in UTF-16 units than its markup is in bytes. */
  constructor(bytes: Buffer, latin1: ByteText) {
    const needed = bytes.length + 2;
    if (kept.length === 0) kept = new Uint16Array(KEPT_UNITS);
    this.units = needed <= KEPT_UNITS ? kept : new Uint16Array(needed);
    this.units[0] = SPACE;
    this.bytes = bytes;
    this.latin1 = latin1;
  }

  add(start: number, end: number, hasReferences: boolean): void {
    const { bytes, units } = this;
    let length = this.length;
    let last = units[length - 1]!;
    for (let at = start; at < end;) {
      const unit = PLAIN[bytes[at]!]!;
      if (unit === 0) {
        this.length = length;
        at = hasReferences && bytes[at] === AMPERSAND ? this.addReference(at, end) : this.addCharacter(at);
        length = this.length;
        last = units[length - 1]!;
        continue;
      }
      units[length] = unit;
      // Adds 0 after two spaces and else 1. A branch here would be mispredicted at most ends of words.
      length += (((unit ^ SPACE) | (last ^ SPACE)) + 0xffff) >>> 16;
      last = unit;
      at++;
    }
    this.length = length;
  }

  addGap(): void {
    if (this.units[this.length - 1] !== SPACE) this.units[this.length++] = SPACE;
  }

  slice(start = 0, end = this.length): string {
    const { units } = this;
    const from = start < end && units[start] === SPACE ? start + 1 : start;
    const to = from < end && units[end - 1] === SPACE ? end - 1 : end;
    const text = Buffer.from(units.buffer, from * 2, (to - from) * 2).toString('utf16le');
    return this.needsNfc ? toNfc(text) : text;
  }

  private addReference(start: number, end: number): number {
    const { bytes } = this;
    let at = start + 1;
    if (at < end && bytes[at] === HASH) at++;
    while (at < end && isAlphanumeric(bytes[at]!)) at++;
    if (at < end && bytes[at] === SEMICOLON) at++;
    const decoded = decodeReference(this.latin1.slice(start, at));
    for (let index = 0; index < decoded.length; index++) this.addUnit(decoded.charCodeAt(index));
    return at;
  }

  private addCharacter(at: number): number {
    const { bytes } = this;
    const lead = bytes[at]!;
    const size = lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    let code = size === 1 ? lead : lead & (0x7f >> size);
    for (let index = 1; index < size; index++) code = (code << 6) | (bytes[at + index]! & 0x3f);
    if (code > 0xffff) {
      this.addUnit(0xd7c0 + (code >> 10));
      code = 0xdc00 + (code & 0x3ff);
    }
    this.addUnit(code);
    return at + size;
  }

  private addUnit(unit: number): void {
    if (unit < 0x80 ? PLAIN[unit] === SPACE : isWideSpace(unit)) return this.addGap();
    if (isUnseen(unit)) return;
    if (mayCompose(unit)) this.needsNfc = true;
    this.units[this.length++] = unit;
  }
}
