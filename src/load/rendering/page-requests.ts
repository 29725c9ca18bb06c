// Sends the requests that a rendered page makes. They go through the crawl's requester, at the pace of the page's host, and get no records.
// They are archived in the page's own commit, except that a reply which other pages may take from the cache is archived at once.
import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { BoundedCache } from '../../base/bounded-cache.js';
import { Semaphore } from '../../base/semaphore.js';
import type { StoredCookie } from '../../fetch/cookies/cookies-file.js';
import type { BodyUse, FetchResult, Response, ResponseHead } from '../../fetch/exchange.js';
import type { Settings } from '../../options/settings.js';
import { isOffline } from '../../policy/check.js';
import { isStandInCode } from '../../policy/failure.js';
import { hostOf, originOf } from '../../policy/identity.js';
import { isTransientStatus } from '../../policy/retry.js';
import type { PageNetwork, PageReply, BrowserRequest } from '../../render/page-network.js';
import type { Pack, PackedExchange } from '../../warc/pack.js';
import { type Answer, faultIn, freeBodies, isTransient } from '../answer.js';
import type { Requester } from '../requester.js';
import { OwnRequests } from './own-requests.js';
import { type UnsafeRequests, changesSite } from './unsafe-requests.js';

const CACHE_BYTES = 64_000_000;
const MAX_CACHED_BYTES = CACHE_BYTES / 4;
const ENTRY_BYTES = 2000;
/** Requests in flight to one origin, as in a browser. */
const PER_ORIGIN = 6;
const MAX_REQUESTS = 2000;
const MAX_TOTAL_BYTES = 200_000_000;
/** A tab then keeps a shared script or style for its later pages, and need not be sent it or compile it again. */
const KEPT_BY_TAB = { 'cache-control': 'max-age=31536000' };

/** The right to send one request now. */
export interface Turn {
  end(response: ResponseHead | undefined): void;
}

export interface Pace {
  /** Waits until the URL's host may be asked. Gives undefined if the host is down or paused, or `signal` has aborted. */
  turn(url: string, signal: AbortSignal): Promise<Turn | undefined>;
}

const UNPACED: Turn = { end() {} };

export interface RequestParts {
  settings: Pick<Settings, 'assets' | 'screenshot' | 'loggedIn' | 'check' | 'render'>;
  requester: Requester;
  pace: Pace;
  /** Absent unless the crawl keeps an archive. */
  pack: Pack | undefined;
  /** Takes an exchange that belongs to no one page. */
  outbox: { add(step: { exchange: PackedExchange }): void };
}

/** Scripts, styles and media that pages have in common. A run is one look at a site, so nothing goes stale in it. */
export class SharedReplies {
  readonly cache = new BoundedCache<PageReply>(CACHE_BYTES, ({ body }, key) => body.length + key.length + ENTRY_BYTES);
  readonly underWay = new Map<string, Promise<unknown>>();
}

/** Returns undefined for a request whose reply must not be shared with other pages. */
function shareKeyOf({ url, method, kind, headers, cookies, isForeign }: BrowserRequest): string | undefined {
  const valueOf = (wanted: string): string | undefined => headers.find(([name]) => name.toLowerCase() === wanted)?.[1];
  return method === 'GET' && kind !== 'other' && !valueOf('range')
    ? `${valueOf('origin')} ${cookies} ${isForeign} ${url}`
    : undefined;
}

/** A 404 is the site's own answer, but without what these kept back the page is not whole. */
const isLacking = (answer: Answer): boolean =>
  isTransient(answer) || (answer.kind === 'failure' && isStandInCode(answer.code));

const mayShare = ({ status, headers, bytes }: Response): boolean =>
  (status === 200 || status === 301 || status === 308) &&
  bytes <= MAX_CACHED_BYTES &&
  !/no-store/i.test(headers['cache-control'] ?? '') &&
  !/\*|cookie|referer/i.test(headers.vary ?? '');

export class PageRequests implements PageNetwork {
  private readonly exchanges: PackedExchange[] = [];
  private readonly ending = new AbortController();
  private readonly origins = new Map<string, Semaphore>();
  private readonly archiving = new Set<Promise<void>>();
  private readonly answered = new Set<string>();
  private requests = 0;
  private bytes = 0;
  readonly own: OwnRequests;
  /** The requests for scripts and data that have had no sound answer. */
  private unanswered = 0;
  /** How many requests are holding the page's clock, since when, and for how long earlier ones did. */
  private readonly held = { count: 0, since: 0, earlierMs: 0 };

  constructor(
    private readonly parts: RequestParts,
    private readonly shared: SharedReplies,
    private readonly pageUrl: string,
    /** Absent unless the crawl has a session. */
    private readonly unsafe?: UnsafeRequests,
  ) {
    this.own = new OwnRequests(pageUrl);
    setMaxListeners(0, this.ending.signal);
  }

  /** The URLs that the page has had answers from. */
  get loaded(): ReadonlySet<string> {
    return this.answered;
  }

  get heldMs(): number {
    const { count, since, earlierMs } = this.held;
    return earlierMs + (count > 0 ? performance.now() - since : 0);
  }

  get awaited(): string | undefined {
    return this.own.awaited;
  }

  /** A script or data, of any site, could not be had although it may well exist. */
  get lacksReply(): boolean {
    return this.unanswered > 0;
  }

