import type { JobOptions } from '../options/parse.js';
import type { TableOptions } from '../options/table.js';
import type { Page } from './visit/page.js';

/**
 * What to crawl, and how. When a job is continued, an option that is left out keeps its saved value. Pace and limits
 * may then change; an option that would change what the results mean is refused.
 */
export interface CrawlOptions<Data = unknown> extends TableOptions, JobOptions {
  /** Where to start. A URL without a scheme gets `https://`. May be left out when continuing. */
  seeds?: string | URL | Iterable<string | URL> | AsyncIterable<string | URL>;
  /** Aborting stops the crawl, keeps what is unfinished, and resolves `done`. */
  signal?: AbortSignal;
  /** Asked about each link that the other options allow. If it throws, the page that holds the link is `failed`. */
  shouldFollow?: (url: URL) => boolean | Promise<boolean>;
  /**
   * Runs for each 2xx response. What it returns becomes the record's `data`, and must be JSON. If it throws, that
   * record is `failed` and the crawl goes on. After a crash it can run again for a page; its result is recorded once.
   */
  onPage?: (page: Page) => Data | Promise<Data>;
}
