// The crawl's side of rendering: which responses are run in Chromium, what the reader is given afterwards, and what is
// kept of the page as its scripts left it. Loaded only for `render`.
import { abortable } from '../../base/abortable.js';
import { BoundedCache } from '../../base/bounded-cache.js';
import { messageOf, usageError } from '../../base/errors.js';
import type { Response } from '../../fetch/exchange.js';
import type { Settings } from '../../options/settings.js';
import { detectCharset } from '../../page/detect-charset.js';
import { formatOf, parseContentType } from '../../page/media-type.js';
import type { PageSource } from '../../page/reading.js';
import type { Failure } from '../../policy/failure.js';
import type { PageRecord } from '../../record.js';
import type { PageReply } from '../../render/page-network.js';
import type { Rendered } from '../../render/page-run.js';
import { Renderer } from '../../render/renderer.js';
import { type PackedExchange, packRendered } from '../../warc/pack.js';
import { PageRequests, type RequestParts, SharedReplies } from './page-requests.js';
import { saveScreenshot } from './screenshots.js';

interface RenderedPage {
  kind: 'page';
  source: PageSource;
  /** That of the response. */
  charset: string;
  screenshot: PageRecord['screenshot'];
  /** The record's fields that may lack part of the page, because it was too tall or was still growing. */
  truncated: string[];
}

/** What became of a page in Chromium. Whoever receives one frees `exchanges`, which are for the archive. */
export type Rendition = { exchanges: PackedExchange[] } & (
  | RenderedPage
  | Exclude<Rendered, { kind: 'page' | 'failure' }>
  | ({ kind: 'failure' } & Failure)
);

/** Returns undefined for a response that is not to be rendered. */
export type Render = (url: string, response: Response) => Promise<Rendition | undefined>;

/** How many characters of loaded URLs are remembered. */
const LOADED_URLS_LENGTH = 4_000_000;
const MEDIA_TYPES: Record<string, string | undefined> = { html: 'text/html', xhtml: 'application/xhtml+xml' };

/** In a sandbox without scripts nothing runs, not even the timer that tells when the page is ready. */
const forbidsScripts = (policies = ''): boolean =>
  policies
    .split(/[;,]/)
    .some((directive) => /^\s*sandbox(?:\s|$)/i.test(directive) && !/\sallow-scripts/i.test(directive));

export class Rendering {
  private readonly renderer: Renderer;
  private readonly loadedUrls = new BoundedCache<true>(LOADED_URLS_LENGTH, (_, url) => url.length);

  constructor(
    private readonly settings: Settings,
    private readonly shouldRender: ((url: URL) => unknown) | undefined,
    private readonly dir: string,
  ) {
    if (settings.render === 'some' && !shouldRender)
      throw usageError(
        'A function chooses which pages of this job are rendered. Continue it from the program that began it.',
      );
    const { browser, userAgent, insecure, waitFor, click, screenshot } = settings;
    this.renderer = new Renderer({
      browser,
      mayBeRoot: true,
      userAgent,
      insecure,
      timeoutMs: settings.timeout,
      maxBytes: settings.maxSize,
      waitFor,
      scroll: settings.scroll || settings.assets,
      click,
      screenshot,
      keepsStyles: settings.warc,
    });
  }

  get isBehind(): boolean {
    return this.renderer.isBehind;
  }

  /** True if a page of this run has lately loaded the URL itself. */
  hasLoaded(url: string): boolean {
    return this.loadedUrls.get(url) === true;
  }

  /** Starts Chromium. A stop does not wait for it. */
  async start(stop: AbortSignal): Promise<void> {
    try {
      await abortable(this.renderer.start(), stop);
    } catch (error) {
      if (error !== stop.reason) throw error;
    }
  }

  /** Each lease has its own cache of shared replies, because those of a lost lease may never have reached the archive. */
  forLease(parts: RequestParts): Render {
    const shared = new SharedReplies();
    return (url, response) => this.render(url, response, () => new PageRequests(parts, shared, url));
  }

  close(): Promise<void> {
    return this.renderer.close();
  }

  private async render(
    url: string,
    response: Response,
    newNetwork: () => PageRequests,
  ): Promise<Rendition | undefined> {
    const { headers } = response;
    const body = response.body!;
    const { essence, charset: label } = parseContentType(headers['content-type']);
    const format = essence === 'text/html' ? 'html' : formatOf(essence, await body.read());
    const mediaType = MEDIA_TYPES[format];
    if (mediaType === undefined || body.length === 0 || forbidsScripts(headers['content-security-policy']))
      return undefined;
    try {
      if (this.shouldRender && !(await this.shouldRender(new URL(url)))) return undefined;
    } catch (error) {
      return { kind: 'failure', code: 'handler', message: `render: ${messageOf(error)}`, exchanges: [] };
    }

    let charset = 'utf-8';
    const document = async (): Promise<PageReply> => {
      const bytes = await body.read();
      charset = detectCharset(bytes, format, label);
      const shown = { 'content-type': `${mediaType}; charset=${charset}`, 'content-disposition': 'inline' };
      return { status: 200, headers: { ...headers, ...shown }, body: bytes };
    };
    const network = newNetwork();
    const rendered = await this.renderer.render({ url, document, network }).finally(() => network.end());
    const exchanges = await network.end();
    for (const loaded of network.loaded) this.loadedUrls.set(loaded, true);
    const { fault } = network.own;
    if (fault !== undefined)
      return { kind: 'failure', code: 'incomplete', message: `The page did not get ${fault}.`, exchanges };
    if (rendered.kind !== 'page') return { ...rendered, exchanges };
    const contentType = `${mediaType}; charset=utf-8`;
    try {
      const screenshot = rendered.screenshot && (await saveScreenshot(this.dir, url, rendered.screenshot.png));
      if (this.settings.warc) {
        const page = { url, date: new Date().toISOString(), baseUrl: rendered.url, contentType, html: rendered.html };
        exchanges.push(await packRendered(page, this.dir));
      }
      const source = { url: rendered.url, headers: { ...headers, 'content-type': contentType }, body: rendered.html };
      const truncated = this.truncatedFields(rendered);
      return { kind: 'page', source, charset, screenshot, truncated, exchanges };
    } catch (error) {
      for (const exchange of exchanges) exchange.free();
      throw error;
    }
  }

  private truncatedFields({ wasStillGrowing, screenshot }: Extract<Rendered, { kind: 'page' }>): string[] {
    const { text, markdown, find, select } = this.settings;
    const isKept = { links: true, text, markdown, matches: find.length > 0, data: Object.keys(select).length > 0 };
    const fields = wasStillGrowing ? Object.entries(isKept).flatMap(([name, kept]) => (kept ? [name] : [])) : [];
    return screenshot?.isCut ? [...fields, 'screenshot'] : fields;
  }
}
