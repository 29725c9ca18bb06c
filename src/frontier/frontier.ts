// Which host is due, among the queues that this crawler has claimed. Nothing here sleeps or touches the store: a queue
// that cannot start a request is in neither heap, and whatever changes that calls `schedule`.
import type { Target } from '../policy/candidate.js';
import type { Settings } from '../policy/settings.js';
import type { ClaimedQueue, QueuedUrl } from '../store/lease.js';
import { Heap } from './heap.js';
import { limitsFor } from './host-pace.js';
import { HostQueue, type Ticket, chargeFor } from './host-queue.js';

/** URLs read ahead, over all queues. */
const WINDOW_URLS = 16_000;
const MIN_SHARE = 4;
const MAX_SHARE = 512;
/** Orders ready queues by their requests in flight before their turn, so that slow hosts cannot gather all the slots. */
const IN_FLIGHT_WEIGHT = 2 ** 42;

const needsPlace = ({ role, replaces }: QueuedUrl): boolean => role !== 'sitemap' && !replaces;

export class Frontier {
  readonly queues = new Map<string, HostQueue>();
  /** Queues whose status the store has yet to hear of. */
  readonly changed = new Set<HostQueue>();
  /** Queues whose window is running low. */
  readonly low = new Set<HostQueue>();
  /** URLs in all the windows. */
  readAhead = 0;
  /** Tickets that hold a place under the page limit. */
  private placesHeld = 0;
  private allowance = 0;
  private edition = 0;
  private turnNumber = 0;
  private readonly ready = new Heap<HostQueue>();
  private readonly notYetDue = new Heap<HostQueue>();
  private readonly shortOfPlaces = new Set<HostQueue>();

  constructor(private settings: Settings) {}

  get nextDue(): HostQueue | undefined {
    return this.notYetDue.first;
  }

  get isShortOfPlaces(): boolean {
    return this.shortOfPlaces.size > 0;
  }

  /** How many URLs a queue's window may hold, and how many of its URLs may wait for a retry. */
  share(queues = this.queues.size): number {
    return Math.min(Math.max(Math.floor(WINDOW_URLS / queues), MIN_SHARE), MAX_SHARE);
  }

  /** How many URLs to read for a queue. */
  roomIn({ outranked, window }: HostQueue): number {
    return Math.max(this.share() - (outranked ? 0 : window.length), MIN_SHARE);
  }

  /**
   * The allowance to ask for with a commit of `recorded`: what is held, and up to `ahead` more. No more than that is
   * used until the answer comes, so the store is free to give the rest to other workers.
   */
  askForPlaces(ahead: number, recorded: readonly Ticket[]): number {
    let waiting = 0;
    for (const queue of this.shortOfPlaces) waiting += queue.waiting.length;
    const most = this.placesHeld + Math.min(ahead, this.readAhead + waiting);
    if (ahead < Infinity) this.allowance = Math.min(this.allowance, most);
    return most - recorded.filter(({ url }) => needsPlace(url)).length;
  }

  /** The number of records that may be committed from here on. */
  allow(allowance: number): void {
    this.allowance = allowance;
    if (!this.hasPlace) return;
    const waiting = [...this.shortOfPlaces];
    this.shortOfPlaces.clear();
    for (const queue of waiting) this.schedule(queue);
  }

  activate(claimed: ClaimedQueue, asked: number): void {
    const queue = new HostQueue(claimed, limitsFor(claimed.name, this.settings));
    this.queues.set(queue.name, queue);
    this.load(queue, claimed.urls, asked);
  }

  load(queue: HostQueue, urls: QueuedUrl[], asked: number): void {
    this.readAhead -= queue.window.length;
    if (!queue.leaving) queue.load(urls, asked, Math.max(this.share(), asked), this.edition);
    this.readAhead += queue.window.length;
    this.low.delete(queue);
    this.schedule(queue);
  }

  /** The store has new URLs for a queue, the lowest of this rank. */
  gained(name: string, rank: number): void {
    const queue = this.queues.get(name);
    queue?.noteGain(rank);
    if (queue) this.schedule(queue);
  }

  /** The store may have changed these URLs, so what was read ahead of their queues is read again. */
  reread(targets: readonly Target[]): void {
    const ids = new Set(targets.map(({ id }) => id));
    for (const name of new Set(targets.map(({ queue }) => queue))) {
      const queue = this.queues.get(name);
      const kept = queue?.window.filter(({ id }) => !ids.has(id));
      if (!queue || !kept || kept.length === queue.window.length) continue;
      this.readAhead -= queue.window.length - kept.length;
      Object.assign(queue, { window: kept, drained: false, outranked: true });
      this.schedule(queue);
    }
  }

  setLimits(settings: Settings): void {
    this.settings = settings;
    for (const queue of this.queues.values()) queue.pace.limits = limitsFor(queue.name, settings);
  }

  deactivate(queue: HostQueue): void {
    this.leave(queue);
    this.queues.delete(queue.name);
    for (const set of [this.changed, this.low, this.shortOfPlaces]) set.delete(queue);
  }

  /** The queue starts no more URLs. Those that were waiting for a retry are let go. */
  leave(queue: HostQueue): Ticket[] {
    queue.leaving = true;
    return this.dropWindow(queue);
  }

  /** After an edit nothing that was read ahead can be trusted. Gives the tickets that were let go. */
  edited(): Ticket[] {
    this.edition++;
    return [...this.queues.values()].flatMap((queue) => this.dropWindow(queue));
  }

