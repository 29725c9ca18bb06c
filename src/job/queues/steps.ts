// Listing and editing a job a bounded step at a time, for the dashboard. It asks again until a step has no `next`.
import { usageError } from '../../base/errors.js';
import { type Target, targetOf } from '../../policy/candidate.js';
import { familyOf } from '../../policy/family.js';
import type { QueueInfo } from '../../store/queue.js';
import type { Block, PendingUrl } from '../../store/store.js';
import type { Summary } from '../../store/summary.js';
import type { ChangeList } from '../listings/change-list.js';
import {
  type PageFilter,
  type PageRow,
  type ShownRow,
  asRow,
  listPages,
  listRows,
  markQueued,
  shownRow,
} from '../listings/pages.js';
import type { OpenedJob } from '../opened-job.js';
import { elementsOf } from '../rows.js';
import { type AsideFamily, asideFamilies } from './aside.js';
import { type QueueSearch, limitInQueues, listQueues } from './find-queues.js';
import { type FrontierEntry, asEntry, pendingUrls, queueNamed, withoutUnsafe } from './frontier.js';
import { type ScanStep, type Source, matching, scan } from './scan.js';
import { type Explanation, explain } from './why.js';

/** An edit is one transaction, during which a crawl cannot commit. */
const MAX_EDITED = 2000;
const MAX_EXAMPLES = 5;
const MAX_ROWS_EXPLAINED = 50;
/** Families are looked for among this many URLs. */
const URLS_SAMPLED = 20_000;

export interface UrlFilter {
  /** An RE2 pattern. */
  match?: string;
  /** Only for pending URLs. */
  queue?: string;
  after?: string;
}

/** Which of the URLs that are set aside. */
export interface AsideFilter extends UrlFilter {
  reason?: string;
  /** A family's name. */
  family?: string;
}

/** A sitemap that could not be read is a problem, but has no record. */
export type ProblemRow = PageRow | { url: string; outcome: 'sitemap' };

export interface ShownExplanation extends Omit<Explanation, 'record'> {
  record?: PageRow;
  /** The first of the page's rows. */
  rows: ShownRow[];
}

export interface EditStep {
  /** URLs that were edited, or would be. */
  count: number;
  examples: string[];
  scanned: number;
  next?: string;
}

const pendingSource = (job: OpenedJob, queue: string | undefined, aside: boolean): Source<PendingUrl> => ({
  cursorOf: (url) => `${url.queue}/${url.key}`,
  async read(after, limit) {
    for await (const urls of pendingUrls(job, { queue, aside, after, limit })) return urls;
    return [];
  },
});

const scanPending = (
  job: OpenedJob,
  { match, queue, after }: UrlFilter,
  limit: number,
): Promise<ScanStep<PendingUrl>> => scan(pendingSource(job, queue, false), { after, limit, keep: matching(match) });

function scanAside(job: OpenedJob, filter: AsideFilter, limit: number): Promise<ScanStep<PendingUrl>> {
  const { match, queue, reason, family, after } = filter;
  const isMatch = matching(match);
  const keep = (url: PendingUrl): boolean =>
    (reason === undefined || url.aside === reason) &&
    (family === undefined || familyOf(url.id).name === family) &&
    (!isMatch || isMatch(url));
  return scan(pendingSource(job, queue, true), { after, limit, keep });
}

/** A URL alone would not tell a POST or a sitemap from the page at the same address. */
function problemAt(cursor: string): Target {
  const [, queue, id] = /^([!-~]{1,255}) (.+)$/s.exec(cursor) ?? [];
  if (queue && id) return { queue, id, url: id };
  throw usageError('That is not a cursor of the problems.');
}

function scanProblems(job: OpenedJob, { match, after }: UrlFilter, limit: number): Promise<ScanStep<Target>> {
  const source: Source<Target> = {
    cursorOf: ({ queue, id }) => `${queue} ${id}`,
    read: (cursor, count) =>
      job.store.problems({ after: cursor === undefined ? undefined : problemAt(cursor), limit: count }),
  };
  return scan(source, { after, limit, keep: matching(match) });
}

function targetFor({ settings }: OpenedJob, url: string): Target {
  if (!/^https?:/.test(url) || !URL.canParse(url)) throw usageError('That is not a URL from a listing of this job.');
  return targetOf(url, settings.ignoreParam);
}

async function stepOf(
  { rows, scanned, next }: ScanStep<Target>,
  edit: ((targets: Target[]) => Promise<number>) | undefined,
): Promise<EditStep> {
  const count = edit && rows.length > 0 ? await edit(rows) : rows.length;
  return { count, examples: rows.slice(0, MAX_EXAMPLES).map(({ url }) => url), scanned, next };
}

export class Steps {
  constructor(private readonly job: OpenedJob) {}

  /** The store's totals, without the gaps, which can take longer to read. */
  totals(): Promise<Summary> {
    return this.job.store.summary();
  }

