import { type PageRecord, isSuccess } from '../record.js';

/** The counts that change with every commit. Each URL counts by its latest record. */
export interface Totals {
  /** Whole HTTP responses of any status. */
  fetched: number;
  failed: number;
  /** Refused by robots.txt or the private-address guard. */
  blocked: number;
  pending: number;
  /** What `retry` would queue: pages that failed, or ended on 408, 429 or 5xx, and are not pending again. */
  problems: number;
  retries: number;
  /** The total of each `find` pattern. */
  matches: Record<string, number>;
  /** Responses by status code. */
  statuses: Record<string, number>;
  /** Links that were not followed, by reason. These count links, not distinct URLs. */
  skipped: Record<string, number>;
  /**
   * Other counts, each absent until it is needed. Of the records that are `fetched`, `assets` and `checks` are those with
   * that role, and `pdfs` are the pages that are PDF files.
   */
  counts: Record<string, number>;
}

/** The totals as a store keeps them. */
export interface StoredTotals extends Totals {
  /** Pending URLs that are seeds, or that a seed redirected to. */
  seedsPending: number;
}

/** How a job stands. */
export interface Summary extends Totals {
  /** `finished` means that nothing is pending. */
  state: 'running' | 'stopped' | 'finished';
  /** Hosts that stopped answering, whose URLs wait for them (the first 1,000). */
  parked: string[];
  /** Hosts that have a longer delay than the one that was set (the first 1,000). */
  slowedHosts: { host: string; delayMs: number }[];
  /** A run ended, or is still going, before all of its seeds were read. */
  seedsUnread?: true;
  /** Of a shared job. */
  workers?: { name: string; alive: boolean; queues: number; records: number }[];
}

export const MAX_HOSTS_LISTED = 1000;

export const noTotals = (): Totals => ({
  fetched: 0,
  failed: 0,
  blocked: 0,
  pending: 0,
  problems: 0,
  retries: 0,
  matches: {},
  statuses: {},
  skipped: { scope: 0, depth: 0, trap: 0 },
  counts: {},
});

export const noStoredTotals = (): StoredTotals => ({ ...noTotals(), seedsPending: 0 });

export function publicTotals(stored: StoredTotals): Totals {
  const { seedsPending: _hidden, ...totals } = stored;
  return totals;
}

/** Any string can be a name, even `__proto__`: users choose the patterns. */
export function addCount(counts: Record<string, number>, name: string, amount: number): void {
  if (Object.hasOwn(counts, name)) counts[name]! += amount;
  else Object.defineProperty(counts, name, { value: amount, enumerable: true, writable: true, configurable: true });
}

export function addCounts(counts: Record<string, number>, more: Record<string, number>, sign = 1): void {
  for (const name of Object.keys(more)) addCount(counts, name, sign * more[name]!);
}

/** Adds to a count, and drops it if that makes it 0. */
export function addOrDrop(counts: Record<string, number>, name: string | number, amount: number): void {
  counts[name] = (counts[name] ?? 0) + amount;
  if (counts[name] === 0) delete counts[name];
}

/** The name in `counts` that a record falls under, if any. */
function countNameOf({ outcome, role, status, contentType }: PageRecord): string | undefined {
  if (outcome !== 'fetched') return undefined;
  if (role) return role === 'asset' ? 'assets' : 'checks';
  return contentType === 'application/pdf' && isSuccess(status) ? 'pdfs' : undefined;
}

/** Counts a record in, or with -1 counts out the one that it replaces. `problems` depends on more than the record. */
export function tally(totals: Totals, record: PageRecord, sign: 1 | -1): void {
  totals[record.outcome] += sign;
  const countName = countNameOf(record);
  if (countName) addOrDrop(totals.counts, countName, sign);
  if (record.matches) addCounts(totals.matches, record.matches, sign);
  if (record.status !== undefined) addOrDrop(totals.statuses, record.status, sign);
}

/** Adds `more`, whose counts may be negative, to `totals` and returns that. */
export function addTotals(totals: StoredTotals, more: StoredTotals): StoredTotals {
  for (const name of ['fetched', 'failed', 'blocked', 'pending', 'problems', 'retries', 'seedsPending'] as const) {
    totals[name] += more[name];
  }
  for (const name of ['matches', 'statuses', 'skipped', 'counts'] as const) addCounts(totals[name], more[name]);
  for (const counts of [totals.statuses, totals.counts]) {
    for (const name of Object.keys(counts)) if (counts[name] === 0) delete counts[name];
  }
  return totals;
}

export const recordCount = ({ fetched, failed, blocked }: Totals): number => fetched + failed + blocked;

export function stateOf(running: boolean, pending: number, seedsUnread: boolean): Summary['state'] {
  if (running) return 'running';
  return pending === 0 && !seedsUnread ? 'finished' : 'stopped';
}
