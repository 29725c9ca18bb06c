// When one host may next be asked for something, and why not sooner.
import { formatDuration } from '../base/units.js';
import type { Settings } from '../options/settings.js';
import { type Backoff, NO_BACKOFF, easeOff, nextProbeMs, slowDown } from '../policy/pace.js';
import type { QueueStatus } from '../store/queue.js';
import type { ServerPace } from './server-pace.js';

export interface HostLimits {
  delayMs: number;
  maxDelayMs: number;
  perHost: number;
  budget: number;
  giveUpMs: number;
}

/** A time in which a host gets no request, and which the crawl does not wait out. */
export interface Closure {
  until: number;
  /** Ends the sentence "It was not requested, because…". */
  cause: string;
  status?: number;
  /** The host's last answer was a bot check's, so its URLs may well work in a browser. */
  challenge?: true;
  /** The host did not ask for it, so a URL that is waiting for a retry may have one more, and get a record of its own answer. */
  allowsRetries?: true;
  /** By `--give-up`. Any other closure is only for a host outside the scope. */
  isGivenUp?: true;
}

export function limitsFor(host: string, settings: Settings): HostLimits {
  const own = Object.hasOwn(settings.hosts, host) ? settings.hosts[host]! : {};
  const { delay = settings.delay, perHost = settings.perHost, budget = settings.budget } = own;
  // An archive answers every request of a job that has `from`.
  if (settings.from !== undefined) return { delayMs: 0, maxDelayMs: 0, perHost: Infinity, budget, giveUpMs: Infinity };
  return { delayMs: delay, maxDelayMs: settings.maxDelay, perHost, budget, giveUpMs: settings.giveUp };
}

const CLOSED = 'closed, because ';
const BOT_CHECK = ' (a bot check)';

/** A closure is saved as a pause that the queue's due time does not wait for. */
function closureIn({ reason, pausedUntil }: QueueStatus): Closure | undefined {
  if (!reason.startsWith(CLOSED)) return undefined;
  const status = /answered (\d{3})/.exec(reason)?.[1];
  return {
    until: pausedUntil,
    cause: reason.slice(CLOSED.length),
    status: status === undefined ? undefined : Number(status),
    challenge: reason.endsWith(BOT_CHECK) || undefined,
  };
}

export class HostPace {
  /** From the robots.txt of the origin that was last served. */
  private crawlDelayMs = 0;
  private lastFault: string | undefined;
  /** Why the host is parked, if it is. */
  private parkedFor: string | undefined;
  private backoff: Backoff;
  private lastStartAt = 0;
  private pausedUntil: number;
  private notBefore = 0;
  private closed: Closure | undefined;
  /** Is not saved: when the queue is next claimed, the host is probed once more, unless its pause is still too long. */
  private givenUp: Closure | undefined;
  private downSince: number | undefined;
  private metChallenge = false;
  private server: ServerPace | undefined;

  constructor(
    private hostLimits: HostLimits,
    status: QueueStatus,
  ) {
    this.closed = closureIn(status);
    this.pausedUntil = this.closed ? 0 : status.pausedUntil;
    this.downSince = status.downSince;
    this.parkedFor = status.hold === 'parked' ? status.reason : undefined;
    const backoffMs =
      this.parkedFor === undefined ? Math.min(status.backoffMs, hostLimits.maxDelayMs) : status.backoffMs;
    this.backoff = { delayMs: backoffMs, slowedAt: 0 };
    // A wait that only the user's delay caused is worked out afresh, since that delay may have changed.
    if (status.slowed || this.parkedFor !== undefined) this.notBefore = status.dueAt;
    else if (status.dueAt > this.pausedUntil) this.lastStartAt = status.dueAt - status.delayMs;
  }

  get limits(): HostLimits {
    return this.hostLimits;
  }

  get isParked(): boolean {
    return this.parkedFor !== undefined;
  }

  /** It is parked or given up. */
  get isDown(): boolean {
    return this.isParked || this.givenUp !== undefined;
  }

  get isAtMaxDelay(): boolean {
    return this.backoff.delayMs >= this.limits.maxDelayMs;
  }

  /** What went wrong with the last request, for people. */
  get fault(): string | undefined {
    return this.lastFault;
  }

  get dueAt(): number {
    if (this.givenUp) return this.lastStartAt + this.usualMs;
    return Math.max(this.lastStartAt + this.delayMs, this.pausedUntil, this.notBefore);
  }

  /** Also waits for the other names of the same server. */
  get startsAt(): number {
    return Math.max(this.dueAt, this.server?.dueAt(this.limits.delayMs) ?? 0);
  }

