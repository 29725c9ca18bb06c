// The library's way to read and edit a job.
import { usageError } from '../errors.js';
import type { PageRecord } from '../record.js';
import type { Priority } from '../policy/candidate.js';
import type { QueueInfo } from '../store/queue.js';
import type { Summary } from '../store/summary.js';
import {
  type Addition,
  type FrontierEntry,
  type ListOptions,
  type RemoveOptions,
  addUrls,
  allQueues,
  asEntry,
  pendingUrls,
  removeUrls,
  retryProblems,
} from './frontier.js';
import { type OpenedJob, openJobAt } from './opened-job.js';
import { type Explanation, explain } from './why.js';

/** A job, at rest or being crawled. An edit reaches a running crawl within a second. */
export interface Job {
  summary(): Promise<Summary>;
  /** Each URL's latest record, streamed. */
  records(): AsyncIterable<PageRecord>;
  /** What became of one URL, fetched or not. */
  why(url: string | URL): Promise<Explanation>;
  /** Puts problem pages back in their queues: all of them, or those that match an RE2 pattern. */
  retry(options?: { match?: string }): Promise<{ queued: number }>;
  readonly frontier: {
    /** Every host's queue, by name. */
    queues(): AsyncIterable<QueueInfo>;
    /** Pending URLs by queue, then in the order they will be served. */
    list(options?: ListOptions): AsyncIterable<FrontierEntry>;
    /** Deletes pending URLs. They stay seen, so links do not bring them back. */
    remove(options: RemoveOptions): Promise<{ deleted: number }>;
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
export async function openJob(location: string | { store: string; name: string }): Promise<Job> {
  if (typeof location !== 'string' && typeof location?.store !== 'string')
    throw usageError('openJob needs a directory, or { store, name }.');
  let opened: OpenedJob | undefined = await openJobAt(typeof location === 'string' ? { dir: location } : location);
  const job = (): OpenedJob => {
    if (opened) return opened;
    throw usageError('This job has been closed. Call openJob again.');
  };
  return {
    summary: async () => job().store.summary(),
    records: () => each(job().store.records(), ({ json }) => JSON.parse(json) as PageRecord),
    why: async (url) => explain(job(), url),
    retry: async (options) => retryProblems(job(), options?.match),
    frontier: {
      queues: () => each(allQueues(job()), (queue) => queue),
      list: (options = {}) => each(pendingUrls(job(), options), asEntry),
      remove: async (options) => removeUrls(job(), { ...options }),
      add: async (urls, options) => addUrls(job(), [urls].flat(), options?.priority),
    },
    async close() {
      const store = opened?.store;
      opened = undefined;
      await store?.close();
    },
  };
}
