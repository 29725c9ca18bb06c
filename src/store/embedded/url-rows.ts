// The URLs' rows as one transaction, or one moment of reading, sees them. The same URL always gives the same object.
import type { Target } from '../../policy/candidate.js';
import type { Database } from './database.js';
import type { Head } from './head.js';
import { type HashKey, hashOf } from './index/hash.js';
import { UrlIndex } from './index/url-index.js';
import { MAX_URLS, countedPast, rowKey } from './keys.js';
import { readRow } from './tables.js';
import { type UrlRow, keyOf, newRow, packRow } from './url-row.js';

/** An index outlives its transaction, since filling its memory takes a moment. A job that starts over has a new key. */
const indexes = new WeakMap<Database, { hashKey: string; index: UrlIndex }>();

function indexOf(db: Database, hashKey: HashKey): UrlIndex {
  if (indexes.get(db)?.hashKey !== String(hashKey)) {
    indexes.set(db, { hashKey: String(hashKey), index: new UrlIndex(db) });
  }
  return indexes.get(db)!.index;
}

export class UrlRows {
  private readonly index: UrlIndex;
  private readonly committed: number;
  private readonly byKey = new Map<string, UrlRow>();
  private readonly changed = new Set<UrlRow>();
  private readonly added: UrlRow[] = [];
  private readonly addedHashes: number[] = [];
  /** Most URLs that are not found are added next, so the hash is kept. */
  private missingKey = '';
  private missingHash = 0;

  constructor(
    private readonly db: Database,
    private readonly head: Head,
  ) {
    this.committed = head.urls;
    this.index = indexOf(db, head.hashKey);
    this.index.catchUp(head.urls);
  }

  find(target: Target): UrlRow | undefined {
    return this.findKey(keyOf(target));
  }

  findKey(key: string): UrlRow | undefined {
    const known = this.byKey.get(key);
    if (known) return known;
    const hash = hashOf(key, this.head.hashKey);
    const found = this.index.find(hash, (number) => {
      const row = readRow(this.db, number);
      return row.key === key ? row : undefined;
    });
    if (found) this.byKey.set(key, found);
    else {
      this.missingKey = key;
      this.missingHash = hash;
    }
    return found;
  }

  at(number: number): UrlRow {
    if (number > this.committed) return this.added[number - this.committed - 1]!;
    const row = readRow(this.db, number);
    if (!this.byKey.has(row.key)) this.byKey.set(row.key, row);
    return this.byKey.get(row.key)!;
  }

  /** The caller has made sure that the URL is new. */
  add(key: string, queue: string): UrlRow {
    if (this.head.urls === MAX_URLS) throw countedPast(MAX_URLS);
    const row = newRow(++this.head.urls, key, queue);
    this.byKey.set(key, row);
    this.added.push(row);
    this.addedHashes.push(key === this.missingKey ? this.missingHash : hashOf(key, this.head.hashKey));
    return row;
  }

  markChanged(row: UrlRow): void {
    if (row.number <= this.committed) this.changed.add(row);
  }

  /** Call it once, as the transaction ends. */
  write(): void {
    for (const row of this.changed) this.db.put(rowKey(row.number), packRow(row));
    for (const row of this.added) this.db.put(rowKey(row.number), packRow(row));
    this.index.append(this.addedHashes);
  }
}
