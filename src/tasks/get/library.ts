// The library's `get`: it parses a program's options, and gives it the page's record.
import { usageError } from '../../base/errors.js';
import type { CrawlOptions } from '../../crawl/options.js';
import { parseOptions, parseValue } from '../../options/parse.js';
import { text } from '../../options/values.js';
import type { PageRecord } from '../../record.js';
import { StoppedEarly } from '../crawl.js';
import { runGet } from './get.js';

type ForManyPages = 'seeds' | 'dir' | 'fresh' | 'store' | 'name' | 'onPage' | 'shouldFollow' | 'since' | 'compare';
type ForLinks = 'maxDepth' | 'scope' | 'include' | 'exclude' | 'follow' | 'assets' | 'checkLinks' | 'sitemaps';
type ForAside = 'exhaustive' | 'ignoreNofollow';
type ForPace = 'maxPages' | 'maxTime' | 'budget' | 'perHost' | 'concurrency' | 'hosts';
type ForJobs = 'markdown' | 'meta' | 'warc' | 'screenshot' | 'find' | 'regex' | 'ignoreCase' | 'word' | 'in';

/** A crawl's options for requests, log-in, content, scraping and rendering. */
export interface GetOptions extends Omit<
  CrawlOptions,
  ForManyPages | ForLinks | ForAside | ForPace | ForJobs | 'signal'
> {
  /** Aborting rejects with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * One page's record, with `markdown` and `meta`, after any redirects. It leaves no job behind. Rejects with a
 * `DraglineError` if the answer is anything but the page.
 *
 * @example
 * const { markdown } = await get('https://example.com/');
 */
export async function get<Data = unknown>(url: string | URL, options: GetOptions = {}): Promise<PageRecord<Data>> {
  if (typeof options !== 'object' || options === null) throw usageError('get needs its options as an object.');
  const { signal, ...rest } = options;
  if (signal !== undefined && !(signal instanceof AbortSignal)) throw usageError('signal needs an AbortSignal.');
  const address = parseValue(text, url instanceof URL ? url.href : url, 'The URL to get');
  const { settings } = parseOptions(rest, {}, (name) => name);
  const hooks = {
    login: typeof options.login === 'function' ? options.login : undefined,
    shouldRender: typeof options.render === 'function' ? options.render : undefined,
  };
  try {
    return (await runGet({ url: address, given: settings, hooks }, { signal })).record as PageRecord<Data>;
  } catch (error) {
    throw error instanceof StoppedEarly ? signal!.reason : error;
  }
}
