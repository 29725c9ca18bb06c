// A segment indexes some pages, and never changes once it is written. Its file is a row of parts:
//
//   each page's chunks     deflated JSON
//   buckets of postings    for each term: its length, its UTF-8, the length of its postings, and those
//   tables                 see `SegmentHead`
//   the head               JSON
//   the head's span        12 bytes
//
// A posting is two varints: how far its chunk is past the one before, and how often the chunk has the term.
import { crc32 } from 'node:zlib';

export const BUCKETS = 256;

/** Where a part is, and its checksum. */
export type Span = [offset: number, length: number, crc: number];

export interface SegmentHead {
  /** See `INDEX_VERSION`. */
  version: string;
  /** How many pages are in each. */
  languages: Record<string, number>;
  /** It could take no more pages. */
  isFull: boolean;
  buckets: Span[];
  /** Tables of 32-bit numbers: each page's span, and each chunk's page, count of words, and 1 if it is a list of links. */
  pageSpans: Span;
  chunkPages: Span;
  chunkLengths: Span;
  linkLists: Span;
  /** JSON: for each page, a key that changes whenever the page does. */
  pageKeys: Span;
}

export const bucketOf = (term: string): number => crc32(term) % BUCKETS;
