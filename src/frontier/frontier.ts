// Which host is due, among the queues that this crawler has claimed. Nothing here sleeps or touches the store.
//
// A queue is in `ready` if it can start a request now, in `notYetDue` if only time must pass, and otherwise in neither.
// Every method that changes a queue ends by calling `schedule`, which keeps that true.
import assert from 'node:assert/strict';
import type { Clock } from '../base/clock.js';
import type { Settings } from '../options/settings.js';
import type { Target } from '../policy/candidate.js';
import { retryWaitMs } from '../policy/retry.js';
import type { ClaimedQueue, Group, QueuedUrl } from '../store/lease.js';
import { Heap } from './heap.js';
import { limitsFor } from './host-pace.js';
import { HostQueue, type Probe, type Ticket } from './host-queue.js';
import { PageQuota } from './page-quota.js';

/** URLs read ahead, over all queues. */
const WINDOW_URLS = 16_000;
const MIN_SHARE = 4;
const MAX_SHARE = 512;
/** The most records under a shared job's page limit that one worker asks for ahead. */
const QUOTA_AHEAD = 512;
/** Orders ready queues by their requests in flight before their turn, so that slow hosts cannot gather all the slots. */
const IN_FLIGHT_WEIGHT = 2 ** 42;

/** What the next commit must save about URLs that are still pending. */
export interface Unsaved extends Pick<Group, 'tries' | 'retries' | 'endless'> {
  /** Tickets that were given up. They last until the commit, or their URLs would be read back with their old tries. */
  released: Ticket[];
}

export type Refill = ReturnType<HostQueue['refillRequest']>;

export class Frontier {
  private readonly claimed = new Map<string, HostQueue>();
  private readonly ready = new Heap<HostQueue>();
  private readonly notYetDue = new Heap<HostQueue>();
  /** Queues whose status the store has yet to hear of. */
  private readonly changed = new Set<HostQueue>();
  /** Queues whose window is running low. */
  private readonly low = new Set<HostQueue>();
  private readonly waitingForQuota = new Set<HostQueue>();
  private readonly waitingForLinks = new Set<HostQueue>();
  private readonly quota = new PageQuota();
  private unsaved: Unsaved = { tries: [], retries: 0, endless: [], released: [] };
  private urlsInWindows = 0;
  private turnNumber = 0;

  constructor(
    private settings: Settings,
    private readonly clock: Clock,
  ) {}

  get queues(): ReadonlyMap<string, HostQueue> {
    return this.claimed;
  }

  /** How many URLs are in all the windows. */
  get readAhead(): number {
    return this.urlsInWindows;
  }

  /** The queue that will be the next to come due, and when. */
  get nextDue(): { queue: HostQueue; at: number } | undefined {
    const queue = this.notYetDue.first;
    return queue && { queue, at: queue.heapKey };
  }

  /** With `--give-up`, a parked host keeps the run going until it is back or given up. */
  get waitsForParked(): boolean {
    return this.settings.giveUp < Infinity;
  }

  get isShortOfQuota(): boolean {
    return this.waitingForQuota.size > 0;
  }

  /** A queue starts nothing more until the links of its latest pages are committed. */
  get waitsForLinks(): boolean {
    return this.waitingForLinks.size > 0;
  }

  get needsRefill(): boolean {
    return this.low.size > 0;
  }

  get hasUnsaved(): boolean {
    return this.unsaved.tries.length > 0 || this.unsaved.released.length > 0;
  }

  /** How many URLs a queue's window may hold, and how many of its URLs may wait for a retry. */
  share(queueCount = this.claimed.size): number {
    return Math.min(Math.max(Math.floor(WINDOW_URLS / queueCount), MIN_SHARE), MAX_SHARE);
  }

  // Starting and ending requests.

  /** A queue that can start a request now. The caller starts one, takes a URL from it or puts a hold on it. */
  next(now: number): HostQueue | undefined {
    while (this.notYetDue.first && this.notYetDue.first.heapKey <= now) this.schedule(this.notYetDue.first, now);
    while (this.ready.first) {
      const queue = this.ready.first;
      if (queue.startsAt(now, this.share()) <= now) return queue;
      this.schedule(queue, now);
    }
    return undefined;
  }

