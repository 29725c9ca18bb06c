// One worker's hold on a shared job. What it keeps in memory changes only once a call has succeeded.
import { letGo } from '../holder.js';
import {
  type ClaimedQueue,
  type Group,
  type Lease,
  LeaseLost,
  type CommitReply,
  type ClaimState,
  type QueuedUrl,
  isEmpty,
} from '../lease.js';
import type { SavedJob } from '../store.js';
import { claimQueues, readHeads } from './claim.js';
import type { Sql } from './connection.js';
import type { Database } from './database.js';
import { queueCut } from './edits.js';
import type { Facts } from './seed-rules.js';
import { editJob } from './job-row.js';
import { wakeQueues } from './queue-rows.js';
import { type Report, type Standing, report } from './report.js';
import { excessOf, outlookOf } from './survey.js';
import {
  LEASE_MS,
  MARGIN_MS,
  type Membership,
  type Tenant,
  type WorkerDirectory,
  join,
  leave,
  newTenant,
  reap,
  renew,
} from './workers.js';
import { type Commit, MAX_REACHABLE_ORIGINS, writeGroup } from './write-group.js';

const HEARTBEAT_MS = 2000;
const MAX_WANTED = 2 ** 31 - 1;

/** For a commit that went through just before its lease was lost. The next call says so. */
const noNews = (): CommitReply => ({
  claimAt: Infinity,
  moreToCome: true,
  edited: false,
  askedToStop: false,
  gained: new Map(),
  allowance: 0,
  full: false,
  shed: 0,
});

export class PostgresLease implements Lease {
  readonly sharesHosts = true;
  heldUntil = 0;
  hasNewSeedRules = false;
  private factsHeardOf = 0;
  /** The job's generation, less this worker's own part in it. The first news says `edited`, so that options are read. */
  private edits = -1;
  private readonly held = new Map<string, { budgets: string; answered: number }>();
  private commits = 0;
  private allowance = 0;
  /** A batch of seeds has said that more follow. */
  private hasSeedsUnread = false;
  /** Keeps the lease while seeds are read, which may take minutes and makes no commit. */
  private heartbeat: NodeJS.Timeout | undefined;

  private constructor(
    private readonly db: Database,
    private readonly facts: Facts,
    private readonly tenant: Tenant,
    private readonly me: Membership,
    readonly mark: string,
    private isLimited: boolean,
    private readonly earlierStops: number,
  ) {
    this.beat();
  }

