// One reusable tab. Each has its own browser context, so it shares no process with another tab, and every frame, worker
// and popup is known to belong to it. Chromium pauses each of those at its start, until its requests are intercepted here.
import type { Socket } from 'node:net';
import type { Protocol } from 'devtools-protocol';
import { type DevTools, type DevToolsSession, ignoreRefusal } from './devtools.js';
import { END_PAGE, WATCHER } from './in-page/pending-work.js';
import type { PausedRequest } from './interception.js';
import { SocketProxy } from './socket-proxy.js';
import { NO_BYPASS, SCREEN } from './switches.js';

/** Hears what happens in a tab while it shows one page. */
export interface TabListener {
  onRequest(session: DevToolsSession, paused: PausedRequest): void;
  onWebSocket(url: URL): Promise<Socket>;
  /** A WebSocket has received data. */
  onTraffic(): void;
  /** The page's own process has begun a request, or has all of its reply. This is heard before any later answer of the page. */
  onLoading(requestId: string, hasEnded: boolean): void;
  /** The page has asked for a script, which the tab may have kept from an earlier page. */
  onScript(): void;
  /** The page is about to navigate. This is not called for a download. */
  onLeaving(isRefresh: boolean): void;
  /** A new document has replaced the one in the main frame. */
  onCommitted(): void;
  /** `DOMContentLoaded` has fired. */
  onParsed(): void;
  /** The main frame has stopped loading. */
  onLoaded(): void;
  /** The tab has crashed or been closed. */
  onBroken(message: string): void;
}

export interface ShownPage {
  url: string;
  /** The id of its isolated world, if the page waits for nothing but timers. */
  idleWorld: number | undefined;
}

export const AUTO_ATTACH = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true };
/** A renderer process uses more memory with every page that it shows, so tabs are replaced. */
const MAX_USES = 20;
const CLOSED = 'The page was closed before it could be read.';
const MAX_POPUPS = 10;
const CLEARING_LIMIT_MS = 10_000;
/** A full-screen window has no toolbar, which would cost time to draw. */
const WINDOW = { newWindow: true, windowState: 'fullscreen' } as const;
const VIEWPORT = { ...SCREEN, deviceScaleFactor: 1, mobile: false, dontSetVisibleSize: true };

export class Tab {
  contextId = '';
  /** Also the id of its main frame. */
  targetId = '';
  page!: DevToolsSession;
  private listener: TabListener | undefined;
  private uses = 0;
  private popups = 0;
  /** True if the tab has crashed, or has a popup or a shared worker that would outlive its page. */
  private isSpoilt = false;
  /** The origin of the emptied page that the tab still shows, unless it shows `about:blank`. */
  private lastOrigin: string | undefined;
  private pageIsReady: Promise<unknown> | undefined;
  private readonly proxy = new SocketProxy(
    (url) => this.listener?.onWebSocket(url),
    () => this.listener?.onTraffic(),
  );

  constructor(readonly devTools: DevTools) {}

  get isReusable(): boolean {
    return !this.isSpoilt && !this.page.isClosed && this.uses < MAX_USES;
  }

  setListener(listener: TabListener | undefined): void {
    this.listener = listener;
  }

  /** `onContext` is called once `contextId` is known. From then on, the caller passes the context's targets to `adopt`. */
  async open(onContext: () => void): Promise<void> {
    const { browser } = this.devTools;
    const proxy = { proxyServer: await this.proxy.listen(), proxyBypassList: NO_BYPASS };
    const { browserContextId } = await browser.send('Target.createBrowserContext', proxy);
    this.contextId = browserContextId;
    onContext();
    await browser.send('Browser.setDownloadBehavior', { behavior: 'deny', browserContextId });
    await browser.send('Target.createTarget', { url: 'about:blank', browserContextId, ...WINDOW });
    await this.pageIsReady;
  }

