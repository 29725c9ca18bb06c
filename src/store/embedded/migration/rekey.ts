// Gives each URL whose identity changed in format 3 its new key. A row keeps its number, so what points at it stays right.
import { idInFormat3 } from '../../rules/format-3.js';
import type { Database } from '../database.js';
import type { Head } from '../head.js';
import { hashOf, newHashKey } from '../index/hash.js';
import { UrlIndex } from '../index/url-index.js';
import { problemKey, table } from '../keys.js';
import { ROWS_IN_BLOCK, appendRows, readRow } from '../row-blocks.js';
import type { Transaction } from '../transaction.js';
import { type UrlRow, candidateOf, isLost, keyOf, setCandidate, setTries, triesOf } from '../url-row.js';
import { UrlRows } from '../url-rows.js';

const HASHES_AT_ONCE = 100_000;

/** Up to `count` rows, from number `first` on. */
const rowsFrom = (db: Database, { urls }: Head, first: number, count: number): UrlRow[] =>
  Array.from({ length: Math.min(count, urls - first + 1) }, (_, n) => readRow(db, first + n));

/** The index can only grow at its end, so it is made anew. */
function rebuildIndex(db: Database, head: Head): void {
  for (const key of [...db.keys(table('i')), ...db.keys(table('j'))]) db.remove(key);
  head.hashKey = newHashKey();
  const index = new UrlIndex(db);
  for (let done = 0; done < head.urls; done += HASHES_AT_ONCE) {
    index.catchUp(done);
    index.append(rowsFrom(db, head, done + 1, HASHES_AT_ONCE).map(({ key }) => hashOf(key, head.hashKey)));
  }
}

/** A URL whose new key another row has already stays as it is, so the job keeps both records. */
export function rekeyUrls({ db, head }: Transaction): void {
  const taken = new Set<string>();
  const rekeyed = (row: UrlRow): UrlRow => {
    const candidate = candidateOf(row);
    const id = idInFormat3(candidate.id);
    if (id === candidate.id || isLost(row)) return row;
    const key = keyOf({ ...candidate, id });
    if (taken.has(key) || new UrlRows(db, head).findKey(key)) return row;
    taken.add(key);
    const changed = { ...row, key };
    setCandidate(changed, { ...candidate, id });
    if (triesOf(row).tries > 0) setTries(changed, triesOf(row));
    if (row.isProblem) {
      db.remove(problemKey(row.queue, row.key));
      db.put(problemKey(row.queue, key), row.number);
    }
    return changed;
  };
  for (let first = 1; first <= head.urls; first += ROWS_IN_BLOCK) {
    const before = taken.size;
    const block = rowsFrom(db, head, first, ROWS_IN_BLOCK).map(rekeyed);
    if (taken.size > before) appendRows(db, block);
  }
  if (taken.size > 0) rebuildIndex(db, head);
}
