// The one crawler of an embedded job. Claims live only in its memory, so a kill leaves none to undo.
//
// The order of a commit: append the records, sync them, then write the transaction that counts them.
import { dirname } from 'node:path';
import { AppendFile } from '../../base/append-file.js';
import { DraglineError } from '../../base/errors.js';
import { type Holder, assertFree, isSameHolder, letGo, newHolder } from '../holder.js';
import {
  type ClaimedQueue,
  type Group,
  type Lease,
  type CommitReply,
  type ClaimState,
  type QueuedUrl,
  isEmpty,
} from '../lease.js';
import { queueCutUrls } from '../rules/edits.js';
import type { SavedJob } from '../store.js';
import { recordCount } from '../summary.js';
import { type Database, assertRoom } from './database.js';
import { DUE_PREFIX_BYTES, packNumber, queueRange, table, unpackNumber } from './keys.js';
import { type RecordFile, tailOf } from './record-file.js';
import { readRows } from './row-blocks.js';
import { SAVED, sortKeyInHex, readHead, readQueue, readTotals, readVia } from './tables.js';
import { Transaction } from './transaction.js';
import { listedIn } from './url-lists.js';
import { NO_RECORD, candidateOf, triesOf } from './url-row.js';
import { UrlRows } from './url-rows.js';
import { EmbeddedUrlTable } from './url-table.js';
import { writeGroup } from './write-group.js';

const WAKE_BATCH = 10_000;
/** A generous guess at what one link adds to the store's file. */
const BYTES_PER_LINK = 300;

/**
 * A new run wakes the parked queues, those whose pause is too long to wait for, and the retired ones if a budget has changed.
 * It also queues the cut URLs that are now within the depth limit. This does one batch of that work, and returns true if none is left.
 */
function wakeSome(transaction: Transaction, records: RecordFile, { budgets, giveUpMs = Infinity }: SavedJob): boolean {
  const { db, head } = transaction;
  const parked = [...db.keys(table('p'), WAKE_BATCH)].map((key) => key.slice(DUE_PREFIX_BYTES));
  const retired = head.budgets === budgets ? [] : [...db.keys(table('r'), WAKE_BATCH)].map((key) => key.slice(1));
  const tooLate = Date.now() + giveUpMs;
  const late = tooLate < Infinity ? db.keys({ ...table('d'), start: `d${packNumber(Math.ceil(tooLate))}` }) : [];
  const paused = [...late]
    .map((key) => key.slice(DUE_PREFIX_BYTES))
    .filter((name) => readQueue(db, name)!.status.pausedUntil > tooLate);
  for (const name of [...parked, ...paused]) {
    const row = transaction.queue(name);
    const { pausedUntil } = row.status;
    row.status = {
      ...row.status,
      hold: null,
      dueAt: pausedUntil > tooLate ? 0 : pausedUntil,
      backoffMs: 0,
      slowed: false,
    };
  }
  for (const name of retired) transaction.queue(name).status = { ...transaction.queue(name).status, hold: null };
  if (retired.length < WAKE_BATCH) head.budgets = budgets;
  const urls = new EmbeddedUrlTable(transaction, records);
  const cut = urls.cutWithinLimit(WAKE_BATCH);
  queueCutUrls(urls, cut);
  return Math.max(parked.length, retired.length, cut.length) < WAKE_BATCH;
}

export class EmbeddedLease implements Lease {
  readonly mark: string;
  readonly heldUntil = Infinity;
  private readonly claimed = new Set<string>();
  private generation: number;
  /** Kept until an unclaimed queue changes, since finding it means stepping over every claimed one. */
  private claimState: ClaimState | undefined;

  private constructor(
    private readonly db: Database,
    private readonly records: RecordFile,
    private readonly file: AppendFile,
    private readonly holder: Holder,
    private readonly maxPages: number,
    private readonly earlierStops: number,
  ) {
    this.mark = String(file.length);
    this.generation = readHead(db).generation;
  }

  static async take(
    db: Database,
    records: RecordFile,
    settle: (saved: SavedJob | undefined) => SavedJob,
    earlierStops: number,
  ): Promise<Lease> {
    const dir = dirname(records.path);
    const holder = newHolder(dir);
    try {
      let isAwake = false;
      const job = await Transaction.run(db, (transaction) => {
        // Another round may have taken the directory since this store was opened, and its records must not be cut.
        records.assertInPlace();
        assertFree(transaction.head.holder, dir);
        const settled = settle(db.getJson<SavedJob>(SAVED));
        db.put(SAVED, JSON.stringify(settled));
        Object.assign(transaction.head, { holder, maxDepth: settled.maxDepth });
        isAwake = wakeSome(transaction, records, settled);
        return settled;
      });
      while (!isAwake) isAwake = await Transaction.run(db, (transaction) => wakeSome(transaction, records, job));
      const file = await AppendFile.open(records.path, readHead(db).recordsBytes);
      return new EmbeddedLease(db, records, file, holder, job.maxPages ?? Infinity, earlierStops);
    } catch (error) {
      letGo(holder);
      throw error;
    }
  }

