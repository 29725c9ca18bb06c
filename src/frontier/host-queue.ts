// The part of one host's queue that is in memory. Each URL here is either in the window (read ahead, in key order) or
// has a ticket (it waits for a retry, is in flight, or is done but not yet committed). The store has them all as
// pending, so nothing here needs saving. Only the frontier calls the methods that change a queue.
import assert from 'node:assert/strict';
import { costOf, isPageOrSitemap, rankOf } from '../policy/candidate.js';
import { type Allowance, DOUBT_AHEAD, newAllowance } from '../policy/endless.js';
import { hostOf } from '../policy/identity.js';
import type { ClaimedQueue, QueuedUrl } from '../store/lease.js';
import type { QueueStatus } from '../store/queue.js';
import type { HeapItem } from './heap.js';
import { type HostLimits, HostPace } from './host-pace.js';
import { type PageQuota, addsRecord } from './page-quota.js';

/** A URL that has left the window and is not yet committed. */
export interface Ticket {
  readonly url: QueuedUrl;
  readonly queue: HostQueue;
  /** It has taken its cost from the budget and its record from the page quota, and keeps both through its retries. */
  reserved: boolean;
  /** The window that it came from. After an edit there is a new window, and the URL may have been deleted. */
  readonly windowNumber: number;
}

/** A request that is for no URL of the queue, such as one for robots.txt, waiting for the host's pace to allow it. */
export interface Probe {
  notBefore: number;
  begin(): void;
}

/** A URL spends its cost once, with its first record. */
const chargeFor = (url: QueuedUrl): number => (addsRecord(url) ? costOf(url.url) : 0);

const MAX_ORIGINS_KEPT = 8;

export class HostQueue implements HeapItem {
  heapIndex = -1;
  heapKey = 0;
  readonly name: string;
  readonly pace: HostPace;
  private answeredOrigins: string[];
  private wasteAllowed: Allowance | undefined;
  private latestPage: string | undefined;
  /** The cost spent from its budget, with that of reserved tickets. */
  private spent: number;
  private requestsInFlight = 0;
  private urlsStarted = 0;
  private window: QueuedUrl[] = [];
  private windowNumber = 0;
  /** The tickets that wait for a retry, those with most tries first. */
  private retries: Ticket[] = [];
  /** The store's key of each URL that has a ticket, by the URL's identity. */
  private readonly ticketKeys = new Map<string, string>();
  /** What the store holds beyond the window: nothing, only URLs that sort after it, or some that belong within it. */
  private stored: 'nothing' | 'later' | 'earlier' = 'later';
  /** An evicted or retired queue starts no more URLs, and goes back to the store once it has no ticket. */
  private state: 'active' | 'evicted' | 'retired' = 'active';
  /** How many holds are on the queue, as while its robots.txt is read. No URL starts until they are over. */
  private holds = 0;
  private readonly probes: Probe[] = [];
  private hasUnusedProbe = false;
  /** The doubtful URLs that are on their first try or wait for a commit, and the least doubt since there were none. */
  private readonly doubtful = new Set<string>();
  private leastDoubt = Infinity;

  constructor(
    { name, status, spent }: ClaimedQueue,
    limits: HostLimits,
    private readonly quota: PageQuota,
  ) {
    this.name = name;
    this.pace = new HostPace(limits, status);
    this.answeredOrigins = status.answered;
    this.latestPage = status.lastPage;
    this.spent = spent;
    this.wasteAllowed = status.allowance;
  }

  get status(): QueueStatus {
    const lastPage = this.isUsedUp ? undefined : this.latestPage;
    const status = { ...this.pace.status, answered: this.answeredOrigins, lastPage, allowance: this.wasteAllowed };
    // A host that has never answered is not slow, and if it comes to life it starts at the usual pace.
    if (status.answered.length === 0 && status.hold === null) Object.assign(status, { slowed: false, backoffMs: 0 });
    return this.state === 'retired' ? { ...status, hold: 'retired', reason: 'its --budget is spent' } : status;
  }

  /** The host's origins that have ever answered. */
  get answered(): readonly string[] {
    return this.answeredOrigins;
  }

  /** The latest page that worked. */
  get lastPage(): string | undefined {
    return this.latestPage;
  }

  /** What it may still waste on doubtful URLs. Whoever changes it calls the frontier's `allowanceChanged`. */
  get allowance(): Allowance {
    return (this.wasteAllowed ??= newAllowance());
  }

  get inFlight(): number {
    return this.requestsInFlight;
  }

  /** How many URLs it has started since it was claimed. */
  get served(): number {
    return this.urlsStarted;
  }

  get windowSize(): number {
    return this.window.length;
  }

  get retryCount(): number {
    return this.retries.length;
  }

  get isActive(): boolean {
    return this.state === 'active';
  }

