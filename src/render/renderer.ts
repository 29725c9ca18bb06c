// One Chromium and its pool of tabs. A page pays only for its own faults: not for the wait for a tab, and not for a
// browser that died under it, unless it does so again when the pages that were open are run one at a time.
import { availableParallelism } from 'node:os';
import { DraglineError } from '../errors.js';
import { Chromium, type LaunchSettings } from './chromium.js';
import { ignoreRefusal } from './devtools.js';
import { findChromium } from './find-chromium.js';
import type { PageNetwork, PageReply } from './page-network.js';
import { PageRun, type Rendered, type RunLimits, matches } from './page-run.js';
import { Semaphore } from './semaphore.js';
import { AUTO_ATTACH, Tab } from './tab.js';

export interface RenderSettings extends RunLimits, Omit<LaunchSettings, 'path'> {
  browser: string | undefined;
}

export interface RenderTask {
  url: string;
  /** Called once there is a tab, so that pages which wait hold little memory. */
  document(): Promise<PageReply>;
  network: PageNetwork;
}

/** A page spends most of its time waiting for quiet, so there are more tabs than cores. */
const TABS = Math.min(4 * availableParallelism(), 16);
const TRIES_ALONE = 2;
const ANSWER_LIMIT_MS = 60_000;
/** Frames are attached through the page that holds them. */
const TOP_TARGETS = ['page', 'service_worker', 'shared_worker'].map((type) => ({ type }));
const INSTALL =
  'Install it (Debian: apt install chromium; Fedora: dnf install chromium; macOS and Windows: Google Chrome)';
const BROWSER_DIED: Rendered = { kind: 'failure', code: 'browser', message: 'Chromium crashed while it ran the page.' };

export class Renderer {
  private readonly path: string;
  private readonly places = new Semaphore(TABS);
  private readonly suspects = new Semaphore(1);
  private readonly tabs = new Map<string, Tab>();
  private idle: Tab[] = [];
  private current: { chromium: Chromium; ready: Promise<void> } | undefined;
  private readonly ending = new Set<Promise<void>>();
  private isClosed = false;

  /** Throws if there is no Chromium. */
  constructor(private readonly settings: RenderSettings) {
    const path = findChromium(settings.browser);
    if (path === undefined) {
      const problem =
        settings.browser === undefined
          ? '--render needs Chromium, and none was found'
          : `--browser ${settings.browser} is not a program, and --render needs Chromium`;
      throw new DraglineError('unavailable', `${problem}. ${INSTALL}, or give its path with --browser.`);
    }
    this.path = path;
  }

  /** Enough pages wait for a tab to keep all of them busy. */
  get isBehind(): boolean {
    return this.places.waiting >= TABS / 2;
  }

  /** Rejects if Chromium does not start, or does not take the selector to wait for. */
  async check(): Promise<void> {
    const tab = await this.takeTab();
    if (!tab) return;
    this.idle.push(tab);
    await matches(tab.page, this.settings.waitFor).catch(ignoreRefusal);
  }

  async render(task: RenderTask): Promise<Rendered> {
    let rendered = await this.runInTab(task);
    for (let tries = 0; !rendered && tries < TRIES_ALONE; tries++) {
      await this.suspects.take();
      rendered = await this.runInTab(task).finally(() => this.suspects.free());
    }
    return rendered ?? BROWSER_DIED;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.retire();
    await Promise.all(this.ending);
  }

  /** Nothing if the browser died. */
  private async runInTab(task: RenderTask): Promise<Rendered | undefined> {
    await this.places.take();
    let tab: Tab | undefined;
    let rendered: Rendered | undefined;
    try {
      tab = await this.takeTab();
      if (!tab) return undefined;
      rendered = await new PageRun(tab, task.url, await task.document(), task.network, this.settings).run();
      return rendered.kind === 'failure' && !(await this.isAlive(tab)) ? undefined : rendered;
    } finally {
      void this.giveBack(tab, rendered?.kind === 'failure' ? undefined : rendered && task.url);
    }
  }

  /** A browser that hangs is as good as dead. */
  private async isAlive({ devTools }: Tab): Promise<boolean> {
    const timer = setTimeout(() => devTools.close(), ANSWER_LIMIT_MS);
    const version = await devTools.browser.send('Browser.getVersion').catch(ignoreRefusal);
    clearTimeout(timer);
    return version !== undefined;
  }

  /** `shownUrl` is that of a page which ended well. */
  private async giveBack(tab: Tab | undefined, shownUrl: string | undefined): Promise<void> {
    if (tab && shownUrl !== undefined && (await tab.clear(shownUrl))) this.idle.push(tab);
    else if (tab) this.discard(tab);
    this.places.free();
  }

  private async takeTab(): Promise<Tab | undefined> {
    for (let tab; (tab = this.idle.pop());) {
      if (tab.isFit) return tab;
      this.discard(tab);
    }
    if (this.isClosed) return undefined;
    if (this.current?.chromium.isGone) this.retire();
    const { chromium, ready } = (this.current ??= this.launch());
    await ready;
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

  private launch(): { chromium: Chromium; ready: Promise<void> } {
    const chromium = new Chromium({ ...this.settings, path: this.path });
    const { browser } = chromium.devTools;
    browser.on('Target.attachedToTarget', (attached) => {
      this.tabs.get(attached.targetInfo.browserContextId ?? '')?.adopt(attached, browser);
    });
    const ready = chromium.started().then(async () => {
      await browser.send('Target.setAutoAttach', { ...AUTO_ATTACH, filter: TOP_TARGETS }).catch(ignoreRefusal);
    });
    return { chromium, ready };
  }

  private retire(): void {
    for (const tab of this.tabs.values()) this.discard(tab);
    this.idle = [];
    const killed = this.current?.chromium.kill();
    this.current = undefined;
    if (killed) this.ending.add(killed);
    void killed?.then(() => this.ending.delete(killed));
  }
}
