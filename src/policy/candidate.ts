// A URL on its way into a queue.
import { createHash } from 'node:crypto';
import { hostOf, identityOf } from './identity.js';

/**
 * Why a URL is wanted.
 * - A `page` is read for its links, and is bound by the depth limit.
 * - An `asset` is fetched at any depth.
 * - A `check` is only asked for its status.
 * - A `sitemap` gets no record.
 * - An `outside` link is not fetched, but is kept in case the scope grows.
 */
export type Role = 'page' | 'asset' | 'check' | 'sitemap' | 'outside';

export const PRIORITIES = ['immediate', 'soon', 'normal'] as const;

/** How early a URL is served within its queue. */
export type Priority = (typeof PRIORITIES)[number];

/**
 * Why a URL is known but not queued, the gravest first. Ranks hold positions in this list, so add only at its end.
 * - `unsafe`: to request it with a session might change something on the site.
 * - `nofollow`: only pages that say `nofollow` lead to it.
 * - `endless`: it was doubtful, and its host had wasted its allowance on such URLs.
 */
export const ASIDE_REASONS = ['unsafe', 'nofollow', 'endless'] as const;

export type AsideReason = (typeof ASIDE_REASONS)[number];

export const MAX_DOUBT = 120;

/** What a request has besides its URL. */
export interface RequestDetails {
  /** In upper case. */
  method: string;
  body?: string;
  headers?: [name: string, value: string][];
}

export interface Target {
  /** As it will be requested. */
  readonly url: string;
  /** Its identity. */
  readonly id: string;
  /** Its host name. */
  readonly queue: string;
  /** Absent for a plain GET. A redirect hands it on only if its status says so. */
  readonly request?: RequestDetails;
}

/** What a URL carries from the page that led to it, and hands on if it redirects. */
export interface Trail {
  /** It is a seed, or a seed redirected to it. */
  seed?: true;
  /** The JSON given to `enqueue`. */
  context?: string;
  /** The URLs that redirected here, first to last. One that was no GET stands here by its identity. */
  redirects?: string[];
  /** One of those redirects set a cookie. */
  cookie?: true;
  /** Of an asset that a redirect led to: the page that needs it. */
  referrer?: string;
  /** Of an asset: a rendered page has loaded it already, and robots.txt does not apply to a page's own requests. */
  loaded?: true;
  /** Of an asset that is a frame: how many frames deep it lies in the nearest page, from 1. */
  frame?: number;
  /** It was outside the scope when it was found, so `shouldFollow` has yet to be asked about it. */
  unasked?: true;
}

export interface Candidate extends Target {
  readonly role: Role;
  readonly priority: Priority;
  readonly trail?: Trail;
  /** It is set aside instead of queued, unless a better link leads to it too. */
  readonly aside?: AsideReason;
  /** From 1 to `MAX_DOUBT`: it is doubtful, and waits behind every URL with less doubt. A URL without it is sure. */
  readonly doubt?: number;
  /** It is a redirect's target, and so no deeper than the URL that led to it. */
  readonly sameDepth?: true;
  /** Queue it, in this spelling, even if it has a record. */
  readonly again?: true;
  /** Of a link outside the scope: the seed rules of which any one would make it a `page`. */
  readonly pageIf?: readonly string[];
}

/** This mark keeps a sitemap apart from a page at the same URL. */
const SITEMAP_MARK = '#sitemap';

export function targetOf(url: string, ignoredParams: readonly string[], role: Role = 'page'): Target {
  const id = identityOf(url, ignoredParams);
  return { url, id: role === 'sitemap' ? id + SITEMAP_MARK : id, queue: hostOf(url) };
}

/** A request's identity is its method, URL and body. Its headers do not count. */
export function targetOfRequest(
  url: string,
  request: RequestDetails | undefined,
  ignoredParams: readonly string[],
): Target {
  const target = targetOf(url, ignoredParams);
  if (!request) return target;
  if (request.method === 'GET') return { ...target, request };
  const digest = createHash('sha256')
    .update(`${request.method} ${request.body ?? ''}`)
    .digest('base64url');
  return { ...target, id: `${target.id}#${request.method}-${digest.slice(0, 22)}`, request };
}

/** The target that a record is of, but for the request's headers, which a record does not hold. */
export function targetOfRecord(
  { url, method, requestBody }: { url: string; method?: string; requestBody?: string },
  ignoredParams: readonly string[],
): Target {
  return targetOfRequest(url, method === undefined ? undefined : { method, body: requestBody }, ignoredParams);
}

/** Only a URL in scope has these roles. */
export const isPageOrSitemap = ({ role }: Candidate): boolean => role === 'page' || role === 'sitemap';

/** What a URL takes from its queue's budget. Queries are where endless sites breed, so they cost more and wait longer. */
export const costOf = (url: string): number => (url.includes('?') ? 2 : 1);

type Ranking = Pick<Candidate, 'priority' | 'aside' | 'doubt'>;

/** A URL of lower rank is served first; equals go by arrival. */
export function rankOf({ url, priority, aside, doubt = 0 }: Ranking & Pick<Candidate, 'url'>): number {
  const step = aside ? MAX_DOUBT + 1 + ASIDE_REASONS.indexOf(aside) : doubt;
  return PRIORITIES.indexOf(priority) * 256 + step * 2 + costOf(url);
}

const stepIn = (rank: number): number => ((rank & 255) - 1) >> 1;

export const isSureRank = (rank: number): boolean => stepIn(rank) <= 0;

/** What a rank was made from, which a store therefore need not keep. */
export function rankingOf(rank: number): Ranking {
  const step = stepIn(rank);
  return {
    priority: PRIORITIES[rank >> 8]!,
    aside: step > MAX_DOUBT ? ASIDE_REASONS[step - MAX_DOUBT - 1] : undefined,
    doubt: step > 0 && step <= MAX_DOUBT ? step : undefined,
  };
}
