// Runs a response in Chromium, and says what the reader is given afterwards and what is kept of the page as its scripts
// left it. It is loaded only when there is a page to render.
import { BoundedCache } from '../../base/bounded-cache.js';
import { type Settings, userAgentOf } from '../../options/settings.js';
import { shellKindOf } from '../../page/html/shell.js';
import type { Link, PageSource } from '../../page/reading.js';
import { selectsData } from '../../page/selector-names.js';
import type { Failure } from '../../policy/failure.js';
import { asksForPassword } from '../../policy/password-form.js';
import { STREAM_URLS } from '../../policy/streams.js';
import type { PageRecord } from '../../record.js';
import type { PageReply } from '../../render/page-network.js';
import type { Rendered, RenderedMarkup } from '../../render/page-run.js';
import { Renderer } from '../../render/renderer.js';
import { type PackedExchange, packRendered } from '../../warc/pack.js';
import { PageRequests, type RequestParts, SharedReplies } from './page-requests.js';
import { saveScreenshot } from './screenshots.js';
import { UnsafeRequests } from './unsafe-requests.js';

/** An HTML response. */
export interface SentPage extends PageSource {
  mediaType: string;
  charset: string;
}

export interface RenderedPage {
  kind: 'page';
  source: PageSource;
  /** That of the response. */
  charset: string;
  screenshot: PageRecord['screenshot'];
  /** The record's fields that may lack part of the page, because it was too tall or was still growing. */
  truncated: string[];
  /** The links to routes that are only places on this page. */
  headingLinks: string[];
  /** A script or data, of any site, could not be had although it may well exist. */
  lacksReply: boolean;
  /** It asked its own site for data. */
  hasAskedForData: boolean;
  /** The manifests of the streams that its scripts began to play. */
  streams: string[];
}

/**
 * What became of a page in Chromium. Whoever receives one frees `exchanges`, which are for the archive. `refused` are the
 * page's requests that were unsafe.
 */
export type Rendition = { exchanges: PackedExchange[]; refused?: Link[] } & (
  | RenderedPage
  | Exclude<Rendered, { kind: 'page' | 'failure' }>
  | ({ kind: 'failure' } & Failure)
);

/** How many characters of loaded URLs are remembered. */
const LOADED_URLS_LENGTH = 4_000_000;

/** What an app does once its session has ended: it shows next to nothing, asks for a password, or goes elsewhere. */
const looksLoggedOut = (rendered: Rendered): boolean =>
  rendered.kind === 'page'
    ? shellKindOf(rendered.html, false) !== undefined || asksForPassword(rendered.html)
    : rendered.kind === 'redirect';

export class Browser {
  private readonly renderer: Renderer;
  private readonly loadedUrls = new BoundedCache<true>(LOADED_URLS_LENGTH, (_, url) => url.length);
  /** Each lease has its own cache of shared replies, because those of a lost lease may never have reached the archive. */
  private readonly sharedByLease = new WeakMap<RequestParts, SharedReplies>();

  /** Throws if there is no Chromium. */
  constructor(
    private readonly settings: Settings,
    private readonly dir: string,
  ) {
    const { browser, insecure, waitFor, click, screenshot } = settings;
    this.renderer = new Renderer({
      browser,
      mayBeRoot: settings.render !== 'shells',
      userAgent: userAgentOf(settings),
      insecure,
      timeoutMs: settings.timeout,
      maxBytes: settings.maxSize,
      waitFor,
      scroll: settings.scroll || settings.assets,
      click,
      loggedIn: settings.loggedIn,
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

  /** Rejects if Chromium does not start. */
  async start(): Promise<void> {
    await this.renderer.start();
    const { render, onePage, maxDepth, maxPages } = this.settings;
    if (render !== true || onePage || maxDepth === 0) return;
    // A page that finds no tab opens one itself, and then hears what is wrong.
    this.renderer.openTabsAhead(maxPages).catch(() => {});
  }

  close(): Promise<void> {
    return this.renderer.close();
  }

  async render(page: SentPage, parts: RequestParts): Promise<Rendition> {
    const unsafe = this.settings.loggedIn ? await UnsafeRequests.of(page) : undefined;
    return { ...(await this.run(page, parts, unsafe)), refused: unsafe && [...unsafe.refused.values()] };
  }

  private async run(
    { url, headers, body, mediaType, charset }: SentPage,
    parts: RequestParts,
    unsafe: UnsafeRequests | undefined,
  ): Promise<Rendition> {
    const shared = this.sharedByLease.get(parts) ?? new SharedReplies();
    this.sharedByLease.set(parts, shared);
    const shown = { 'content-type': `${mediaType}; charset=${charset}`, 'content-disposition': 'inline' };
    const document: PageReply = { status: 200, headers: { ...headers, ...shown }, body };
    const networks: PageRequests[] = [];
    const newNetwork = (): PageRequests => {
      void networks.at(-1)?.end();
      networks.push(new PageRequests(parts, shared, url, unsafe));
      return networks.at(-1)!;
    };
    const endNetworks = async (): Promise<PackedExchange[]> =>
      (await Promise.all(networks.map((each) => each.end()))).flat();
    const rendered = await this.renderer.render({ url, document, newNetwork }).finally(endNetworks);
    const exchanges = await endNetworks();
    const network = networks.at(-1);
    for (const loaded of network?.loaded ?? []) this.loadedUrls.set(loaded, true);
    const isEmpty = (): boolean => rendered.kind === 'page' && shellKindOf(rendered.html, false) === 'empty';
    const refused = network?.own.refusedScript;
    const fault = network?.own.fault ?? (refused !== undefined && isEmpty() ? refused : undefined);
    if (fault !== undefined)
      return { kind: 'failure', code: 'incomplete', message: `The page did not get ${fault}.`, exchanges };
    const denied = this.settings.loggedIn ? network?.own.deniedData : undefined;
    if (denied !== undefined && looksLoggedOut(rendered)) {
      const message = `The page did not get ${denied}. The session may have ended, or this account may have no access.`;
      return { kind: 'failure', code: 'logged-out', message, exchanges };
    }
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
      const { lacksReply, own } = network!;
      const notes = { headingLinks: rendered.headingLinks, lacksReply, hasAskedForData: own.hasAskedForData };
      const streams = [...network!.loaded].filter((loaded) => STREAM_URLS.test(loaded));
      return { kind: 'page', source, charset, screenshot, truncated, streams, exchanges, ...notes };
    } catch (error) {
      for (const exchange of exchanges) exchange.free();
      throw error;
    }
  }

  private truncatedFields({ wasStillGrowing, screenshot }: RenderedMarkup): string[] {
    const { text, markdown, find } = this.settings;
    const isKept = { links: true, text, markdown, matches: find.length > 0, data: selectsData(this.settings) };
    const fields = wasStillGrowing ? Object.entries(isKept).flatMap(([name, kept]) => (kept ? [name] : [])) : [];
    return screenshot?.isCut ? [...fields, 'screenshot'] : fields;
  }
}
