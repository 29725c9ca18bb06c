import type { Scope } from '../policy/settings.js';
import type { Page } from './visit/page.js';

/** Milliseconds, or a number with a unit: `'250ms'`, `'10s'`, `'5m'`, `'2h'`. */
export type Duration = number | string;

/** `'none'` lifts a limit that the job has saved. */
export type Limit = number | 'none';

/**
 * What to crawl, and how. When a job is continued, an option that is left out keeps its saved value. Pace and limits
 * may then change; an option that would change what the results mean is refused.
 */
export interface CrawlOptions<Data = unknown> {
  /** Where to start. A URL without a scheme gets `https://`. May be left out when continuing. */
  seeds?: string | URL | Iterable<string | URL> | AsyncIterable<string | URL>;
  /** The job's directory. Default: `crawls/` and the first seed's host. */
  dir?: string;
  /** Delete the job that is in `dir`, and start over. */
  fresh?: boolean;
  /** A `postgres://` URL: join the shared job `name` there, with any number of other workers. */
  store?: string;
  /** The name of the shared job. */
  name?: string;

  /** Which links to follow, measured from the seeds. Default: `'host'`. */
  scope?: Scope;
  /** Follow only links that match one of these RE2 patterns. */
  include?: string | readonly string[];
  /** Follow no link that matches one of these RE2 patterns. */
  exclude?: string | readonly string[];
  /** Query parameters that do not tell pages apart, besides the usual tracking ones. */
  ignoreParam?: string | readonly string[];
  /** Fetch exactly the pages within this many links of a seed. */
  maxDepth?: Limit;
  /** Stop when the job holds this many records. */
  maxPages?: Limit;
  /** Stop this run after so long. */
  maxTime?: Duration;
  /** The cost that one host may spend. A URL costs 1, or 2 with a query. */
  budget?: Limit;
  /** Also fetch images, scripts, styles, fonts and media, from any host. */
  assets?: boolean;
  /** Also request each out-of-scope link once, to see whether it works. */
  checkLinks?: boolean;
  /** Also crawl the URLs that sitemaps list. */
  sitemaps?: boolean;

  /** Requests in flight in all. Default: 64. */
  concurrency?: number;
  /** Requests in flight to one host. Default: 2. */
  perHost?: number;
  /** The least time between two request starts on one host. Default: 250 ms. */
  delay?: Duration;
  /** The most that refusals and errors may raise a host's delay to. Default: 30 s. */
  maxDelay?: Duration;
  /** Further tries after a passing fault. Default: 3. */
  retries?: number;
  /** The longest silence in a fetch. Default: 20 s. */
  idleTimeout?: Duration;
  /** The longest whole fetch. Default: 2 minutes. */
  timeout?: Duration;
  /** The largest body after decompression, in bytes or as `'500KB'`. Default: 50 MB. */
  maxSize?: number | string;
  /** Settings for single hosts, by host name. */
  hosts?: Record<string, { delay?: Duration; perHost?: number; budget?: Limit }>;

  /** Obey neither robots.txt nor `nofollow`. */
  ignoreRobots?: boolean;
  /** The name to look for in robots.txt. Default: `'dragline'`. */
  robotsAgent?: string;
  userAgent?: string;
  /** Headers for the seeds' hosts only, as `'Name: value'` or by name. Secret ones are never stored. */
  header?: string | readonly string[] | Record<string, string>;
  /** The path of a Netscape cookies.txt. */
  cookies?: string;
  /** The URL of an HTTP proxy. Default: `HTTP_PROXY` and `HTTPS_PROXY`. */
  proxy?: string;
  /** Also fetch from private addresses that no seed names. */
  allowPrivate?: boolean;
  /** Do not verify certificates. */
  insecure?: boolean;

  /** Text to count on every page. */
  find?: string | readonly string[];
  /** Take `find` as RE2 patterns. */
  regex?: boolean;
  ignoreCase?: boolean;
  /** Count whole words only. */
  word?: boolean;
  /** Search what a reader sees, or the page's source. Default: `'text'`. */
  in?: 'text' | 'source';

  /** Put every link in each record. */
  links?: boolean;
  /** Put the visible text in each record. */
  text?: boolean;
  /** Put the main content in each record, as Markdown. */
  markdown?: boolean;
  /** Put what CSS selectors match in each record's `data`: `{ price: '.price', image: 'img@src' }`, or `'price=.price'`. */
  select?: string | readonly string[] | Record<string, string>;
  /** Archive every exchange in the job's `warc` folder. */
  warc?: boolean;
  /** An earlier job's directory: ask only for what has changed, and give each record a `change`. */
  since?: string;

  /** Run HTML pages in Chromium: all of them, or those that a function chooses. */
  render?: boolean | ((url: URL) => boolean);
  /** With `render`: also wait until this CSS selector matches. */
  waitFor?: string;
  /** With `render`: the path of Chromium. */
  browser?: string;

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
