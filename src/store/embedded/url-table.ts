// The keyspace as the shared rules see it. Every change is written through at once.
import { type Candidate, type Target, rankOf } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Result } from '../lease.js';
import { hostInKey, urlKey } from '../rules/url-key.js';
import type { Outlinks, QueueCounts, UrlTable, Via } from '../rules/url-table.js';
import type { Block } from '../store.js';
import type { Totals } from '../summary.js';
import type { Database } from './database.js';
import { CUT_PREFIX_BYTES, MAX_DEPTH, cutKey, packNumber } from './keys.js';
import type { RecordFile } from './record-file.js';
import { type Seen, packSeen, packWaiting, unpackWaiting } from './rows.js';
import { keyInQueue, readBlocks, readSeen } from './tables.js';
import type { Transaction } from './transaction.js';

interface Entry extends Seen {
  readonly key: string;
  readonly queue: string;
  /** Known for a page whose result is being committed, or whose outlinks were read. */
  url?: string;
  id?: string;
}

type OutlinksRow = [url: string, sameDepth: string[], deeper: string[]];

export class EmbeddedUrlTable implements UrlTable<Entry> {
  readonly maxDepth: number;
  readonly blocks: Block[];
  readonly totals: Totals;
  private readonly db: Database;
  private readonly entries = new Map<string, Entry>();
  private readonly viaNumbers = new Map<string, number>();

  /** `offsets` says where in pages.jsonl each result of the group has its record. */
  constructor(
    private readonly transaction: Transaction,
    private readonly records: RecordFile,
    private readonly offsets: readonly number[] = [],
  ) {
    this.db = transaction.db;
    this.maxDepth = transaction.head.maxDepth ?? Infinity;
    this.blocks = readBlocks(this.db);
    this.totals = transaction.totals;
  }

  queueCounts(name: string): QueueCounts {
    return this.transaction.queue(name);
  }

  find(target: Target): Entry | undefined {
    return this.entryAt(urlKey(target));
  }

  create(candidate: Candidate, depth: number, via: Via<Entry>): Entry {
    const key = urlKey(candidate);
    const seen: Seen = { state: 'deleted', depth, via: this.numberOf(via), rank: 0, ordinal: 0, recordAt: -1 };
    const entry = { key, queue: candidate.queue, ...seen };
    this.entries.set(key, entry);
    return entry;
  }

  setPath(entry: Entry, depth: number, via: Via<Entry>): void {
    if (entry.state === 'cut') {
      const row = this.db.get(cutKey(entry.depth, entry.key));
      this.db.remove(cutKey(entry.depth, entry.key));
      this.db.put(cutKey(depth, entry.key), row);
    }
    entry.depth = depth;
    entry.via = this.numberOf(via);
    this.save(entry);
  }

  place(entry: Entry, state: Entry['state'], candidate?: Candidate): void {
    if (entry.state === 'pending' || entry.state === 'cut') this.db.remove(this.candidateKey(entry));
    entry.state = state;
    entry.rank = state === 'pending' ? rankOf(candidate!) : 0;
    entry.ordinal = state === 'pending' ? ++this.transaction.head.serial : 0;
    if (state === 'pending' || state === 'cut') this.db.put(this.candidateKey(entry), packWaiting(candidate!));
    if (state === 'pending') this.transaction.noteGain(entry.queue, entry.rank);
    this.save(entry);
  }

  candidateOf(entry: Entry): Candidate {
    return unpackWaiting(this.db.get(this.candidateKey(entry)), entry.queue);
  }

  setTries(entry: Entry, tries: number, retryAt: number): void {
    this.db.put(this.candidateKey(entry), packWaiting(this.candidateOf(entry), tries, retryAt));
  }

  recordOf({ recordAt }: Entry): PageRecord | undefined {
    return recordAt < 0 ? undefined : this.records.recordAt(recordAt);
  }

  addRecord(entry: Entry, { notes }: Result, index: number): void {
    const offset = this.offsets[index]!;
    if (entry.recordAt >= 0) {
      this.db.put(`o${packNumber(entry.recordAt)}`, offset);
      this.db.remove(`n${packNumber(entry.recordAt)}`);
    }
    if (notes) this.db.put(`n${packNumber(offset)}`, JSON.stringify(notes));
    entry.recordAt = offset;
  }

  isProblem(entry: Entry): boolean {
    return entry.recordAt >= 0 && this.db.get(`b${entry.key}`) !== undefined;
  }

  setProblem(entry: Entry, isProblem: boolean): void {
    if (!isProblem) return this.db.remove(`b${entry.key}`);
    if (entry.state === 'pending') return this.db.put(`b${entry.key}`, packWaiting(this.candidateOf(entry)));
    // It was removed while in flight, so only its record still says what it was.
    const { url, role = 'page' } = this.recordOf(entry)!;
    this.db.put(
      `b${entry.key}`,
      packWaiting({ url, id: entry.id ?? url, queue: entry.queue, role, priority: 'normal' }),
    );
  }

  outlinksOf(page: Entry): Outlinks<Entry> | undefined {
    const row = this.db.get(`e${page.key}`) as OutlinksRow | undefined;
    if (!row) return undefined;
    const [url, sameDepth, deeper] = row;
    page.url ??= url;
    const entriesAt = (keys: string[]): Entry[] => keys.flatMap((key) => this.entryAt(key) ?? []);
    return { sameDepth: entriesAt(sameDepth), deeper: entriesAt(deeper) };
  }

  setOutlinks(page: Entry, { sameDepth, deeper }: Outlinks<Entry>): void {
    const row: OutlinksRow = [page.url!, sameDepth.map(({ key }) => key), deeper.map(({ key }) => key)];
    this.db.put(`e${page.key}`, row);
  }

  /** Up to `limit` of the cut URLs that are within the depth limit. */
  cutWithinLimit(limit: number): Entry[] {
    const within = { start: 'c', end: this.maxDepth >= MAX_DEPTH ? 'd' : cutKey(this.maxDepth + 1, '') };
    return [...this.db.keys(within, limit)].map((key) => this.entryAt(key.slice(CUT_PREFIX_BYTES))!);
  }

  private entryAt(key: string): Entry | undefined {
    let entry = this.entries.get(key);
    if (entry) return entry;
    const seen = readSeen(this.db, key);
    if (!seen) return undefined;
    entry = { key, queue: hostInKey(key), ...seen };
    this.entries.set(key, entry);
    return entry;
  }

  /** A URL's candidate is kept in its queue, among the cut URLs or among the problems. */
  private candidateKey(entry: Entry): string {
    if (entry.state === 'pending') return keyInQueue(entry.queue, entry);
    return entry.state === 'cut' ? cutKey(entry.depth, entry.key) : `b${entry.key}`;
  }

  private save(entry: Entry): void {
    this.db.put(`s${entry.key}`, packSeen(entry));
  }

  /** A page's URL is stored once, however many URLs name it as their `via`. */
  private numberOf(via: Via<Entry>): number {
    if (via === undefined) return 0;
    const url = typeof via === 'string' ? via : via.url!;
    let number = this.viaNumbers.get(url);
    if (number === undefined) {
      number = ++this.transaction.head.serial;
      this.viaNumbers.set(url, number);
      this.db.put(`v${packNumber(number)}`, url);
    }
    return number;
  }
}
