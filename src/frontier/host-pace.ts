// When one host may next be asked for something, and why not sooner.
import type { Settings } from '../options/settings.js';
import { type Backoff, NO_BACKOFF, easeOff, nextProbeMs, slowDown } from '../policy/pace.js';
import type { QueueStatus } from '../store/queue.js';
import type { ServerPace } from './server-pace.js';

export interface HostLimits {
  delayMs: number;
  maxDelayMs: number;
  perHost: number;
  budget: number;
}

/** A time in which a host outside the scope gets no request, and which the crawl does not wait out. */
export interface Closure {
  until: number;
  /** Ends the sentence "It was not requested, because…". */
  cause: string;
  status?: number;
  /** The host's last answer was a bot check's, so its URLs may well work in a browser. */
  challenge?: true;
  /** The host did not ask for it, so a URL that is waiting for a retry may have one more, and get a record of its own answer. */
  allowsRetries?: true;
}

export function limitsFor(host: string, settings: Settings): HostLimits {
  const own = Object.hasOwn(settings.hosts, host) ? settings.hosts[host]! : {};
  const { delay = settings.delay, perHost = settings.perHost, budget = settings.budget } = own;
  // An archive answers every request of a job that has `from`.
  if (settings.from !== undefined) return { delayMs: 0, maxDelayMs: 0, perHost: Infinity, budget };
  return { delayMs: delay, maxDelayMs: settings.maxDelay, perHost, budget };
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
  private metChallenge = false;
  private server: ServerPace | undefined;

  constructor(
    private hostLimits: HostLimits,
    status: QueueStatus,
  ) {
    this.closed = closureIn(status);
    this.pausedUntil = this.closed ? 0 : status.pausedUntil;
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

  /** What went wrong with the last request, for people. */
  get fault(): string | undefined {
    return this.lastFault;
  }

  get dueAt(): number {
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
    const closure = isParked ? undefined : this.closure(dueAt);
    const slowed = !isParked && delayMs > this.limits.delayMs;
    return {
      dueAt,
      pausedUntil: closure?.until ?? this.pausedUntil,
      backoffMs: this.backoff.delayMs,
      delayMs,
      slowed,
      hold: isParked ? 'parked' : null,
      reason: closure ? CLOSED + closure.cause : this.reason,
    };
  }

  /** Returns undefined unless the host is closed at that time. */
  closure(time: number): Closure | undefined {
    return this.closed && this.closed.until > time ? this.closed : undefined;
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

  pause(until: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, until);
  }

  /** While the host is parked, its back-off is the wait between probes. */
  park(cause: string, now: number): void {
    this.backoff = { delayMs: nextProbeMs(this.parkedFor === undefined ? 0 : this.backoff.delayMs), slowedAt: now };
    this.notBefore = now + this.backoff.delayMs;
    this.parkedFor = cause;
  }

  unpark(): void {
    if (this.parkedFor === undefined) return;
    this.parkedFor = undefined;
    this.backoff = NO_BACKOFF;
  }

  private get usualMs(): number {
    return Math.max(this.limits.delayMs, this.crawlDelayMs);
  }

  private get delayMs(): number {
    return Math.ceil(this.parkedFor === undefined ? Math.max(this.usualMs, this.backoff.delayMs) : this.usualMs);
  }
}
