// Sends the requests that a rendered page makes. They go through the crawl's requester and get no records. They are
// archived in the page's own commit, except that a reply which other pages may take from the cache is archived at once.
import { setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import { BoundedCache } from '../../base/bounded-cache.js';
import { Semaphore } from '../../base/semaphore.js';
import type { StoredCookie } from '../../fetch/cookies/cookies-file.js';
import type { Response } from '../../fetch/exchange.js';
import type { Settings } from '../../options/settings.js';
import { originOf } from '../../policy/identity.js';
import type { PageNetwork, PageReply, BrowserRequest } from '../../render/page-network.js';
import type { Pack, PackedExchange } from '../../warc/pack.js';
import { freeBodies } from '../answer.js';
import type { Requester } from '../requester.js';

const CACHE_BYTES = 64_000_000;
const MAX_CACHED_BYTES = CACHE_BYTES / 4;
const ENTRY_BYTES = 2000;
/** Requests in flight to one origin, as in a browser. */
const PER_ORIGIN = 6;
const MAX_REQUESTS = 2000;
const MAX_TOTAL_BYTES = 200_000_000;

export interface RequestParts {
  settings: Pick<Settings, 'assets' | 'screenshot' | 'cookies' | 'login'>;
  requester: Requester;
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
function shareKeyOf({ url, method, kind, headers }: BrowserRequest): string | undefined {
  const valueOf = (wanted: string): string | undefined => headers.find(([name]) => name.toLowerCase() === wanted)?.[1];
  return method === 'GET' && kind !== 'other' && !valueOf('range') ? `${valueOf('origin') ?? ''} ${url}` : undefined;
}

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

  constructor(
    private readonly parts: RequestParts,
    private readonly shared: SharedReplies,
  ) {
    setMaxListeners(0, this.ending.signal);
  }

  /** The URLs that the page has had answers from. */
  get loaded(): ReadonlySet<string> {
    return this.answered;
  }

  async fetch(request: BrowserRequest): Promise<PageReply | undefined> {
    const reply = await this.replyTo(request);
    if (reply && request.method === 'GET') this.answered.add(request.url);
    return reply;
  }

  private async replyTo(request: BrowserRequest): Promise<PageReply | undefined> {
    const { assets, screenshot } = this.parts.settings;
    if (request.kind === 'media' && !assets && !screenshot) return undefined;
    if (++this.requests > MAX_REQUESTS) return undefined;
    const key = shareKeyOf(request);
    if (key === undefined) return this.send(request, undefined);
    const { cache, underWay } = this.shared;
    if (underWay.has(key)) {
      await underWay.get(key);
      return cache.get(key) ?? this.send(request, key);
    }
    const cached = cache.get(key);
    if (cached) return cached;
    const reply = this.send(request, key).finally(() => underWay.delete(key));
    underWay.set(key, reply);
    return reply;
  }

  tunnel(url: URL): Promise<Socket> {
    return this.parts.requester.tunnel(url);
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

  private async send(request: BrowserRequest, shareKey: string | undefined): Promise<PageReply | undefined> {
    const { signal } = this.ending;
    const origin = originOf(request.url);
    const slots = this.origins.get(origin) ?? new Semaphore(PER_ORIGIN);
    this.origins.set(origin, slots);
    await slots.take();
    try {
      if (signal.aborted || this.bytes > MAX_TOTAL_BYTES) return undefined;
      this.bytes += request.payload?.length ?? 0;
      const startedAt = Date.now();
      const keepWire = this.parts.pack !== undefined;
      const result = await this.parts.requester.send({ ...request, bodyUse: () => 'keep', keepWire, signal });
      if (result.kind !== 'response') return undefined;
      return await this.receive(request, result, startedAt, shareKey).finally(() => freeBodies(result));
    } finally {
      slots.free();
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
    if (isShared) this.shared.cache.set(shareKey, { status, headers, body });
    return { status, headers, body };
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
    if (settings.cookies !== undefined || settings.login !== undefined) response.wire!.requestBody = undefined;
    const exchange = await pack(url, startedAt, response);
    if (isShared) outbox.add({ exchange });
    else this.exchanges.push(exchange);
  }
}
