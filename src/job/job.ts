// The library's way to read and edit a job.
import { usageError } from '../base/errors.js';
import type { Priority } from '../policy/candidate.js';
import type { PageRecord } from '../record.js';
import type { QueueInfo } from '../store/queue.js';
import type { Block } from '../store/store.js';
import type { Summary } from '../store/summary.js';
import type { DiffOptions, PageDiff } from './changes/diff.js';
import type { ExportOptions } from './export/export.js';
import { type OpenedJob, openJobAt } from './opened-job.js';
import {
  type Addition,
  type FrontierEntry,
  type ListOptions,
  type RemoveOptions,
  type RetryOptions,
  type UnblockOptions,
  addUrls,
  allQueues,
  asEntry,
  pendingUrls,
  removeUrls,
  retryUrls,
  unblock,
} from './queues/frontier.js';
import { type Explanation, explain } from './queues/why.js';
import type { SiteReport } from './report/forms/json.js';
import type { ReportOptions } from './report/options.js';
import { type Row, Rows } from './rows.js';
import type { SearchHit, SearchOptions } from './search/search.js';

/** A job, at rest or being crawled. An edit reaches a running crawl within a second. */
export interface Job<Data = unknown> {
  /** The job's counts and state, as they stand. */
  summary(): Promise<Summary>;
  /** Each URL's latest record, streamed. */
  records(): AsyncIterable<PageRecord<Data>>;
  /** A row for each `data` that is an object, and for each element of one that is an array, streamed. */
  rows(): AsyncIterable<Row<Data>>;
  /** Writes a file or a folder, which appears only when it is whole. `warnings` say what was left out or changed. */
  export(options: ExportOptions): Promise<{ warnings: string[] }>;
  /** The pages that match, from what `text`, `warc` or `markdown` kept. Ends with an error if some could not be read. */
  search(pattern: string | readonly string[], options?: SearchOptions): AsyncIterable<SearchHit>;
  /** The findings about the site, as `report --json` prints them. */
  report(options?: ReportOptions): Promise<SiteReport>;
  /** The pages that a recrawl found new, changed or gone, with the words that came and went. */
  diff(options?: DiffOptions): AsyncIterable<PageDiff>;
  /** What became of one URL, fetched or not. */
  why(url: string | URL): Promise<Explanation>;
  /** Puts problem pages back in their queues: all, or those that `match`. With `all`, any URL that matches. */
  retry(options?: RetryOptions): Promise<{ queued: number }>;
  readonly frontier: {
    /** Every host's queue, by name. */
    queues(): AsyncIterable<QueueInfo>;
    /** Pending URLs by queue, then in the order they will be served. */
    list(options?: ListOptions): AsyncIterable<FrontierEntry>;
    /** Deletes pending URLs. They stay seen, so links do not bring them back. */
    remove(options: RemoveOptions): Promise<{ deleted: number }>;
    /** The patterns that `remove` has blocked. */
    blocks(): Promise<Block[]>;
    /** Lifts a block, and queues the URLs that it kept out. */
    unblock(options: UnblockOptions): Promise<{ queued: number }>;
    /** Adds URLs as seeds, though their hosts get no secrets. */
    add(urls: string | URL | readonly (string | URL)[], options?: { priority?: Priority }): Promise<Addition[]>;
  };
  close(): Promise<void>;
}

async function* each<Item, Result>(
  batches: AsyncIterable<Item[]>,
  convert: (item: Item) => Result,
): AsyncGenerator<Result> {
  for await (const batch of batches) for (const item of batch) yield convert(item);
}

/** Opens the job in a directory, or a shared job by its database and name. Rejects with a `DraglineError` if it cannot. */
export async function openJob<Data = unknown>(location: string | { store: string; name: string }): Promise<Job<Data>> {
  if (typeof location !== 'string' && typeof location?.store !== 'string')
    throw usageError('openJob needs a directory, or { store, name }.');
  let opened: OpenedJob | undefined = await openJobAt(typeof location === 'string' ? { dir: location } : location);
  const job = (): OpenedJob => {
    if (opened) return opened;
    throw usageError('This job has been closed. Call openJob again.');
  };
  return {
    summary: async () => job().store.summary(),
    records: () => each(job().store.records(), ({ json }) => JSON.parse(json) as PageRecord<Data>),
    rows: () => each(new Rows(job().store.records()), (row) => row as Row<Data>),
    export: async (options) => (await import('./export/export.js')).exportJob(job(), options),
    async *search(pattern, options) {
      yield* (await import('./search/search.js')).searchHits(job(), pattern, options);
    },
    report: async (options) => (await import('./report/forms/json.js')).readReport(job(), options),
    async *diff(options) {
      yield* (await import('./changes/diff.js')).diffJob(job(), options);
    },
    why: async (url) => explain(job(), url),
    retry: async (options) => retryUrls(job(), { ...options }),
    frontier: {
      queues: () => each(allQueues(job()), (queue) => queue),
      list: (options = {}) => each(pendingUrls(job(), options), asEntry),
      remove: async (options) => removeUrls(job(), { ...options }),
      blocks: async () => job().store.blocks(),
      unblock: async (options) => unblock(job(), { ...options }),
      add: async (urls, options) => addUrls(job(), [urls].flat(), options?.priority),
    },
    async close() {
      const store = opened?.store;
      opened = undefined;
      await store?.close();
    },
  };
}