  /** It is retired, or parked with no `--give-up` to wait for, so it does not keep the crawl from ending. */
  get isOnHold(): boolean {
    return this.state === 'retired' || (this.pace.isParked && this.pace.limits.giveUpMs === Infinity);
  }

  get isHeld(): boolean {
    return this.holds > 0;
  }

  /** Its host has been probed and no URL has started since. To evict it now would waste that probe. */
  get isFreshlyProbed(): boolean {
    return this.hasUnusedProbe;
  }

  /** Nothing of it is in flight or waiting for a commit. */
  get isAtRest(): boolean {
    return this.holds === 0 && this.ticketKeys.size === this.retries.length;
  }

  get isUsedUp(): boolean {
    return this.stored === 'nothing' && this.window.length === 0 && this.ticketKeys.size === 0;
  }

  get canBeReleased(): boolean {
    return this.holds === 0 && this.ticketKeys.size === 0 && (!this.isActive || this.isUsedUp);
  }

  /** Its next URL costs more than is left, and no request under way can hand cost back. */
  get isOverBudget(): boolean {
    if (!this.isActive || this.stored === 'earlier' || !this.isAtRest) return false;
    if (this.retries.some(({ reserved, url }) => reserved || this.canAfford(url))) return false;
    const next = this.window[0] ?? this.retries[0]?.url;
    return next !== undefined && !this.canAfford(next);
  }

  /** Without this wait, a fast crawl would spend the allowance on a calendar's days while its next month is committed. */
  get waitsForLinks(): boolean {
    return this.doubtful.size > 0 && (this.window[0]?.doubt ?? 0) > this.leastDoubt + DOUBT_AHEAD;
  }

  /** Whether the window should be refilled. `share` is how many URLs a window may hold. */
  wantsUrls(share: number): boolean {
    if (this.stored === 'nothing' || !this.isActive) return false;
    return this.stored === 'earlier' || (this.window.length * 2 < share && this.retries.length < share);
  }

  /** How many URLs to read for the window, and the keys to leave out. */
  refillRequest(share: number, least: number): { queue: string; limit: number; except: string[] } {
    const limit = Math.max(share - (this.stored === 'earlier' ? 0 : this.window.length), least);
    return { queue: this.name, limit, except: [...this.ticketKeys.values(), ...this.window.map(({ key }) => key)] };
  }

  /** Whether it can start a URL, now or later, once its pace allows. */
  hasWork(share: number): boolean {
    return this.mayStartNew(share) || this.retries.some((ticket) => this.mayRetry(ticket));
  }

  /** When it can next start a request. Returns `Infinity` if something other than time has to change first. */
  startsAt(now: number, share: number): number {
    const { pace, probes } = this;
    if (this.requestsInFlight >= pace.limits.perHost) return Infinity;
    if (probes.length > 0) return Math.max(pace.startsAt, probes[0]!.notBefore);
    if (this.holds > 0 || !this.isActive) return Infinity;
    let readyAt = this.mayStartNew(share) ? now : Infinity;
    for (const ticket of this.retries) {
      if (readyAt <= now) break;
      if (ticket.url.retryAt < readyAt && this.mayRetry(ticket)) readyAt = ticket.url.retryAt;
    }
    // A closure is for checked links and assets. A page on the same host waits for it to end.
    const closure = pace.closure(now);
    if (closure && !closure.isGivenUp && readyAt <= now && isPageOrSitemap(this.peek(now))) readyAt = closure.until;
    return Math.max(pace.startsAt, readyAt);
  }

  /** The URL that `take` would give. A retry that is due goes before a new URL. */
  peek(now: number): QueuedUrl {
    return this.dueRetry(now)?.url ?? this.window[0]!;
  }

  take(now: number): Ticket {
    assert(this.isActive && this.holds === 0, 'A queue was asked for a URL while it may start none.');
    let ticket = this.dueRetry(now);
    if (ticket) this.retries.splice(this.retries.indexOf(ticket), 1);
    else ticket = this.newTicket(this.window.shift()!);
    if (!ticket.reserved) {
      ticket.reserved = true;
      this.spent += chargeFor(ticket.url);
      this.quota.reserve(ticket.url);
    }
    const { id, doubt, tries } = ticket.url;
    if (doubt && tries === 0) {
      this.leastDoubt = this.doubtful.size === 0 ? doubt : Math.min(doubt, this.leastDoubt);
      this.doubtful.add(id);
    }
    this.urlsStarted++;
    this.hasUnusedProbe = false;
    return ticket;
  }

  /** Keeps a ticket for its next try. Returns false if the URL has to be read from the store again instead. */
  keepForRetry(ticket: Ticket): boolean {
    this.doubtful.delete(ticket.url.id);
    if (!this.isActive || ticket.windowNumber !== this.windowNumber) return false;
    const later = this.retries.findIndex((other) => other.url.tries < ticket.url.tries);
    this.retries.splice(later < 0 ? this.retries.length : later, 0, ticket);
    return true;
  }

