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
import { credentialsOf } from './credentials.js';
import { DevToolsError, type DevToolsSession, ignoreRefusal } from './devtools.js';
import { type GrowingPage, Growth, type GrowthSettings } from './growth.js';
import { SCROLL_TO_TOP } from './in-page/scrolling.js';
import { type DomSnapshot, WRITE_OUT_STYLES, snapshotExpression } from './in-page/snapshot.js';
import { MAX_REPLY_BYTES, type PausedRequest, answer, requestOf } from './interception.js';
import type { PageNetwork, PageReply } from './page-network.js';
import { POLL_MS, Readiness, SHORT_QUIET_MS } from './readiness.js';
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

export interface RenderedMarkup {
  kind: 'page';
  /** In UTF-8. */
  html: Buffer;
  /** What its links are relative to. */
  url: string;
  /** The links to routes that are only places on this page. */
  headingLinks: string[];
  /** Time or room ran out first. */
  wasStillGrowing: boolean;
  screenshot: Screenshot | undefined;
}

export type Rendered =
  | RenderedMarkup
  | { kind: 'redirect'; to: string; setsCookie: boolean }
  /** Scripts replaced the page or stopped its parser, or it is XML with an error. Read the server's bytes instead. */
  | { kind: 'unshown' }
  | ({ kind: 'failure' } & Failure<'timeout' | 'too-large' | 'browser' | 'incomplete'>);

