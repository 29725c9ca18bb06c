// A crawler's hold on a job. Its calls are made one at a time, so each sees all that the ones before it did.
import type { Candidate, Target } from '../policy/candidate.js';
import type { PageNotes, PageRecord } from '../record.js';
import type { PendingUrl, QueueStatus } from './queue.js';

export interface ArchiveFile {
  file: string;
  committedBytes: number;
  /** The worker whose directory holds it, unless that is the directory which this store was opened from. */
  heldBy?: string;
}

/** A candidate as a store keeps it, for as long as the job lasts. */
export interface StoredCandidate extends Candidate {
  /**
   * A second role that links have asked for. A page that is also an `asset` has its redirect followed as an asset's is. An
   * asset or a check that is also a `page` is beyond the depth limit, and is queued as a page once it is within it.
   */
  readonly alsoAs?: 'page' | 'asset';
}

export interface QueuedUrl extends PendingUrl, StoredCandidate {
  via?: string;
  /** Tries that have failed. */
  tries: number;
  retryAt: number;
  /** It has a record already, so its next one does not count against the page limit. */
  replaces: boolean;
}

export interface Result {
  /**
   * The URL as the lease gave it out. It is recorded even if it was deleted or moved while in flight, and stays pending if
   * it has gained a higher role meanwhile. Its first record spends its cost.
   */
  target: StoredCandidate;
  /** Absent for a sitemap. The store sets its `depth` and `via` to the shortest path known. */
  record?: PageRecord;
  /** Of a sitemap: it could not be read, so it is among the problems. */
  isUnread?: boolean;
  notes?: PageNotes;
  /**
   * Admitted at the target's depth as the store has it, plus one unless `sameDepth`:
   * - A new one is queued, unless it is blocked, or is a `page` beyond the depth limit, which is kept as cut.
   * - One that says `aside` is set aside, unless a better link leads to it before or after.
   * - A shorter path lowers a known URL's depth and replaces its `via`. With a depth limit the store keeps each result's
   *   links, and passes the lower depth on through them, queueing what is then within the limit.
   * - A pending one is queued anew if this gives it a higher priority or role, or its first context.
   * - One that is done is queued again if this gives it a higher role (check, asset, page), or says `again`.
   * - One with `pageIf` is a `page` if the job has any of those seed rules, or as soon as it gains one. Until then it has
   *   the role that it came with, and an `outside` one is not queued.
   */
  links: Candidate[];
}

export interface Group {
  /** URLs that start at depth 0 without being seeds: sitemaps, and what they list. Admitted before `results`. */
  found: { via: string; links: Candidate[] }[];
  results: Result[];
  /** For URLs that are still pending. The last entry for a URL counts. */
  tries: { target: Target; tries: number; retryAt: number }[];
  /** Doubtful URLs to set aside, after `results`. Those that have become sure stay pending. */
  endless: Target[];
  queues: { name: string; status: QueueStatus; release: boolean }[];
  /** Added before any link is admitted. */
  seedRules: string[];
  /** By site, all of its cookies, in place of those stored. An empty string deletes them. */
  cookies: Map<string, string>;
  /** The hashes of what its results were the first to show. */
  shown: number[];
  /** To add to the totals. */
  retries: number;
  skipped: Record<string, number>;
  counts: Record<string, number>;
  /** The archive files that grew, whose new bytes are already synced. */
  archives: ArchiveFile[];
}

export const emptyGroup = (): Group => ({
  found: [],
  results: [],
  tries: [],
  endless: [],
  queues: [],
  seedRules: [],
  cookies: new Map(),
  shown: [],
  retries: 0,
  skipped: {},
  counts: {},
  archives: [],
});

export const isEmpty = (group: Group): boolean =>
  [group.found, group.results, group.tries, group.endless, group.queues, group.seedRules, group.archives].every(
    (list) => !list.length,
  ) &&
  group.cookies.size === 0 &&
  [group.skipped, group.counts].every((counts) => Object.keys(counts).length === 0);

/** The job beyond this crawler's queues. */
export interface ClaimState {
  /** When `claim` will next have a queue for this crawler, parked ones included. */
  claimAt: number;
  /** An unclaimed queue is neither empty, parked nor retired, or another worker holds a queue or has yet to add seeds. */
  moreToCome: boolean;
  /** An unclaimed queue is parked. */
  hasParked: boolean;
}

export interface CommitReply extends ClaimState {
  /** Something other than this lease's commits changed queues, seed rules, blocks or saved options. */
  edited: boolean;
  /** `askToStop` has been called since this crawler's store gave its first lease. */
  askedToStop: boolean;
  /** A seed, or a URL that a seed redirected to, is pending or unread. Until that ends, the scope may grow by itself. */
  seedsPending: boolean;
  /** This crawler's queues that have gained URLs, each with the lowest rank gained. */
  gained: Map<string, number>;
  /** How many new records this crawler may commit from here on. */
  allowance: number;
  /** The job holds as many records as its limit allows. */
  full: boolean;
  /** How many queues to hand back, so that other workers get their share. */
  shed: number;
}

export interface ClaimedQueue {
  name: string;
  status: QueueStatus;
  spent: number;
  /** Its first URLs. */
  urls: QueuedUrl[];
}

/** The lease ran out, and nothing of the call was done. The crawler drops all that it holds and takes a new one. */
export class LeaseLost extends Error {}

export const MAX_REACHABLE_ORIGINS = 4;

export interface Lease {
  /** Where this run's records begin, for `Store.records`. */
  readonly mark: string;
  /** No request may start after this time, when another worker might have taken its host. */
  readonly heldUntil: number;
  /** True if another worker has widened the scope since the last commit, so cached rulings may be stale. */
  readonly hasNewSeedRules?: boolean;
  /**
   * Makes the group durable, whole or not at all. An empty one only renews the lease and gets a reply.
   * `wanted` is the allowance that the crawler could use after it. The answer is never below the smaller of that and
   * what was left of the last allowance.
   */
  commit(group: Group, wanted: number): Promise<CommitReply>;
  /** Takes up to `count` queues that hold URLs, are not retired and are due by `now`, the longest due first. */
  claim(request: { count: number; urlsEach: number; now: number }): Promise<ClaimState & { queues: ClaimedQueue[] }>;
  /** For each claimed queue, its first `limit` URLs except those with the given keys. */
  heads(requests: { queue: string; limit: number; except: string[] }[]): Promise<QueuedUrl[][]>;
  /** A few origins that have answered in this job, the latest first if the store knows. */
  reachableOrigins(): Promise<string[]>;
  /** The run is stopping: calls, even one under way, now fail within half a second instead of waiting for a server. */
  hurry(): void;
  /** Hands back every queue. Never throws. */
  release(): Promise<void>;
}
