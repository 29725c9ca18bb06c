// Which pages of an earlier job are gone from this one. A page is gone only if the crawl shows it: the server says so,
// or the crawl finished without meeting a link to it. A page that could not be reached is not gone, and neither are the
// pages that it used to lead to.
import { targetOf, targetOfRecord } from '../../policy/candidate.js';
import { type Rules, compileRules, judge } from '../../policy/ruling.js';
import { scopesHolding } from '../../policy/scope.js';
import type { PageRecord } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { type DeadEnd, type RedirectChain, deadEndOf, follow, hopOf, isBroken } from '../redirect-chain.js';
import { type Held, type History } from '../rounds.js';
import { isUnreachable } from './content.js';
import { Reach } from './reach.js';
import { type RecordKey, readRecords, recordsIn } from '../records.js';

export interface Gone extends DeadEnd {
  /** `unlinked`: the crawl finished without meeting a link that it would follow there. */
  reason: 'broken' | 'unlinked';
  /** The title that the page had in the earlier job. */
  title?: string;
}

/** `undecided`: the page could not be reached, or this job did not look for it. */
export type Fate = Gone | 'there' | 'undecided';

export interface Judged {
  /** The last record in which the page was there. */
  last: Held;
  fate: Fate;
}

export class GoneFinder {
  private readonly rules: Rules;
  private readonly reaches = new Map<OpenedJob, Reach>();

  constructor(
    private readonly job: OpenedJob,
    private readonly summary: Summary,
    private readonly history: History | undefined,
  ) {
    this.rules = compileRules(job.settings);
  }

  /** The fate of every page that was there in the job before, or that an outage hid from that job. */
  async *all(): AsyncGenerator<Judged[]> {
    const history = this.history!;
    /** The jobs in which a page last answered. Only these can hold pages that an outage has hidden since. */
    const jobs = new Set([history.before]);
    for (const job of jobs) {
      for await (const batch of readRecords(job)) {
        const pages: Held[] = [];
        for (const record of batch) {
          if (job !== history.before && (await history.latest(record, () => true))?.job !== job) continue;
          const last =
            job === history.before && !isUnreachable(record) ? { job, record } : await this.lastKnown(record);
          if (!last || !this.wasThere(last.record)) continue;
          pages.push(last);
          jobs.add(last.job);
        }
        const fates = await this.fatesOf(pages);
        yield pages.map((last, index) => ({ last, fate: fates[index]! }));
      }
    }
  }

  /** A page's last answer before this job. Returns undefined if it had none, or if a job since then found it gone. */
  async lastKnown(request: RecordKey): Promise<Held | undefined> {
    const history = this.history!;
    const last = await history.latest(request, (record) => !isUnreachable(record));
    if (!last) return undefined;
    for (const job of history.jobsAfter(last.job)) {
      const [record] = await recordsIn(job, [request]);
      if (!record && (await this.wouldHaveMet(job, last))) return undefined;
    }
    return last;
  }

  /** Whether a page that this job has no record of is gone. It may have been there any number of rounds ago. */
  async isGone(request: RecordKey): Promise<boolean> {
    const last = await this.history?.latest(request, () => true);
    if (last) return typeof (await this.fatesOf([last]))[0] === 'object';
    // Nothing is known of how the page was reached, or whether it was ever this job's.
    const { job, summary } = this;
    const { scope, ignoreParam } = job.settings;
    const target = targetOf(request.url, ignoreParam);
    if (summary.state !== 'finished' || summary.problems > 0 || summary.skipped.sitemap) return false;
    const isInScope = scope === 'any' || (await job.store.hasSeedRules(scopesHolding(target, scope))).includes(true);
    const [state] = await job.store.lookUp([target]);
    return isInScope && !state && judge(target, 'link', true, this.rules).admit;
  }

  close(): void {
    for (const reach of this.reaches.values()) reach.close();
  }

  private wasThere(record: PageRecord): boolean {
    const counts = record.role === undefined || (record.role === 'asset' && this.job.settings.assets);
    return counts && record.outcome === 'fetched' && !isBroken(record);
  }

  private async fatesOf(pages: Held[]): Promise<Fate[]> {
    const { job } = this;
    const targets = pages.map(({ record }) => targetOfRecord(record, job.settings.ignoreParam));
    const states = await job.store.lookUp(targets);
    const chains = states.map((state): RedirectChain | undefined => state?.record && { hops: [hopOf(state.record)] });
    await follow(
      job,
      chains.filter((chain) => chain !== undefined),
    );
    const fates: Fate[] = [];
    for (const [index, page] of pages.entries()) {
      const { url, title } = page.record;
      const chain = chains[index];
      if (chain) fates.push(fateByAnswer(page.record, chain));
      else if (states[index] || !(await this.wouldHaveMet(job, page))) fates.push('undecided');
      else fates.push({ url, reason: 'unlinked', title });
    }
    return fates;
  }

  private async wouldHaveMet(job: OpenedJob, page: Held): Promise<boolean> {
    let reach = this.reaches.get(job);
    if (!reach) {
      const summary = job === this.job ? this.summary : await job.store.summary();
      reach = new Reach(job, summary, this.history!.jobBefore(job));
      this.reaches.set(job, reach);
    }
    return reach.wouldHaveMet(page);
  }
}

function fateByAnswer({ url, title, redirect }: PageRecord, chain: RedirectChain): Fate {
  const [first] = chain.hops;
  const end = deadEndOf(chain);
  if (isUnreachable(first!) || (end && isUnreachable(chain.hops.at(-1)!))) return 'undecided';
  // A redirect that still leads where it did has not gone, even if its target has.
  const isSameRedirect = redirect !== undefined && redirect === first!.redirect;
  return end && !isSameRedirect ? { ...end, url, reason: 'broken', title } : 'there';
}
