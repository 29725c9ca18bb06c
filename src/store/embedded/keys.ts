// The one ordered keyspace. Keys are strings of bytes (latin1), compared unsigned; the first byte names the table.
//
//   m name                                  the job: saved options, totals, lock, blocks
//   q host 00 priority cost ordinal(6)      a pending URL; a queue is the range of one host
//   s host 00 rest                          the seen set, ordered so that a page's links land near each other
//   c depth(4) host 00 rest                 a URL cut at the depth limit
//   e host 00 rest                          a page's links, while there is a depth limit
//   b host 00 rest                          a problem page, as it stood in its queue
//   h host                                  a queue's counts and status
//   d dueAt(6) host, p dueAt(6) host        open and parked queues, by when they are due
//   r host, w host                          retired queues and slowed hosts
//   v number(6)                             the URL that others name as their `via`
//   n offset(6), o offset(6)                a record's notes; a record that a later one replaced
//   f rule                                  a seed rule: what is in scope, or a host that a seed names
//   a number(6)                             an archive file and its committed length
//
// No host name holds 00, so one queue's range never takes in a neighbour's keys.
import { DraglineError } from '../../errors.js';
import { bounded } from '../rules/url-key.js';

export interface Range {
  start: string;
  /** Exclusive. */
  end: string;
}

export const MAX_NUMBER = 2 ** 48 - 1;

/** Six bytes, big-endian. */
export function packNumber(value: number): string {
  if (!(value >= 0 && value <= MAX_NUMBER)) {
    throw new DraglineError(
      'damaged',
      `The job has counted past ${MAX_NUMBER}, the most that its store can order. Start a new job.`,
    );
  }
  const high = Math.floor(value / 2 ** 32);
  return String.fromCharCode(
    high >> 8,
    high & 255,
    value >>> 24,
    (value >>> 16) & 255,
    (value >>> 8) & 255,
    value & 255,
  );
}

export function unpackNumber(key: string, at: number): number {
  let value = 0;
  for (let n = 0; n < 6; n++) value = value * 256 + key.charCodeAt(at + n);
  return value;
}

/** A pending URL's position within its queue: priority, cost and ordinal. */
export const sortKeyOf = (rank: number, ordinal: number): string =>
  String.fromCharCode(rank >> 8, rank & 255) + packNumber(ordinal);

export const SORT_KEY_BYTES = 8;

export const queueKey = (queue: string, sortKey: string): string => `q${queue}\0${sortKey}`;

export const queueRange = (queue: string): Range => ({ start: `q${queue}\0`, end: `q${queue}\x01` });

export const cutKey = (depth: number, url: string): string => `c${packNumber(depth).slice(2)}${url}`;

export const CUT_PREFIX_BYTES = 5;
export const MAX_DEPTH = 2 ** 32 - 1;

export const seedRuleKey = (rule: string): string => `f${bounded(rule)}`;

export const table = (letter: string): Range => ({ start: letter, end: String.fromCharCode(letter.charCodeAt(0) + 1) });

/** The part of `range` that lies past `key`. */
export const past = (range: Range, key: string | undefined): Range =>
  key === undefined || key < range.start ? range : { start: `${key}\0`, end: range.end };

/** Before the host in a key of the `d` or `p` table. */
export const DUE_PREFIX_BYTES = 7;