  get reason(): string {
    if (this.parkedFor !== undefined) return this.parkedFor;
    if (this.pausedUntil > this.lastStartAt + this.delayMs) return 'Retry-After';
    if (this.backoff.delayMs > this.usualMs) return 'back-off after errors';
    return this.crawlDelayMs > this.limits.delayMs ? 'Crawl-delay' : '--delay';
  }

  get status(): Omit<QueueStatus, 'answered'> {
    const { dueAt, delayMs, isParked } = this;
    const closure = this.isDown ? undefined : this.closure(dueAt);
    const slowed = !this.isDown && delayMs > this.limits.delayMs;
    return {
      dueAt,
      pausedUntil: closure?.until ?? this.pausedUntil,
      backoffMs: this.backoff.delayMs,
      delayMs,
      slowed,
      hold: isParked ? 'parked' : null,
      reason: closure ? CLOSED + closure.cause : this.reason,
      downSince: this.downSince,
    };
  }

  /** Returns undefined unless the host is closed at that time. */
  closure(time: number): Closure | undefined {
    return this.givenUp ?? (this.closed && this.closed.until > time ? this.closed : undefined);
  }

  close(closure: Closure): void {
    this.closed = this.metChallenge ? { ...closure, cause: closure.cause + BOT_CHECK, challenge: true } : closure;
  }

  /** Whether a bot check gave the latest answer. */
  noteChallenge(isChallenge: boolean): void {
    this.metChallenge = isChallenge;
  }

  share(server: ServerPace): void {
    this.server = server;
  }

  setLimits(limits: HostLimits): void {
    this.hostLimits = limits;
  }

  setCrawlDelay(delayMs: number): void {
    this.crawlDelayMs = delayMs;
  }

  noteFault(fault: string | undefined): void {
    this.lastFault = fault;
  }

  started(now: number): void {
    this.lastStartAt = now;
    this.server?.started(now);
  }

  succeeded(startedAt: number): void {
    if (this.parkedFor === undefined) this.backoff = easeOff(this.backoff, startedAt, this.usualMs);
  }

  refused(startedAt: number, now: number, maxMs = Infinity): void {
    if (this.parkedFor !== undefined) return;
    this.backoff = slowDown(this.backoff, startedAt, now, {
      usualMs: this.usualMs,
      maxMs: Math.min(this.limits.maxDelayMs, maxMs),
    });
  }

  /** `askedMs` may be longer than the pause that is kept. */
  pause(until: number, now: number, askedMs = until - now): void {
    this.pausedUntil = Math.max(this.pausedUntil, until);
    if (askedMs <= 0) return;
    this.downSince ??= now;
    if (askedMs > this.limits.giveUpMs) this.giveUp(`it asked for a pause of ${formatDuration(askedMs)}`);
    else if (this.isOverdue(now)) this.giveUp('it kept asking for pauses');
  }

  /** Gives the host up if what is left of its pause is too long, as when `--give-up` has been set since. */
  reconsiderPause(now: number): void {
    if (this.pausedUntil - now > this.limits.giveUpMs) this.pause(this.pausedUntil, now);
  }

  /** The host has served a URL, or a page that it was tested with. */
  noteUp(): void {
    this.downSince = undefined;
  }

  /** Whether it has been parked or paused for as long as `--give-up` allows. */
  isOverdue(now: number): boolean {
    return this.downSince !== undefined && now - this.downSince >= this.limits.giveUpMs;
  }

  /** While the host is parked, its back-off is the wait between probes. */
  park(cause: string, now: number): void {
    this.backoff = { delayMs: nextProbeMs(this.parkedFor === undefined ? 0 : this.backoff.delayMs), slowedAt: now };
    this.downSince ??= now;
    this.notBefore = Math.min(now + this.backoff.delayMs, this.downSince + this.limits.giveUpMs);
    this.parkedFor = cause;
    if (this.isOverdue(now)) this.giveUp(cause);
  }

  unpark(): void {
    if (this.parkedFor === undefined) return;
    this.parkedFor = undefined;
    this.backoff = NO_BACKOFF;
  }

  private giveUp(cause: string): void {
    this.givenUp ??= { until: Infinity, cause, isGivenUp: true };
  }

  private get usualMs(): number {
    return Math.max(this.limits.delayMs, this.crawlDelayMs);
  }

  private get delayMs(): number {
    return Math.ceil(this.parkedFor === undefined ? Math.max(this.usualMs, this.backoff.delayMs) : this.usualMs);
  }
}