  take(queue: HostQueue, now: number): Ticket {
    return this.change(queue, () => queue.take(now), now);
  }

  requestStarted(queue: HostQueue, now: number): void {
    queue.requestStarted(now);
    this.paceChanged(queue, now);
  }

  requestEnded(queue: HostQueue, now: number): void {
    queue.requestEnded();
    this.paceChanged(queue, now);
  }

  paceChanged(queue: HostQueue, now = this.clock.now()): void {
    this.changed.add(queue);
    this.schedule(queue, now);
  }

  allowanceChanged(queue: HostQueue): void {
    this.changed.add(queue);
  }

  /** While `work` runs, the queue starts no URL and stays in memory. */
  async whileHeld<Value>(queue: HostQueue, work: () => Promise<Value>): Promise<Value> {
    queue.hold();
    try {
      return await work();
    } finally {
      queue.endHold();
      this.scheduleFirst(queue);
    }
  }

  addProbe(queue: HostQueue, probe: Probe): void {
    queue.addProbe(probe);
    this.scheduleFirst(queue);
  }

  // Tries that end without a result.

  retryLater(ticket: Ticket): void {
    const { queue, url } = ticket;
    if (queue.pace.isParked) return this.releaseUntried([ticket]);
    url.tries++;
    url.retryAt = this.clock.now() + retryWaitMs(url.tries);
    this.unsaved.tries.push({ target: url, tries: url.tries, retryAt: url.retryAt });
    this.unsaved.retries++;
    if (queue.keepForRetry(ticket)) this.schedule(queue);
    else this.unsaved.released.push(ticket);
  }

  /** For URLs that are not to blame, as in an outage: they stay pending, and get all their tries back. */
  releaseUntried(tickets: readonly Ticket[]): void {
    for (const ticket of tickets) {
      this.unsaved.tries.push({ target: ticket.url, tries: 0, retryAt: 0 });
      this.unsaved.released.push(ticket);
    }
  }

  /** For a doubtful URL that is not worth a request. */
  setAside(ticket: Ticket): void {
    this.unsaved.endless.push(ticket.url);
    this.unsaved.released.push(ticket);
  }

  park(queue: HostQueue, cause: string): void {
    const now = this.clock.now();
    queue.pace.park(cause, now);
    // The URLs of a host that has been given up get their records at once.
    if (queue.pace.closure(now)?.isGivenUp) this.paceChanged(queue, now);
    else this.releaseUntried(this.leave(queue, 'evicted'));
  }

  // What the commit loop does.

  claim(claimed: ClaimedQueue, asked: number): HostQueue {
    assert(!this.claimed.has(claimed.name), 'A queue was claimed twice.');
    const queue = new HostQueue(claimed, limitsFor(claimed.name, this.settings), this.quota);
    queue.pace.reconsiderPause(this.clock.now());
    this.claimed.set(queue.name, queue);
    this.load(queue.name, claimed.urls, asked);
    return queue;
  }

  refills(): Refill[] {
    return [...this.low].map((queue) => queue.refillRequest(this.share(), MIN_SHARE));
  }

  load(name: string, urls: QueuedUrl[], asked: number): void {
    const queue = this.claimed.get(name)!;
    this.low.delete(queue);
    this.change(queue, () => queue.load(urls, asked, Math.max(this.share(), asked)));
  }

  /** The queue starts no more URLs, and goes back to the store when its tickets have ended. */
  evict(queue: HostQueue, state: 'evicted' | 'retired' = 'evicted'): void {
    this.unsaved.released.push(...this.leave(queue, state));
  }

  takeUnsaved(): Unsaved {
    const { unsaved } = this;
    this.unsaved = { tries: [], retries: 0, endless: [], released: [] };
    return unsaved;
  }

  /** The queues whose status must be saved. With `mayRelease`, those that are done with are forgotten too. */
  takeChanged(mayRelease: boolean): { queue: HostQueue; release: boolean }[] {
    const changes = [];
    for (const queue of this.claimed.values()) {
      const release = mayRelease && queue.canBeReleased;
      if (release) this.forgetQueue(queue);
      if (release || this.changed.delete(queue)) changes.push({ queue, release });
    }
    return changes;
  }

