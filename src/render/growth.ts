// Makes a page show all that it has, by scrolling and by clicking "load more". Every wait ends by the deadline, and the
// page is then read with what it has.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Activity } from './activity.js';
import { MARKUP_LENGTH, RESTORE_SECTIONS, clickExpression, judgeClickExpression } from './in-page/clicking.js';
import { FEIGN_SCROLL, RESTORE_ROWS, SCROLL_STEP, type ScrollStep } from './in-page/scrolling.js';
import { EAGER_IMAGES } from './in-page/snapshot.js';
import { POLL_MS, type Readiness } from './readiness.js';

export interface GrowthSettings {
  scroll: boolean;
  click: string | undefined;
  /** Then nothing is clicked that may change something. */
  loggedIn?: boolean;
}

export interface GrowingPage {
  evaluate<Value>(expression: string): Promise<Value>;
  activity: Activity;
  readiness: Readiness;
  /** A time by the page's clock. */
  deadline: number;
  /** Growth stops once the markup has this many characters. */
  maxLength: number;
}

/** A page has nothing more to show if this long has passed since the last scroll, click or request. */
const FINAL_QUIET_MS = 1000;
/** After a click that added something, this much quiet is enough for the next. */
const CLICK_QUIET_MS = 150;
/** For a page that never goes quiet. */
const MAX_WAIT_MS = 10_000;
/** The longest wait for what one screen asked for, before going on to the next. */
const MAX_SCREEN_WAIT_MS = 2000;

export class Growth {
  private readonly startedAt: number;
  private isFull = false;
  private hasGrown = false;
  private clickedAt = 0;

  /** The length of the markup at its longest. */
  private longest = 0;

  constructor(private readonly page: GrowingPage) {
    this.startedAt = this.now();
  }

  /** Returns true if the page was still growing when time or room ran out. */
  async run({ scroll, click, loggedIn = false }: GrowthSettings): Promise<boolean> {
    if (scroll) await this.scrollToEnd();
    while (click !== undefined && (await this.clickAll(click, loggedIn)) && scroll) await this.scrollToEnd();
    return this.hasGrown && !this.mayGoOn();
  }

  /** Puts back what the page removed as it was scrolled and clicked. Its scripts may not work after that. */
  async restore(): Promise<void> {
    await this.page.evaluate(`${RESTORE_ROWS}; ${RESTORE_SECTIONS}`);
  }

  /** For a screenshot, which shows the parts that nobody has scrolled to as well. */
  async loadLazyImages(): Promise<void> {
    const askedAt = this.now();
    if (!(await this.page.evaluate<boolean>(EAGER_IMAGES))) return;
    this.page.activity.touch();
    while (this.hasTime() && !this.isQuiet(askedAt, CLICK_QUIET_MS)) await sleep(POLL_MS);
  }

  private async scrollToEnd(): Promise<void> {
    const { page } = this;
    let movedAt: number | undefined;
    let lastHeight: number | undefined;
    while (this.mayGoOn()) {
      const stepAt = this.now();
      const { hasMoved, height, dropsRows } = await page.evaluate<ScrollStep>(SCROLL_STEP);
      this.hasGrown ||= dropsRows;
      if (lastHeight !== undefined && height > lastHeight) {
        this.hasGrown = true;
        await this.measure();
      }
      lastHeight = height;
      if (hasMoved) {
        movedAt = stepAt;
        page.activity.touch();
        await this.waitForRequests(stepAt);
      } else if (movedAt === undefined) {
        if (!(await this.growsWithoutMoving())) return;
      } else if (this.isQuiet(movedAt, FINAL_QUIET_MS)) return;
    }
  }

  private async growsWithoutMoving(): Promise<boolean> {
    const before = await this.measure();
    const feignedAt = this.now();
    await this.page.evaluate(FEIGN_SCROLL);
    await this.waitForRequests(feignedAt);
    const hasGrown = (await this.measure()) > before;
    this.hasGrown ||= hasGrown;
    return hasGrown;
  }

  private async waitForRequests(since: number): Promise<void> {
    const giveUpAt = Math.min(since + MAX_SCREEN_WAIT_MS, this.page.deadline);
    while (this.page.activity.isBusy(since) && this.now() < giveUpAt) await sleep(POLL_MS);
  }

  /** Returns true if any click added something. */
  private async clickAll(selector: string, loggedIn: boolean): Promise<boolean> {
    const { page } = this;
    let hasAdded = false;
    while (this.mayGoOn()) {
      await this.measure();
      const before = this.longest;
      if (!(await page.evaluate<boolean>(clickExpression(selector, loggedIn)))) {
        // A button is often hidden or disabled while its items load.
        if (!hasAdded || (await this.isSettled(this.clickedAt))) break;
        continue;
      }
      const adds = await this.growsPast(before);
      if (await page.evaluate<boolean>(judgeClickExpression(adds))) await this.growsPast(Infinity);
      else hasAdded ||= adds;
      this.hasGrown = true;
    }
    return hasAdded;
  }

  /** Waits for what a click brings. */
  private async growsPast(length: number): Promise<boolean> {
    this.clickedAt = this.now();
    this.page.activity.touch();
    while (this.mayGoOn()) {
      const isLastLook = await this.isSettled(this.clickedAt);
      if (!isLastLook && !this.isQuiet(this.clickedAt, CLICK_QUIET_MS)) continue;
      if ((await this.measure()) > length) return true;
      if (isLastLook) break;
    }
    return false;
  }

  private async isSettled(actedAt: number): Promise<boolean> {
    return this.now() - actedAt >= MAX_WAIT_MS || this.page.readiness.isSettled(FINAL_QUIET_MS, this.startedAt);
  }

  private async measure(): Promise<number> {
    const length = await this.page.evaluate<number>(MARKUP_LENGTH);
    this.longest = Math.max(this.longest, length);
    this.isFull = length >= this.page.maxLength;
    return length;
  }

  private isQuiet(actedAt: number, forMs: number): boolean {
    return this.page.activity.quietMs(this.startedAt) >= forMs || this.now() - actedAt >= MAX_WAIT_MS;
  }

  private now(): number {
    return this.page.activity.now();
  }

  private hasTime(): boolean {
    return this.now() < this.page.deadline;
  }

  private mayGoOn(): boolean {
    return this.hasTime() && !this.isFull;
  }
}