  /** Starts to intercept the requests of a new page, frame or worker, and then lets it run. */
  adopt(
    { sessionId, targetInfo: { type, targetId } }: Protocol.Target.AttachedToTargetEvent,
    parent: DevToolsSession,
  ): void {
    const session = this.devTools.open(sessionId, parent);
    const isMain = type === 'page' && !this.targetId;
    if (isMain) this.watch(session, targetId);
    else if (type !== 'iframe' && type !== 'worker') this.isSpoilt = true;
    if (type === 'page' && !isMain && ++this.popups > MAX_POPUPS)
      return this.break(`The page opened more than ${MAX_POPUPS} windows.`);

    session.on('Target.attachedToTarget', (attached) => this.adopt(attached, session));
    session.on('Fetch.requestPaused', (paused) => {
      if (this.listener) return this.listener.onRequest(session, paused);
      void session.trySend('Fetch.failRequest', { requestId: paused.requestId, errorReason: 'Aborted' });
    });
    session.on('Page.javascriptDialogOpening', (dialog) => {
      void session.trySend('Page.handleJavaScriptDialog', { accept: dialog.type === 'beforeunload' });
    });
    const steps: Promise<unknown>[] = [];
    // A dedicated worker's requests are intercepted through its frame.
    if (type !== 'worker') steps.push(session.send('Fetch.enable'));
    if (type === 'page') steps.push(session.send('Page.enable'));
    if (isMain) {
      steps.push(
        session.send('Emulation.setDeviceMetricsOverride', VIEWPORT),
        session.send('Network.enable', { maxTotalBufferSize: 1, maxResourceBufferSize: 1, maxPostDataSize: 1 }),
        session.send('Page.addScriptToEvaluateOnNewDocument', { source: WATCHER }),
      );
    }
    steps.push(session.send('Target.setAutoAttach', AUTO_ATTACH), session.send('Runtime.runIfWaitingForDebugger'));
    const ready = Promise.all(steps);
    ready.catch(ignoreRefusal);
    if (isMain) this.pageIsReady = ready;
  }

  /**
   * Makes sure that going to `url` loads a new document. An emptied page is trusted to keep still only for the next page
   * of its own origin.
   */
  async prepareFor(url: string): Promise<void> {
    if (this.lastOrigin === undefined || (this.lastOrigin === new URL(url).origin && !url.includes('#'))) return;
    await this.goBlank();
  }

  /** Ends the page's scripts and forgets what they stored. Returns false if the tab cannot be used again. */
  async clear({ url, idleWorld }: ShownPage): Promise<boolean> {
    this.uses++;
    this.proxy.hangUp();
    if (!this.isReusable) return false;
    const { origin } = new URL(url);
    const timer = setTimeout(() => this.close(), CLEARING_LIMIT_MS);
    try {
      if (idleWorld !== undefined && (await this.empty(idleWorld))) this.lastOrigin = origin;
      else await this.goBlank();
      await Promise.all([
        this.page.send('Storage.clearDataForOrigin', { origin, storageTypes: 'local_storage' }),
        this.devTools.browser.send('Storage.clearCookies', { browserContextId: this.contextId }),
      ]);
      return this.isReusable;
    } catch (error) {
      ignoreRefusal(error);
      return false;
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.break(CLOSED);
    this.proxy.close();
    void this.devTools.browser.trySend('Target.disposeBrowserContext', { browserContextId: this.contextId });
  }

  /** Costs far less than a navigation. It fails for an XML document. */
  private async empty(contextId: number): Promise<boolean> {
    return (await this.page.send('Runtime.evaluate', { expression: END_PAGE, contextId })).result.value === true;
  }

  private async goBlank(): Promise<void> {
    this.lastOrigin = undefined;
    await this.page.send('Page.navigate', { url: 'about:blank' });
    // This is answered only when the old page's scripts have stopped running.
    await this.page.send('Runtime.evaluate', { expression: '0' });
  }

  private watch(page: DevToolsSession, targetId: string): void {
    this.page = page;
    this.targetId = targetId;
    page.on('Page.frameNavigated', ({ frame }) => frame.id === targetId && this.listener?.onCommitted());
    page.on('Page.domContentEventFired', () => this.listener?.onParsed());
    page.on('Page.frameStoppedLoading', ({ frameId }) => frameId === targetId && this.listener?.onLoaded());
    page.on('Page.frameRequestedNavigation', ({ frameId, reason }) => {
      if (frameId === targetId) this.listener?.onLeaving(reason === 'metaTagRefresh');
    });
    page.on('Network.requestWillBeSent', ({ requestId, type }) => {
      this.listener?.onLoading(requestId, false);
      if (type === 'Script') this.listener?.onScript();
    });
    page.on('Network.loadingFinished', ({ requestId }) => this.listener?.onLoading(requestId, true));
    page.on('Network.loadingFailed', ({ requestId }) => this.listener?.onLoading(requestId, true));
    page.on('Inspector.targetCrashed', () => this.break('The page crashed Chromium or ran out of memory.'));
    page.onClose(() => this.break(CLOSED));
  }

  private break(message: string): void {
    this.isSpoilt = true;
    this.listener?.onBroken(message);
  }
}
