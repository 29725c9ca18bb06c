// A transaction's changes to URLs, worked out in memory from rows that were read beforehand. A draft that asked for
// something that had not been read is thrown away, and made again once it has been.
import type { PageRecord } from '../../record.js';
import { type Candidate, rankOf } from '../../policy/candidate.js';
import type { Edges, SeenSet } from '../rules/intake.js';
import type { Block } from '../store.js';
import { type Totals, noTotals } from '../summary.js';
import type { JobRow } from './job-row.js';
import type { UrlRow } from './url-rows.js';

/** What has been read of one table, where `undefined` is a row that does not exist, and what has yet to be. */
export class Known<Key, Value> {
  readonly rows = new Map<Key, Value | undefined>();
  private readonly wanted = new Set<Key>();

  get isShort(): boolean {
    return this.wanted.size > 0;
  }

  get(key: Key): Value | undefined {
    const value = this.rows.get(key);
    if (value === undefined && !this.rows.has(key)) this.wanted.add(key);
    return value;
  }

  async fill(read: (keys: Key[]) => Promise<(Value | undefined)[]>): Promise<void> {
    if (!this.isShort) return;
    const keys = [...this.wanted];
    const values = await read(keys);
    keys.forEach((key, n) => this.rows.set(key, values[n]));
    this.wanted.clear();
  }
}

export interface Snapshot {
  urls: Known<string, UrlRow>;
  edges: Known<string, Edges>;
  records: Known<number, PageRecord>;
}

export interface QueueChange {
  pending: number;
  spent: number;
  /** The lowest rank gained. */
  gained?: number;
}

export class Draft implements SeenSet<UrlRow> {
  readonly maxDepth: number;
  readonly blocks: Block[];
  /** To add to the job's. */
  readonly totals: Totals = noTotals();
  /** Those that were queued are in the order of their arrival. */
  readonly changed = new Map<string, UrlRow>();
  readonly edges = new Map<string, Edges>();
  readonly queues = new Map<string, QueueChange>();
  private readonly copies = new Map<string, UrlRow>();

  constructor(
    private readonly snapshot: Snapshot,
    job: JobRow,
  ) {
    this.maxDepth = job.saved?.maxDepth ?? Infinity;
    this.blocks = job.blocks;
  }

  read(key: string): UrlRow | undefined {
    let row = this.changed.get(key) ?? this.copies.get(key);
    if (row) return row;
    row = this.snapshot.urls.get(key);
    if (row) this.copies.set(key, (row = { ...row }));
    return row;
  }

  recordOf(id: number): PageRecord | undefined {
    return this.snapshot.records.get(id);
  }

  create(candidate: Candidate): UrlRow {
    const untouched = { tries: 0, retryAt: 0, ordinal: 0, record: null, problem: false, version: 0 };
    return { candidate, state: 'cut', depth: 0, via: undefined, ...untouched };
  }

  setPath(row: UrlRow, depth: number, via: string | undefined): void {
    row.depth = depth;
    row.via = via;
  }

  save(key: string, row: UrlRow): void {
    this.changed.set(key, row);
  }

  enqueue(key: string, row: UrlRow, candidate: Candidate): void {
    const queue = this.queue(candidate.queue);
    if (row.state !== 'pending') {
      queue.pending++;
      this.totals.pending++;
    }
    queue.gained = Math.min(queue.gained ?? Infinity, rankOf(candidate));
    Object.assign(row, { candidate, state: 'pending', tries: 0, retryAt: 0, ordinal: null, problem: false });
    this.changed.delete(key);
    this.save(key, row);
  }

  /** Takes a URL out of its queue, if it is in one. */
  settle(key: string, row: UrlRow, state: 'done' | 'deleted'): void {
    if (row.state === 'pending') {
      this.queue(row.candidate.queue).pending--;
      this.totals.pending--;
    }
    row.state = state;
    this.save(key, row);
  }

  waiting(_queue: string, row: UrlRow): Candidate {
    return row.candidate;
  }

  cut(key: string, row: UrlRow, candidate: Candidate): void {
    row.candidate = candidate;
    this.save(key, row);
  }

  takeCut(_key: string, row: UrlRow): Candidate {
    return row.candidate;
  }

  edgesOf(key: string): Edges | undefined {
    return this.edges.get(key) ?? this.snapshot.edges.get(key);
  }

  keepEdges(key: string, edges: Edges): void {
    this.edges.set(key, edges);
  }

  queue(name: string): QueueChange {
    let change = this.queues.get(name);
    if (!change) this.queues.set(name, (change = { pending: 0, spent: 0 }));
    return change;
  }
}
