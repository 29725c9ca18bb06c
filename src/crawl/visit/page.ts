// The page that `onPage` is given.
import type { CheerioAPI } from 'cheerio';
import { usageError } from '../../errors.js';
import { decodeBody } from '../../page/charset.js';
import { loadDom } from '../../page/html/dom.js';
import { type PageSource, type Reading, linkUrls } from '../../page/reading.js';
import { PRIORITIES, type Priority } from '../../policy/candidate.js';
import { crawlableUrl } from '../../policy/identity.js';
import type { QueuedUrl } from '../../store/lease.js';

/** A 2xx response. */
export interface Page {
  readonly url: string;
  readonly depth: number;
  readonly status: number;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** After decompression. */
  readonly body: Buffer;
  /** The body, decoded by its charset. With `render`, the page as its scripts left it. */
  readonly html: string;
  /** What a reader sees; empty unless the page is HTML or text. */
  readonly text: string;
  /** Every http(s) link, resolved, in scope or not. */
  readonly links: readonly string[];
  /** Cheerio on the page, which is parsed when this is first used. */
  readonly $: CheerioAPI;
  /** What `enqueue` was given for this URL, or for one that redirected to it. */
  readonly context: unknown;
  /**
   * Adds a link that the page does not hold, resolved against the page's URL. Scope, patterns and depth apply to it as
   * to any other, and it is committed with this page's record. `context` must be JSON.
   */
  readonly enqueue: (url: string | URL, options?: { priority?: Priority; context?: unknown }) => void;
}

export interface Enqueued {
  url: string;
  priority: Priority;
  context: string | undefined;
}

export interface PageParts {
  url: QueuedUrl;
  status: number;
  headers: Page['headers'];
  body: Buffer;
  /** What was read, which is not the body if the page was rendered. */
  source: PageSource;
  reading: Reading;
}

/** Runs the handler, and gives its result as JSON would carry it. What it enqueues is added to `enqueued`. */
export async function handlePage(
  onPage: (page: Page) => unknown,
  parts: PageParts,
  enqueued: Enqueued[],
): Promise<unknown> {
  const { url, status, headers, body, source, reading } = parts;
  let html: string | undefined;
  let dom: CheerioAPI | undefined;
  let isOver = false;
  const page: Page = {
    url: url.url,
    depth: url.depth,
    status,
    headers,
    body,
    text: reading.text ?? '',
    links: linkUrls(reading.links),
    context: url.trail?.context === undefined ? undefined : JSON.parse(url.trail.context),
    get html() {
      return (html ??= decodeBody(source.body, reading.charset ?? 'utf-8'));
    },
    get $() {
      return (dom ??= loadDom(page.html));
    },
    enqueue(href, { priority = 'normal', context } = {}) {
      if (isOver) throw usageError('enqueue was called after onPage had returned. Await whatever calls it.');
      if (typeof href !== 'string' && !(href instanceof URL))
        throw usageError(`enqueue needs a URL, not ${String(href)}.`);
      if (!PRIORITIES.includes(priority))
        throw usageError(`The priority for enqueue must be one of ${PRIORITIES.join(', ')}.`);
      const resolved = crawlableUrl(String(href), url.url);
      if (resolved !== undefined) enqueued.push({ url: resolved, priority, context: JSON.stringify(context) });
    },
  };
  try {
    const json = JSON.stringify(await onPage(page)) as string | undefined;
    return json === undefined ? undefined : JSON.parse(json);
  } finally {
    isOver = true;
  }
}
