// A transaction's changes to URLs, worked out in memory from rows that were read beforehand. If the rules ask for a row
// that has not been read, the change set is thrown away, and made again once the row is there.
import { type Target, rankOf } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Result, StoredCandidate } from '../lease.js';
import { urlKey } from '../rules/url-key.js';
import type { StoredOutlinks, QueueCounts, UrlTable, Via } from '../rules/url-table.js';
import type { Block } from '../store.js';
import { type StoredTotals, noStoredTotals } from '../summary.js';
import type { Edges } from './edges.js';
import type { JobRow } from './job-row.js';
import type { NewRecord } from './records.js';
import type { Snapshot } from './snapshot.js';
import type { SqlUrlRow } from './url-rows.js';

export interface QueueChange extends QueueCounts {
  /** The lowest rank gained. */
  gained?: number;
}

const urlOf = (via: Via<SqlUrlRow>): string | undefined => (typeof via === 'object' ? via.candidate.url : via);

/** Leaves out what is true only of one link, such as `again`. */
function storedForm(candidate: StoredCandidate): StoredCandidate {
  const { url, id, queue, request, role, alsoAs, priority, aside, doubt, trail } = candidate;
  return { url, id, queue, request, role, alsoAs, priority, aside, doubt, trail };
}

export class ChangeSet implements UrlTable<SqlUrlRow> {
  readonly maxDepth: number;
  readonly blocks: Block[];
  /** To add to the job's. */
  readonly totals: StoredTotals = noStoredTotals();
  /** The rows that were queued are in the order of their arrival. */
  readonly changed = new Set<SqlUrlRow>();
  readonly edges = new Map<string, Edges>();
  readonly queues = new Map<string, QueueChange>();
  readonly records = new Map<number, NewRecord>();
  /** The keys of the URLs that were given as seeds. */
  readonly seeds = new Set<string>();
  readonly newSeedRules = new Set<string>();
  readonly awaiting: { rule: string; key: string }[] = [];
  private readonly rows = new Map<string, SqlUrlRow>();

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

  find(target: Target): SqlUrlRow | undefined {
    return this.findByKey(urlKey(target));
  }

  findAll(keys: readonly string[]): SqlUrlRow[] {
    return keys.flatMap((key) => this.findByKey(key) ?? []);
  }

  private findByKey(key: string): SqlUrlRow | undefined {
    const known = this.rows.get(key);
    if (known) return known;
    const stored = this.snapshot.urls.get(key);
    if (!stored) return undefined;
    const copy = { ...stored };
    this.rows.set(key, copy);
    return copy;
  }

  create(candidate: StoredCandidate, depth: number, via: Via<SqlUrlRow>): SqlUrlRow {
    const row: SqlUrlRow = {
      key: urlKey(candidate),
      queue: candidate.queue,
      role: candidate.role,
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

  setPath(row: SqlUrlRow, depth: number, via: Via<SqlUrlRow>): void {
    this.update(row, { depth, via: urlOf(via) });
  }

  place(row: SqlUrlRow, state: SqlUrlRow['state'], candidate: StoredCandidate): void {
    if (state === 'pending') {
      const queue = this.queueCounts(row.queue);
      queue.gained = Math.min(queue.gained ?? Infinity, rankOf(candidate));
    }
    if (state === 'pending' || state === 'aside') {
      this.changed.delete(row);
      this.update(row, { tries: 0, retryAt: 0, ordinal: null });
    }
    this.update(row, { state, role: candidate.role, candidate: storedForm(candidate) });
  }

  candidateOf(row: SqlUrlRow): StoredCandidate {
    return row.candidate;
  }

  isSure({ candidate }: SqlUrlRow): boolean {
    return !candidate.aside && !candidate.doubt;
  }

  setTries(row: SqlUrlRow, tries: number, retryAt: number): void {
    this.update(row, { tries, retryAt });
  }

  recordOf({ record: id }: SqlUrlRow): PageRecord | undefined {
    if (id === null) return undefined;
    return this.records.get(id)?.record ?? this.snapshot.records.get(id);
  }

  addRecord(row: SqlUrlRow, { record, notes }: Result & { record: PageRecord }): void {
    if (row.depth < record.depth) Object.assign(record, { depth: row.depth, via: row.via });
    const id = this.recordIds[this.records.size]!;
    this.records.set(id, { id, host: row.queue, record, notes, replaces: row.record });
    this.update(row, { record: id });
  }

  isProblem(row: SqlUrlRow): boolean {
    return row.problem;
  }

  setProblem(row: SqlUrlRow, problem: boolean): void {
    this.update(row, { problem });
  }

  outlinksOf({ key }: SqlUrlRow): StoredOutlinks<SqlUrlRow> | undefined {
    const edges = this.edges.get(key) ?? this.snapshot.edges.get(key);
    if (!edges) return undefined;
    return { sameDepth: this.findAll(edges[1]), deeper: this.findAll(edges[2]) };
  }

  setOutlinks(page: SqlUrlRow, { sameDepth, deeper }: StoredOutlinks<SqlUrlRow>): void {
    const keysOf = (rows: SqlUrlRow[]): string[] => rows.map(({ key }) => key);
    this.edges.set(page.key, [page.candidate.url, keysOf(sameDepth), keysOf(deeper)]);
  }

  keepSeed({ key }: SqlUrlRow): void {
    this.seeds.add(key);
  }

  hasSeedRule(rule: string): boolean {
    return this.newSeedRules.has(rule) || this.snapshot.seedRules.get(rule) === true;
  }

  addSeedRule(rule: string): boolean {
    if (this.hasSeedRule(rule)) return false;
    this.newSeedRules.add(rule);
    return true;
  }

  awaitSeedRule({ key }: SqlUrlRow, rule: string): void {
    this.awaiting.push({ rule, key });
  }

  takeAwaiting(rule: string): SqlUrlRow[] {
    return this.findAll(this.snapshot.awaiting.get(rule) ?? []);
  }

  private update(row: SqlUrlRow, fields: Partial<SqlUrlRow>): void {
    this.changed.add(Object.assign(row, fields));
  }
}
