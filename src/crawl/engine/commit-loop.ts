// All of a run's calls on its lease, one at a time: commit a group, claim queues that are due, refill windows.
// Fetching goes on meanwhile. A group is first archived, then committed, and only then handed to the reader.
import type { HostQueue } from '../../frontier/host-queue.js';
import { canBeReleased, isOverBudget, queuesToClaim, shouldMakeWay } from '../../frontier/eviction.js';
import type { Settings } from '../../policy/settings.js';
import type { CommitReply, ClaimState } from '../../store/lease.js';
import type { QueueStatus } from '../../store/queue.js';
import { withSavedPace } from '../../options/saved.js';
import type { Engine, EngineParts } from './engine.js';

const GROUP_MS = 100;
/** While slots are idle for want of the links that are waiting to be committed. */
const HUNGRY_GROUP_MS = 10;
/** With nothing to commit, to hear of edits and to keep a shared job's lease. */
const POLL_MS = 250;
/** Past this, what a stop has not committed is left pending. */
const LAST_COMMITS_MS = 300;
/** The most places under a shared job's page limit that one worker asks for ahead. */
const PLACES_AHEAD = 512;

/** Why the loop ended: it was told to, the page limit was met, or no queue can ever come due. */
export type LoopEnd = 'stopped' | 'full' | 'idle';

export class CommitLoop {
  private settings: Settings;
  private outlook: ClaimState = { claimAt: 0, moreToCome: true };
  private isFull = false;
  private lastCommitAt = 0;
  private isStopping = false;
  private failure: { error: unknown } | undefined;
  private sleeping: { until: number; timer: NodeJS.Timeout | undefined; wake(): void } | undefined;

  /** Queues that are due by `horizon` are claimed at once: a run with a longer delay set their times. */
  constructor(
    private readonly engine: Engine,
    private readonly parts: EngineParts,
    private readonly horizon: number,
  ) {
    this.settings = parts.equipment.settings;
    engine.onChange = () => this.poke();
    engine.onError = (error) => {
      this.failure ??= { error };
      this.stop();
    };
    parts.feed.onRoom = () => engine.dispatch();
  }

  async run(): Promise<LoopEnd> {
    let end: LoopEnd | undefined;
    try {
      while (!(end = this.isStopping ? 'stopped' : this.naturalEnd())) {
        await this.sleep();
        if (!this.isStopping) await this.step();
      }
      this.engine.stop();
      const giveUpAt = Date.now() + LAST_COMMITS_MS;
      do await this.commit(false);
      while (!this.engine.batch.isEmpty && Date.now() < giveUpAt);
    } catch (error) {
      this.failure ??= { error };
    } finally {
      this.engine.stop();
      this.engine.batch.discard();
    }
    if (this.failure) throw this.failure.error;
    return end!;
  }

  stop(): void {
    this.isStopping = true;
    this.engine.stop();
    this.poke();
  }

  private async step(): Promise<void> {
    this.engine.storeAskedAt = Date.now();
    if (this.commitAt() <= Date.now()) await this.commit(true);
    if (this.claimAt() <= Date.now()) await this.claim();
    await this.refill();
    this.engine.storeAskedAt = Infinity;
    if (this.parts.lease.hasNewSeedRules) this.forgetFacts();
    this.turnOver();
    this.engine.dispatch();
  }

  private naturalEnd(): LoopEnd | undefined {
    const { frontier, batch, visits } = this.engine;
    if (this.lastCommitAt === 0 || visits > 0 || !batch.isEmpty || frontier.low.size > 0) return undefined;
    if (!this.isFull && this.outlook.moreToCome) return undefined;
    for (const queue of frontier.queues.values()) {
      if (queue.retired || queue.pace.parkedFor !== undefined) continue;
      if (this.isFull ? frontier.hasWork(queue) : !queue.isUsedUp) return undefined;
    }
    return this.isFull ? 'full' : 'idle';
  }

  private commitAt(): number {
    const { batch, frontier, visits } = this.engine;
    if (batch.isEmpty) return this.lastCommitAt + (frontier.isShortOfPlaces && !this.isFull ? GROUP_MS / 2 : POLL_MS);
    if (batch.isFull) return 0;
    const { readAhead, isShortOfPlaces } = frontier;
    if (visits === 0 && (readAhead === 0 || isShortOfPlaces)) return 0;
    if (batch.hasLinks && readAhead < this.settings.concurrency && this.engine.hasIdleSlots)
      return this.lastCommitAt + HUNGRY_GROUP_MS;
    return Math.min(batch.since + GROUP_MS, this.lastCommitAt + POLL_MS);
  }

  private claimAt(): number {
    const { claimAt } = this.outlook;
    if (claimAt === Infinity || queuesToClaim(this.engine.frontier, this.engine.hasIdleSlots) <= 0) return Infinity;
    return claimAt <= this.horizon ? 0 : claimAt;
  }

  private stepAt(): number {
    return this.isStopping || this.engine.frontier.low.size > 0 ? 0 : Math.min(this.commitAt(), this.claimAt());
  }

