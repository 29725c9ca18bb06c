// How far a round got. That it never met a link to a page says something only if its options allow that page, and no
// undecided page stood in the way.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { DiskMap } from '../../base/disk-map.js';
import { targetOf, targetOfRecord } from '../../policy/candidate.js';
import { hostOf, pathOf } from '../../policy/identity.js';
import { type Rules, compileRules, judge } from '../../policy/ruling.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import type { CopySource } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { problemUrls, unreadSitemaps } from '../queues/frontier.js';
import { type RecordKey, recordsIn } from '../records.js';
import { isUndecided, wasThere } from './answers.js';
import { linksIntoSite } from './in-place.js';

/** A longer way from a seed to a page is not traced to its start. */
const MAX_STEPS_BACK = 1000;
/** The embedded store answers at once, and a signal must still get its turn. */
const PAGES_PER_TURN = 500;

export class Reach {
  private readonly rules: Rules;
  /** The undecided pages, and those that the round lacks and that an undecided page used to lead to. */
  private readonly cutOff = new DiskMap<RecordKey>();
  private isTraced = false;
  private hasUndecidedSeed = false;
  private lacksSitemaps: boolean | undefined;
  /** The `via` of the earlier round's POSTs, by their URLs. */
  private viasOfPosts: DiskMap<string> | undefined;
  /** The problem pages that are new in this round, by the page that led to them. */
  private newProblems: DiskMap<string> | undefined;

  /** `undecided` gives the earlier round's copies of the pages that this one met a link to, and could not decide. */
  constructor(
    private readonly job: OpenedJob,
    private readonly summary: Summary,
    private readonly before: CopySource,
    private readonly undecided: () => AsyncIterable<PageRecord[]>,
    private readonly stop: AbortSignal | undefined,
  ) {
    this.rules = compileRules(job.settings);
  }

  /** Whether the job's options let it find a page as the earlier job did. */
  isSought({ url, depth, via, role, contentType = '' }: PageRecord): boolean {
    const { settings } = this.job;
    const earlier = this.before.settings;
    // Sitemaps lead to pages that no link does, and a file on the site's own host may have been found only as an asset.
    if (earlier.sitemaps && !settings.sitemaps) return false;
    if (earlier.assets && !settings.assets && !contentType.includes('html')) return false;
    if (settings.maxDepth < earlier.maxDepth && depth > settings.maxDepth + (role === 'asset' ? 1 : 0)) return false;
    if (isDeepStrictEqual([settings.include, settings.exclude], [earlier.include, earlier.exclude])) return true;
    return (
      (depth === 0 && via === undefined) ||
      judge(targetOf(url, settings.ignoreParam), role === 'asset' ? 'asset' : 'link', true, this.rules).admit
    );
  }

  /** For a page that the round has not met. Calls must not overlap. */
  async isCutOff(page: PageRecord): Promise<boolean> {
    const { seedsUnread, skipped, pending } = this.summary;
    if (seedsUnread || skipped.sitemap) return true;
    // Nobody knows where a pending page leads now. It may be the next page of a list that has grown.
    if (pending > 0 && (await this.job.store.queue(hostOf(page.url)))?.pending) return true;
    if (!this.isTraced) await this.traceForward();
    return this.has(page) || this.traceBack(page);
  }

  /**
   * The page by which one that was found on `via` might be found now. Nobody knows where a new page that failed leads. It
   * may be the next page of a list that has grown, so it takes the place of the page that links to it.
   */
  async viaNow(via: string | undefined): Promise<string | undefined> {
    if (via === undefined || this.summary.problems === 0) return via;
    this.newProblems ??= await this.findNewProblems();
    return this.newProblems.get(via) ?? via;
  }

  close(): void {
    this.cutOff.close();
    this.newProblems?.close();
    this.viasOfPosts?.close();
  }

  private idOf(request: RecordKey): string {
    return targetOfRecord(request, this.job.settings.ignoreParam).id;
  }

  private has(request: RecordKey): boolean {
    return this.cutOff.get(this.idOf(request)) !== undefined;
  }

  private add({ url, method, requestBody }: RecordKey): void {
    this.cutOff.add(this.idOf({ url, method, requestBody }), { url, method, requestBody });
    // `via` is only a URL, so a POST has to be found by that too.
    if (method !== undefined) this.add({ url });
  }

