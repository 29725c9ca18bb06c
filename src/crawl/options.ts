import type { JobOptions } from '../options/parse.js';
import type { TableOptions } from '../options/table.js';
import type { CrawlRequest } from '../policy/request.js';
import type { Page } from './visit/hooks/page.js';

/** A URL, or a request that also has a method, a body, headers or a context. */
export type Seed<Context = unknown> = string | URL | CrawlRequest<Context>;

/**
 * What to crawl, and how. When a job is continued, an option that is left out keeps its saved value. Pace and limits
 * may then change; an option that would change what the results mean is refused.
 */
export interface CrawlOptions<Data = unknown, Context = unknown> extends TableOptions, JobOptions {
  /** Where to start. A URL without a scheme gets `https://`. May be left out when continuing. */
  seeds?: Seed<Context> | Iterable<Seed<Context>> | AsyncIterable<Seed<Context>>;
  /** Aborting stops the crawl, keeps what is unfinished, and resolves `done`. */
  signal?: AbortSignal;
  /** Asked about each link that the other options allow. If it throws, the page that holds the link is `failed`. */
  shouldFollow?: (url: URL) => boolean | Promise<boolean>;
  /**
   * Runs for each 2xx response. What it returns becomes the record's `data`, and must be JSON. If it throws, that
   * record is `failed` and the crawl goes on. After a crash it can run again for a page; its result is recorded once.
   */
  onPage?: (page: Page<Context>) => Data | Promise<Data>;
}
