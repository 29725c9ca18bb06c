// One worker's hold on a shared job. What it keeps in memory changes only once a call has succeeded.
import { DraglineError } from '../../base/errors.js';
import { letGo } from '../holder.js';
import {
  type ClaimedQueue,
  type Group,
  type Lease,
  LeaseLost,
  MAX_REACHABLE_ORIGINS,
  type CommitReply,
  type ClaimState,
  type QueuedUrl,
  isEmpty,
} from '../lease.js';
import type { SavedJob } from '../store.js';
import { NeedsJobAlone } from './change-urls.js';
import { type CheckInReply, type WorkerState, checkIn } from './check-in.js';
import { claimQueues, readHeads } from './claim.js';
import { excessOf, claimStateOf } from './cluster-state.js';
import type { PostgresDatabase } from './database.js';
import { queueCut } from './edits.js';
import { editJob } from './job-row.js';
import { wakeQueues } from './queue-rows.js';
import type { SeedRuleCache } from './seed-rules.js';
import {
  LEASE_MS,
  MARGIN_MS,
  type LeaseId,
  type WorkerProcess,
  type WorkerDirectory,
  join,
  leave,
  newWorkerProcess,
  reap,
  renew,
} from './workers.js';
import { type Commit, isHuge, rowsWantedBy, writeGroupRows } from './write-group.js';

/** The lease is renewed once it has gone this long without a commit. */
const HEARTBEAT_MS = 2000;
const MAX_WANTED = 2 ** 31 - 1;

/** For a commit that went through just before its lease was lost. The next call says so. */
const emptyReply = (): CommitReply => ({
  claimAt: Infinity,
  moreToCome: true,
  hasParked: false,
  edited: false,
  askedToStop: false,
  seedsPending: true,
  gained: new Map(),
  allowance: 0,
  full: false,
  shed: 0,
});

export class PostgresLease implements Lease {
  heldUntil = 0;
  hasNewSeedRules = false;
  private seedRulesReported = 0;
  /** How many edits others have made. It starts at -1 so that the first reply says `edited`, and the options are read. */
  private edits = -1;
  private readonly held = new Map<string, { budgets: string; answered: number }>();
  private commits = 0;
  private allowance = 0;
  private isHurried = false;
  /** A huge group takes many seconds to commit, so a stop leaves its pages pending instead. */
  private isCommittingHuge = false;
  /** A batch of seeds has said that more follow. */
  private hasSeedsUnread = false;
  /** Keeps the lease while the crawler makes no commit, as when it reads seeds or waits for a slow disk. */
  private heartbeat: NodeJS.Timeout | undefined;

  private constructor(
    private readonly db: PostgresDatabase,
    private readonly seedRules: SeedRuleCache,
    private readonly holder: WorkerProcess,
    private readonly me: LeaseId,
    readonly mark: string,
    private isLimited: boolean,
    private readonly earlierStops: number,
  ) {
    this.heartbeat = setTimeout(() => void this.beat(), HEARTBEAT_MS).unref();
  }

  static async take(
    db: PostgresDatabase,
    id: number,
    seedRules: SeedRuleCache,
    directory: WorkerDirectory & { isReturning: boolean; earlierStops: number },
    settle: (saved: SavedJob | undefined) => SavedJob,
  ): Promise<PostgresLease> {
    const holder = newWorkerProcess(directory.dir);
    let lease: PostgresLease | undefined;
    try {
      const startedAt = Date.now();
      const { joined, job } = await editJob(db, id, async (sql, row) => {
        const member = await join(sql, id, directory, holder, directory.isReturning);
        const before = JSON.stringify(row.saved);
        const budgets = row.saved?.budgets;
        row.saved = settle(row.saved);
        if (JSON.stringify(row.saved) !== before) row.generation++;
        await wakeQueues(sql, id, row.saved.budgets !== budgets, row.saved.giveUpMs);
        return { joined: member, job: row };
      });
      const isLimited = job.saved!.maxPages !== null;
      lease = new PostgresLease(db, seedRules, holder, joined, String(joined.mark), isLimited, directory.earlierStops);
      lease.renewedAt(startedAt);
      while (await queueCut(db, id));
      return lease;
    } catch (error) {
      letGo(holder);
      await lease?.release();
      throw error;
    }
  }

  /** Called after each batch of this run's seeds. */
  async seedsAdded(unread: boolean): Promise<void> {
    this.hasSeedsUnread = unread;
    if (unread) return;
    const { worker, epoch } = this.me;
    await this.db.query('update dragline.workers set seeding = null where id = $1 and epoch = $2', [worker, epoch]);
  }

  async commit(group: Group, wanted: number): Promise<CommitReply> {
    const released = new Set(group.queues.flatMap(({ name, release }) => (release && this.held.has(name) ? name : [])));
    const state: WorkerState = {
      held: this.held.size - released.size,
      isSeeding: this.hasSeedsUnread,
      isLimited: this.isLimited,
      wanted: Math.min(wanted, MAX_WANTED),
      // Under a limit that is new, what the worker may start is reserved afresh.
      left: this.allowance === Infinity ? 0 : this.allowance,
    };
    const reply = await (isEmpty(group) && group.retries === 0 ? this.poll(state) : this.write(group, state));
    for (const { name, status } of group.queues) {
      const queue = this.held.get(name);
      if (queue) queue.answered = status.answered.length;
    }
    for (const name of released) this.held.delete(name);
    if (reply?.hasOverdue) await reap(this.db, this.me.job);
    return reply ? this.commitReplyFrom(reply) : emptyReply();
  }