  queues(search: QueueSearch): Promise<ScanStep<QueueInfo>> {
    return listQueues(this.job, search);
  }

  limitInQueues(): Promise<string | undefined> {
    return limitInQueues(this.job);
  }

  async pending(filter: UrlFilter, limit: number): Promise<ScanStep<FrontierEntry>> {
    const listing = await scanPending(this.job, filter, limit);
    return { ...listing, rows: listing.rows.map(asEntry) };
  }

  /** The page that led to each of the first pending URLs. */
  async pendingVia(limit: number): Promise<(string | undefined)[]> {
    const { store } = this.job;
    return (await store.lookUp(await store.pending({ limit }))).map((state) => state?.via);
  }

  async aside(filter: AsideFilter, limit: number): Promise<ScanStep<FrontierEntry>> {
    const listing = await scanAside(this.job, filter, limit);
    return { ...listing, rows: listing.rows.map(asEntry) };
  }

  /** The largest first. `scanned` is the number of URLs that they were looked for among. */
  async families({ after = '0' }: UrlFilter, limit: number): Promise<ScanStep<AsideFamily>> {
    if (!/^\d{1,9}$/.test(after)) throw usageError('That is not a cursor of the families.');
    const families = await asideFamilies(this.job, URLS_SAMPLED);
    const end = Number(after) + limit;
    return {
      rows: families.slice(Number(after), end),
      scanned: families.reduce((sum, { count }) => sum + count, 0),
      next: end < families.length ? String(end) : undefined,
    };
  }

  async problems(filter: UrlFilter, limit: number): Promise<ScanStep<ProblemRow>> {
    const listing = await scanProblems(this.job, filter, limit);
    const states = await this.job.store.lookUp(listing.rows);
    const rows = listing.rows.map(({ url }, n): ProblemRow => {
      const record = states[n]?.record;
      return record ? asRow(record) : { url, outcome: 'sitemap' };
    });
    return { ...listing, rows };
  }

  async recent(limit: number): Promise<ScanStep<PageRow>> {
    const rows = await markQueued(this.job, (await this.job.store.recent(limit)).map(asRow));
    return { rows, scanned: rows.length };
  }

  pages(filter: PageFilter, limit: number): Promise<ScanStep<PageRow>> {
    return listPages(this.job, filter, limit);
  }

  rows(filter: UrlFilter, limit: number): Promise<ScanStep<ShownRow>> {
    return listRows(this.job, filter, limit);
  }

  /** Begins to work out the round's changes. The caller closes the list. */
  async changes(): Promise<ChangeList> {
    return new (await import('../listings/change-list.js')).ChangeList(this.job);
  }

  async why(url: string): Promise<ShownExplanation> {
    const { record, ...explanation } = await explain(this.job, url);
    if (!record) return { ...explanation, rows: [] };
    const elements = elementsOf(record).slice(0, MAX_ROWS_EXPLAINED);
    return { ...explanation, record: asRow(record), rows: elements.map((each, n) => shownRow(record, each, n)) };
  }

  /** Lifts this block alone, though another may have the same pattern. */
  async unblock(block: Block): Promise<{ queued: number }> {
    const queued = await this.job.store.unblock(block);
    if (queued === undefined) throw usageError(`There is no such block with the pattern "${block.pattern}".`);
    return { queued };
  }

  async addAside({ dryRun, ...filter }: AsideFilter & { dryRun: boolean }): Promise<EditStep> {
    // Whoever forgets to choose must not fetch every unsafe link.
    if ((filter.match ?? filter.family ?? filter.reason) === undefined)
      throw usageError('Choose a family, or give a pattern. "." matches every URL.');
    const step = await scanAside(this.job, filter, MAX_EDITED);
    return stepOf(step, dryRun ? undefined : (urls) => this.job.store.requeue(urls, { aside: true }));
  }

  async remove({ block, dryRun, ...filter }: UrlFilter & { block: boolean; dryRun: boolean }): Promise<EditStep> {
    const { job } = this;
    const { match, queue, after } = filter;
    if (!matching(match)) throw usageError('Give a pattern. "." matches every URL.');
    // The block comes first, so that no matching URL can be queued in a part that the scan has passed.
    if (block && !dryRun && after === undefined) await job.store.block({ pattern: match!, queue: queueNamed(queue) });
    return stepOf(await scanPending(job, filter, MAX_EDITED), dryRun ? undefined : (urls) => job.store.remove(urls));
  }

  async retry(filter: UrlFilter): Promise<EditStep> {
    const { job } = this;
    const step = await scanProblems(job, filter, MAX_EDITED);
    return stepOf({ ...step, rows: await withoutUnsafe(job, step.rows) }, (urls) => job.store.requeue(urls));
  }

  retryOne(url: string): Promise<EditStep> {
    return stepOf({ rows: [targetFor(this.job, url)], scanned: 1 }, (urls) => this.job.store.requeue(urls));
  }
}