  async commit(group: Group): Promise<CommitReply> {
    this.db.refresh();
    const gained = isEmpty(group) ? new Map<string, number>() : await this.write(group);
    for (const { name, release } of group.queues) if (release && this.claimed.delete(name)) this.claimState = undefined;
    for (const name of gained.keys()) {
      if (this.claimed.has(name)) continue;
      gained.delete(name);
      this.claimState = undefined;
    }
    const { generation, stops, seedsUnread } = readHead(this.db);
    const askedToStop = stops > this.earlierStops;
    const edited = generation !== this.generation;
    this.generation = generation;
    if (edited) this.claimState = undefined;
    const totals = readTotals(this.db);
    const seedsPending = seedsUnread || totals.seedsPending > 0;
    const allowance = Math.max(0, this.maxPages - recordCount(totals));
    return {
      ...this.readClaimState(),
      edited,
      askedToStop,
      seedsPending,
      gained,
      allowance,
      full: allowance === 0,
      shed: 0,
    };
  }

  async claim({
    count,
    urlsEach,
    now,
  }: Parameters<Lease['claim']>[0]): Promise<ClaimState & { queues: ClaimedQueue[] }> {
    const due = (letter: string, limit: number): string[] =>
      this.unclaimed({ start: letter, end: letter + packNumber(Math.floor(now) + 1) }, limit);
    const open = due('d', count);
    const queues = [...open, ...due('p', count - open.length)].map((key) => {
      const name = key.slice(DUE_PREFIX_BYTES);
      const { status, spent } = readQueue(this.db, name);
      this.claimed.add(name);
      return { name, status, spent, urls: this.head(name, urlsEach, []) };
    });
    this.claimState = undefined;
    return { ...this.readClaimState(), queues };
  }

  async heads(requests: Parameters<Lease['heads']>[0]): Promise<QueuedUrl[][]> {
    return requests.map(({ queue, limit, except }) => this.head(queue, limit, except));
  }

  async reachableOrigins(): Promise<string[]> {
    return readHead(this.db).reachableOrigins;
  }

  hurry(): void {
    // Nothing here waits for a server.
  }

  async release(): Promise<void> {
    letGo(this.holder);
    await this.file.close().catch(() => {});
    await Transaction.run(this.db, ({ head }) => {
      if (isSameHolder(this.holder, head.holder)) head.holder = null;
    }).catch(() => {});
  }

  private async write(group: Group): Promise<Map<string, number>> {
    const head = readHead(this.db);
    this.assertHeld(head.holder);
    const rows = new UrlRows(this.db, head);
    rows.expect(group.results.filter(({ record }) => record).map(({ target }) => target));
    const offsets: number[] = [];
    const lines: string[] = [];
    let end = this.file.length;
    let links = group.found.reduce((sum, found) => sum + found.links.length, 0);
    for (const result of group.results) {
      offsets.push(end);
      links += result.links.length;
      if (!result.record) continue;
      const { depth, via } = rows.find(result.target)!;
      if (depth < result.record.depth) Object.assign(result.record, { depth, via: readVia(this.db, via) });
      const line = `${JSON.stringify(result.record)}\n`;
      lines.push(line);
      end += Buffer.byteLength(line);
    }
    const bytes = Buffer.from(lines.join(''));
    assertRoom(dirname(this.file.path), bytes.length + links * BYTES_PER_LINK);
    if (bytes.length > 0) {
      await this.file.append(bytes);
      await this.file.sync();
    }
    return Transaction.run(this.db, (transaction) => {
      this.assertHeld(transaction.head.holder);
      writeGroup(transaction, this.records, group, offsets);
      if (bytes.length > 0) Object.assign(transaction.head, { recordsBytes: end, recordsTail: tailOf(bytes) });
      return transaction.gained;
    });
  }

  /** A process in another container cannot see this one, and so may take the job. This one must then write no more. */
  private assertHeld(holder: Holder | null): void {
    if (isSameHolder(this.holder, holder)) return;
    throw new DraglineError(
      'busy',
      `Another process has taken over ${dirname(this.file.path)}. Run one crawler on a job at a time.`,
    );
  }

  private head(queue: string, limit: number, except: string[]): QueuedUrl[] {
    const skipped = new Set(except);
    const keys: string[] = [];
    const numbers: number[] = [];
    for (const entry of listedIn(this.db, queueRange(queue))) {
      if (keys.length >= limit) break;
      const key = sortKeyInHex(entry.key);
      if (skipped.has(key)) continue;
      keys.push(key);
      numbers.push(entry.number);
    }
    const vias = new Map<number, string | undefined>();
    return readRows(this.db, numbers).map((row, n) => {
      if (!vias.has(row.via)) vias.set(row.via, readVia(this.db, row.via));
      const queued = { key: keys[n]!, depth: row.depth, via: vias.get(row.via), replaces: row.recordAt !== NO_RECORD };
      return Object.assign(candidateOf(row), triesOf(row), queued);
    });
  }

  private unclaimed(range: { start: string; end: string }, limit: number): string[] {
    const keys: string[] = [];
    for (const key of this.db.keys(range)) {
      if (keys.length >= limit) break;
      if (!this.claimed.has(key.slice(DUE_PREFIX_BYTES))) keys.push(key);
    }
    return keys;
  }

  private readClaimState(): ClaimState {
    if (this.claimState) return this.claimState;
    const [openAt, parkedAt] = ['d', 'p'].map((letter) => {
      const [key] = this.unclaimed(table(letter), 1);
      return key === undefined ? Infinity : unpackNumber(key, 1);
    }) as [number, number];
    this.claimState = {
      claimAt: Math.min(openAt, parkedAt),
      moreToCome: openAt < Infinity,
      hasParked: parkedAt < Infinity,
    };
    return this.claimState;
  }
}
