// Typed reads of the keyspace, the same inside a write transaction and outside one.
import { NEW_QUEUE, type PendingUrl } from '../queue.js';
import type { Block } from '../store.js';
import { type StoredTotals, noStoredTotals } from '../summary.js';
import type { Database, Reader } from './database.js';
import { type Head, newHead } from './head.js';
import { SORT_KEY_BYTES, packNumber, sortKeyOf } from './keys.js';
import { type QueueRow, unpackQueue } from './queue-row.js';
import { readRow } from './row-blocks.js';
import { type UrlRow, candidateOf, targetOfRow } from './url-row.js';

export const HEAD = 'mhead';
export const TOTALS = 'mtotals-3';
/** Where formats 1 and 2 kept the totals. */
export const OLD_TOTALS = 'mtotals';
export const SAVED = 'msaved';
export const BLOCKS = 'mblocks';

export const readHead = (db: Reader): Head => db.getJson<Head>(HEAD) ?? newHead();

export const readTotals = (db: Reader): StoredTotals => db.getJson<StoredTotals>(TOTALS) ?? noStoredTotals();

export const readBlocks = (db: Reader): Block[] => db.getJson<Block[]>(BLOCKS) ?? [];

export function readQueue(db: Reader, name: string): QueueRow {
  const row = db.get(`h${name}`);
  return row === undefined ? { pending: 0, spent: 0, status: NEW_QUEUE } : unpackQueue(row);
}

export function readVia(db: Database, via: number): string | undefined {
  if (via === 0) return undefined;
  return via > 0 ? candidateOf(readRow(db, via)).url : (db.get(`v${packNumber(-via)}`) as string);
}

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** The sort key at the end of a queue key, in the form that the `Store` interface gives out. */
export function sortKeyInHex(key: string): string {
  const digits = [];
  for (let at = key.length - SORT_KEY_BYTES; at < key.length; at++) digits.push(HEX[key.charCodeAt(at)]);
  return digits.join('');
}

export function asPending(row: UrlRow): PendingUrl {
  const { priority, aside } = candidateOf(row);
  return {
    ...targetOfRow(row),
    priority,
    aside,
    depth: row.depth,
    key: sortKeyInHex(sortKeyOf(row.rank, row.ordinal)),
  };
}
