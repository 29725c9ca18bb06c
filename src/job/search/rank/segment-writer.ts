// Builds one segment. Its pages go straight to the file, and its postings wait in memory, which `isFull` bounds.
import { writeFileSync } from 'node:fs';
import { crc32, deflateRawSync } from 'node:zlib';
import { detach } from '../../../page/detach.js';
import type { Chunk } from '../../chunks/chunks.js';
import { withoutDestinations } from '../../distinct/content-key.js';
import { languageOf, termsInPage } from './languages.js';
import { BUCKETS, type SegmentHead, type Span, bucketOf } from './segment-format.js';
import { runsIn, wordsOf } from './words.js';

const MAX_POSTINGS = 1_500_000;
const MAX_RUNS = 150_000;
const MAX_PAGES = 20_000;
const MAX_FILE_BYTES = 500_000_000;
/** A word in a heading counts this many times. */
const HEADING_WEIGHT = 3;
/** A chunk with this share of its text in links only points to where the answer is. */
const LINK_LIST_SHARE = 0.6;
const LANGUAGE_SAMPLE_LENGTH = 3000;

/** A list of 32-bit numbers that grows. */
class Numbers {
  private all = new Uint32Array(1024);
  length = 0;

  get values(): Uint32Array {
    return this.all.subarray(0, this.length);
  }

  push(value: number): void {
    if (this.length === this.all.length) {
      const longer = new Uint32Array(this.length * 2);
      longer.set(this.all);
      this.all = longer;
    }
    this.all[this.length++] = value;
  }
}

function pushVarint(bytes: number[], value: number): void {
  for (; value >= 128; value >>>= 7) bytes.push((value & 127) | 128);
  bytes.push(value);
}

function isLinkList(markdown: string, text: string): boolean {
  let linked = 0;
  for (const [label] of markdown.matchAll(/\[[^[\]]{0,300}\]\(/g)) linked += label.length;
  return linked > text.length * LINK_LIST_SHARE;
}

export class SegmentWriter {
  private readonly termIds = new Map<string, number>();
  /** For each language, the terms of each run of letters that has been met. Stemming is the costly step. */
  private readonly known = new Map<string, Map<string, number[]>>();
  private knownCount = 0;
  private readonly languages: Record<string, number> = {};
  private readonly postings = { terms: new Numbers(), chunks: new Numbers(), counts: new Numbers() };
  private readonly pageSpans = new Numbers();
  private readonly chunkPages = new Numbers();
  private readonly chunkLengths = new Numbers();
  private readonly linkLists = new Numbers();
  private readonly pageKeys: string[] = [];
  private fileBytes = 0;

  constructor(
    private readonly fd: number,
    private readonly version: string,
  ) {}

  get isFull(): boolean {
    const hasManyWords = this.postings.terms.length >= MAX_POSTINGS || this.knownCount >= MAX_RUNS;
    return hasManyWords || this.pageKeys.length >= MAX_PAGES || this.fileBytes >= MAX_FILE_BYTES;
  }

  add(key: string, declaredLanguage: string | undefined, chunks: Chunk[]): void {
    const texts = chunks.map(({ markdown }) => withoutDestinations(markdown));
    const sample = runsIn(texts.slice(0, 50).join(' ').slice(0, LANGUAGE_SAMPLE_LENGTH).toLowerCase());
    const words = sample.flatMap((run) => (/^\w+$/.test(run) ? run : wordsOf(run).map(({ text }) => text)));
    const language = languageOf(declaredLanguage, words);
    this.languages[language] = (this.languages[language] ?? 0) + 1;
    for (const [n, { title, headings, markdown }] of chunks.entries()) {
      const counts = new Map<number, number>();
      const length =
        this.count(texts[n]!, 1, language, counts) +
        this.count(headings.join(' '), HEADING_WEIGHT, language, counts) +
        this.count(title, 1, language, counts);
      for (const [term, count] of counts) {
        this.postings.terms.push(term);
        this.postings.chunks.push(this.chunkPages.length);
        this.postings.counts.push(count);
      }
      this.chunkPages.push(this.pageKeys.length);
      this.chunkLengths.push(length);
      this.linkLists.push(Number(isLinkList(markdown, texts[n]!)));
    }
    this.pageKeys.push(key);
    for (const number of this.write(deflateRawSync(JSON.stringify(chunks), { level: 1 }))) this.pageSpans.push(number);
  }

  finish(): void {
    const head: SegmentHead = {
      version: this.version,
      languages: this.languages,
      isFull: this.isFull,
      buckets: this.writePostings(),
      pageSpans: this.write(this.pageSpans.values),
      chunkPages: this.write(this.chunkPages.values),
      chunkLengths: this.write(this.chunkLengths.values),
      linkLists: this.write(this.linkLists.values),
      pageKeys: this.write(Buffer.from(JSON.stringify(this.pageKeys))),
    };
    this.write(Uint32Array.from(this.write(Buffer.from(JSON.stringify(head)))));
  }

  /** Adds the terms of `text` to `counts`, and returns how much that adds to the chunk's length. */
  private count(text: string, weight: number, language: string, counts: Map<number, number>): number {
    if (!this.known.has(language)) this.known.set(language, new Map());
    const known = this.known.get(language)!;
    let length = 0;
    for (const run of runsIn(text)) {
      for (const term of known.get(run) ?? this.learn(run, language, known)) {
        counts.set(term, (counts.get(term) ?? 0) + weight);
        length += weight;
      }
    }
    return length;
  }

  private learn(part: string, language: string, known: Map<string, number[]>): number[] {
    // A part of a string would keep its whole page in memory.
    const run = detach(part);
    const terms = wordsOf(run).flatMap(({ text }) => termsInPage(text, language));
    const ids = terms.map((term) => {
      if (!this.termIds.has(term)) this.termIds.set(term, this.termIds.size);
      return this.termIds.get(term)!;
    });
    known.set(run, ids);
    this.knownCount++;
    return ids;
  }

  private writePostings(): Span[] {
    const [terms, chunks, counts] = [
      this.postings.terms.values,
      this.postings.chunks.values,
      this.postings.counts.values,
    ];
    // Chains each term's postings in order. An entry is a posting's index plus one, so that 0 can end a chain.
    const first = new Uint32Array(this.termIds.size);
    const next = new Uint32Array(terms.length);
    for (let at = terms.length - 1; at >= 0; at--) {
      next[at] = first[terms[at]!]!;
      first[terms[at]!] = at + 1;
    }
    const buckets = Array.from({ length: BUCKETS }, (): string[] => []);
    for (const term of this.termIds.keys()) buckets[bucketOf(term)]!.push(term);
    return buckets.map((bucket) => {
      const bytes: number[] = [];
      for (const term of bucket) {
        const list: number[] = [];
        for (let entry = first[this.termIds.get(term)!]!, last = 0; entry > 0; entry = next[entry - 1]!) {
          pushVarint(list, chunks[entry - 1]! - last);
          pushVarint(list, counts[entry - 1]!);
          last = chunks[entry - 1]!;
        }
        for (const part of [Buffer.from(term), list]) {
          pushVarint(bytes, part.length);
          for (const byte of part) bytes.push(byte);
        }
      }
      return this.write(Uint8Array.from(bytes));
    });
  }

  private write(part: Uint8Array | Uint32Array): Span {
    writeFileSync(this.fd, part);
    this.fileBytes += part.byteLength;
    return [this.fileBytes - part.byteLength, part.byteLength, crc32(part)];
  }
}
