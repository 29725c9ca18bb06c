// Renders pages in one Chromium with a pool of tabs. A page fails only by its own fault. The wait for a tab does not
// count towards its time-out, and if Chromium dies, each page that was open is tried again, one at a time.
import { availableParallelism } from 'node:os';
import { DraglineError, usageError } from '../base/errors.js';
import { Semaphore } from '../base/semaphore.js';
import { Chromium, type LaunchSettings } from './chromium.js';
import { ignoreRefusal } from './devtools.js';
import { findChromium } from './find-chromium.js';
import { pendingWorkExpression } from './in-page/pending-work.js';
import type { PageNetwork, PageReply } from './page-network.js';
import { PageRun, type Rendered, type RunSettings } from './page-run.js';
import { type Privileges, privilegesToTry } from './privileges.js';
import { AUTO_ATTACH, type ShownPage, Tab } from './tab.js';

export interface RenderSettings extends RunSettings, Omit<LaunchSettings, 'path'> {
  browser: string | undefined;
  /** Chromium may run as root, if an unprivileged user cannot start it. */
  mayBeRoot: boolean;
}

export interface RenderTask {
  url: string;
  document: PageReply;
  /** Called for each run of the page. There is more than one if Chromium dies. */
  newNetwork(): PageNetwork;
}

/** A page spends most of its time waiting for quiet, so there are more tabs than cores. */
const TABS = Math.min(7 * availableParallelism(), 16);
/** Pages that start together share the processor and then all wait together, which leaves it idle. So they start in turn. */
const START_GAP_MS = 45 / availableParallelism();
const TRIES_ALONE = 2;
const ANSWER_LIMIT_MS = 60_000;
/** Frames are attached through the page that holds them. */
const TOP_TARGETS = ['page', 'service_worker', 'shared_worker'].map((type) => ({ type }));
const INSTALL =
  'Install Chromium (Debian: apt install chromium; Fedora: dnf install chromium; macOS and Windows: Google Chrome), ' +
  'or give its path with --browser.';
const NEVER_AS_ROOT = 'Dragline runs as root, so it tried as the user nobody. Only with --render would it try as root.';
const CLOSED: Rendered = { kind: 'failure', code: 'browser', message: 'The crawl stopped before the page was read.' };
const BROWSER_DIED: Rendered = { kind: 'failure', code: 'browser', message: 'Chromium crashed while it ran the page.' };

async function assertSelector(tab: Tab, flag: string, selector: string | undefined, example: string): Promise<void> {
  if (selector === undefined) return;
  const options = { expression: pendingWorkExpression(selector, 0), awaitPromise: true };
  const answer = await tab.page.send('Runtime.evaluate', options).catch(ignoreRefusal);
  if (answer?.exceptionDetails?.exception?.description?.includes('not a valid selector'))
    throw usageError(`${flag} needs a CSS selector, such as "${example}", not ${JSON.stringify(selector)}.`);
}

export class Renderer {
  private readonly path: string;
  private readonly tabSlots = new Semaphore(TABS);
  private readonly startSlot = new Semaphore(1);
  /** Lets the pages that were open in a crash run again one at a time. */
  private readonly retrySlot = new Semaphore(1);
  private readonly tabs = new Map<string, Tab>();
  private idle: Tab[] = [];
  private chromium: Chromium | undefined;
  private launching: Promise<void> | undefined;
  /** The ways to start Chromium that are left to try. Once one has worked, it is the only one. */
  private privileges: Privileges[];
  /** The renders that are under way, and the browsers that are exiting. */
  private readonly unsettled = new Set<Promise<unknown>>();
  private isClosed = false;

  /** Throws if there is no Chromium. */
  constructor(private readonly settings: RenderSettings) {
    const path = findChromium(settings.browser);
    if (path === undefined) {
      const problem =
        settings.browser === undefined ? 'No Chromium was found' : `--browser ${settings.browser} is not a program`;
      throw new DraglineError('unavailable', `${problem}. ${INSTALL}`);
    }
    this.privileges = privilegesToTry(settings.mayBeRoot);
    this.path = path;
  }

  /** True if enough pages are waiting to keep every tab busy, so that the crawl need not fetch more. */
  get isBehind(): boolean {
    return this.tabSlots.waiting >= TABS;
  }

  /** Rejects if Chromium does not start, or does not take the selector of --wait-for or --click. */
  async start(): Promise<void> {
    const tab = await this.takeTab();
    if (!tab) return;
    this.idle.push(tab);
    await assertSelector(tab, '--wait-for', this.settings.waitFor, '#results li');
    await assertSelector(tab, '--click', this.settings.click, 'button.more');
  }

  /** Opens tabs one by one, for up to so many pages. A crawl's first pages leave the processor idle, and its later ones do not. */
  async openTabsAhead(pages: number): Promise<void> {
    while (this.chromium && this.tabs.size < Math.min(pages, TABS)) {
      const tab = await this.openTab(this.chromium);
      if (!tab) return;
      this.idle.unshift(tab);
    }
  }

