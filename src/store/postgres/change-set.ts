// A transaction's changes to URLs, worked out in memory from rows that were read beforehand. If the rules ask for a row
// that has not been read, the change set is thrown away, and made again once the row is there.
import { type Candidate, type Target, rankOf } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Result } from '../lease.js';
import { urlKey } from '../rules/url-key.js';
import type { Outlinks, QueueCounts, UrlTable, Via } from '../rules/url-table.js';
import type { Block } from '../store.js';
import { type Totals, noTotals } from '../summary.js';
import type { JobRow } from './job-row.js';
import type { NewRecord } from './records.js';
import type { UrlRow } from './url-rows.js';

/** A page's URL, and the `urlKey`s that it leads to. */
export type Edges = [url: string, sameDepth: string[], deeper: string[]];

/** The rows of one table that have been read (`undefined` if there is none), and the keys that have yet to be. */
export class RowCache<Key, Value> {
  readonly rows = new Map<Key, Value | undefined>();
  private readonly wanted = new Set<Key>();

  get hasUnread(): boolean {
    return this.wanted.size > 0;
  }

  get(key: Key): Value | undefined {
    const value = this.rows.get(key);
    if (value === undefined && !this.rows.has(key)) this.wanted.add(key);
    return value;
  }

  async fill(read: (keys: Key[]) => Promise<(Value | undefined)[]>): Promise<void> {
    if (!this.hasUnread) return;
    const keys = [...this.wanted];
    const values = await read(keys);
    keys.forEach((key, n) => this.rows.set(key, values[n]));
    this.wanted.clear();
  }
}

export interface Snapshot {
  urls: RowCache<string, UrlRow>;
  edges: RowCache<string, Edges>;
  records: RowCache<number, PageRecord>;
}

export interface QueueChange extends QueueCounts {
  /** The lowest rank gained. */
  gained?: number;
}

const urlOf = (via: Via<UrlRow>): string | undefined => (typeof via === 'object' ? via.candidate.url : via);

export class ChangeSet implements UrlTable<UrlRow> {
  readonly maxDepth: number;
  readonly blocks: Block[];
  /** To add to the job's. */
  readonly totals: Totals = noTotals();
  /** The rows that were queued are in the order of their arrival. */
  readonly changed = new Set<UrlRow>();
  readonly edges = new Map<string, Edges>();
  readonly queues = new Map<string, QueueChange>();
  readonly records = new Map<number, NewRecord>();
  private readonly rows = new Map<string, UrlRow>();

  /** `recordIds` has an unused id for each record that will be added. */
  constructor(
    private readonly snapshot: Snapshot,
    job: JobRow,
    private readonly recordIds: readonly number[],
  ) {
    this.maxDepth = job.saved?.maxDepth ?? Infinity;
    this.blocks = job.blocks;
  }

  queueCounts(name: string): QueueChange {
    let change = this.queues.get(name);
    if (!change) this.queues.set(name, (change = { pending: 0, spent: 0 }));
    return change;
  }

  find(target: Target): UrlRow | undefined {
    return this.findByKey(urlKey(target));
  }

  findByKey(key: string): UrlRow | undefined {
    const known = this.rows.get(key);
    if (known) return known;
    const stored = this.snapshot.urls.get(key);
    if (!stored) return undefined;
    const copy = { ...stored };
    this.rows.set(key, copy);
    return copy;
  }

  create(candidate: Candidate, depth: number, via: Via<UrlRow>): UrlRow {
    const row: UrlRow = {
      key: urlKey(candidate),
      queue: candidate.queue,
      candidate,
      state: 'deleted',
      depth,
      via: urlOf(via),
      tries: 0,
      retryAt: 0,
      ordinal: 0,
      record: null,
      problem: false,
      version: 0,
    };
    this.rows.set(row.key, row);
    return row;
  }

  setPath(row: UrlRow, depth: number, via: Via<UrlRow>): void {
    this.update(row, { depth, via: urlOf(via) });
  }

  place(row: UrlRow, state: UrlRow['state'], candidate = row.candidate): void {
    if (state === 'pending') {
      const queue = this.queueCounts(row.queue);
      queue.gained = Math.min(queue.gained ?? Infinity, rankOf(candidate));
      this.changed.delete(row);
      this.update(row, { tries: 0, retryAt: 0, ordinal: null });
    }
    this.update(row, { state, candidate });
  }

  candidateOf(row: UrlRow): Candidate {
    return row.candidate;
  }

  setTries(row: UrlRow, tries: number, retryAt: number): void {
    this.update(row, { tries, retryAt });
  }

  recordOf({ record: id }: UrlRow): PageRecord | undefined {
    if (id === null) return undefined;
    return this.records.get(id)?.record ?? this.snapshot.records.get(id);
  }

  addRecord(row: UrlRow, { record, notes }: Result & { record: PageRecord }): void {
    if (row.depth < record.depth) Object.assign(record, { depth: row.depth, via: row.via });
    const id = this.recordIds[this.records.size]!;
    this.records.set(id, { id, host: row.queue, record, notes, replaces: row.record });
    this.update(row, { record: id });
  }

  isProblem(row: UrlRow): boolean {
    return row.problem;
  }

  setProblem(row: UrlRow, problem: boolean): void {
    this.update(row, { problem });
  }

  outlinksOf({ key }: UrlRow): Outlinks<UrlRow> | undefined {
    const edges = this.edges.get(key) ?? this.snapshot.edges.get(key);
    if (!edges) return undefined;
    const rowsOf = (keys: string[]): UrlRow[] => keys.flatMap((next) => this.findByKey(next) ?? []);
    return { sameDepth: rowsOf(edges[1]), deeper: rowsOf(edges[2]) };
  }

  setOutlinks(page: UrlRow, { sameDepth, deeper }: Outlinks<UrlRow>): void {
    const keysOf = (rows: UrlRow[]): string[] => rows.map(({ key }) => key);
    this.edges.set(page.key, [page.candidate.url, keysOf(sameDepth), keysOf(deeper)]);
  }

  private update(row: UrlRow, fields: Partial<UrlRow>): void {
    this.changed.add(Object.assign(row, fields));
  }
}
