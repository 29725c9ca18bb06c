// Runs one page in one tab and returns what its scripts made of it. The tab never navigates away: a navigation is
// either reported as a redirect or ignored. Whatever the page does, the run ends within its time-out.
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_TIMER_MS } from '../base/clock.js';
import { formatCount, formatDuration } from '../base/units.js';
import type { Failure } from '../policy/failure.js';
import { crawlableUrl } from '../policy/identity.js';
import { Activity } from './activity.js';
import { CookieMirror } from './cookie-mirror.js';
import { DevToolsError, type DevToolsSession, ignoreRefusal } from './devtools.js';
import { type GrowingPage, Growth, type GrowthSettings } from './growth.js';
import { SCROLL_TO_TOP, type DomSnapshot, WRITE_OUT_STYLES, matchExpression, snapshotExpression } from './in-page.js';
import { MAX_REPLY_BYTES, type PausedRequest, answer, requestOf } from './interception.js';
import type { PageNetwork, PageReply } from './page-network.js';
import { type Screenshot, takeScreenshot } from './screenshot.js';
import type { Tab, TabListener } from './tab.js';

export interface RunSettings extends GrowthSettings {
  timeoutMs: number;
  maxBytes: number;
  waitFor: string | undefined;
  screenshot: boolean;
  /** The markup will be looked at, not only read, so it must carry the page's styles. */
  keepsStyles: boolean;
}

export type Rendered =
  /** `html` is UTF-8, and its links are relative to `url`. `wasStillGrowing` means that time or room ran out first. */
  | { kind: 'page'; html: Buffer; url: string; wasStillGrowing: boolean; screenshot: Screenshot | undefined }
  | { kind: 'redirect'; to: string; setsCookie: boolean }
  /** Scripts replaced the page or stopped its parser, or it is XML with an error. Read the server's bytes instead. */
  | { kind: 'unshown' }
  | ({ kind: 'failure' } & Failure<'timeout' | 'too-large' | 'browser'>);

/** A page is ready when it has loaded and has had no request in flight for this long. */
const QUIET_MS = 500;
const MAX_WAIT_AFTER_LOAD_MS = 10_000;
const POLL_MS = 50;
/** A page that takes this long to answer is running a script, whose requests Chromium may not have reported yet. */
const BUSY_MS = 50;
/** After this share of the time-out, a page that is still waiting for something is read as it is. */
const SHARE_FOR_WAITING = 0.8;
/** Scrolling and clicking end sooner, since a page that has grown takes longer to read and to draw. */
const SHARE_FOR_GROWING = 0.7;
/** A character can take three bytes. */
const SHARE_OF_MAX_BYTES = 0.3;
/** Tells a browser to stay where it is. */
const NO_CONTENT: PageReply = { status: 204, headers: {}, body: Buffer.alloc(0) };

export class PageRun implements TabListener {
  private readonly cookies: CookieMirror;
  private readonly startedAt = performance.now();
  private stage: 'asked' | 'served' | 'committed' | 'parsed' = 'asked';
  private loadedAt = Infinity;
  private readonly activity = new Activity();
  /** Once the page is being scrolled or clicked, a navigation is our doing and no redirect. */
  private isBeingHandled = false;
  private scriptsAskedToLeave = false;
  /** True if a navigation stopped the parser, which happens even when the navigation is then ignored. */
  private wasCutShort = false;
  private lacksSelector = false;
  private isOver = false;
  private end!: (rendered: Rendered) => void;
  private abandon!: (error: unknown) => void;

  constructor(
    private readonly tab: Tab,
    private readonly url: string,
    private readonly document: PageReply,
    private readonly network: PageNetwork,
    private readonly settings: RunSettings,
  ) {
    this.cookies = new CookieMirror(tab.devTools.browser, tab.contextId, network);
  }