  /** The allowance of records to ask for with a commit of `recorded`. */
  quotaWanted(recorded: readonly Ticket[]): number {
    let startable = this.urlsInWindows;
    for (const queue of this.waitingForQuota) startable += queue.retryCount;
    const isLimited = this.settings.maxPages < Infinity;
    const urls = recorded.map(({ url }) => url);
    return this.quota.ask(isLimited ? Math.min(QUOTA_AHEAD, startable) : startable, urls, isLimited);
  }

  /** A commit has ended these tickets, and allows this many more records. */
  committed(recorded: readonly Ticket[], released: readonly Ticket[], allowance: number): void {
    for (const ticket of recorded) ticket.queue.endTicket(ticket, 'recorded');
    for (const ticket of released) {
      ticket.queue.endTicket(ticket, 'pending');
      this.schedule(ticket.queue);
    }
    this.quota.allow(allowance);
    for (const queue of Array.from(this.waitingForLinks)) this.schedule(queue);
    if (!this.quota.hasRoom) return;
    const waiting = [...this.waitingForQuota];
    this.waitingForQuota.clear();
    for (const queue of waiting) this.schedule(queue);
  }

  /** The store has new URLs for a queue, the lowest of this rank. */
  gained(name: string, rank: number): void {
    const queue = this.claimed.get(name);
    if (queue) this.change(queue, () => queue.noteGain(rank));
  }

  /** The store may have changed these URLs, so they are read again if they were read ahead. */
  reread(targets: readonly Target[]): void {
    const ids = new Set(targets.map(({ id }) => id));
    for (const name of new Set(targets.map(({ queue }) => queue))) {
      const queue = this.claimed.get(name);
      if (queue) this.change(queue, () => queue.reread(ids));
    }
  }

  /** After an edit, nothing that was read ahead can be trusted. */
  dropWindows(): void {
    for (const queue of this.claimed.values()) {
      this.unsaved.released.push(...this.change(queue, () => queue.dropWindow()));
    }
  }

  setLimits(settings: Settings): void {
    this.settings = settings;
    for (const queue of this.claimed.values()) {
      queue.pace.setLimits(limitsFor(queue.name, settings));
      queue.pace.reconsiderPause(this.clock.now());
      this.schedule(queue);
    }
  }

  private leave(queue: HostQueue, state: 'evicted' | 'retired'): Ticket[] {
    queue.leave(state);
    this.changed.add(queue);
    return this.change(queue, () => queue.dropWindow());
  }

  private forgetQueue(queue: HostQueue): void {
    const retries = this.leave(queue, 'evicted');
    assert(retries.length === 0 && queue.inFlight === 0, 'A queue was released while it had work in hand.');
    this.claimed.delete(queue.name);
    for (const set of [this.changed, this.low, this.waitingForQuota, this.waitingForLinks]) set.delete(queue);
  }

  /** Makes a change that may grow or shrink the queue's window. */
  private change<Value>(queue: HostQueue, apply: () => Value, now?: number): Value {
    const sizeBefore = queue.windowSize;
    const value = apply();
    this.urlsInWindows += queue.windowSize - sizeBefore;
    this.schedule(queue, now);
    return value;
  }

  /** If the queue is ready it goes first, so that a page follows its robots.txt while their connection is still open. */
  private scheduleFirst(queue: HostQueue): void {
    this.schedule(queue, this.clock.now(), true);
  }

  private schedule(queue: HostQueue, now = this.clock.now(), goesFirst = false): void {
    this.ready.remove(queue);
    this.notYetDue.remove(queue);
    if (this.claimed.get(queue.name) !== queue) return;
    const share = this.share();
    if (queue.wantsUrls(share)) this.low.add(queue);
    if (queue.waitsForLinks) this.waitingForLinks.add(queue);
    else this.waitingForLinks.delete(queue);
    const startsAt = queue.startsAt(now, share);
    if (startsAt <= now) this.ready.add(queue, goesFirst ? 0 : queue.inFlight * IN_FLIGHT_WEIGHT + ++this.turnNumber);
    else if (startsAt < Infinity) this.notYetDue.add(queue, startsAt);
    if (startsAt > now && !this.quota.hasRoom && queue.isActive) this.waitingForQuota.add(queue);
  }
}
