// How far a crawl got. That it has no record of a page says something only if it would have met a link to that page:
// it finished, its options allow the page, and no unreachable or blocked page stood in the way.
import { DiskMap } from '../../base/disk-map.js';
import { targetOf } from '../../policy/candidate.js';
import { type Rules, compileRules, judge } from '../../policy/ruling.js';
import { blockFor } from '../../store/rules/blocks.js';
import type { Block } from '../../store/store.js';
import type { Summary } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { type Held } from '../rounds.js';
import { isUnreachable } from './content.js';
import { nonGetRecords, readRecords, recordsIn } from '../records.js';

/** A longer way from a seed to a page is not traced to its start. */
const MAX_STEPS_BACK = 1000;

export class Reach {
  private readonly rules: Rules;
  private blocks: Block[] | undefined;
  /** The ids of the pages that this job lacks and that an unreachable page used to lead to. */
  private cutOff: DiskMap<string> | undefined;
  /** For each earlier job: the `via` of its POSTs, by their URLs. */
  private readonly viasOfPosts = new Map<OpenedJob, DiskMap<string>>();

  /** `before` is the job that `job` was compared with. */
  constructor(
    private readonly job: OpenedJob,
    private readonly summary: Summary,
    private readonly before: OpenedJob,
  ) {
    this.rules = compileRules(job.settings);
  }

  /** Whether the job would have met a page of an earlier one, if the site still linked to it. */
  async wouldHaveMet(page: Held): Promise<boolean> {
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
    this.blocks ??= await this.job.store.blocks();
    if (this.isBlocked(url)) return false;
    return this.summary.problems + this.summary.blocked + this.blocks.length === 0 || !(await this.isCutOff(page));
  }

  close(): void {
    this.cutOff?.close();
    for (const vias of this.viasOfPosts.values()) vias.close();
  }

  private isBlocked(url: string): boolean {
    return blockFor(this.blocks!, targetOf(url, this.job.settings.ignoreParam)) !== undefined;
  }

  /** Every job knows by which page each URL was first found. A job that kept its links knows the other ways too. */
  private async isCutOff({ job: earlier, record }: Held): Promise<boolean> {
    const idOf = (url: string): string => targetOf(url, this.job.settings.ignoreParam).id;
    this.cutOff ??= await this.pagesBehindUnreachable();
    const passed = [record.url];
    let isCutOff = this.cutOff.get(idOf(record.url)) !== undefined;
    for (let { via } = record; via !== undefined && !isCutOff && passed.length < MAX_STEPS_BACK;) {
      const [now] = await recordsIn(this.job, [{ url: via }]);
      // `via` is only a URL, so the page that led here may have been a POST to it.
      isCutOff = (now ? isUnreachable(now) : this.isBlocked(via)) || this.cutOff.get(idOf(via)) !== undefined;
      if (now) break;
      passed.push(via);
      via = await this.viaOf(earlier, via);
    }
    if (isCutOff) for (const url of passed) this.cutOff.add(idOf(url), url);
    return isCutOff;
  }

  private async viaOf(earlier: OpenedJob, url: string): Promise<string | undefined> {
    const [record] = await recordsIn(earlier, [{ url }]);
    if (record) return record.via;
    let vias = this.viasOfPosts.get(earlier);
    if (!vias) {
      vias = new DiskMap<string>();
      this.viasOfPosts.set(earlier, vias);
      for await (const posts of nonGetRecords(earlier))
        for (const post of posts) if (post.via !== undefined && post.via !== post.url) vias.add(post.url, post.via);
    }
    return vias.get(url);
  }

  private async pagesBehindUnreachable(): Promise<DiskMap<string>> {
    const { job, before } = this;
    const found = new DiskMap<string>();
    const add = (url: string): boolean => found.add(targetOf(url, job.settings.ignoreParam).id, url);
    for await (const records of readRecords(job))
      for (const record of records) if (record.role !== 'check' && isUnreachable(record)) add(record.url);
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