  /** A queue that can start a request now. The caller starts it, then calls `schedule`. */
  next(now: number): HostQueue | undefined {
    for (let queue; (queue = this.notYetDue.first) && queue.heapKey <= now;) this.schedule(queue, now);
    for (let queue; (queue = this.ready.first);) {
      if (this.startsAt(queue, now) <= now) return queue;
      this.schedule(queue, now);
    }
    return undefined;
  }

  /** The URL that a queue from `next` would start. A retry that is due goes before a new URL. */
  peek(queue: HostQueue, now: number): QueuedUrl {
    return this.dueRetry(queue, now)?.url ?? queue.window[0]!;
  }

  take(queue: HostQueue, now: number): Ticket {
    let ticket = this.dueRetry(queue, now);
    if (ticket) queue.waiting.splice(queue.waiting.indexOf(ticket), 1);
    else {
      ticket = { url: queue.window.shift()!, queue, reserved: false, edition: this.edition };
      queue.held.set(ticket.url.id, ticket.url.key);
      this.readAhead--;
    }
    if (!ticket.reserved) {
      ticket.reserved = true;
      queue.spent += chargeFor(ticket.url);
      if (needsPlace(ticket.url)) this.placesHeld++;
    }
    queue.served++;
    return ticket;
  }

  /** Keeps a ticket for its next try, unless it has to be let go because its URL may have been deleted meanwhile. */
  defer(ticket: Ticket): boolean {
    const { queue, url, edition } = ticket;
    if (queue.leaving || edition !== this.edition) return false;
    const later = queue.waiting.findIndex((other) => other.url.tries < url.tries);
    queue.waiting.splice(later < 0 ? queue.waiting.length : later, 0, ticket);
    this.schedule(queue);
    return true;
  }

  /** The store has committed the ticket's result, or else its tries, and then the URL will be read from there again. */
  forget(ticket: Ticket, end: 'recorded' | 'let go'): void {
    const { queue, url } = ticket;
    queue.held.delete(url.id);
    if (ticket.reserved && needsPlace(url)) this.placesHeld--;
    if (end === 'recorded') return;
    if (ticket.reserved) queue.spent -= chargeFor(url);
    queue.drained = false;
    queue.outranked = true;
    this.schedule(queue);
  }

  /** `urgent` puts a ready queue first, so that a page follows its robots.txt while their connection is still open. */
  schedule(queue: HostQueue, now = Date.now(), urgent = false): void {
    this.ready.remove(queue);
    this.notYetDue.remove(queue);
    if (this.queues.get(queue.name) !== queue) return;
    if (this.wantsUrls(queue)) this.low.add(queue);
    const startsAt = this.startsAt(queue, now);
    if (startsAt <= now) this.ready.add(queue, urgent ? 0 : queue.inFlight * IN_FLIGHT_WEIGHT + ++this.turnNumber);
    else if (startsAt < Infinity) this.notYetDue.add(queue, startsAt);
    if (startsAt > now && !this.hasPlace && !queue.leaving) this.shortOfPlaces.add(queue);
  }

  /** Whether the queue can start anything, now or later, once its pace allows. */
  hasWork(queue: HostQueue): boolean {
    return this.mayStartNew(queue) || queue.waiting.some((ticket) => this.mayRetry(ticket));
  }

  private get hasPlace(): boolean {
    return this.placesHeld < this.allowance;
  }

  private dropWindow(queue: HostQueue): Ticket[] {
    this.readAhead -= queue.window.length;
    queue.window = [];
    queue.drained = false;
    const dropped = queue.waiting.splice(0);
    this.schedule(queue);
    return dropped;
  }

  private wantsUrls(queue: HostQueue): boolean {
    if (queue.drained || queue.leaving) return false;
    const share = this.share();
    return queue.outranked || (queue.window.length * 2 < share && queue.waiting.length < share);
  }

  private mayReserve(queue: HostQueue, url: QueuedUrl): boolean {
    return (url.replaces || this.hasPlace) && queue.canAfford(url);
  }

  private mayStartNew(queue: HostQueue): boolean {
    const { window, waiting, outranked } = queue;
    if (window.length === 0 || outranked || !this.mayReserve(queue, window[0]!)) return false;
    return waiting.length === 0 || waiting.length < this.share();
  }

  private mayRetry({ queue, url, reserved }: Ticket): boolean {
    return reserved || this.mayReserve(queue, url);
  }

  private dueRetry(queue: HostQueue, now: number): Ticket | undefined {
    return queue.waiting.length === 0
      ? undefined
      : queue.waiting.find((ticket) => ticket.url.retryAt <= now && this.mayRetry(ticket));
  }

  private startsAt(queue: HostQueue, now: number): number {
    const { pace, turns } = queue;
    if (queue.inFlight >= pace.limits.perHost) return Infinity;
    if (turns.length > 0) return Math.max(pace.dueAt, turns[0]!.notBefore);
    if (queue.errands > 0 || queue.leaving) return Infinity;
    let readyAt = this.mayStartNew(queue) ? now : Infinity;
    for (const ticket of queue.waiting) {
      if (readyAt <= now) break;
      if (ticket.url.retryAt < readyAt && this.mayRetry(ticket)) readyAt = ticket.url.retryAt;
    }
    return Math.max(pace.dueAt, readyAt);
  }
}
