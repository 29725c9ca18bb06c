// Reads the URLs of a format 1 store. That format had no numbers for URLs, and named each by its `urlKey`:
//
//   s host 00 rest                          its state, depth and `via`, and its sort key while it is pending
//   q host 00 priority cost ordinal(6)      the candidate of a pending URL
//   c depth(4) host 00 rest                 the candidate of a URL cut at the depth limit
//   b host 00 rest                          the candidate of a problem page
//   e host 00 rest                          a page's outlinks
//
// Its other tables are the same as in format 2.
import type { Candidate, Trail } from '../../../policy/candidate.js';
import { hostInKey, withHost } from '../../rules/url-key.js';
import type { Reader } from '../database.js';
import type { Head } from '../head.js';
import { packNumber } from '../keys.js';

export const UNCHANGED_TABLES = ['a', 'd', 'f', 'h', 'm', 'n', 'o', 'p', 'r', 'v', 'w'];

const STATES = ['pending', 'done', 'deleted', 'cut'] as const;
const ROLES = ['page', 'asset', 'check', 'sitemap'] as const;
const PRIORITIES = ['immediate', 'soon', 'normal'] as const;

export type OldHead = Omit<Head, 'urls' | 'hashKey' | 'reachableOrigins'> & { witnesses: string[] };

export type OldOutlinks = [url: string, sameDepth: string[], deeper: string[]];

export interface OldUrl {
  state: (typeof STATES)[number];
  depth: number;
  /** A serial of the `v` table, or zero. */
  via: number;
  rank: number;
  ordinal: number;
  recordAt: number;
}

/** The key of a URL's row in format 2. */
export function rowKeyOf(urlKey: string): string {
  const queue = hostInKey(urlKey);
  return withHost(urlKey.slice(queue.length + 1), queue);
}

export function unpackOldUrl(packed: unknown): OldUrl {
  const [state, depth, via, rank, ordinal, recordAt] = packed as [number, number, number, number, number, number];
  return { state: STATES[state]!, depth, via, rank, ordinal, recordAt };
}

export type OldCandidate = Candidate & { tries: number; retryAt: number };

export function unpackOldCandidate(packed: unknown, queue: string): OldCandidate {
  const [rest, role, priority, extras = '{}'] = packed as [string, number, number, string?];
  const url = withHost(rest, queue);
  const {
    id = url,
    trail,
    tries = 0,
    retryAt = 0,
  } = JSON.parse(extras) as { id?: string; trail?: Trail; tries?: number; retryAt?: number };
  return { url, id, queue, role: ROLES[role]!, priority: PRIORITIES[priority]!, trail, tries, retryAt };
}

/** For a URL that is not pending. Only cut URLs and problems kept their candidates. */
export function keptCandidate(db: Reader, key: string, url: OldUrl): OldCandidate | undefined {
  const packed = db.get(url.state === 'cut' ? `c${packNumber(url.depth).slice(2)}${key}` : `b${key}`);
  return packed === undefined ? undefined : unpackOldCandidate(packed, hostInKey(key));
}
