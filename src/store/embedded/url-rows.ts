// The URLs' rows as one transaction, or one moment of reading, sees them. The same URL always gives the same object.
import type { Target } from '../../policy/candidate.js';
import type { Database } from './database.js';
import type { Head } from './head.js';
import { type HashKey, hashOf, hashesOf } from './index/hash.js';
import { UrlIndex } from './index/url-index.js';
import { MAX_URLS, countedPast } from './keys.js';
import { appendRows, readRow, readRows, rewriteRows } from './row-blocks.js';
import { type UrlRow, keyOf, newRow } from './url-row.js';

/** An index outlives its transaction, since filling its memory takes a moment. A job that starts over has a new key. */
const indexes = new WeakMap<Database, { hashKey: string; index: UrlIndex }>();

function indexOf(db: Database, hashKey: HashKey): UrlIndex {
  if (indexes.get(db)?.hashKey !== String(hashKey)) {
    indexes.set(db, { hashKey: String(hashKey), index: new UrlIndex(db) });
  }
  return indexes.get(db)!.index;
}

/** The URLs that are about to be looked for, each with its hash and the index's first number for that, or 0. */
interface Expected {
  keys: string[];
  hashes: Uint32Array;
  numbers: Uint32Array;
  /** The position of the one whose turn it is. */
  next: number;
}

export class UrlRows {
  private readonly index: UrlIndex;
  private readonly committed: number;
  /** The committed rows that have been read, by number. */
  private readonly loaded = new Map<number, UrlRow>();
  private readonly changed = new Set<UrlRow>();
  private readonly added: UrlRow[] = [];
  private readonly addedHashes: number[] = [];
  /** The last added row for each hash. The keys are signed, which V8 holds without allocating. */
  private readonly addedByHash = new Map<number, UrlRow>();
  /** Most URLs that are not found are added next, so the hash is kept. */
  private missingKey = '';
  private missingHash = 0;
  private expected: Expected = { keys: [], hashes: new Uint32Array(), numbers: new Uint32Array(), next: 0 };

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
    const { expected } = this;
    const at = expected.keys[expected.next] === key ? expected.next++ : -1;
    const hash = at < 0 ? hashOf(key, this.head.hashKey) : expected.hashes[at]!;
    const committed = at < 0 ? this.searchIndex(key, hash) : this.findExpected(key, hash, expected.numbers[at]!);
    const found = committed ?? this.findAdded(key, hash);
    if (found) return found;
    this.missingKey = key;
    this.missingHash = hash;
    return undefined;
  }

  /**
   * Says which URLs `find` will be asked for, in their order, though others may come between. It changes no answer, but
   * saves time in a large job: the index is searched for all of them at once, and their rows are read in the file's order.
   */
  expect(targets: readonly Target[]): void {
    const keys = targets.map(keyOf);
    const hashes = hashesOf(keys, this.head.hashKey);
    const numbers = this.index.firstNumbers(hashes);
    const unread = new Set(numbers.filter((number) => number > 0 && !this.loaded.has(number)).sort());
    for (const row of readRows(this.db, [...unread])) this.loaded.set(row.number, row);
    this.expected = { keys, hashes, numbers, next: 0 };
  }

  at(number: number): UrlRow {
    if (number > this.committed) return this.added[number - this.committed - 1]!;
    let row = this.loaded.get(number);
    if (!row) {
      row = readRow(this.db, number);
      this.loaded.set(number, row);
    }
    return row;
  }

  /** The caller has made sure that the URL is new. */
  add(key: string, queue: string): UrlRow {
    if (this.head.urls === MAX_URLS) throw countedPast(MAX_URLS);
    const row = newRow(++this.head.urls, key, queue);
    const hash = key === this.missingKey ? this.missingHash : hashOf(key, this.head.hashKey);
    this.added.push(row);
    this.addedHashes.push(hash);
    this.addedByHash.set(hash | 0, row);
    return row;
  }

  markChanged(row: UrlRow): void {
    if (row.number <= this.committed) this.changed.add(row);
  }

  /** Call it once, as the transaction ends. */
  write(): void {
    rewriteRows(
      this.db,
      [...this.changed].sort((a, b) => a.number - b.number),
    );
    appendRows(this.db, this.added);
    this.index.append(this.addedHashes);
  }

  /** `first` is the index's first number for the hash, or 0. It can be that of another URL with the same hash. */
  private findExpected(key: string, hash: number, first: number): UrlRow | undefined {
    if (first === 0) return undefined;
    const row = this.at(first);
    return row.key === key ? row : this.searchIndex(key, hash);
  }

  private searchIndex(key: string, hash: number): UrlRow | undefined {
    return this.index.find(hash, (number) => {
      const row = this.at(number);
      return row.key === key ? row : undefined;
    });
  }

  private findAdded(key: string, hash: number): UrlRow | undefined {
    const last = this.addedByHash.get(hash | 0);
    return !last || last.key === key ? last : this.searchAdded(key);
  }

  /** Two URLs of one transaction so rarely share a hash that a search costs nothing. */
  private searchAdded(key: string): UrlRow | undefined {
    return this.added.find((row) => row.key === key);
  }
}
