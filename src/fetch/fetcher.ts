// Makes single requests, each bounded in time and size. Redirects, retries and pace are the caller's.
// One ticking timer serves every time-out. A late tick counts as only a few, so a stall of this process (a long
// handler, a suspended laptop) does not time requests out.
import type { Socket } from 'node:net';
import { MAX_TIMER_MS } from '../base/clock.js';
import { isRedirect } from '../policy/retry.js';
import { CookieJar } from './cookies/cookie-jar.js';
import { readCookiesFile } from './cookies/cookies-file.js';
import type { FetchRequest, FetchResult, FetchSettings } from './exchange.js';
import { FetchError } from './fetch-error.js';
import { Connector } from './http/connector.js';
import { Pool } from './http/pool.js';
import { Transfer, type TransferContext } from './http/transfer.js';
import { defaultFields } from './message/request-head.js';
import { Dialer } from './net/dialer.js';
import { endpointOf } from './net/proxy.js';

const MAX_ISSUER_BYTES = 64 * 1024;
const MAX_ISSUER_REDIRECTS = 3;
const MIN_TICK_MS = 5;
const MAX_TICK_MS = 100;
/** However late a tick comes, it counts as no more than this many. */
const MAX_LATE_TICKS = 3;

export class Fetcher {
  private readonly pool = new Pool();
  private readonly dialer: Dialer;
  private readonly context: TransferContext;
  /** One for each tunnel that is open or being dialled. Aborting it closes the tunnel. */
  private readonly tunnels = new Set<AbortController>();
  private ticker: NodeJS.Timeout | undefined;
  private isClosed = false;

  /** Throws a usage error for a bad proxy URL or cookies file. */
  constructor(settings: FetchSettings) {
    this.dialer = new Dialer(settings.proxy, settings.insecure);
    this.context = {
      settings,
      defaultFields: defaultFields(settings.userAgent),
      connector: new Connector(this.pool, this.dialer),
      cookies: new CookieJar(settings.cookiesFile === undefined ? [] : readCookiesFile(settings.cookiesFile)),
      downloadIssuer: (url, mayBePrivate) => this.downloadIssuer(url, mayBePrivate),
      inFlight: new Set(),
    };
  }

  get cookies(): CookieJar {
    return this.context.cookies;
  }

  /** Rejects only when a body cannot be written to disk. */
  fetch(request: FetchRequest): Promise<FetchResult> {
    if (this.isClosed || request.signal?.aborted) return Promise.resolve({ kind: 'aborted' });
    this.ticker ??= this.startTicker();
    return new Promise((resolve, reject) => {
      const transfer = new Transfer(this.context, request, resolve, reject);
      request.signal?.addEventListener('abort', () => transfer.abort());
      transfer.start();
    });
  }

  /**
   * One address that stands for the URL's host, from the cache that requests use. It is undefined behind a proxy, and
   * if the name cannot be looked up. No connection is made.
   */
  async addressOf(url: string): Promise<string | undefined> {
    return this.isClosed ? undefined : this.dialer.addressOf(endpointOf(new URL(url)));
  }

  /**
   * A bare byte stream to the host and port of an http(s) URL, under the same guard and proxy as a request to it; no
   * TLS is added. Rejects with a `FetchError`. The socket is destroyed when the fetcher closes.
   */
  async tunnel(url: URL, allowPrivate: boolean): Promise<Socket> {
    if (this.isClosed) throw new FetchError('connection', 'The crawl has stopped.');
    const ending = new AbortController();
    const { signal } = ending;
    const timer = setTimeout(() => ending.abort(), Math.min(this.context.settings.idleTimeoutMs, MAX_TIMER_MS)).unref();
    this.tunnels.add(ending);
    try {
      const socket = await this.dialer.tunnel(endpointOf(url), { allowPrivate, signal });
      signal.addEventListener('abort', () => socket.destroy());
      return socket.once('close', () => this.tunnels.delete(ending));
    } catch (error) {
      this.tunnels.delete(ending);
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  /** Every fetch, in flight or later, resolves as `aborted`. Nothing is left to keep the process alive. */
  close(): void {
    this.isClosed = true;
    clearInterval(this.ticker);
    for (const transfer of this.context.inFlight) transfer.abort();
    for (const tunnel of this.tunnels) tunnel.abort();
    this.pool.close();
    this.dialer.close();
  }

  /** Gives up in half the idle time-out, so that the request which is waiting can name the real cause. */
  private async downloadIssuer(from: string, mayBePrivate: (host: string) => Promise<boolean>): Promise<Buffer> {
    const signal = AbortSignal.timeout(Math.ceil(Math.min(this.context.settings.idleTimeoutMs / 2, MAX_TIMER_MS)));
    const failure = (problem: string): FetchError => new FetchError('tls', problem);
    let url = URL.parse(from);
    for (let redirects = 0; url && /^https?:$/.test(url.protocol) && redirects <= MAX_ISSUER_REDIRECTS; redirects++) {
      const result = await this.fetch({
        url: url.origin + url.pathname + url.search,
        allowPrivate: await mayBePrivate(url.hostname),
        bodyUse: ({ status }) => (status === 200 ? { prefixBytes: MAX_ISSUER_BYTES } : 'skip'),
        signal,
      });
      if (result.kind !== 'response')
        throw failure('message' in result ? result.message : `${url.href} did not answer.`);
      if (result.body) return result.body.read().finally(() => result.body?.free());
      const { location } = result.headers;
      if (!isRedirect(result.status) || !location) throw failure(`${url.href} answered ${result.status}.`);
      url = URL.parse(location, url.href);
    }
    throw failure('The address that the certificate gives for it leads nowhere.');
  }

  private startTicker(): NodeJS.Timeout {
    const { settings, inFlight } = this.context;
    const shortestMs = Math.min(settings.idleTimeoutMs, settings.timeoutMs);
    const tickMs = Math.min(Math.max(shortestMs / 10, MIN_TICK_MS), MAX_TICK_MS);
    let lastTickAt = performance.now();
    return setInterval(() => {
      const now = performance.now();
      const elapsedMs = Math.min(now - lastTickAt, tickMs * MAX_LATE_TICKS);
      lastTickAt = now;
      for (const transfer of inFlight) transfer.tick(elapsedMs);
      this.pool.tick(elapsedMs);
    }, tickMs).unref();
  }
}
