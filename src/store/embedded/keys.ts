// The one ordered keyspace. Keys are strings of bytes (latin1), compared unsigned; the first byte names the table.
//
// Every URL has a number, given out in order of arrival, and the other tables name it by that number. So a new URL is
// added at the end of each table, wherever it lies on its site, and a commit writes few pages of the file.
//
//   z block(4)                              the rows of eight URLs. It sorts last, where LMDB fills each page to the brim.
//   y number(4)                             a row's extras: its request, its context and the like
//   i slice(2) part(2), j slot(2)           the index from a URL's hash to its number: see index/url-index.ts
//   q host 00 rank(2) ordinal(6)            a pending URL (see rankOf); a queue is the range of one host
//   t host 00 rank(2) ordinal(6)            a URL that is set aside. Its rank holds the reason too.
//   c depth(4) number(6)                    a URL cut at the depth limit
//   x number(6)                             a URL that was removed or blocked
//   e number(4)                             a page's outlinks, while there is a depth limit
//   b host 00 rest                          a problem page
//   s serial(6)                             a seed
//   g rule 00 number(4)                     a URL that becomes a page if the job gains that seed rule
//   f rule                                  a seed rule: what is in scope, or a host that a seed names
//   h host                                  a queue's counts and status
//   d dueAt(6) host, p dueAt(6) host        open and parked queues, by when they are due
//   r host, w host                          retired queues and slowed hosts
//   k site                                  the cookies that a site has set
//   l count(6)                              the hashes that one commit's pages showed, by the count of all up to its end
//   v serial(6)                             the text of a `via` that is not a row, such as a robots.txt
//   n offset(6), o offset(6)                a record's notes; a record that a later one replaced
//   a serial(6)                             an archive file and its committed length
//   m name                                  the job: saved options, totals, lock, blocks
//
// Neighbours in q, t, c and x share a value: see url-lists.ts. In b, s and g the value is the URL's number. No host name or
// rule holds 00, so the range of one never takes in a neighbour's keys.
import { DraglineError } from '../../base/errors.js';
import { bounded, withoutHost } from '../rules/url-key.js';

export interface Range {
  start: string;
  /** Exclusive. */
  end: string;
}

export const MAX_NUMBER = 2 ** 48 - 1;
export const MAX_URLS = 2 ** 32 - 1;
export const MAX_DEPTH = 2 ** 32 - 1;

export const countedPast = (limit: number): DraglineError =>
  new DraglineError(
    'damaged',
    `The job has counted past ${limit}, the most that its store can order. Start a new job.`,
  );

export const packUint16 = (value: number): string => String.fromCharCode(value >> 8, value & 255);

const packUint32 = (value: number): string =>
  String.fromCharCode(value >>> 24, (value >>> 16) & 255, (value >>> 8) & 255, value & 255);

/** Six bytes, big-endian. */
export function packNumber(value: number): string {
  if (!(value >= 0 && value <= MAX_NUMBER)) throw countedPast(MAX_NUMBER);
  return packUint16(Math.floor(value / 2 ** 32)) + packUint32(value);
}

export function unpackNumber(key: string, at: number): number {
  let value = 0;
  for (let n = 0; n < 6; n++) value = value * 256 + key.charCodeAt(at + n);
  return value;
}

export const blockKey = (block: number): string => `z${packUint32(block)}`;

export const extrasKey = (number: number): string => `y${packUint32(number)}`;

/** Its end is the URL's `urlKey`. */
export const problemKey = (queue: string, key: string): string => `b${queue}\0${withoutHost(key, queue)}`;

export const cookiesKey = (site: string): string => `k${bounded(site)}`;

export const outlinksKey = (number: number): string => `e${packUint32(number)}`;

export const cutPrefix = (depth: number): string => `c${packUint32(depth)}`;

/** A pending URL's position within its queue: its rank, and then its ordinal. */
export const sortKeyOf = (rank: number, ordinal: number): string => packUint16(rank) + packNumber(ordinal);

export const SORT_KEY_BYTES = 8;

/** The table of the pending URLs, or of those that are set aside. */
export type QueueTable = 'q' | 't';

export const queueKey = (queue: string, sortKey: string, letter: QueueTable = 'q'): string =>
  `${letter}${queue}\0${sortKey}`;

export const queuePrefix = (queue: string, rank: number, letter: QueueTable): string =>
  queueKey(queue, packUint16(rank), letter);

export const queueRange = (queue: string, letter: QueueTable = 'q'): Range => ({
  start: `${letter}${queue}\0`,
  end: `${letter}${queue}\x01`,
});

export const seedRuleKey = (rule: string): string => `f${bounded(rule)}`;

export const awaitingKey = (rule: string, number: number): string => `g${bounded(rule)}\0${packUint32(number)}`;

export const awaitingRange = (rule: string): Range => ({ start: `g${bounded(rule)}\0`, end: `g${bounded(rule)}\x01` });

export const table = (letter: string): Range => ({ start: letter, end: String.fromCharCode(letter.charCodeAt(0) + 1) });

/** The part of `range` that lies past `key`. */
export const past = (range: Range, key: string | undefined): Range =>
  key === undefined || key < range.start ? range : { start: `${key}\0`, end: range.end };

/** Before the host in a key of the `d` or `p` table. */
export const DUE_PREFIX_BYTES = 7;
