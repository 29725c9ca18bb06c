// Makes a page show all that it has, by scrolling and by clicking "load more". Every wait ends by the deadline, and the
// page is then read with what it has.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Activity } from './activity.js';
import { EAGER_IMAGES, FEIGN_SCROLL, MARKUP_LENGTH, SCROLL_STEP, type ScrollStep, clickExpression } from './in-page.js';

export interface GrowthSettings {
  scroll: boolean;
  click: string | undefined;
}

export interface GrowingPage {
  evaluate<Value>(expression: string): Promise<Value>;
  activity: Activity;
  /** A time from `performance.now()`. */
  deadline: number;
  /** Growth stops once the markup has this many characters. */
  maxLength: number;
}

const POLL_MS = 50;
/** A page has nothing more to show if this long has passed since the last scroll, click or request. */
const FINAL_QUIET_MS = 1000;
/** After a click that added something, this much quiet is enough for the next. */
const CLICK_QUIET_MS = 150;
/** For a page that never goes quiet. */
const MAX_WAIT_MS = 10_000;
/** The longest wait for what one screen asked for, before going on to the next. */
const MAX_SCREEN_WAIT_MS = 2000;

export class Growth {
  private readonly startedAt = performance.now();
  private isFull = false;
  private hasGrown = false;

  constructor(private readonly page: GrowingPage) {}

  /** Returns true if the page was still growing when time or room ran out. */
  async run({ scroll, click }: GrowthSettings): Promise<boolean> {
    if (scroll) await this.scrollToEnd();
    while (click !== undefined && (await this.clickAll(click)) && scroll) await this.scrollToEnd();
    return this.hasGrown && !this.mayGoOn();
  }

  /** For a screenshot, which shows the parts that nobody has scrolled to as well. */
  async loadLazyImages(): Promise<void> {
    const askedAt = performance.now();
    if (!(await this.page.evaluate<boolean>(EAGER_IMAGES))) return;
    this.page.activity.touch();
    while (this.hasTime() && !this.isQuiet(askedAt, CLICK_QUIET_MS)) await sleep(POLL_MS);
  }

  private async scrollToEnd(): Promise<void> {
    const { page } = this;
    let movedAt: number | undefined;
    let lastHeight: number | undefined;
    while (this.mayGoOn()) {
      const stepAt = performance.now();
      const { hasMoved, height } = await page.evaluate<ScrollStep>(SCROLL_STEP);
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
    const feignedAt = performance.now();
    await this.page.evaluate(FEIGN_SCROLL);
    await this.waitForRequests(feignedAt);
    const hasGrown = (await this.measure()) > before;
    this.hasGrown ||= hasGrown;
    return hasGrown;
  }

  private async waitForRequests(since: number): Promise<void> {
    const giveUpAt = Math.min(since + MAX_SCREEN_WAIT_MS, this.page.deadline);
    while (this.page.activity.isBusy(since) && performance.now() < giveUpAt) await sleep(POLL_MS);
  }

  /** Returns true if any click added something. */
  private async clickAll(selector: string): Promise<boolean> {
    let lastGoodClickAt: number | undefined;
    while (this.mayGoOn()) {
      const before = await this.measure();
      const clickedAt = performance.now();
      if (await this.page.evaluate<boolean>(clickExpression(selector))) {
        this.page.activity.touch();
        if (!(await this.growsPast(before, clickedAt))) break;
        this.hasGrown = true;
        lastGoodClickAt = clickedAt;
      } else {
        // A button is often hidden or disabled while its items load.
        if (lastGoodClickAt === undefined || this.isQuiet(lastGoodClickAt, FINAL_QUIET_MS)) break;
        await sleep(POLL_MS);
      }
    }
    return lastGoodClickAt !== undefined;
  }

  private async growsPast(length: number, clickedAt: number): Promise<boolean> {
    while (this.mayGoOn()) {
      await sleep(POLL_MS);
      if (!this.isQuiet(clickedAt, CLICK_QUIET_MS)) continue;
      const isLastLook = this.isQuiet(clickedAt, FINAL_QUIET_MS);
      if ((await this.measure()) > length) return true;
      if (isLastLook) break;
    }
    return false;
  }

  private async measure(): Promise<number> {
    const length = await this.page.evaluate<number>(MARKUP_LENGTH);
    this.isFull = length >= this.page.maxLength;
    return length;
  }

  private isQuiet(actedAt: number, forMs: number): boolean {
    return this.page.activity.quietMs(this.startedAt) >= forMs || performance.now() - actedAt >= MAX_WAIT_MS;
  }

  private hasTime(): boolean {
    return performance.now() < this.page.deadline;
  }

  private mayGoOn(): boolean {
    return this.hasTime() && !this.isFull;
  }
}