  async claim(request: Parameters<Lease['claim']>[0]): Promise<ClaimState & { queues: ClaimedQueue[] }> {
    let startedAt = 0;
    const { queues, cluster } = await this.db.transaction((transaction) => {
      startedAt = Date.now();
      return claimQueues(transaction, this.me, [...this.held.keys()], request);
    });
    this.renewedAt(startedAt);
    this.sawSeedRules(cluster.seedRuleCount);
    for (const { name, status } of queues) {
      this.held.set(name, { budgets: cluster.budgets, answered: status.answered.length });
    }
    const state = claimStateOf(cluster, this.held.size);
    // Others may have added to this worker's queues just before they finished. Its next commit reports that.
    return { ...state, moreToCome: state.moreToCome || cluster.hasGains, queues };
  }

  async heads(requests: Parameters<Lease['heads']>[0]): Promise<QueuedUrl[][]> {
    const { heads, seedRuleCount } = await this.db.send((sql) => readHeads(sql, this.me.job, requests));
    if (seedRuleCount !== undefined) this.sawSeedRules(seedRuleCount);
    return heads;
  }

  async reachableOrigins(): Promise<string[]> {
    const rows = await this.db.query<{ origin: string }>(
      `select origin from dragline.workers, unnest(reachable_origins) with ordinality reachable (origin, n)
       where job = $1 order by n, id <> $2, last_record desc limit ${MAX_REACHABLE_ORIGINS}`,
      [this.me.job, this.me.worker],
    );
    return rows.map(({ origin }) => origin);
  }

  hurry(): void {
    this.isHurried = true;
    this.db.hurry();
    if (this.isCommittingHuge) this.db.abandon();
  }

  async release(): Promise<void> {
    clearTimeout(this.heartbeat);
    this.heartbeat = undefined;
    this.heldUntil = 0;
    this.seedRules.sync(undefined);
    letGo(this.holder);
    await leave(this.db, this.me, this.holder).catch(() => {});
  }

  private async poll(state: WorkerState, isRepeat = false): Promise<CheckInReply> {
    let startedAt = 0;
    const reply = await this.db.transaction((transaction) => {
      startedAt = Date.now();
      isRepeat ||= transaction.isRepeat;
      return transaction.commitAfter(checkIn(transaction.sql, this.me, state));
    });
    this.renewedAt(startedAt);
    // Gains are deleted as they are read, so after a lost answer every queue is assumed to have gained.
    return isRepeat ? { ...reply, gains: [[...this.held.keys()].map((name) => [name, 0])] } : reply;
  }

  /** Returns undefined if the group was committed but the lease has been lost since. */
  private async write(group: Group, state: WorkerState): Promise<CheckInReply | undefined> {
    this.isCommittingHuge = isHuge(group);
    if (this.isCommittingHuge && this.isHurried) {
      throw new DraglineError('unavailable', 'The run stopped before a very large commit. Its pages stay pending.');
    }
    const commit: Commit = {
      name: `${this.me.epoch}:${++this.commits}`,
      group,
      wanted: rowsWantedBy(group),
      isAlone: group.seedRules.length > 0 || this.isCommittingHuge,
      state,
      reachableOrigins: group.queues.flatMap(({ name, status }) =>
        status.answered.slice(this.held.get(name)?.answered),
      ),
      budgetsOf: (name) => this.held.get(name)?.budgets,
    };
    const attempt = (): Promise<CheckInReply | undefined> =>
      this.db.transaction((transaction) => writeGroupRows(transaction, this.me, commit));
    const reply = await attempt().catch((error: unknown) => {
      if (!(error instanceof NeedsJobAlone)) throw error;
      commit.isAlone = true;
      return attempt();
    });
    this.isCommittingHuge = false;
    const { gained, newRecords, sentAt } = commit.outcome!;
    if (reply) {
      this.renewedAt(sentAt);
      return { ...reply, gains: [gained, ...(reply.gains ?? [])] };
    }
    try {
      return await this.poll({ ...state, left: state.left - newRecords }, true);
    } catch (error) {
      if (!(error instanceof LeaseLost)) throw error;
      this.heldUntil = 0;
      return undefined;
    }
  }

  private commitReplyFrom(reply: CheckInReply): CommitReply {
    const gained = new Map<string, number>();
    for (const [name, rank] of reply.gains?.flat() ?? []) {
      if (this.held.has(name)) gained.set(name, Math.min(rank, gained.get(name) ?? rank));
    }
    const edits = reply.generation - reply.ownEdits;
    const edited = edits !== this.edits;
    this.edits = edits;
    this.isLimited = reply.maxPages !== null;
    this.allowance = this.isLimited ? reply.reserved : Infinity;
    this.seedRulesReported = reply.seedRuleCount;
    this.sawSeedRules(reply.seedRuleCount);
    return {
      ...claimStateOf(reply, this.held.size),
      edited,
      askedToStop: reply.stops > this.earlierStops,
      seedsPending: reply.seedsUnread || reply.othersSeedsPending + reply.ownSeedsPending > 0,
      gained,
      allowance: this.allowance,
      full: reply.recorded + reply.othersRecorded >= (reply.maxPages ?? Infinity),
      shed: excessOf(reply, this.held.size),
    };
  }

  private sawSeedRules(count: number): void {
    this.seedRules.sync(count);
    this.hasNewSeedRules = count !== this.seedRulesReported;
  }

  /** `time` is from before the renewal was sent, so this clock's lease ends before the database's. */
  private renewedAt(time: number): void {
    if (!this.heartbeat) return;
    this.heldUntil = Math.max(this.heldUntil, time + LEASE_MS - MARGIN_MS);
    this.heartbeat.refresh();
  }

  private async beat(): Promise<void> {
    const startedAt = Date.now();
    // A failure is ignored here, since the crawler's next call will meet it too.
    if (await renew(this.db, this.me).catch(() => false)) this.renewedAt(startedAt);
    else this.heartbeat?.refresh();
  }
}
