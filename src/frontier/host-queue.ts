// The part of one host's queue that is in memory. A URL here is in exactly one place: the window (read ahead, in key
// order), or held, which is waiting for a retry, in flight, or done but not yet committed. The store has them all as
// pending, so nothing here needs saving.
import { costOf, rankOf } from '../policy/candidate.js';
import { hostOf } from '../policy/identity.js';
import type { ClaimedQueue, QueuedUrl } from '../store/lease.js';
import type { QueueStatus } from '../store/queue.js';
import type { HeapItem } from './heap.js';
import { type HostLimits, HostPace } from './host-pace.js';

/** A URL that has left the window. */
export interface Ticket {
  readonly url: QueuedUrl;
  readonly queue: HostQueue;
  /** It has taken its cost from the budget and its place under the page limit, and keeps them through its retries. */
  reserved: boolean;
  /** The number of edits that the frontier had seen when the URL was read. */
  readonly edition: number;
}

/** A request that is not for a URL of the queue, waiting for the host's pace to allow it. */
export interface Turn {
  notBefore: number;
  begin(): void;
}

/** A URL spends its cost once, with its first record. */
export const chargeFor = ({ url, role, replaces }: QueuedUrl): number =>
  role === 'sitemap' || replaces ? 0 : costOf(url);

const MAX_ORIGINS_KEPT = 8;

export class HostQueue implements HeapItem {
  heapIndex = -1;
  heapKey = 0;
  readonly name: string;
  readonly pace: HostPace;
  answered: string[];
  /** With the cost of reserved tickets. */
  spent: number;
  inFlight = 0;
  /** URLs started since the queue was claimed. */
  served = 0;
  window: QueuedUrl[] = [];
  /** In the order of their first failure. */
  waiting: Ticket[] = [];
  /** Identity to key. */
  readonly held = new Map<string, string>();
  /** The store has nothing for this queue but what is here. */
  drained = false;
  /** The store has URLs that belong ahead of the window's last. */
  outranked = false;
  /** It starts nothing more, and goes back to the store when it holds nothing. */
  leaving = false;
  retired = false;
  /** Requests for robots.txt that are under way or waiting. No URL starts until they are over. */
  errands = 0;
  readonly turns: Turn[] = [];
  /** Its robots.txt has been read and no URL has started since. It stays in memory until one has. */
  hasJustLearnt = false;

  constructor({ name, status, spent }: ClaimedQueue, limits: HostLimits) {
    this.name = name;
    this.pace = new HostPace(limits, status);
    this.answered = status.answered;
    this.spent = spent;
  }

  get status(): QueueStatus {
    const status = { ...this.pace.status, answered: this.answered };
    // A host that has never answered is not slow, and if it comes to life it starts at the usual pace.
    if (this.answered.length === 0 && status.hold === null) Object.assign(status, { slowed: false, backoffMs: 0 });
    return this.retired ? { ...status, hold: 'retired', reason: 'its --budget is spent' } : status;
  }

  get isUsedUp(): boolean {
    return this.drained && this.window.length === 0 && this.held.size === 0;
  }

  /** Every key that a refill must leave out. */
  get keys(): string[] {
    return [...this.held.values(), ...this.window.map(({ key }) => key)];
  }

  canAfford(url: QueuedUrl): boolean {
    return url.replaces || this.spent + chargeFor(url) <= this.pace.limits.budget;
  }

  /** Says whether this is the origin's first answer. Where robots.txt redirects to another host, that does not count. */
  noteAnswer(origin: string): boolean {
    if (this.answered.includes(origin) || hostOf(`${origin}/`) !== this.name) return false;
    this.answered = [...this.answered, origin].slice(-MAX_ORIGINS_KEPT);
    return true;
  }

  noteGain(rank: number): void {
    const last = this.window.at(-1);
    this.drained = false;
    if (last && rank < rankOf(last)) this.outranked = true;
  }

  /** Takes in what the store gave when asked for `asked` URLs, and keeps the first `room` of the window. */
  load(urls: QueuedUrl[], asked: number, room: number, edition: number): void {
    this.drained = urls.length < asked;
    this.outranked = false;
    const fresh: QueuedUrl[] = [];
    for (const url of urls) {
      // One that is held already was moved to another key meanwhile.
      const isHeld = this.held.has(url.id);
      if (isHeld || url.tries > 0) this.held.set(url.id, url.key);
      if (isHeld) continue;
      if (url.tries > 0) this.waiting.push({ url, queue: this, reserved: false, edition });
      else fresh.push(url);
    }
    if (this.window.length > 0 && urls.length > 0) {
      const ids = new Set(urls.map(({ id }) => id));
      this.window = [...this.window.filter(({ id }) => !ids.has(id)), ...fresh].sort((a, b) =>
        a.key < b.key ? -1 : 1,
      );
    } else if (fresh.length > 0) this.window = fresh;
    if (this.window.length <= room) return;
    this.window.length = room;
    this.drained = false;
  }
}
