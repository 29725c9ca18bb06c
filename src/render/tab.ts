// A page of the pool. Each has a browser context to itself, so it shares no process with another, and whatever its
// page opens (frames, workers, popups) is known to be its own. Every one of those waits until its requests are routed here.
import type { Socket } from 'node:net';
import { type DevTools, type Session, ignoreRefusal } from './devtools.js';
import { SocketProxy } from './socket-proxy.js';
import { NO_BYPASS } from './switches.js';

export interface PausedRequest {
  requestId: string;
  frameId: string;
  resourceType: string;
  request: { url: string; method: string; headers: Record<string, string>; postDataEntries?: { bytes?: string }[] };
}

/** Whoever is using the tab. */
export interface Occupant {
  onRequest(session: Session, paused: PausedRequest): void;
  onWebSocket(url: URL): Promise<Socket>;
  onTraffic(): void;
  /** Comes before the request of a navigation, and not before that of a download. */
  onLeaving(isRefresh: boolean): void;
  onCommitted(): void;
  onParsed(): void;
  onLoaded(): void;
  onBroken(what: string): void;
}

export interface Attached {
  sessionId: string;
  targetInfo: { type: string; targetId: string };
}

export const AUTO_ATTACH = { autoAttach: true, waitForDebuggerOnStart: true, flatten: true };
/** A renderer grows with every page that it has shown. */
const MAX_USES = 20;
const MAX_POPUPS = 10;
const CLEARING_LIMIT_MS = 10_000;
/** It has no toolbar to draw. */
const WINDOW = { newWindow: true, windowState: 'fullscreen' } as const;

export class Tab {
  occupant: Occupant | undefined;
  contextId = '';
  /** Also the id of its main frame. */
  targetId = '';
  page!: Session;
  private uses = 0;
  private popups = 0;
  /** It has crashed, or holds something that would outlive a page. */
  private isSpoilt = false;
  private pageIsReady: Promise<unknown> | undefined;
  private readonly proxy = new SocketProxy(
    (url) => this.occupant?.onWebSocket(url),
    () => this.occupant?.onTraffic(),
  );

  constructor(readonly devTools: DevTools) {}

  get isFit(): boolean {
    return !this.isSpoilt && !this.page.isClosed && this.uses < MAX_USES;
  }

  /** `onContext` must see to it that the context's targets are given to `adopt`. */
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

  adopt({ sessionId, targetInfo: { type, targetId } }: Attached, parent: Session): void {
    const session = this.devTools.open(sessionId, parent);
    const isMain = type === 'page' && !this.targetId;
    if (isMain) this.watch(session, targetId);
    else if (type !== 'iframe' && type !== 'worker') this.isSpoilt = true;
    if (type === 'page' && !isMain && ++this.popups > MAX_POPUPS)
      return this.break(`The page opened more than ${MAX_POPUPS} windows.`);

    session.on('Target.attachedToTarget', (attached) => this.adopt(attached, session));
    session.on('Fetch.requestPaused', (paused) => {
      if (this.occupant) return this.occupant.onRequest(session, paused);
      session.send('Fetch.failRequest', { requestId: paused.requestId, errorReason: 'Aborted' }).catch(ignoreRefusal);
    });
    session.on('Page.javascriptDialogOpening', (dialog) => {
      session.send('Page.handleJavaScriptDialog', { accept: dialog.type === 'beforeunload' }).catch(ignoreRefusal);
    });
    // A dedicated worker's requests are its frame's.
    const steps = [
      type !== 'worker' && session.send('Fetch.enable'),
      type === 'page' && session.send('Page.enable'),
      session.send('Target.setAutoAttach', AUTO_ATTACH),
      session.send('Runtime.runIfWaitingForDebugger'),
    ];
    const ready = Promise.all(steps.filter((step) => step !== false));
    ready.catch(ignoreRefusal);
    if (isMain) this.pageIsReady = ready;
  }

  /** Ends the page's scripts and forgets what they stored. False if the tab cannot be used again. */
  async clear(url: string): Promise<boolean> {
    this.uses++;
    this.proxy.hangUp();
    if (!this.isFit) return false;
    const timer = setTimeout(() => this.close(), CLEARING_LIMIT_MS);
    try {
      await this.page.send('Page.navigate', { url: 'about:blank' });
      // Answered only once the old page has let go of its thread.
      await this.page.send('Runtime.evaluate', { expression: '0' });
      await Promise.all([
        this.page.send('Storage.clearDataForOrigin', { origin: new URL(url).origin, storageTypes: 'local_storage' }),
        this.devTools.browser.send('Storage.clearCookies', { browserContextId: this.contextId }),
      ]);
      return this.isFit;
    } catch (error) {
      return ignoreRefusal(error) ?? false;
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    this.isSpoilt = true;
    this.proxy.close();
    this.devTools.browser
      .send('Target.disposeBrowserContext', { browserContextId: this.contextId })
      .catch(ignoreRefusal);
  }

  private watch(page: Session, targetId: string): void {
    this.page = page;
    this.targetId = targetId;
    page.on('Page.frameNavigated', ({ frame }) => frame.id === targetId && this.occupant?.onCommitted());
    page.on('Page.domContentEventFired', () => this.occupant?.onParsed());
    page.on('Page.frameStoppedLoading', ({ frameId }) => frameId === targetId && this.occupant?.onLoaded());
    page.on('Page.frameRequestedNavigation', ({ frameId, reason }) => {
      if (frameId === targetId) this.occupant?.onLeaving(reason === 'metaTagRefresh');
    });
    page.on('Inspector.targetCrashed', () => this.break('The page crashed Chromium or ran out of memory.'));
    page.onClose(() => this.break('The page was closed before it could be read.'));
  }

  private break(what: string): void {
    this.isSpoilt = true;
    this.occupant?.onBroken(what);
  }
}
