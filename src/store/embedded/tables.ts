// Typed reads of the keyspace, the same inside a write transaction and outside one.
import { NEW_QUEUE } from '../queue.js';
import type { Block, PendingUrl } from '../store.js';
import { type Totals, noTotals } from '../summary.js';
import type { Database } from './database.js';
import { SORT_KEY_BYTES, sortKeyOf, packNumber, queueKey } from './keys.js';
import {
  type Head,
  NEW_HEAD,
  type QueueRow,
  type Seen,
  type Waiting,
  unpackQueue,
  unpackSeen,
  unpackWaiting,
} from './rows.js';

export const HEAD = 'mhead';
export const TOTALS = 'mtotals';
export const SAVED = 'msaved';
export const BLOCKS = 'mblocks';

export const readHead = (db: Database): Head => db.getJson<Head>(HEAD) ?? { ...NEW_HEAD };

export const readTotals = (db: Database): Totals => db.getJson<Totals>(TOTALS) ?? noTotals();

export const readBlocks = (db: Database): Block[] => db.getJson<Block[]>(BLOCKS) ?? [];

export function readSeen(db: Database, url: string): Seen | undefined {
  const row = db.get(`s${url}`);
  return row === undefined ? undefined : unpackSeen(row);
}

export function readQueue(db: Database, name: string): QueueRow {
  const row = db.get(`h${name}`);
  return row === undefined ? { pending: 0, spent: 0, status: NEW_QUEUE } : unpackQueue(row);
}

export const readVia = (db: Database, number: number): string | undefined =>
  number === 0 ? undefined : (db.get(`v${packNumber(number)}`) as string);

export const keyInQueue = (queue: string, { rank, ordinal }: Seen): string => queueKey(queue, sortKeyOf(rank, ordinal));

export const readWaiting = (db: Database, queue: string, seen: Seen): Waiting =>
  unpackWaiting(db.get(keyInQueue(queue, seen)), queue);

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** The sort key at the end of a queue key, in the form that the `Store` interface gives out. */
export function sortKeyInHex(key: string): string {
  const digits = [];
  for (let at = key.length - SORT_KEY_BYTES; at < key.length; at++) digits.push(HEX[key.charCodeAt(at)]);
  return digits.join('');
}

export const asPending = ({ url, id, queue, priority }: Waiting, key: string, depth: number): PendingUrl => ({
  url,
  id,
  queue,
  priority,
  depth,
  key: sortKeyInHex(key),
});
