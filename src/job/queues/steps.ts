// Listing and editing a job a bounded step at a time, for the dashboard. It asks again until a step has no `next`.
import { usageError } from '../../base/errors.js';
import { type Target, targetOf } from '../../policy/candidate.js';
import { compilePattern } from '../../policy/pattern.js';
import type { PageRecord } from '../../record.js';
import type { QueueInfo } from '../../store/queue.js';
import type { PendingUrl } from '../../store/store.js';
import type { OpenedJob } from '../opened-job.js';
import { type QueueSearch, limitInQueues, listQueues } from './find-queues.js';
import { type FrontierEntry, asEntry, pendingUrls, queueNamed } from './frontier.js';
import { type ScanStep, type Source, scan } from './scan.js';
import { type Explanation, explain } from './why.js';

/** An edit is one transaction, during which a crawl cannot commit. */
const MAX_EDITED = 2000;
const MAX_EXAMPLES = 5;
const MAX_TITLE_LENGTH = 300;

export interface UrlFilter {
  /** An RE2 pattern. */
  match?: string;
  /** Only for pending URLs. */
  queue?: string;
  after?: string;
}

/** A record without the parts that can be large. */
export type PageRow = Omit<PageRecord, 'links' | 'text' | 'markdown' | 'data'>;

export interface EditStep {
  /** URLs that were edited, or would be. */
  count: number;
  examples: string[];
  scanned: number;
  next?: string;
}

function asRow(record: PageRecord): PageRow {
  const { links: _links, text: _text, markdown: _markdown, data: _data, ...row } = record;
  return { ...row, title: row.title?.slice(0, MAX_TITLE_LENGTH) };
}

function matching(match: string | undefined): ((target: Target) => boolean) | undefined {
  if (match === undefined) return undefined;
  const pattern = compilePattern(match, 'The pattern');
  return ({ url }) => pattern.test(url);
}

function scanPending(job: OpenedJob, { match, queue, after }: UrlFilter, limit: number): Promise<ScanStep<PendingUrl>> {
  const source: Source<PendingUrl> = {
    cursorOf: (url) => `${url.queue}/${url.key}`,
    async read(cursor, count) {
      for await (const urls of pendingUrls(job, { queue, after: cursor, limit: count })) return urls;
      return [];
    },
  };
  return scan(source, { after, limit, keep: matching(match) });
}

function scanProblems(job: OpenedJob, { match, after }: UrlFilter, limit: number): Promise<ScanStep<Target>> {
  const source: Source<Target> = {
    cursorOf: ({ url }) => url,
    read: (cursor, count) =>
      job.store.problems({ after: cursor === undefined ? undefined : targetFor(job, cursor), limit: count }),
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

  async problems(filter: UrlFilter, limit: number): Promise<ScanStep<PageRow>> {
    const listing = await scanProblems(this.job, filter, limit);
    const states = await this.job.store.lookUp(listing.rows);
    return { ...listing, rows: states.flatMap((state) => (state?.record ? asRow(state.record) : [])) };
  }

  async recent(limit: number): Promise<ScanStep<PageRow>> {
    const rows = (await this.job.store.recent(limit)).map(asRow);
    return { rows, scanned: rows.length };
  }

  async why(url: string): Promise<Explanation> {
    const explanation = await explain(this.job, url);
    return { ...explanation, record: explanation.record && asRow(explanation.record) };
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
    return stepOf(await scanProblems(this.job, filter, MAX_EDITED), (urls) => this.job.store.requeue(urls));
  }

  retryOne(url: string): Promise<EditStep> {
    return stepOf({ rows: [targetFor(this.job, url)], scanned: 1 }, (urls) => this.job.store.requeue(urls));
  }
}
