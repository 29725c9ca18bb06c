import type { SavedJob } from '../store.js';
import { noStoredTotals } from '../summary.js';
import { newHead } from './head.js';
import { table } from './keys.js';
import { SAVED } from './tables.js';
import type { Transaction } from './transaction.js';

/** Every table but those of the archives and of the job itself. */
const EMPTIED = [
  { start: table('a').end, end: table('m').start },
  { start: table('m').end, end: table('z').end },
];

/** Makes the job a new one, but for its blocks and archives. The next lease cuts its old records off pages.jsonl. */
export function emptyJob({ db, head, totals }: Transaction, saved: SavedJob): void {
  for (const range of EMPTIED) for (const key of Array.from(db.keys(range))) db.remove(key);
  db.put(SAVED, JSON.stringify(saved));
  const { generation, stops, serial, seedsUnread } = head;
  Object.assign(head, newHead(), { generation, stops, serial, seedsUnread, maxDepth: saved.maxDepth });
  Object.assign(totals, noStoredTotals());
}
