// Ordered lists of URLs: one for each rank of each queue, the same for the URLs that are set aside, one for
// the cut URLs of each depth, and one of deleted URLs.
//
// A URL's key is its list's prefix and then its position, in six bytes. URLs whose keys differ only in the last byte are
// stored together, under the rest of that key, so that one call of LMDB queues all the links of a page. The value is a
// flat array of pairs, in order: the last byte, and the URL's number.
import assert from 'node:assert/strict';
import type { Database } from './database.js';
import { type Range, cutPrefix, packNumber, queuePrefix } from './keys.js';
import type { UrlRow } from './url-row.js';

const POSITIONS_IN_CHUNK = 256;

export interface ListedUrl {
  key: string;
  number: number;
}

/** The URLs of the lists in `range`, in order, from the first whose key is past `after`. Never `await` while iterating. */
export function* listedIn(db: Database, range: Range, after = ''): Generator<ListedUrl> {
  const firstChunk = after.slice(0, -1);
  for (const entry of db.scan({ start: firstChunk > range.start ? firstChunk : range.start, end: range.end })) {
    const pairs = entry.value as number[];
    for (let at = 0; at < pairs.length; at += 2) {
      const key = entry.key + String.fromCharCode(pairs[at]!);
      if (key > after) yield { key, number: pairs[at + 1]! };
    }
  }
}

export function numbersIn(urls: Iterable<ListedUrl>, limit = Infinity): number[] {
  const numbers = [];
  for (const { number } of urls) {
    if (numbers.length >= limit) break;
    numbers.push(number);
  }
  return numbers;
}

/** The index of the first pair whose byte is at least `byte`. Most changes are at one end or the other. */
function indexOf(pairs: number[], byte: number): number {
  if (pairs.length === 0 || pairs.at(-2)! < byte) return pairs.length;
  let at = 0;
  while (pairs[at]! < byte) at += 2;
  return at;
}

const isListed = ({ state }: UrlRow): boolean => state !== 'done' && state !== 'outside';

/** Whether its list is one of a host's, in order of arrival. */
export const isRanked = ({ state }: UrlRow): boolean => state === 'pending' || state === 'aside';

/** Which list of its state a URL is in, beside its queue. */
const levelOf = (row: UrlRow): number => (isRanked(row) ? row.rank : row.depth);

const positionOf = (row: UrlRow): number => (isRanked(row) ? row.ordinal : row.number);

function prefixOf({ state, queue, rank, depth }: UrlRow): string {
  if (state === 'pending') return queuePrefix(queue, rank, 'q');
  if (state === 'aside') return queuePrefix(queue, rank, 't');
  return state === 'cut' ? cutPrefix(depth) : 'x';
}

/** One transaction's changes to the lists. `listedIn` sees them only after `write`. */
export class ListChanges {
  private readonly chunks = new Map<string, number[]>();
  /** One change after another is to the same chunk, and this saves building its key each time. */
  private last: { state: string; queue: string; level: number; start: number; pairs: number[] } | undefined;

  constructor(private readonly db: Database) {}

  /** Puts a URL into the list for its row as it now is, if there is one for its state. */
  add(row: UrlRow): void {
    if (!isListed(row)) return;
    const pairs = this.chunkOf(row);
    const byte = positionOf(row) % POSITIONS_IN_CHUNK;
    const at = indexOf(pairs, byte);
    if (at === pairs.length) pairs.push(byte, row.number);
    else pairs.splice(at, 0, byte, row.number);
  }

  /** Call it before the row changes. */
  remove(row: UrlRow): void {
    if (!isListed(row)) return;
    const pairs = this.chunkOf(row);
    const at = indexOf(pairs, positionOf(row) % POSITIONS_IN_CHUNK);
    assert.equal(pairs[at + 1], row.number, 'a URL is missing from the list that its row names');
    pairs.splice(at, 2);
  }

  /** Call it once, as the transaction ends. */
  write(): void {
    for (const [key, pairs] of this.chunks) {
      if (pairs.length > 0) this.db.put(key, pairs);
      else this.db.remove(key);
    }
  }

  private chunkOf(row: UrlRow): number[] {
    const { state, queue } = row;
    const level = levelOf(row);
    const start = positionOf(row) - (positionOf(row) % POSITIONS_IN_CHUNK);
    const { last } = this;
    if (last?.start === start && last.level === level && last.state === state && last.queue === queue)
      return last.pairs;
    const key = prefixOf(row) + packNumber(start).slice(0, -1);
    const pairs = this.chunks.get(key) ?? (this.db.get(key) as number[] | undefined) ?? [];
    this.chunks.set(key, pairs);
    this.last = { state, queue, level, start, pairs };
    return pairs;
  }
}