  static async take(
    db: Database,
    id: number,
    facts: Facts,
    home: WorkerDirectory & { isReturning: boolean; earlierStops: number },
    settle: (saved: SavedJob | undefined) => SavedJob,
  ): Promise<PostgresLease> {
    const tenant = newTenant(home.dir);
    let lease: PostgresLease | undefined;
    try {
      const startedAt = Date.now();
      const { joined, job } = await editJob(db, id, async (sql, row) => {
        const member = await join(sql, id, home, tenant, home.isReturning);
        const before = JSON.stringify(row.saved);
        const budgets = row.saved?.budgets;
        row.saved = settle(row.saved);
        if (JSON.stringify(row.saved) !== before) row.generation++;
        await wakeQueues(sql, id, row.saved.budgets !== budgets);
        return { joined: member, job: row };
      });
      const isLimited = job.saved!.maxPages !== null;
      lease = new PostgresLease(db, facts, tenant, joined, String(joined.mark), isLimited, home.earlierStops);
      lease.renewedAt(startedAt);
      while (await queueCut(db, id));
      return lease;
    } catch (error) {
      letGo(tenant);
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
    if (!this.hasSeedsUnread) this.stopBeating();
    const released = new Set(group.queues.flatMap(({ name, release }) => (release && this.held.has(name) ? name : [])));
    const standing: Standing = {
      held: this.held.size - released.size,
      isSeeding: this.hasSeedsUnread,
      isLimited: this.isLimited,
      wanted: Math.min(wanted, MAX_WANTED),
      // Under a limit that is new, what the worker may start is reserved afresh.
      left: this.allowance === Infinity ? 0 : this.allowance,
    };
    const heard = await (isEmpty(group) && group.retries === 0 ? this.poll(standing) : this.write(group, standing));
    for (const { name, status } of group.queues) {
      const queue = this.held.get(name);
      if (queue) queue.answered = status.answered.length;
    }
    for (const name of released) this.held.delete(name);
    if (heard?.hasOverdue) await reap(this.db, this.me.job);
    return heard ? this.newsFrom(heard) : noNews();
  }

  async claim(request: Parameters<Lease['claim']>[0]): Promise<ClaimState & { queues: ClaimedQueue[] }> {
    let startedAt = 0;
    const { queues, survey } = await this.db.transaction((transaction) => {
      startedAt = Date.now();
      return claimQueues(transaction, this.me, [...this.held.keys()], request);
    });
    this.renewedAt(startedAt);
    this.sawFacts(survey.facts);
    for (const { name, status } of queues) {
      this.held.set(name, { budgets: survey.budgets, answered: status.answered.length });
    }
    const { claimAt, moreToCome } = outlookOf(survey, this.held.size);
    // What the others left in this worker's queues as they finished is told by its next commit.
    return { claimAt, moreToCome: moreToCome || survey.hasGains, queues };
  }

  async heads(requests: Parameters<Lease['heads']>[0]): Promise<QueuedUrl[][]> {
    const { heads, facts } = await this.db.run((sql) => readHeads(sql, this.me.job, requests));
    if (facts !== undefined) this.sawFacts(facts);
    return heads;
  }

  async reachableOrigins(): Promise<string[]> {
    const rows = await this.db.query<{ origin: string }>(
      `select origin from dragline.workers, unnest(witnesses) with ordinality witness (origin, n)
       where job = $1 order by n, id <> $2, last_record desc limit ${MAX_REACHABLE_ORIGINS}`,
      [this.me.job, this.me.worker],
    );
    return rows.map(({ origin }) => origin);
  }

  hurry(): void {
    this.db.hurry();
  }

  async release(): Promise<void> {
    this.stopBeating();
    this.heldUntil = 0;
    this.facts.sync(undefined);
    letGo(this.tenant);
    await leave(this.db, this.me, this.tenant).catch(() => {});
  }

  private async poll(standing: Standing, isRepeat = false): Promise<Report> {
    let startedAt = 0;
    const ask = (sql: Sql, again: boolean): Promise<Report> => {
      startedAt = Date.now();
      isRepeat ||= again;
      return report(sql, this.me, standing);
    };
    const heard = await (standing.isLimited
      ? this.db.transaction((next) => next.commitAfter(ask(next.sql, next.isRepeat)))
      : this.db.run(ask));
    this.renewedAt(startedAt);
    // Word of gains is deleted as it is read, so a lost answer may have held any.
    return isRepeat ? { ...heard, gains: [[...this.held.keys()].map((name) => [name, 0])] } : heard;
  }

  /** Nothing if the group was committed but the lease has been lost since. */
  private async write(group: Group, standing: Standing): Promise<Report | undefined> {
    const commit: Commit = {
      name: `${this.me.epoch}:${++this.commits}`,
      group,
      standing,
      witnesses: group.queues.flatMap(({ name, status }) => status.answered.slice(this.held.get(name)?.answered)),
      budgetsOf: (name) => this.held.get(name)?.budgets,
    };
    let startedAt = 0;
    const heard = await this.db.transaction((transaction) => {
      startedAt = Date.now();
      return writeGroup(transaction, this.me, commit);
    });
    const { gained, newRecords } = commit.outcome!;
    if (heard) {
      this.renewedAt(startedAt);
      return { ...heard, gains: [gained, ...(heard.gains ?? [])] };
    }
    try {
      return await this.poll({ ...standing, left: standing.left - newRecords }, true);
    } catch (error) {
      if (!(error instanceof LeaseLost)) throw error;
      this.heldUntil = 0;
      return undefined;
    }
  }

  private newsFrom(heard: Report): CommitReply {
    const gained = new Map<string, number>();
    for (const [name, rank] of heard.gains?.flat() ?? []) {
      if (this.held.has(name)) gained.set(name, Math.min(rank, gained.get(name) ?? rank));
    }
    const edits = heard.generation - heard.ownEdits;
    const edited = edits !== this.edits;
    this.edits = edits;
    this.isLimited = heard.maxPages !== null;
    this.allowance = this.isLimited ? heard.reserved : Infinity;
    this.sawFacts((this.factsHeardOf = heard.facts));
    return {
      ...outlookOf(heard, this.held.size),
      edited,
      askedToStop: heard.stops > this.earlierStops,
      gained,
      allowance: this.allowance,
      full: heard.recorded + heard.othersRecorded >= (heard.maxPages ?? Infinity),
      shed: excessOf(heard, this.held.size),
    };
  }

  private sawFacts(count: number): void {
    this.facts.sync(count);
    this.hasNewSeedRules = count !== this.factsHeardOf;
  }

  /** `time` is from before the renewal was sent, so this clock's lease ends before the database's. */
  private renewedAt(time: number): void {
    this.heldUntil = time + LEASE_MS - MARGIN_MS;
  }

  private beat(): void {
    this.heartbeat = setTimeout(() => {
      // The next call of the crawler's own meets whatever is wrong.
      void renew(this.db, this.me)
        .catch(() => {})
        .then(() => this.heartbeat?.refresh());
    }, HEARTBEAT_MS).unref();
  }

  private stopBeating(): void {
    clearTimeout(this.heartbeat);
    this.heartbeat = undefined;
  }
}
