// Decides when a page has done what it was going to do. That is once it has made no request for a while, or much sooner
// if it can be seen that nothing is going to happen in that while.
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_SHELL_TEXT, PLACEHOLDER } from '../page/html/shell.js';
import type { Activity } from './activity.js';
import { type PendingWork, pendingWorkExpression } from './in-page/pending-work.js';

export interface WatchedPage {
  evaluate<Value>(expression: string): Promise<Value>;
  activity: Activity;
  /** Whether Chromium is still at work on a request or a script that has been answered. */
  isDigesting(): boolean;
}

/** Time for a frame to be drawn, and for the observers that it wakes. */
export const SHORT_QUIET_MS = 100;
/** How long after its last request a page that shows only a placeholder is given for its timers. */
const PLACEHOLDER_QUIET_MS = 3000;
export const POLL_MS = 50;

export class Readiness {
  private work: PendingWork = { isUnseen: true, text: '', isMatched: true };

  constructor(
    private readonly page: WatchedPage,
    private readonly waitFor: string | undefined,
  ) {}

  /** What the last look found. */
  get latest(): Readonly<PendingWork> {
    return this.work;
  }

  get hasLittleText(): boolean {
    return this.work.text.length <= MAX_SHELL_TEXT;
  }

  async look(): Promise<void> {
    this.work = await this.page.evaluate(pendingWorkExpression(this.waitFor, MAX_SHELL_TEXT + 1));
  }

  /**
   * Returns true if the page will do nothing more within `quietMs` of its last request. Otherwise it sleeps for a
   * moment. Requests that began before `since` do not count.
   */
  async isSettled(quietMs: number, since = 0): Promise<boolean> {
    const { activity } = this.page;
    // On a busy machine a look takes long, and that time must not count as quiet.
    const quietBeforeMs = activity.quietMs(since);
    if (quietBeforeMs >= SHORT_QUIET_MS) await this.look();
    const leftMs = this.waitLeftMs(quietMs, Math.min(quietBeforeMs, activity.quietMs(since)));
    if (leftMs > 0) await sleep(activity.isBusy(since) ? POLL_MS : leftMs);
    return leftMs <= 0;
  }

  private waitLeftMs(wantedMs: number, quietMs: number): number {
    if (quietMs < SHORT_QUIET_MS) return SHORT_QUIET_MS - quietMs + 1;
    const { dueInMs = Infinity, timeoutAgeMs = -Infinity, isUnseen, text } = this.work;
    const isUnfinished = this.hasLittleText && (text === '' || PLACEHOLDER.test(text));
    const isDueSoon = quietMs + dueInMs < (isUnfinished ? PLACEHOLDER_QUIET_MS : wantedMs);
    // A page that is slow to take in a reply also sets its timeouts late.
    if (isDueSoon || quietMs - timeoutAgeMs < wantedMs) return Math.max(dueInMs, POLL_MS);
    return isUnfinished || isUnseen || this.page.isDigesting() ? Math.min(wantedMs - quietMs, SHORT_QUIET_MS) : 0;
  }
}
