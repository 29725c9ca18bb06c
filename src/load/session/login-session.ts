// Keeps a crawl logged in. A logged-out answer never leaves this file, so it is never recorded or archived.
// When the session ends, the requests in flight end first, or a late refusal could delete the new cookie. Then the
// crawler logs in once, and sends one refused request again by itself. Only a URL that is refused even then, as the
// first request of a new session, is to blame; the others are simply sent again.
import { sleep } from '../../base/abortable.js';
import { BoundedCache } from '../../base/bounded-cache.js';
import type { Clock } from '../../base/clock.js';
import { DraglineError } from '../../base/errors.js';
import type { FetchResult } from '../../fetch/exchange.js';

/** If this many log-ins open no page at all, logging in does not work, and more tries might lock the account. */
const MAX_USELESS_LOG_INS = 10;
const MAX_CLOSED_URLS = 1000;

const STILL_LOGGED_OUT: FetchResult = {
  kind: 'failure',
  code: 'logged-out',
  message:
    'The answer was a logged-out one even straight after logging in. This account may have no access to the page, ' +
    'or --logged-out may match too much.',
};

/** Sends a request once. `isNewSession` if it is the first since a log-in. */
export type Attempt = (isNewSession: boolean) => Promise<FetchResult | 'logged-out'>;

export class Session {
  private firstLogIn: Promise<void> | undefined;
  /** Set while the crawler logs in again. If that fails, this stays, and rejects every later request too. */
  private renewal: Promise<void> | undefined;
  private readonly inFlight = new Set<Promise<unknown>>();
  /** Requests that no session opens. A script may make the same one on every page, which must not cost a log-in each. */
  private readonly closed = new BoundedCache<true>(MAX_CLOSED_URLS);
  private hasOpenedPage = false;
  private uselessLogIns = 0;
  private nextTurnAt = 0;

  /** `delayMs` spaces the requests that a log-in has held back. */
  constructor(
    private readonly logIn: () => Promise<void>,
    private readonly delayMs: number,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  /** Logs in, if this run has not done so yet. */
  start(): Promise<void> {
    this.firstLogIn ??= this.logIn();
    return this.firstLogIn;
  }

  /** `key` tells the request from others. Rejects if logging in fails, and the request's URL then stays pending. */
  async send(key: string, attempt: Attempt): Promise<FetchResult> {
    for (;;) {
      while (this.renewal) {
        await this.renewal;
        await this.turn();
      }
      const result = await this.track(attempt(false));
      if (result !== 'logged-out') return result;
      if (this.closed.get(key)) return STILL_LOGGED_OUT;
      if (!this.renewal) return this.renew(key, attempt);
    }
  }

  private renew(key: string, attempt: Attempt): Promise<FetchResult> {
    const result = this.sendInNewSession(key, attempt);
    this.renewal = result.then(() => {
      this.renewal = undefined;
    });
    // The caller gets the same error from `result`, even if no other request is waiting.
    this.renewal.catch(() => {});
    return result;
  }

  private async sendInNewSession(key: string, attempt: Attempt): Promise<FetchResult> {
    await Promise.allSettled(this.inFlight);
    await this.logIn();
    await this.turn();
    const result = await this.track(attempt(true));
    if (result !== 'logged-out') return result;
    if (!this.hasOpenedPage && ++this.uselessLogIns === MAX_USELESS_LOG_INS) {
      throw new DraglineError(
        'unavailable',
        `After each of ${MAX_USELESS_LOG_INS} log-ins, the site still answered as if logged out. Check the log-in's ` +
          'values and --logged-out, then run the crawl again. "dragline retry" queues the pages that failed.',
      );
    }
    this.closed.set(key, true);
    return STILL_LOGGED_OUT;
  }

  private async track(pending: ReturnType<Attempt>): ReturnType<Attempt> {
    this.inFlight.add(pending);
    const result = await pending.finally(() => this.inFlight.delete(pending));
    if (result !== 'logged-out' && result.kind === 'response') this.hasOpenedPage = true;
    return result;
  }

  private async turn(): Promise<void> {
    if (this.delayMs === 0) return;
    const now = this.clock.now();
    this.nextTurnAt = Math.max(this.nextTurnAt, now) + this.delayMs;
    await sleep(this.clock, this.nextTurnAt - now, this.signal);
  }
}
