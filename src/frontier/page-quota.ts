// This crawler's share of `--max-pages`. A URL reserves its record before its request starts, so the limit is never passed.
import assert from 'node:assert/strict';
import type { QueuedUrl } from '../store/lease.js';

/** A sitemap gets no record, and a URL that is fetched again replaces the one that it has. */
export const addsRecord = ({ role, replaces }: QueuedUrl): boolean => role !== 'sitemap' && !replaces;

export class PageQuota {
  /** How many records the store lets this crawler commit from here on. */
  private allowance = 0;
  private reserved = 0;

  get hasRoom(): boolean {
    return this.reserved < this.allowance;
  }

  reserve(url: QueuedUrl): void {
    if (addsRecord(url)) this.reserved++;
  }

  release(url: QueuedUrl): void {
    if (addsRecord(url)) this.reserved--;
    assert(this.reserved >= 0, 'A record was released that had not been reserved.');
  }

  allow(allowance: number): void {
    this.allowance = allowance;
  }

  /**
   * The allowance to ask for with a commit of `recorded`: what is reserved now, and `extra` more. Under a limit, no more
   * than that is used until the reply comes, so the store is free to give the rest to other workers.
   */
  ask(extra: number, recorded: readonly QueuedUrl[], isLimited: boolean): number {
    const most = this.reserved + extra;
    if (isLimited) this.allowance = Math.min(this.allowance, most);
    return most - recorded.filter(addsRecord).length;
  }
}
