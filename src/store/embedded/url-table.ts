// The keyspace as the shared rules see it. A row changes only here, together with the tables that point at it.
import { type Target, isSureRank } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Result, StoredCandidate } from '../lease.js';
import type { StoredOutlinks, QueueCounts, UrlTable, Via } from '../rules/url-table.js';
import type { Block } from '../store.js';
import type { StoredTotals } from '../summary.js';
import type { Database } from './database.js';
import {
  MAX_DEPTH,
  awaitingKey,
  awaitingRange,
  cutPrefix,
  outlinksKey,
  packNumber,
  problemKey,
  seedRuleKey,
  table,
} from './keys.js';
import { type PackedOutlinks, packNumbers, unpackNumbers } from './outlinks.js';
import type { RecordFile } from './record-file.js';
import { readBlocks } from './tables.js';
import type { Transaction } from './transaction.js';
import { isRanked, listedIn, numbersIn } from './url-lists.js';
import { NO_RECORD, type UrlRow, candidateOf, isLost, keyOf, setCandidate, setTries } from './url-row.js';
import type { UrlRows } from './url-rows.js';

export class EmbeddedUrlTable implements UrlTable<UrlRow> {
  readonly maxDepth: number;
  readonly blocks: Block[];
  readonly totals: StoredTotals;
  private readonly db: Database;
  private readonly viaSerials = new Map<string, number>();
  /** The row that was just created. No table points at it yet. */
  private unplaced: UrlRow | undefined;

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

  private get rows(): UrlRows {
    return this.transaction.rows;
  }

  queueCounts(name: string): QueueCounts {
    return this.transaction.queue(name);
  }

  find(target: Target): UrlRow | undefined {
    const row = this.rows.find(target);
    if (row && isLost(row)) {
      setCandidate(row, { ...candidateOf(row), url: target.url, id: target.id });
      this.rows.markChanged(row);
    }
    return row;
  }

  create(candidate: StoredCandidate, depth: number, via: Via<UrlRow>): UrlRow {
    const row = this.rows.add(keyOf(candidate), candidate.queue);
    this.unplaced = row;
    row.role = candidate.role;
    row.depth = depth;
    row.via = this.packVia(via);
    return row;
  }

  setPath(row: UrlRow, depth: number, via: Via<UrlRow>): void {
    const isCut = row.state === 'cut';
    if (isCut) this.transaction.lists.remove(row);
    row.depth = depth;
    if (isCut) this.transaction.lists.add(row);
    row.via = this.packVia(via);
    this.rows.markChanged(row);
  }

  place(row: UrlRow, state: UrlRow['state'], candidate: StoredCandidate): void {
    if (row !== this.unplaced) this.transaction.lists.remove(row);
    this.unplaced = undefined;
    setCandidate(row, candidate);
    row.state = state;
    row.ordinal = isRanked(row) ? ++this.transaction.head.serial : 0;
    if (state === 'pending') this.transaction.noteGain(row.queue, row.rank);
    this.transaction.lists.add(row);
    this.rows.markChanged(row);
  }

  candidateOf(row: UrlRow): StoredCandidate {
    return candidateOf(row);
  }

  isSure(row: UrlRow): boolean {
    return isSureRank(row.rank);
  }

  setTries(row: UrlRow, tries: number, retryAt: number): void {
    setTries(row, { tries, retryAt });
    this.rows.markChanged(row);
  }

  recordOf({ recordAt }: UrlRow): PageRecord | undefined {
    return recordAt === NO_RECORD ? undefined : this.records.recordAt(recordAt);
  }

  addRecord(row: UrlRow, { notes }: Result, index: number): void {
    const offset = this.offsets[index]!;
    if (row.recordAt !== NO_RECORD) {
      this.db.put(`o${packNumber(row.recordAt)}`, offset);
      this.db.remove(`n${packNumber(row.recordAt)}`);
    }
    if (notes) this.db.put(`n${packNumber(offset)}`, JSON.stringify(notes));
    row.recordAt = offset;
    this.rows.markChanged(row);
  }

  isProblem(row: UrlRow): boolean {
    return row.isProblem;
  }

  setProblem(row: UrlRow, isProblem: boolean): void {
    if (isProblem) this.db.put(problemKey(row.queue, row.key), row.number);
    else this.db.remove(problemKey(row.queue, row.key));
    row.isProblem = isProblem;
    this.rows.markChanged(row);
  }

  outlinksOf(page: UrlRow): StoredOutlinks<UrlRow> | undefined {
    const packed = this.db.get(outlinksKey(page.number)) as PackedOutlinks | undefined;
    const rowsAt = (gaps: number[]): UrlRow[] => unpackNumbers(gaps).map((number) => this.rows.at(number));
    return packed && { sameDepth: rowsAt(packed[0]), deeper: rowsAt(packed[1]) };
  }

  setOutlinks(page: UrlRow, { sameDepth, deeper }: StoredOutlinks<UrlRow>): void {
    const pack = (rows: UrlRow[]): number[] => packNumbers(rows.map(({ number }) => number));
    this.db.put(outlinksKey(page.number), [pack(sameDepth), pack(deeper)] satisfies PackedOutlinks);
  }

  keepSeed(row: UrlRow): void {
    if (row.isSeed) return;
    row.isSeed = true;
    this.db.put(`s${packNumber(++this.transaction.head.serial)}`, row.number);
    this.rows.markChanged(row);
  }

  hasSeedRule(rule: string): boolean {
    return this.db.get(seedRuleKey(rule)) !== undefined;
  }

  addSeedRule(rule: string): boolean {
    if (this.hasSeedRule(rule)) return false;
    this.db.put(seedRuleKey(rule), true);
    return true;
  }

  awaitSeedRule(row: UrlRow, rule: string): void {
    const key = awaitingKey(rule, row.number);
    // Writing the same value again would still write its page of the file.
    if (this.db.get(key) === undefined) this.db.put(key, row.number);
  }

  takeAwaiting(rule: string): UrlRow[] {
    const entries = this.db.entries(awaitingRange(rule));
    for (const { key } of entries) this.db.remove(key);
    return entries.map(({ value }) => this.rows.at(value as number));
  }

  /** As they were when the transaction began, as with `cutWithinLimit`. */
  deleted(): UrlRow[] {
    return numbersIn(listedIn(this.db, table('x'))).map((number) => this.rows.at(number));
  }

  /** Up to `limit` of the cut URLs that are within the depth limit. */
  cutWithinLimit(limit: number): UrlRow[] {
    const within = this.maxDepth >= MAX_DEPTH ? table('c') : { start: 'c', end: cutPrefix(this.maxDepth + 1) };
    return numbersIn(listedIn(this.db, within), limit).map((number) => this.rows.at(number));
  }

  private packVia(via: Via<UrlRow>): number {
    if (typeof via !== 'string') return via?.number ?? 0;
    let serial = this.viaSerials.get(via);
    if (serial === undefined) {
      serial = ++this.transaction.head.serial;
      this.viaSerials.set(via, serial);
      this.db.put(`v${packNumber(serial)}`, via);
    }
    return -serial;
  }
}
