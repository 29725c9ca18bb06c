// Decides when to commit, when to claim queues and when the crawl is over. It makes one call on the store at a time, so
// a window is never refilled from a state that a commit has overtaken. Fetching goes on meanwhile.
import type { Clock } from '../../base/clock.js';
import { evictIdleQueues, queuesToClaim } from '../../frontier/eviction.js';
import type { Frontier } from '../../frontier/frontier.js';
import { Alarm } from './alarm.js';
import type { BackPressure } from './back-pressure.js';
import type { Batch } from './batch.js';
import type { Engine } from './engine.js';
import type { StoreLink } from './store-link.js';

const GROUP_MS = 100;
/** While slots are idle for want of the links that are waiting to be committed. */
const HUNGRY_GROUP_MS = 10;
/** With nothing to commit, to hear of edits and to keep a shared job's lease. */
const POLL_MS = 250;
/** Past this, what a stop has not committed is left pending. */
const LAST_COMMITS_MS = 300;

/** Why the loop ended: it was told to, the page limit was met, or no queue can ever come due. */
export type LoopEnd = 'stopped' | 'full' | 'idle';

export interface LoopLimits {
  concurrency: number;
  /** Queues that are due by this time are claimed at once, since a run with a longer delay set their times. */
  claimAllDueBy: number;
}

export class CommitLoop {
  private readonly alarm: Alarm;
  private lastCommitAt = 0;
  private failure: { error: unknown } | undefined;

  /** The loop ends when `ending` aborts, and aborts it when it ends for any other cause. */
  constructor(
    private readonly engine: Engine,
    private readonly frontier: Frontier,
    private readonly batch: Batch,
    private readonly store: StoreLink,
    private readonly backPressure: Pick<BackPressure, 'whileAskingStore'>,
    private readonly limits: LoopLimits,
    private readonly clock: Clock,
    private readonly ending: AbortController,
  ) {
    this.alarm = new Alarm(clock, () => this.stepAt());
    ending.signal.addEventListener('abort', () => this.alarm.reconsider());
    engine.listen({ changed: () => this.alarm.reconsider(), failed: (error) => this.fail(error) });
  }

  async run(): Promise<LoopEnd> {
    let end: LoopEnd | undefined;
    try {
      end = await this.stepUntilEnd();
      this.ending.abort();
      const giveUpAt = this.clock.now() + LAST_COMMITS_MS;
      do await this.store.commit({ isLast: true });
      while (!this.batch.isEmpty && this.clock.now() < giveUpAt);
    } catch (error) {
      this.fail(error);
    }
    this.batch.discard();
    if (this.failure) throw this.failure.error;
    return end!;
  }

  private get isStopping(): boolean {
    return this.ending.signal.aborted;
  }

  private get hasUnsaved(): boolean {
    return !this.batch.isEmpty || this.frontier.hasUnsaved;
  }

  private fail(error: unknown): void {
    this.failure ??= { error };
    this.ending.abort();
  }

  private async stepUntilEnd(): Promise<LoopEnd> {
    for (;;) {
      const end = this.isStopping ? 'stopped' : this.naturalEnd();
      if (end) return end;
      await this.alarm.sleep();
      if (this.isStopping) continue;
      await this.backPressure.whileAskingStore(() => this.step());
      const now = this.clock.now();
      evictIdleQueues(this.frontier, Math.max(now, this.limits.claimAllDueBy), this.store.claimState.claimAt <= now);
      this.engine.dispatch();
    }
  }

  private async step(): Promise<void> {
    const { store, clock } = this;
    if (this.commitAt() <= clock.now()) {
      this.lastCommitAt = clock.now();
      const { askedToStop } = await store.commit({ isLast: false });
      if (askedToStop) return this.ending.abort();
    }
    if (this.claimAt() <= clock.now()) {
      const count = queuesToClaim(this.frontier, this.engine.hasIdleSlots);
      await store.claim(count, Math.max(clock.now(), this.limits.claimAllDueBy));
    }
    await store.refill();
  }

  /** Returns undefined while anything is under way, uncommitted or yet to come due. */
  private naturalEnd(): LoopEnd | undefined {
    const { frontier } = this;
    const { isFull, claimState } = this.store;
    if (this.lastCommitAt === 0 || this.engine.visits > 0 || this.hasUnsaved || frontier.needsRefill) return undefined;
    if (!isFull && (claimState.moreToCome || (claimState.hasParked && frontier.waitsForParked))) return undefined;
    for (const queue of frontier.queues.values()) {
      const hasWork = isFull ? queue.hasWork(frontier.share()) : !queue.isUsedUp;
      if (hasWork && !queue.isOnHold) return undefined;
    }
    return isFull ? 'full' : 'idle';
  }

  private stepAt(): number {
    return this.isStopping || this.frontier.needsRefill ? 0 : Math.min(this.commitAt(), this.claimAt());
  }

  private commitAt(): number {
    const { batch, engine, lastCommitAt } = this;
    const { readAhead, isShortOfQuota, waitsForLinks } = this.frontier;
    if (!this.hasUnsaved) return lastCommitAt + (isShortOfQuota && !this.store.isFull ? GROUP_MS / 2 : POLL_MS);
    if (batch.isFull) return 0;
    if (engine.visits === 0 && (readAhead === 0 || isShortOfQuota || waitsForLinks)) return 0;
    if (batch.isEmpty) return lastCommitAt + GROUP_MS;
    if (batch.hasLinks && readAhead < this.limits.concurrency && engine.hasIdleSlots)
      return lastCommitAt + HUNGRY_GROUP_MS;
    return Math.min(batch.since + GROUP_MS, lastCommitAt + POLL_MS);
  }

  private claimAt(): number {
    const { claimAt } = this.store.claimState;
    if (claimAt === Infinity || queuesToClaim(this.frontier, this.engine.hasIdleSlots) <= 0) return Infinity;
    return claimAt <= this.limits.claimAllDueBy ? 0 : claimAt;
  }
}
