// What a transaction has read so far. The rules cannot wait for the server, so a row that has not been read looks absent
// and is noted, to be read with all the others before the rules run again.
import type { PageRecord } from '../../record.js';
import type { Sql } from './connection.js';
import { type Edges, readEdges } from './edges.js';
import { recordsWithIds } from './records.js';
import { readAwaiting, readSeedRules } from './seed-rules.js';
import { type SqlUrlRow, readUrls } from './url-rows.js';

/** No statement is given more rows than this, so that none takes long to build, send or answer. */
export const ROWS_A_STATEMENT = 25_000;

class RowCache<Key extends string | number, Value> {
  private readonly rows = new Map<Key, Value | undefined>();
  private readonly unread = new Set<Key>();

  constructor(private readonly read: (keys: Key[]) => Promise<(Value | undefined)[]>) {}

  get size(): number {
    return this.rows.size + this.unread.size;
  }

  get hasUnread(): boolean {
    return this.unread.size > 0;
  }

  get(key: Key): Value | undefined {
    const value = this.rows.get(key);
    if (value === undefined && !this.rows.has(key)) this.unread.add(key);
    return value;
  }

  want(keys: Iterable<Key>): void {
    for (const key of keys) this.get(key);
  }

  forget(key: Key): void {
    this.rows.delete(key);
  }

  async fill(): Promise<void> {
    // In key order, one look-up finds most of the index pages that it needs already loaded by the one before.
    const unread = [...this.unread].sort((a, b) => (a < b ? -1 : 1));
    this.unread.clear();
    for (let start = 0; start < unread.length; start += ROWS_A_STATEMENT) {
      const keys = unread.slice(start, start + ROWS_A_STATEMENT);
      const values = await this.read(keys);
      keys.forEach((key, n) => this.rows.set(key, values[n]));
    }
  }
}

export class Snapshot {
  /** By `urlKey`. */
  readonly urls: RowCache<string, SqlUrlRow>;
  readonly edges: RowCache<string, Edges>;
  readonly records: RowCache<number, PageRecord>;
  readonly seedRules: RowCache<string, boolean>;
  /** For a seed rule, the keys of the URLs that await it. */
  readonly awaiting: RowCache<string, string[]>;

  constructor(sql: Sql, job: number) {
    this.urls = new RowCache((keys) => readUrls(sql, job, keys));
    this.edges = new RowCache((keys) => readEdges(sql, job, keys));
    this.records = new RowCache(async (ids) => (await recordsWithIds(sql, job, ids)).map(({ record }) => record));
    this.seedRules = new RowCache((rules) => readSeedRules(sql, job, rules));
    this.awaiting = new RowCache((rules) => readAwaiting(sql, job, rules));
  }

  get hasUnread(): boolean {
    return this.caches.some(({ hasUnread }) => hasUnread);
  }

  async fill(): Promise<void> {
    await Promise.all(this.caches.map((cache) => cache.fill()));
  }

  private get caches(): { hasUnread: boolean; fill(): Promise<void> }[] {
    return [this.urls, this.edges, this.records, this.seedRules, this.awaiting];
  }
}
