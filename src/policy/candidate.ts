// A URL on its way into a queue.
import { hostOf, identityOf } from './identity.js';

/**
 * Why a URL is wanted. A `page` is read for links and bound by the depth limit; an `asset` is fetched at any depth; of
 * a `check` only the head is read; a `sitemap` gets no record.
 */
export type Role = 'page' | 'asset' | 'check' | 'sitemap';

export const PRIORITIES = ['immediate', 'soon', 'normal'] as const;

/** How early a URL is served within its queue. */
export type Priority = (typeof PRIORITIES)[number];

export interface Target {
  /** As it will be requested. */
  readonly url: string;
  /** Its identity. */
  readonly id: string;
  /** Its host name. */
  readonly queue: string;
}

/** What a URL carries from the page that led to it, and hands on if it redirects. */
export interface Trail {
  /** It is a seed, or a seed redirected to it. */
  seed?: true;
  /** The JSON given to `enqueue`. */
  context?: string;
  /** The identities of the URLs that redirected here, first to last. */
  redirects?: string[];
  /** One of those redirects set a cookie. */
  cookie?: true;
}

export interface Candidate extends Target {
  readonly role: Role;
  readonly priority: Priority;
  readonly trail?: Trail;
  /** It is a redirect's target, and so no deeper than the URL that led to it. */
  readonly sameDepth?: true;
  /** Queue it even if it has a record. */
  readonly again?: true;
}

/** No identity has a fragment, so this one keeps a sitemap apart from a page at the same URL. */
const SITEMAP_MARK = '#sitemap';

export function targetOf(url: string, ignoredParams: readonly string[], role: Role = 'page'): Target {
  const id = identityOf(url, ignoredParams);
  return { url, id: role === 'sitemap' ? id + SITEMAP_MARK : id, queue: hostOf(url) };
}

/** What a URL takes from its queue's budget. Queries are where endless sites breed, so they cost more and wait longer. */
export const costOf = (url: string): number => (url.includes('?') ? 2 : 1);

/** A URL of lower rank is served first; equals go by arrival. */
export const rankOf = ({ url, priority }: Pick<Candidate, 'url' | 'priority'>): number =>
  PRIORITIES.indexOf(priority) * 256 + costOf(url);