  async run(): Promise<Rendered> {
    if (this.document.body.length > MAX_REPLY_BYTES) {
      const message = `A page of more than ${formatCount(MAX_REPLY_BYTES)} bytes cannot be rendered.`;
      return { kind: 'failure', code: 'too-large', message };
    }
    const timer = setTimeout(() => this.timeOut(), Math.min(this.settings.timeoutMs, MAX_TIMER_MS));
    this.tab.setListener(this);
    try {
      return await new Promise<Rendered>((resolve, reject) => {
        this.end = resolve;
        this.abandon = (error) =>
          error instanceof DevToolsError
            ? this.onBroken(`Chromium could not show the page: ${error.message}`)
            : reject(error);
        this.show().catch(this.abandon);
      });
    } finally {
      clearTimeout(timer);
      this.isOver = true;
      this.cookies.end();
      this.tab.setListener(undefined);
    }
  }

  onRequest(session: DevToolsSession, paused: PausedRequest): void {
    const isNavigation = paused.resourceType === 'Document' && paused.frameId === this.tab.targetId;
    const reply = isNavigation ? this.navigate(paused) : this.activity.during(this.fetch(paused));
    reply.then((given) => answer(session, paused, given)).catch(this.abandon);
  }

  onWebSocket(url: URL): Promise<Socket> {
    return this.activity.during(this.network.tunnel(url));
  }

  onTraffic(): void {
    this.activity.touch();
  }

  onLeaving(isRefresh: boolean): void {
    this.scriptsAskedToLeave = !isRefresh && !this.isBeingHandled;
  }

  onCommitted(): void {
    if (this.stage === 'served') this.stage = 'committed';
    else if (this.stage !== 'asked') this.end({ kind: 'unshown' });
  }

  onParsed(): void {
    if (this.stage === 'committed') this.stage = 'parsed';
  }

  onLoaded(): void {
    if (this.stage === 'asked' || this.stage === 'served' || this.loadedAt < Infinity) return;
    this.wasCutShort = this.stage === 'committed';
    this.stage = 'parsed';
    this.loadedAt = performance.now();
    this.activity.touch();
  }

  onBroken(message: string): void {
    this.end({ kind: 'failure', code: 'browser', message });
  }

  private async show(): Promise<void> {
    const { page, targetId: frameId } = this.tab;
    await this.cookies.copyFromJar(this.url);
    const { errorText } = await page.send('Page.navigate', { url: this.url });
    if (errorText) throw new DevToolsError(errorText);
    await this.waitForQuiet();
    if (this.isOver) return;
    const { executionContextId: contextId } = await page.send('Page.createIsolatedWorld', { frameId });
    const evaluate = <Value>(expression: string): Promise<Value> => this.evaluate(expression, contextId);
    while (!this.isOver) {
      const askedAt = performance.now();
      this.lacksSelector = !(await evaluate<boolean>(matchExpression(this.settings.waitFor)));
      if (this.lacksSelector || performance.now() - askedAt > BUSY_MS) await sleep(2 * POLL_MS);
      if (!this.lacksSelector && this.waitLeftMs() <= 0) break;
      await this.waitForQuiet();
    }
    if (!this.isOver) this.end(this.wasCutShort ? await this.unshown() : await this.growAndRead(evaluate));
  }

  /** Rejects once the run is over, when the tab may already show another page. */
  private async evaluate<Value>(expression: string, contextId: number): Promise<Value> {
    if (this.isOver) throw new DevToolsError('The run is over.');
    const options = { expression, contextId, returnByValue: true, awaitPromise: true };
    const { result, exceptionDetails } = await this.tab.page.send('Runtime.evaluate', options);
    if (exceptionDetails) throw new DevToolsError(exceptionDetails.exception?.description?.split('\n', 1)[0]);
    return result.value as Value;
  }

  private async unshown(): Promise<Rendered> {
    await this.cookies.copyToJar();
    return { kind: 'unshown' };
  }

