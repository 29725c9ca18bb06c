// Keeps a crawl logged in. Before the crawler logs in again the requests in flight end, or a late refusal could delete the
// new cookie, and no other starts until it has. Any number of refusals from one session cost one log-in.
import { sleep } from '../../base/abortable.js';
import { BoundedCache } from '../../base/bounded-cache.js';
import type { Clock } from '../../base/clock.js';
import { LOGGED_OUT } from '../../policy/verdict.js';
import { freeBodies } from '../answer.js';
import type { Judged } from '../judge.js';

/** After this many log-ins in a row that open nothing, logging in does not work, and more tries might lock the account. */
const MAX_USELESS_LOG_INS = 3;
const MAX_CLOSED_URLS = 1000;

/** Sends a request once. */
type Attempt = () => Promise<Judged>;

export class Session {
  private firstLogIn: Promise<void> | undefined;
  /** Set while the crawler logs in again. If that fails, this stays, and rejects every later request too. */
  private renewal: Promise<void> | undefined;
  private renewals = 0;
  private readonly inFlight = new Set<Promise<unknown>>();
  /** Requests that no session opens. A script may make the same one on every page, which must not cost a log-in each. */
  private readonly closed = new BoundedCache<true>(MAX_CLOSED_URLS);
  private uselessLogIns = 0;
  private nextTurnAt = 0;

  /** `delayMs` spaces the requests that a log-in has held back. */
  constructor(
    private readonly logIn: () => Promise<void>,
    private readonly delayMs: number,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  /** Rises with each new session. */
  get number(): number {
    return this.renewals;
  }

  get mayRenew(): boolean {
    return this.uselessLogIns < MAX_USELESS_LOG_INS;
  }

  /** Logs in, if this run has not done so yet. */
  start(): Promise<void> {
    this.firstLogIn ??= this.logIn();
    return this.firstLogIn;
  }

  /** The first log-in has been made already. */
  noteStarted(): void {
    this.firstLogIn = Promise.resolve();
  }

  /** Rejects if logging in fails, and the request's URL then stays pending. */
  async send(attempt: Attempt): Promise<Judged> {
    while (this.renewal) {
      await this.renewal;
      await this.turn();
    }
    const pending = attempt();
    this.inFlight.add(pending);
    return pending.finally(() => this.inFlight.delete(pending));
  }

  /** The crawl has got further in this session. */
  noteUse(): void {
    this.uselessLogIns = 0;
  }

  /** Logs in again by itself if the answer is a logged-out one. `key` tells the request from others. */
  async sendMending(key: string, attempt: Attempt): Promise<Judged> {
    for (let hasRenewed = false; ;) {
      const { number } = this;
      const judged = await this.send(attempt);
      if (judged.verdict.kind === 'page' && hasRenewed) this.noteUse();
      if (judged.verdict !== LOGGED_OUT) return judged;
      if (hasRenewed) this.closed.set(key, true);
      if (this.closed.get(key) || !this.mayRenew) return judged;
      freeBodies(judged.result);
      hasRenewed = number === this.number && !this.renewal;
      await this.renew(number);
    }
  }

  /** Replaces the session of this number, unless that has been done. */
  async renew(number: number): Promise<void> {
    if (number === this.number) this.renewal ??= this.logInAgain();
    await this.renewal;
    await this.turn();
  }

  private async logInAgain(): Promise<void> {
    await Promise.allSettled(this.inFlight);
    await this.logIn();
    this.renewals++;
    this.uselessLogIns++;
    this.renewal = undefined;
  }

  private async turn(): Promise<void> {
    if (this.delayMs === 0) return;
    const now = this.clock.now();
    this.nextTurnAt = Math.max(this.nextTurnAt, now) + this.delayMs;
    await sleep(this.clock, this.nextTurnAt - now, this.signal);
  }
}
