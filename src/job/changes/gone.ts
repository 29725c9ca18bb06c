// Which pages of an earlier job are gone from this one. A page is gone only if the crawl shows it: the server says so,
// or the crawl finished without meeting a link to it. A page that could not be reached is not gone, and neither are the
// pages that it used to lead to.
import { targetOf, targetOfRecord } from '../../policy/candidate.js';
import { scopesHolding } from '../../policy/scope.js';
import { type Rules, compileRules, judge } from '../../policy/verdict.js';
import type { PageRecord } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import { DiskMap } from '../disk-map.js';
import type { OpenedJob } from '../opened-job.js';
import { type DeadEnd, type Route, deadEndOf, follow, hopOf, isBroken } from '../report/route.js';
import { type Held, type History, recordsIn } from '../rounds.js';
import { isUnreachable } from './content.js';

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

/** A longer way from a seed to a page is not traced to its start. */
const MAX_STEPS_BACK = 1000;

export class GoneFinder {
  private readonly rules: Rules;
  /** The ids of the pages that this job lacks and that an unreachable page used to lead to. */
  private cutOff: DiskMap<string> | undefined;

  constructor(
    private readonly job: OpenedJob,
    private readonly summary: Summary,
    private readonly history: History | undefined,
  ) {
    this.rules = compileRules(job.settings);
  }

  /** The fate of every page that was there in the job before, in that job's order. */
  async *all(): AsyncGenerator<Judged[]> {
    const { before } = this.history!;
    for await (const batch of before.store.records()) {
      const pages: Held[] = [];
      for (const { json } of batch) {
        const last = await this.lastAnswer({ job: before, record: JSON.parse(json) as PageRecord });
        if (last && this.wasThere(last.record)) pages.push(last);
      }
      const fates = await this.fatesOf(pages);
      yield pages.map((last, index) => ({ last, fate: fates[index]! }));
    }
  }

  /** The record itself, or if the page was unreachable then, the last one from before that. */
  async lastAnswer(held: Held): Promise<Held | undefined> {
    return isUnreachable(held.record) ? this.history!.latest(held.record, (record) => !isUnreachable(record)) : held;
  }

  /** Whether a page that this job has no record of is gone. It may have been there any number of rounds ago. */
  async isGone(request: Pick<PageRecord, 'url' | 'method' | 'requestBody'>): Promise<boolean> {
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
    this.cutOff?.close();
  }

  private wasThere(record: PageRecord): boolean {
    const counts = record.role === undefined || (record.role === 'asset' && this.job.settings.assets);
    return counts && record.outcome === 'fetched' && !isBroken(record);
  }

  private async fatesOf(pages: Held[]): Promise<Fate[]> {
    const { job } = this;
    const targets = pages.map(({ record }) => targetOfRecord(record, job.settings.ignoreParam));
    const states = await job.store.lookUp(targets);
    const routes = states.map((state): Route | undefined => state?.record && { hops: [hopOf(state.record)] });
    await follow(
      job,
      routes.filter((route) => route !== undefined),
    );
    const fates: Fate[] = [];
    for (const [index, page] of pages.entries()) {
      const { url, title } = page.record;
      const route = routes[index];
      if (route) fates.push(fateByAnswer(page.record, route));
      else if (states[index] || !(await this.wouldHaveBeenMet(page))) fates.push('undecided');
      else fates.push({ url, reason: 'unlinked', title });
    }
    return fates;
  }

  private async wouldHaveBeenMet(page: Held): Promise<boolean> {
    const { settings } = this.job;
    const { state, skipped } = this.summary;
    const earlier = page.job.settings;
    const { url, depth, role, contentType = '' } = page.record;
    if (state !== 'finished') return false;
    // Sitemaps lead to pages that no link does, and a file on the site's own host may have been found only as an asset.
    if (earlier.sitemaps && (!settings.sitemaps || skipped.sitemap)) return false;
    if (earlier.assets && !settings.assets && !contentType.includes('html')) return false;
    if (depth > settings.maxDepth + (role === 'asset' ? 1 : 0)) return false;
    if (!judge(targetOf(url, settings.ignoreParam), role === 'asset' ? 'asset' : 'link', true, this.rules).admit)
      return false;
    return this.summary.problems + this.summary.blocked === 0 || !(await this.isCutOff(page));
  }

  /** Every job knows by which page each URL was first found. A job that kept its links knows the other ways too. */
  private async isCutOff({ job: earlier, record }: Held): Promise<boolean> {
    const idOf = (url: string): string => targetOf(url, this.job.settings.ignoreParam).id;
    this.cutOff ??= await this.pagesBehindUnreachable();
    const passed = [record.url];
    let isCutOff = this.cutOff.get(idOf(record.url)) !== undefined;
    for (let { via } = record; via !== undefined && !isCutOff && passed.length < MAX_STEPS_BACK;) {
      const [now] = await recordsIn(this.job, [{ url: via }]);
      isCutOff = now ? isUnreachable(now) : this.cutOff.get(idOf(via)) !== undefined;
      if (now) break;
      passed.push(via);
      via = (await recordsIn(earlier, [{ url: via }]))[0]?.via;
    }
    if (isCutOff) for (const url of passed) this.cutOff.add(idOf(url), url);
    return isCutOff;
  }

  private async pagesBehindUnreachable(): Promise<DiskMap<string>> {
    const { job } = this;
    const { before } = this.history!;
    const found = new DiskMap<string>();
    const add = (url: string): boolean => found.add(targetOf(url, job.settings.ignoreParam).id, url);
    for await (const batch of job.store.records()) {
      const records = batch.map(({ json }) => JSON.parse(json) as PageRecord);
      for (const record of records) if (record.role !== 'check' && isUnreachable(record)) add(record.url);
    }
    // The loop also meets the pages that it adds.
    for (const url of found.values()) {
      const [state] = await before.store.lookUp([targetOf(url, before.settings.ignoreParam)], { notes: true });
      const links = [
        ...(state?.notes?.links ?? []),
        ...(state?.record?.redirect ? [{ url: state.record.redirect }] : []),
      ];
      const now = await recordsIn(job, links);
      for (const [index, link] of links.entries()) if (!now[index]) add(link.url);
    }
    return found;
  }
}

function fateByAnswer({ url, title, redirect }: PageRecord, route: Route): Fate {
  const [first] = route.hops;
  const end = deadEndOf(route);
  if (isUnreachable(first!) || (end && isUnreachable(route.hops.at(-1)!))) return 'undecided';
  // A redirect that still leads where it did has not gone, even if its target has.
  const isSameRedirect = redirect !== undefined && redirect === first!.redirect;
  return end && !isSameRedirect ? { ...end, url, reason: 'broken', title } : 'there';
}