  render(task: RenderTask): Promise<Rendered> {
    return this.track(this.runWithRetries(task));
  }

  /** Ends Chromium. Every render that is under way, or waiting for a tab, has returned a failure by the end of this. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.endChromium();
    await Promise.allSettled(this.unsettled);
  }

  private track<Value>(work: Promise<Value>): Promise<Value> {
    const tracked = work.finally(() => this.unsettled.delete(tracked));
    this.unsettled.add(tracked);
    return tracked;
  }

  private async runWithRetries(task: RenderTask): Promise<Rendered> {
    let rendered = await this.runInTab(task);
    for (let tries = 0; !rendered && tries < TRIES_ALONE; tries++) {
      await this.retrySlot.take();
      rendered = await this.runInTab(task).finally(() => this.retrySlot.free());
    }
    return rendered ?? (this.isClosed ? CLOSED : BROWSER_DIED);
  }

  /** Returns undefined if Chromium died or was closed. */
  private async runInTab(task: RenderTask): Promise<Rendered | undefined> {
    await this.tabSlots.take();
    let tab: Tab | undefined;
    let shown: ShownPage | undefined;
    try {
      tab = await this.takeTab();
      if (!tab) return undefined;
      await this.startSlot.take();
      setTimeout(() => this.startSlot.free(), START_GAP_MS);
      const run = new PageRun(tab, task.url, task.document, task.newNetwork(), this.settings);
      const rendered = await run.run();
      if (rendered.kind !== 'failure') shown = { url: task.url, idleWorld: run.idleWorld };
      return shown || (await this.isAlive(tab)) ? rendered : undefined;
    } finally {
      void this.giveBack(tab, shown);
    }
  }

  /** A Chromium that does not answer in time is closed, and counts as dead. */
  private async isAlive({ devTools }: Tab): Promise<boolean> {
    const timer = setTimeout(() => devTools.close(), ANSWER_LIMIT_MS);
    const hasAnswered = await devTools.browser.trySend('Browser.getVersion');
    clearTimeout(timer);
    return hasAnswered;
  }

  /** `shown` is undefined if the page failed, and then the tab is not used again. */
  private async giveBack(tab: Tab | undefined, shown: ShownPage | undefined): Promise<void> {
    if (tab && shown && (await tab.clear(shown))) this.idle.push(tab);
    else if (tab) this.discard(tab);
    this.tabSlots.free();
  }

  /** Returns undefined if Chromium died or was closed. */
  private async takeTab(): Promise<Tab | undefined> {
    for (let tab = this.idle.pop(); tab; tab = this.idle.pop()) {
      if (tab.isReusable) return tab;
      this.discard(tab);
    }
    if (this.isClosed) return undefined;
    if (this.chromium?.isGone !== false) this.launching ??= this.launch().finally(() => (this.launching = undefined));
    await this.launching;
    return this.chromium && this.openTab(this.chromium);
  }

  private async openTab(chromium: Chromium): Promise<Tab | undefined> {
    const tab = new Tab(chromium.devTools);
    const timer = setTimeout(() => chromium.devTools.close(), ANSWER_LIMIT_MS);
    try {
      await tab.open(() => this.tabs.set(tab.contextId, tab));
      return tab;
    } catch (error) {
      this.discard(tab);
      return ignoreRefusal(error);
    } finally {
      clearTimeout(timer);
    }
  }

  private discard(tab: Tab): void {
    this.tabs.delete(tab.contextId);
    tab.close();
  }

  private async launch(): Promise<void> {
    this.endChromium();
    for (const privileges of this.privileges) {
      try {
        await this.launchWith(privileges);
        this.privileges = [privileges];
        return;
      } catch (error) {
        // Closing kills a Chromium that is still starting, and that is no fault to report.
        if (this.isClosed) return;
        if (!(error instanceof DraglineError)) throw error;
        if (privileges !== this.privileges.at(-1)) continue;
        const advice = privileges.user && !this.settings.mayBeRoot ? `${NEVER_AS_ROOT} ${INSTALL}` : INSTALL;
        throw new DraglineError('unavailable', `${error.message} ${advice}`);
      }
    }
  }

  private async launchWith(privileges: Privileges): Promise<void> {
    const chromium = new Chromium({ ...this.settings, path: this.path }, privileges);
    this.chromium = chromium;
    const { browser } = chromium.devTools;
    browser.on('Target.attachedToTarget', (attached) => {
      this.tabs.get(attached.targetInfo.browserContextId ?? '')?.adopt(attached, browser);
    });
    await chromium.started();
    await browser.trySend('Target.setAutoAttach', { ...AUTO_ATTACH, filter: TOP_TARGETS });
  }

  private endChromium(): void {
    for (const tab of this.tabs.values()) this.discard(tab);
    this.idle = [];
    if (this.chromium) void this.track(this.chromium.kill());
    this.chromium = undefined;
  }
}