/** A page is ready when it has loaded, and will do nothing within this time of its last request. */
const QUIET_MS = 500;
const MAX_WAIT_AFTER_LOAD_MS = 10_000;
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
  /** The page's clock stands still while its requests wait for their host's pace. */
  private readonly activity = new Activity(() => performance.now() - this.network.heldMs);
  private readonly readiness: Readiness;
  private readonly startedAt: number;
  private stage: 'asked' | 'served' | 'committed' | 'parsed' = 'asked';
  private loadedAt = Infinity;
  /** The id of the isolated world in which our scripts run. */
  private world: number | undefined;
  /** The requests whose replies the page's own process has yet to take in. */
  private readonly loading = new Set<string>();
  /** The last reply was a script that the load event did not wait for, so it may still be compiling. */
  private gotLateScript = false;
  private wasRead = false;
  private timer: NodeJS.Timeout | undefined;
  /** Once the page is being scrolled or clicked, a navigation is our doing and no redirect. */
  private isBeingHandled = false;
  private scriptsAskedToLeave = false;
  /** True if a navigation stopped the parser, which happens even when the navigation is then ignored. */
  private wasCutShort = false;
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
    const isDigesting = (): boolean => this.loading.size > 0 || this.gotLateScript;
    this.readiness = new Readiness({ evaluate: this.evaluate, activity: this.activity, isDigesting }, settings.waitFor);
    this.startedAt = this.activity.now();
  }

  /** The id of the page's isolated world, if the page was read and waits for nothing but timers. */
  get idleWorld(): number | undefined {
    return this.wasRead && !this.readiness.latest.isUnseen && !this.activity.isBusy() ? this.world : undefined;
  }

  async run(): Promise<Rendered> {
    if (this.document.body.length > MAX_REPLY_BYTES) {
      const message = `A page of more than ${formatCount(MAX_REPLY_BYTES)} bytes cannot be rendered.`;
      return { kind: 'failure', code: 'too-large', message };
    }
    this.tab.setListener(this);
    try {
      return await new Promise<Rendered>((resolve, reject) => {
        this.end = resolve;
        this.abandon = (error) =>
          error instanceof DevToolsError
            ? this.onBroken(`Chromium could not show the page: ${error.message}`)
            : reject(error);
        this.watchTime();
        this.show().catch(this.abandon);
      });
    } finally {
      clearTimeout(this.timer);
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

  onLoading(requestId: string, hasEnded: boolean): void {
    if (!hasEnded && this.stage === 'asked') return;
    if (hasEnded) this.loading.delete(requestId);
    else this.loading.add(requestId);
    this.activity.touch();
  }

  onScript(): void {
    this.gotLateScript = this.loadedAt < Infinity;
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
    this.loadedAt = this.activity.now();
    this.activity.touch();
  }

  onBroken(message: string): void {
    this.end({ kind: 'failure', code: 'browser', message });
  }

  private async show(): Promise<void> {
    const { page, targetId: frameId } = this.tab;
    await this.tab.prepareFor(this.url);
    await this.cookies.copyFromJar(this.url);
    const { errorText } = await page.send('Page.navigate', { url: this.url });
    if (errorText) throw new DevToolsError(errorText);
    while (!this.isOver && this.loadedAt === Infinity && !(this.stage === 'parsed' && this.isLate()))
      await sleep(POLL_MS);
    await sleep(Math.max(SHORT_QUIET_MS - this.activity.quietMs(), 0));
    if (this.isOver) return;
    this.world = (await page.send('Page.createIsolatedWorld', { frameId })).executionContextId;
    await this.waitUntilReady();
    if (this.isOver) return;
    if (this.lacksOwnReply()) this.end(this.incomplete());
    else this.end(this.wasCutShort ? await this.unshown() : await this.growAndRead());
  }

  /** A page that never goes quiet is read in the end, but not while it is empty for want of a reply from its own site. */
  private async waitUntilReady(): Promise<void> {
    const { readiness, activity } = this;
    let readAt = this.loadedAt + MAX_WAIT_AFTER_LOAD_MS;
    while (!this.isOver) {
      if (this.isLate() || activity.now() > readAt - QUIET_MS) {
        await readiness.look();
        if (this.lacksOwnReply()) readAt = activity.now() + QUIET_MS;
      }
      const isOverdue = this.isLate() || activity.now() > readAt;
      if (!isOverdue && !(await readiness.isSettled(QUIET_MS))) continue;
      if (readiness.latest.isMatched || this.lacksOwnReply()) return;
      await sleep(2 * POLL_MS);
    }
  }

  private isLate(): boolean {
    return this.activity.now() - this.startedAt >= this.settings.timeoutMs * SHARE_FOR_WAITING;
  }

  private lacksOwnReply(): boolean {
    return this.network.awaited !== undefined && this.readiness.hasLittleText;
  }

  private incomplete(): Rendered {
    const message = `The page was still waiting for ${this.network.awaited}. Raise --timeout to wait longer.`;
    return { kind: 'failure', code: 'incomplete', message };
  }

  /** Rejects once the run is over, when the tab may already show another page. */
  private readonly evaluate: GrowingPage['evaluate'] = async <Value>(expression: string): Promise<Value> => {
    if (this.isOver) throw new DevToolsError('The run is over.');
    const options = { expression, contextId: this.world, returnByValue: true, awaitPromise: true };
    const { result, exceptionDetails } = await this.tab.page.send('Runtime.evaluate', options);
    if (exceptionDetails) throw new DevToolsError(exceptionDetails.exception?.description?.split('\n', 1)[0]);
    return result.value as Value;
  };

  private async unshown(): Promise<Rendered> {
    await this.cookies.copyToJar();
    return { kind: 'unshown' };
  }

  private async growAndRead(): Promise<Rendered> {
    const { settings, activity, readiness, evaluate } = this;
    const maxBytes = Math.min(settings.maxBytes, MAX_REPLY_BYTES);
    const deadline = this.startedAt + settings.timeoutMs * SHARE_FOR_GROWING;
    const growth = new Growth({ evaluate, activity, readiness, deadline, maxLength: maxBytes * SHARE_OF_MAX_BYTES });
    this.isBeingHandled = settings.scroll || settings.click !== undefined;
    const wasStillGrowing = this.isBeingHandled && (await growth.run(settings));
    let screenshot: Screenshot | undefined;
    if (settings.screenshot) {
      await evaluate(SCROLL_TO_TOP);
      await growth.loadLazyImages();
      screenshot = await takeScreenshot(this.tab.page);
    }

    if (this.isBeingHandled) await growth.restore();
    if (settings.keepsStyles) await evaluate(WRITE_OUT_STYLES);
    const { html, url, isFaultyXml, headingLinks = [] } = await evaluate<DomSnapshot>(snapshotExpression(maxBytes));
    if (isFaultyXml) return this.unshown();
    await this.cookies.copyToJar();
    this.wasRead = true;
    if (html !== undefined && Buffer.byteLength(html) <= maxBytes) {
      const base = crawlableUrl(url) ?? this.url;
      return { kind: 'page', html: Buffer.from(html), url: base, headingLinks, wasStillGrowing, screenshot };
    }
    const cure = maxBytes < MAX_REPLY_BYTES ? ' Raise --max-size to read it.' : '';
    const message = `Scripts made the page larger than ${formatCount(maxBytes)} bytes.${cure}`;
    return { kind: 'failure', code: 'too-large', message };
  }

  private async fetch(paused: PausedRequest): Promise<PageReply | undefined> {
    const request = requestOf(paused);
    // Until the new document has come, a request can only be the last page's.
    if (!request || this.stage === 'asked') return undefined;
    Object.assign(request, credentialsOf(paused, { url: this.url, frameId: this.tab.targetId, cookies: this.cookies }));
    if (!this.cookies.isEmpty || 'Cookie' in paused.request.headers) await this.cookies.copyToJar();
    const reply = await this.network.fetch(request);
    if (reply) this.gotLateScript = request.builds === 'script' && this.loadedAt < Infinity;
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

  private watchTime(): void {
    const { timeoutMs, waitFor } = this.settings;
    const leftMs = this.startedAt + timeoutMs - this.activity.now();
    if (leftMs > 0) {
      this.timer = setTimeout(() => this.watchTime(), Math.min(Math.max(leftMs, POLL_MS), MAX_TIMER_MS));
      return;
    }
    if (this.lacksOwnReply()) return this.end(this.incomplete());
    const what = !this.readiness.latest.isMatched
      ? `Nothing matched --wait-for ${waitFor}`
      : 'The page was still loading or running its scripts';
    const message = `${what} after ${formatDuration(timeoutMs)}. Raise --timeout to wait longer.`;
    this.end({ kind: 'failure', code: 'timeout', message });
  }
}