  /** Always lets the event loop turn, so that signals and sockets are heard however busy the store is. */
  private sleep(): Promise<void> {
    return new Promise((wake) => {
      this.sleeping = { until: Infinity, timer: undefined, wake };
      this.poke();
    });
  }

  private poke(): void {
    const { sleeping } = this;
    if (!sleeping || sleeping.until === 0) return;
    const until = this.stepAt();
    if (until >= sleeping.until) return;
    const wake = (): void => {
      this.sleeping = undefined;
      sleeping.wake();
    };
    clearTimeout(sleeping.timer);
    const waitMs = until - Date.now();
    sleeping.until = waitMs > 0 ? until : 0;
    if (waitMs > 0) sleeping.timer = setTimeout(wake, waitMs);
    else setImmediate(wake);
  }

  private async commit(goesOn: boolean): Promise<void> {
    const { engine } = this;
    const { frontier } = engine;
    const sealed = engine.batch.seal();
    const { group, records, recorded, letGo } = sealed;
    group.seedRules = engine.facts.takeUnsaved();
    for (const queue of frontier.queues.values()) {
      const release = goesOn && canBeReleased(queue);
      if (release || frontier.changed.delete(queue))
        group.queues.push({ name: queue.name, status: this.statusOf(queue), release });
      if (release) frontier.deactivate(queue);
    }
    const wanted = goesOn
      ? frontier.askForPlaces(this.settings.maxPages === Infinity ? Infinity : PLACES_AHEAD, recorded)
      : 0;
    this.lastCommitAt = Date.now();
    engine.committing = records.length;
    await this.parts.archive?.write(sealed);
    const news = await this.parts.lease.commit(group, wanted);
    engine.committing = 0;
    for (const ticket of recorded) frontier.forget(ticket, 'recorded');
    for (const ticket of letGo) frontier.forget(ticket, 'let go');
    frontier.reread(group.results.flatMap(({ links }) => links.filter(({ trail }) => trail?.context !== undefined)));
    frontier.allow(news.allowance);
    this.parts.feed.push(records);
    if (goesOn) await this.hear(news);
  }

  private statusOf({ name, status }: HostQueue): QueueStatus {
    const cookies = this.parts.handsOnCookies ? this.engine.fetcher.cookies.packFor(name) : undefined;
    return cookies === undefined ? status : { ...status, cookies };
  }

  private async hear(news: CommitReply): Promise<void> {
    const { frontier, batch } = this.engine;
    if (news.askedToStop) return this.stop();
    this.outlook = news;
    this.isFull = news.full;
    for (const [name, rank] of news.gained) frontier.gained(name, rank);
    const staying = news.shed > 0 ? [...frontier.queues.values()].filter(({ leaving }) => !leaving) : [];
    const toShed = news.shed - (frontier.queues.size - staying.length);
    for (const queue of staying.slice(0, Math.max(toShed, 0))) batch.release(frontier.leave(queue));
    if (!news.edited) return;
    this.forgetFacts();
    batch.release(frontier.edited());
    frontier.setLimits((this.settings = withSavedPace(this.settings, (await this.parts.store.saved())!)));
  }

  private forgetFacts(): void {
    this.engine.facts.forget();
    this.engine.admission.forget();
  }

  private async claim(): Promise<void> {
    const { frontier, hasIdleSlots, requester, fetcher } = this.engine;
    const count = queuesToClaim(frontier, hasIdleSlots);
    const urlsEach = frontier.share(frontier.queues.size + count);
    const { queues, ...outlook } = await this.parts.lease.claim({
      count,
      urlsEach,
      now: Math.max(Date.now(), this.horizon),
    });
    // Another worker may have been quicker. The next commit tells whether to try again.
    this.outlook = queues.length === 0 && outlook.claimAt <= Date.now() ? { ...outlook, claimAt: Infinity } : outlook;
    await requester.prepare(queues.map(({ name }) => name));
    for (const claimed of queues) {
      if (claimed.status.cookies !== undefined) fetcher.cookies.adopt(claimed.status.cookies);
      frontier.activate(claimed, urlsEach);
    }
  }

  private async refill(): Promise<void> {
    const { frontier } = this.engine;
    const queues = [...frontier.low];
    if (queues.length === 0) return;
    const requests = queues.map((queue) => ({ queue: queue.name, limit: frontier.roomIn(queue), except: queue.keys }));
    const heads = await this.parts.lease.heads(requests);
    queues.forEach((queue, n) => frontier.load(queue, heads[n]!, requests[n]!.limit));
  }

  private turnOver(): void {
    const { frontier, batch } = this.engine;
    const now = Date.now();
    const othersAreDue = this.outlook.claimAt <= now;
    for (const queue of frontier.queues.values()) {
      if (isOverBudget(queue)) queue.retired = true;
      else if (!shouldMakeWay(frontier, queue, Math.max(now, this.horizon), othersAreDue)) continue;
      frontier.changed.add(queue);
      batch.release(frontier.leave(queue));
    }
  }
}