  /** The store has committed the ticket's result, or else has the URL still pending and will give it again. */
  endTicket({ url, reserved }: Ticket, end: 'recorded' | 'pending'): void {
    const wasHeld = this.ticketKeys.delete(url.id);
    assert(wasHeld, 'A ticket ended twice.');
    if (url.doubt) this.doubtful.delete(url.id);
    if (reserved) this.quota.release(url);
    if (end === 'recorded') return;
    if (reserved) this.spent -= chargeFor(url);
    this.stored = 'earlier';
  }

  /** Takes in what the store gave when asked for `asked` URLs, and keeps the first `room` of the window. */
  load(urls: QueuedUrl[], asked: number, room: number): void {
    if (!this.isActive) return;
    this.stored = urls.length < asked ? 'nothing' : 'later';
    const untried: QueuedUrl[] = [];
    for (const url of urls) {
      // A URL that has a ticket comes again if the store has moved it to another key.
      if (this.ticketKeys.has(url.id)) this.ticketKeys.set(url.id, url.key);
      else if (url.tries > 0) this.retries.push(this.newTicket(url));
      else untried.push(url);
    }
    if (this.window.length === 0) this.window = untried;
    else if (urls.length > 0) {
      const ids = new Set(urls.map(({ id }) => id));
      const kept = this.window.filter(({ id }) => !ids.has(id));
      this.window = [...kept, ...untried].sort((a, b) => (a.key < b.key ? -1 : 1));
    }
    if (this.window.length <= room) return;
    this.window.length = room;
    this.stored = 'later';
  }

  /** The store has new URLs for this queue, the lowest of this rank. */
  noteGain(rank: number): void {
    const last = this.window.at(-1);
    if (last && rank < rankOf(last)) this.stored = 'earlier';
    else if (this.stored === 'nothing') this.stored = 'later';
  }

  /** Takes these URLs out of the window, so that they are read from the store again. */
  reread(ids: ReadonlySet<string>): void {
    const kept = this.window.filter(({ id }) => !ids.has(id));
    if (kept.length === this.window.length) return;
    this.window = kept;
    this.stored = 'earlier';
  }

  /** Forgets all that was read ahead, and returns the tickets that were waiting for a retry. */
  dropWindow(): Ticket[] {
    this.window = [];
    this.windowNumber++;
    if (this.stored === 'nothing') this.stored = 'later';
    return this.retries.splice(0);
  }

  leave(state: 'evicted' | 'retired'): void {
    if (this.state !== 'retired') this.state = state;
  }

  requestStarted(now: number): void {
    this.requestsInFlight++;
    this.pace.started(now);
  }

  requestEnded(): void {
    assert(this.requestsInFlight > 0, 'A request ended that had not started.');
    this.requestsInFlight--;
  }

  /** Returns true for the origin's first answer. An answer from another host, where robots.txt led, does not count. */
  noteAnswer(origin: string): boolean {
    if (this.answeredOrigins.includes(origin) || hostOf(`${origin}/`) !== this.name) return false;
    this.answeredOrigins = [...this.answeredOrigins, origin].slice(-MAX_ORIGINS_KEPT);
    return true;
  }

  notePage(url: string): void {
    this.latestPage = url;
  }

  hold(): void {
    this.holds++;
  }

  endHold(): void {
    this.holds--;
  }

  /** Keeps the queue in memory until its next URL has started. */
  markFreshlyProbed(): void {
    this.hasUnusedProbe = true;
  }

  addProbe(probe: Probe): void {
    this.probes.push(probe);
    this.probes.sort((a, b) => a.notBefore - b.notBefore);
  }

  takeProbe(): Probe | undefined {
    return this.probes.shift();
  }

  private newTicket(url: QueuedUrl): Ticket {
    this.ticketKeys.set(url.id, url.key);
    return { url, queue: this, reserved: false, windowNumber: this.windowNumber };
  }

  private canAfford(url: QueuedUrl): boolean {
    return url.replaces || this.spent + chargeFor(url) <= this.pace.limits.budget;
  }

  private mayReserve(url: QueuedUrl): boolean {
    return (url.replaces || this.quota.hasRoom) && this.canAfford(url);
  }

  private mayStartNew(share: number): boolean {
    if (this.waitsForLinks) return false;
    const first = this.window[0];
    return first !== undefined && this.stored !== 'earlier' && this.retries.length < share && this.mayReserve(first);
  }

  private mayRetry({ url, reserved }: Ticket): boolean {
    return reserved || this.mayReserve(url);
  }

  private dueRetry(now: number): Ticket | undefined {
    if (this.retries.length === 0) return undefined;
    return this.retries.find((ticket) => ticket.url.retryAt <= now && this.mayRetry(ticket));
  }
}