  private async growAndRead(evaluate: GrowingPage['evaluate']): Promise<Rendered> {
    const { settings, activity } = this;
    const maxBytes = Math.min(settings.maxBytes, MAX_REPLY_BYTES);
    const deadline = this.startedAt + settings.timeoutMs * SHARE_FOR_GROWING;
    const growth = new Growth({ evaluate, activity, deadline, maxLength: maxBytes * SHARE_OF_MAX_BYTES });
    this.isBeingHandled = settings.scroll || settings.click !== undefined;
    const wasStillGrowing = this.isBeingHandled && (await growth.run(settings));
    let screenshot: Screenshot | undefined;
    if (settings.screenshot) {
      await evaluate(SCROLL_TO_TOP);
      await growth.loadLazyImages();
      screenshot = await takeScreenshot(this.tab.page);
    }

    if (settings.keepsStyles) await evaluate(WRITE_OUT_STYLES);
    const { html, url, isFaultyXml } = await evaluate<DomSnapshot>(snapshotExpression(maxBytes));
    if (isFaultyXml) return this.unshown();
    await this.cookies.copyToJar();
    if (html !== undefined && Buffer.byteLength(html) <= maxBytes)
      return { kind: 'page', html: Buffer.from(html), url: crawlableUrl(url) ?? this.url, wasStillGrowing, screenshot };
    const cure = maxBytes < MAX_REPLY_BYTES ? ' Raise --max-size to read it.' : '';
    const message = `Scripts made the page larger than ${formatCount(maxBytes)} bytes.${cure}`;
    return { kind: 'failure', code: 'too-large', message };
  }

  private async waitForQuiet(): Promise<void> {
    while (!this.isOver && this.waitLeftMs() > 0) await sleep(Math.min(this.waitLeftMs(), POLL_MS));
  }

  private waitLeftMs(): number {
    if (this.stage !== 'parsed') return Infinity;
    const now = performance.now();
    const untilQuietMs = this.loadedAt === Infinity ? Infinity : QUIET_MS - this.activity.quietMs();
    const lastChanceAt = this.startedAt + this.settings.timeoutMs * SHARE_FOR_WAITING;
    return Math.min(untilQuietMs, this.loadedAt + MAX_WAIT_AFTER_LOAD_MS - now, lastChanceAt - now);
  }

  private async fetch(paused: PausedRequest): Promise<PageReply | undefined> {
    const request = requestOf(paused);
    if (!request) return undefined;
    if (!this.cookies.isEmpty || 'Cookie' in paused.request.headers) await this.cookies.copyToJar();
    const reply = await this.network.fetch(request);
    if (reply?.headers['set-cookie'] !== undefined) await this.cookies.copyFromJar(request.url);
    return reply;
  }

  /**
   * Serves the document to the first navigation, and keeps the tab where it is for all later ones. One that a script
   * began is a redirect, unless it is a download, a POST, or a reload with no new cookie. A meta refresh stays a link.
   */
  private async navigate({ request }: PausedRequest): Promise<PageReply> {
    if (this.stage === 'asked') {
      this.stage = 'served';
      return this.document;
    }
    await this.activity.during(this.cookies.copyToJar().catch(ignoreRefusal));
    const to = crawlableUrl(request.url + (request.urlFragment ?? ''), undefined, { keepsRoute: true });
    const setsCookie = this.cookies.scriptsSetCookie;
    const isRedirect = this.scriptsAskedToLeave && request.method === 'GET' && (to !== this.url || setsCookie);
    if (to !== undefined && isRedirect) this.end({ kind: 'redirect', to, setsCookie });
    return NO_CONTENT;
  }

  private timeOut(): void {
    const { timeoutMs, waitFor } = this.settings;
    const what = this.lacksSelector
      ? `Nothing matched --wait-for ${waitFor}`
      : 'The page was still loading or running its scripts';
    const message = `${what} after ${formatDuration(timeoutMs)}. Raise --timeout to wait longer.`;
    this.end({ kind: 'failure', code: 'timeout', message });
  }
}