  async fetch(request: BrowserRequest): Promise<PageReply | undefined> {
    const { assets, screenshot, check, render } = this.parts.settings;
    if (request.kind === 'media' && !assets && !screenshot) return undefined;
    if (this.unsafe?.refuses(request) || (render === 'shells' && changesSite(request))) return undefined;
    if (request.builds) this.unanswered++;
    const isAllowed = ++this.requests <= MAX_REQUESTS && !(check && isOffline(request.url, check));
    const reply = isAllowed ? await this.replyTo(request, this.own.begin(request)) : undefined;
    this.own.drop(request);
    if (reply) this.own.noteStatus(request, reply.status);
    if (request.builds && reply && !isTransientStatus(reply.status)) this.unanswered--;
    if (reply && request.method === 'GET') this.answered.add(request.url);
    return reply;
  }

  private async replyTo(request: BrowserRequest, holdsClock: boolean): Promise<PageReply | undefined> {
    const key = shareKeyOf(request);
    if (key === undefined) return this.send(request, undefined, holdsClock);
    const { cache, underWay } = this.shared;
    if (underWay.has(key)) {
      await this.holdingClock(underWay.get(key)!, holdsClock);
      return cache.get(key) ?? this.send(request, key, holdsClock);
    }
    const cached = cache.get(key);
    if (cached) return cached;
    const reply = this.send(request, key, holdsClock).finally(() => underWay.delete(key));
    underWay.set(key, reply);
    return reply;
  }

  private async holdingClock<Value>(wait: Promise<Value>, holdsClock: boolean): Promise<Value> {
    const { held } = this;
    if (!holdsClock) return wait;
    if (held.count++ === 0) held.since = performance.now();
    try {
      return await wait;
    } finally {
      if (--held.count === 0) held.earlierMs += performance.now() - held.since;
    }
  }

  async tunnel(url: URL): Promise<Socket> {
    const { settings, requester } = this.parts;
    if (settings.check && isOffline(url.href, settings.check)) throw new Error('The check is offline.');
    return requester.tunnel(url);
  }

  cookiesOf(url: string): Promise<StoredCookie[]> {
    return this.parts.requester.cookiesOf(url);
  }

  storeCookie(url: string, line: string): void {
    this.parts.requester.storeCookie(url, line);
  }

  /** Aborts what is still in flight. The caller frees the exchanges. */
  async end(): Promise<PackedExchange[]> {
    this.ending.abort();
    await Promise.allSettled(this.archiving);
    return this.exchanges;
  }

  private async send(
    request: BrowserRequest,
    shareKey: string | undefined,
    holdsClock: boolean,
  ): Promise<PageReply | undefined> {
    const { signal } = this.ending;
    const origin = originOf(request.url);
    const slots = this.origins.get(origin) ?? new Semaphore(PER_ORIGIN);
    this.origins.set(origin, slots);
    await slots.take();
    try {
      if (signal.aborted || this.bytes > MAX_TOTAL_BYTES) return undefined;
      this.bytes += request.payload?.length ?? 0;
      const { requester, pace } = this.parts;
      const isPaced = hostOf(request.url) === hostOf(this.pageUrl) && !requester.isLocal(request.url);
      const turn = isPaced ? await this.holdingClock(pace.turn(request.url, signal), holdsClock) : UNPACED;
      if (!turn) {
        if (!signal.aborted) this.own.end(request, 'its host is down, or has asked for a pause');
        return undefined;
      }
      const startedAt = Date.now();
      const result = await this.sendInTurn(request, turn);
      if (result.kind !== 'aborted') this.own.end(request, isLacking(result) ? faultIn(result) : undefined);
      if (result.kind !== 'response') return undefined;
      return await this.receive(request, result, startedAt, shareKey).finally(() => freeBodies(result));
    } finally {
      slots.free();
    }
  }

  private async sendInTurn(request: BrowserRequest, turn: Turn): Promise<FetchResult> {
    const { requester, pack } = this.parts;
    const bodyUse = ({ headers }: ResponseHead): BodyUse => {
      if (headers['content-type']?.startsWith('text/event-stream')) this.own.drop(request);
      return 'keep';
    };
    const initiator = request.isForeign ? null : hostOf(this.pageUrl);
    let result: FetchResult | undefined;
    try {
      result = await requester.send({
        ...request,
        initiator,
        bodyUse,
        keepWire: pack !== undefined,
        signal: this.ending.signal,
      });
      return result;
    } finally {
      turn.end(result?.kind === 'response' ? result : undefined);
    }
  }

  private async receive(
    request: BrowserRequest,
    response: Response,
    startedAt: number,
    shareKey: string | undefined,
  ): Promise<PageReply | undefined> {
    const { status, headers } = response;
    this.bytes += response.bytes;
    if (this.bytes > MAX_TOTAL_BYTES) return undefined;
    // A copy, since the bytes may be lent from a larger buffer.
    const body = Buffer.from((await response.body?.read()) ?? []);
    if (this.ending.signal.aborted) return undefined;
    const isShared = shareKey !== undefined && mayShare(response);
    const archived = this.archive(request, response, startedAt, isShared);
    this.archiving.add(archived);
    await archived;
    if (!isShared) return { status, headers, body };
    const reply = { status, headers: request.kind === 'code' ? { ...headers, ...KEPT_BY_TAB } : headers, body };
    this.shared.cache.set(shareKey, reply);
    return reply;
  }

  private async archive(
    { url }: BrowserRequest,
    response: Response,
    startedAt: number,
    isShared: boolean,
  ): Promise<void> {
    const { pack, outbox, settings } = this.parts;
    if (!pack) return;
    // A script can copy the session's cookies into what it posts.
    if (settings.loggedIn) response.wire!.requestBody = undefined;
    const exchange = await pack(url, startedAt, response);
    if (isShared) outbox.add({ exchange });
    else this.exchanges.push(exchange);
  }
}
