// What the rules need of a store: its URLs, as they stand inside one write transaction.
//
// The rules make every decision and keep every count. A store only reads and writes what it is told to.
import type { Role, Target } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Result, StoredCandidate } from '../lease.js';
import type { Block, UrlState } from '../store.js';
import type { StoredTotals } from '../summary.js';

/** An `outside` URL is kept only in case the scope grows to hold it. A `cut` one may have a record in a lower role. */
export type EntryState = UrlState['state'] | 'outside';

/** One known URL. The table's methods keep these fields up to date. */
export interface UrlEntry {
  readonly queue: string;
  readonly state: EntryState;
  /** That of its candidate. */
  readonly role: Role;
  readonly depth: number;
}

/** What led to a URL: a page, or the address of a sitemap or robots.txt. A seed has none. */
export type Via<Entry> = Entry | string | undefined;

/** Where a page leads. A redirect's target is at the page's own depth. */
export interface StoredOutlinks<Entry> {
  sameDepth: Entry[];
  deeper: Entry[];
}

/** The rules only add to these, so a store may hand out either the stored counts or the changes to them. */
export interface QueueCounts {
  pending: number;
  spent: number;
}

/** Within one transaction, a table always gives the same entry object for the same URL. */
export interface UrlTable<Entry extends UrlEntry> {
  /** `Infinity` if there is no limit. */
  readonly maxDepth: number;
  readonly blocks: readonly Block[];
  /** The rules only add to these, as they do to `QueueCounts`. */
  readonly totals: StoredTotals;
  queueCounts(name: string): QueueCounts;

  find(target: Target): Entry | undefined;
  /** Makes the entry of a new URL, in the state `deleted`. The rules call `place` on it next. */
  create(candidate: StoredCandidate, depth: number, via: Via<Entry>): Entry;
  /** May be called in any state, `cut` included. */
  setPath(entry: Entry, depth: number, via: Via<Entry>): void;
  /**
   * Takes a URL out of its queue, or from among the cut URLs, and gives it a state, which may be the one it has, and a
   * candidate. A pending URL, or one that is set aside, goes behind the others of its rank, with no tries.
   */
  place(entry: Entry, state: EntryState, candidate: StoredCandidate): void;
  /** What the URL was last placed with: `url`, `id`, `queue`, `role`, `alsoAs`, `priority`, `aside`, `doubt`, `trail` and `request`, and no more. */
  candidateOf(entry: Entry): StoredCandidate;
  /** Whether that has neither `aside` nor `doubt`. */
  isSure(entry: Entry): boolean;
  /** Called only for a pending URL, which keeps its position. */
  setTries(entry: Entry, tries: number, retryAt: number): void;

  /** The latest record, even if this transaction added it. */
  recordOf(entry: Entry): PageRecord | undefined;
  /** Makes the result's record and notes the latest. `index` is the result's position in its group. */
  addRecord(entry: Entry, result: Result & { record: PageRecord }, index: number): void;
  /** Whether `Store.problems` lists the URL. */
  isProblem(entry: Entry): boolean;
  setProblem(entry: Entry, isProblem: boolean): void;

  /** Outlinks are kept only under a depth limit. A store may drop their order and their repeats. */
  outlinksOf(page: Entry): StoredOutlinks<Entry> | undefined;
  setOutlinks(page: Entry, outlinks: StoredOutlinks<Entry>): void;

  /** Adds the URL to those of `Store.seeds`, unless it is among them. */
  keepSeed(entry: Entry): void;
  hasSeedRule(rule: string): boolean;
  /** Returns false if the job had the rule already. */
  addSeedRule(rule: string): boolean;
  /** Notes that a URL becomes a page if the job gains this rule. It may have been noted before. */
  awaitSeedRule(entry: Entry, rule: string): void;
  /** The URLs that await a rule which has just been added. They await it no longer. */
  takeAwaiting(rule: string): Entry[];
}

/** The state that `Store.lookUp` gives, or undefined for a URL that it treats as unknown. */
export function publicState(state: EntryState, hasRecord: boolean): UrlState['state'] | undefined {
  if (state === 'outside') return undefined;
  return state === 'cut' && hasRecord ? 'done' : state;
}