  private async findNewProblems(): Promise<DiskMap<string>> {
    const found = new DiskMap<string>();
    for await (const targets of problemUrls(this.job)) {
      for (const state of await this.job.store.lookUp(targets)) {
        const { url, via, change, role, method } = state?.record ?? {};
        if (change === 'new' && via !== undefined && !role && !method) found.add(via, url!);
      }
    }
    return found;
  }

  /** Follows the links that the undecided pages had, if the earlier round kept them. */
  private async traceForward(): Promise<void> {
    this.isTraced = true;
    for await (const pages of this.undecided()) {
      for (const page of pages) this.add(page);
      this.hasUndecidedSeed ||= pages.some(({ depth }) => depth === 0);
    }
    let traced = 0;
    // The loop also meets the pages that it adds.
    for (const page of this.cutOff.values()) {
      if (++traced % PAGES_PER_TURN === 0) await nextTurn();
      this.stop?.throwIfAborted();
      const [copy] = await this.before.lookUp([page]);
      const redirect = copy?.record.redirect;
      const leads = redirect === undefined ? (copy?.notes?.links ?? []) : [{ url: redirect }];
      const links = leads.filter((link) => !this.has(link));
      const now = await recordsIn(this.job, links);
      for (const [n, link] of links.entries()) if (!now[n]) this.add(link);
    }
  }

  /** Every job knows by which page each URL was first found, even by a program's `enqueue`. */
  private async traceBack(page: PageRecord): Promise<boolean> {
    const passed: RecordKey[] = [page];
    let isCutOff = false;
    for (let { via } = page; via !== undefined && !isCutOff && passed.length < MAX_STEPS_BACK;) {
      const [now] = await recordsIn(this.job, [{ url: via }]);
      isCutOff =
        this.has({ url: via }) ||
        (now ? isUndecided(now) || (await this.isSiteMissing(now, page)) : await this.isUnreadSitemap(via));
      if (now) break;
      passed.push({ url: via });
      via = await this.viaNow(await this.viaOf(via));
    }
    if (isCutOff) for (const each of passed) this.add(each);
    return isCutOff;
  }

  /**
   * A server that has lost its site, as after a bad deployment, answers 404 for the seed. That tells nothing of the pages
   * behind it, and nor does a holding page that follows.
   */
  private async isSiteMissing(seed: PageRecord, page: PageRecord): Promise<boolean> {
    if (seed.depth > 0) return false;
    const { store, settings } = this.job;
    if (!wasThere(seed))
      return (
        pathOf(seed.url) === '/' || !Object.keys(this.summary.statuses).some((status) => isSuccess(Number(status)))
      );
    if (!page.inherited || seed.redirect !== undefined) return false;
    const [last] = await this.before.lookUp([seed]);
    if (!last || linksIntoSite(last) > 0) return false;
    const [now] = await store.lookUp([targetOfRecord(seed, settings.ignoreParam)], { notes: true });
    return linksIntoSite({ record: seed, notes: now?.notes }) === 0;
  }

  /** For a `via` that the round has no record of. A sitemap has no record in any round. */
  private async isUnreadSitemap(url: string): Promise<boolean> {
    const { store, settings } = this.job;
    if (!settings.sitemaps) return false;
    const [state] = await store.lookUp([targetOf(url, settings.ignoreParam, 'sitemap')]);
    if (state && state.state !== 'done') return true;
    if (!state && (await this.before.lookUp([{ url }]))[0]) return false;
    // A sitemap is looked for only once its site has answered, or its index has been read.
    return (!state && this.hasUndecidedSeed) || (this.lacksSitemaps ??= await this.missesASitemap());
  }

  /** Some sitemap could not be read, or none was found, as while a site builds them anew. */
  private async missesASitemap(): Promise<boolean> {
    const { sitemaps = 0, absentSitemaps = 0 } = this.summary.counts;
    if (sitemaps === 0 && absentSitemaps > 0) return true;
    return !(await unreadSitemaps(this.job).next()).done;
  }

  private async viaOf(url: string): Promise<string | undefined> {
    const [copy] = await this.before.lookUp([{ url }]);
    if (copy) return copy.record.via;
    if (!this.viasOfPosts) {
      this.viasOfPosts = new DiskMap<string>();
      for await (const copies of this.before.all())
        for (const { url: to, method, via } of copies)
          if (method !== undefined && via !== undefined && via !== to) this.viasOfPosts.add(to, via);
    }
    return this.viasOfPosts.get(url);
  }
}
