// The page that `onPage` is given. Whatever costs anything is made when the handler first uses it.
import type { CheerioAPI } from 'cheerio';
import { messageOf, usageError } from '../../../base/errors.js';
import type { FormRequest, FormValues } from '../../../page/forms/submit.js';
import type { OnDemandReader } from '../../../page/on-demand.js';
import { type PageMeta, type PageSource, type Reading, linkUrls } from '../../../page/reading.js';
import { crawlableUrl } from '../../../policy/identity.js';
import { strictJson } from '../../../policy/json.js';
import { type CrawlRequest, type ParsedRequest, type RequestOptions, parseRequest } from '../../../policy/request.js';
import type { QueuedUrl } from '../../../store/lease.js';

export type { FormRequest, FormValues };

/** A 2xx response. */
export interface Page<Context = unknown> {
  readonly url: string;
  readonly depth: number;
  /** The page, redirect or sitemap that led here. Undefined for a seed. */
  readonly via: string | undefined;
  readonly status: number;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** After decompression. */
  readonly body: Buffer;
  /** The body, decoded by its charset. With `render`, the page as its scripts left it. */
  readonly html: string;
  /** The body, parsed as JSON. Using it throws if the body is not JSON. */
  // oxlint-disable-next-line typescript/no-explicit-any -- as JSON.parse gives it
  readonly json: any;
  readonly title: string | undefined;
  /** What a reader sees. It is empty unless the page is HTML, text or, with `pdf`, a PDF. */
  readonly text: string;
  /** The main content as Markdown. It is empty where `text` is. */
  readonly markdown: string;
  /** What the page says about itself: its description, language, headings, Open Graph and JSON-LD. */
  readonly meta: PageMeta;
  /** Every http(s) link, resolved, in scope or not. */
  readonly links: readonly string[];
  /** Cheerio on the page. */
  readonly $: CheerioAPI;
  /** What the seed or `enqueue` gave this request, or one that redirected to it. */
  readonly context: Context | undefined;
  /**
   * Adds a request. Its URL is resolved as a link on this page would be, and scope, patterns and depth apply to it as to
   * any link. It is committed with this page's record.
   *
   *     page.enqueue('/next');
   *     page.enqueue('/graphql', { json: { query }, context: { list: 'all' } });
   *     page.enqueue(page.form('#search', { q: 'tea' }));
   */
  readonly enqueue: (target: string | URL | CrawlRequest<Context>, options?: RequestOptions<Context>) => void;
  /**
   * The request that a browser would send for the form that `selector` matches, once `values` are filled in and its first
   * submit button is pressed. Pass it to `enqueue`.
   */
  readonly form: (selector: string, values?: FormValues) => FormRequest;
}

export type Enqueued = { url: string } & ParsedRequest;

export interface PageParts {
  url: QueuedUrl;
  status: number;
  headers: Page['headers'];
  body: Buffer;
  /** What was read, which is not the body if the page was rendered. */
  source: PageSource;
  reading: Reading;
}

/** What a handler did besides returning. It is filled in as the handler runs, so it holds even if that then throws. */
export interface HandlerEffects {
  enqueued: Enqueued[];
  /** It used a part of the page that a limit had cut, so its result may lack something. */
  usedCutPart: boolean;
}

/** Runs the handler, and returns its result as JSON would carry it. */
export async function handlePage(
  onPage: (page: Page) => unknown,
  { url, status, headers, body, source, reading }: PageParts,
  reader: OnDemandReader,
  effects: HandlerEffects,
): Promise<unknown> {
  const parts = reader.partsOf(source, reading, () => (effects.usedCutPart = true));
  let isOver = false;
  const page: Omit<Page, 'json' | 'markdown' | 'meta'> = {
    url: url.url,
    depth: url.depth,
    via: url.via,
    status,
    headers,
    body,
    title: reading.title,
    links: linkUrls(reading.links),
    context: url.trail?.context === undefined ? undefined : JSON.parse(url.trail.context),
    get html() {
      return parts.html();
    },
    get text() {
      return parts.text();
    },
    get $() {
      return parts.$();
    },
    form: (selector, values = {}) => parts.form(selector, values),
    enqueue(target, options) {
      if (isOver) throw usageError('enqueue was called after onPage had returned. Await whatever calls it.');
      const { href, parsed } = parseEnqueue(target, options);
      const resolved = crawlableUrl(href, reading.base ?? url.url, {
        keepsRoute: source.keepsRoutes ?? reader.keepsRoutes,
      });
      if (resolved !== undefined) effects.enqueued.push({ url: resolved, ...parsed });
    },
  };
  // These are not enumerable, so that `{ ...page }` neither throws for a page that is not JSON nor makes its Markdown.
  Object.defineProperties(page, {
    json: { get: parts.json },
    markdown: { get: parts.markdown },
    meta: { get: parts.meta },
  });
  try {
    const json = strictJson(await onPage(page as Page), "onPage's result");
    return json === undefined ? undefined : JSON.parse(json);
  } finally {
    isOver = true;
  }
}

const isUrl = (value: unknown): value is string | URL => typeof value === 'string' || value instanceof URL;

function parseEnqueue(target: unknown, options: unknown = {}): { href: string; parsed: ParsedRequest } {
  if (isUrl(target)) return { href: String(target), parsed: parseRequest(options, 'enqueue') };
  if (Array.isArray(target)) throw usageError('enqueue takes one URL. Call it once for each in the list.');
  const { url, ...own } = (target ?? {}) as Partial<CrawlRequest>;
  if (!isUrl(url)) {
    const given = typeof target === 'object' && target !== null ? 'an object that has no url' : messageOf(target);
    throw usageError(`enqueue needs a URL, not ${given}.`);
  }
  const more = options as RequestOptions | null;
  // A form's request has its Content-Type among its headers, which further headers must not displace.
  const headers = own.headers && more?.headers ? { headers: { ...own.headers, ...more.headers } } : {};
  return { href: String(url), parsed: parseRequest({ ...own, ...more, ...headers }, 'enqueue') };
}
