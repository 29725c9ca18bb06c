// Gathers a job's report in at most two passes over its records. Whatever grows with the job goes into a `Listing`.
import { keepsNotes } from '../../options/settings.js';
import { identityOf } from '../../policy/identity.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import type { Gone } from '../changes/fates.js';
import type { OpenedJob } from '../opened-job.js';
import { type RedirectChain, follow, isBroken, lookUpRequests, visitorsHopOf } from '../redirect-chain.js';
import { ChainJudge } from './findings/chain-judge.js';
import { Figures } from './findings/figures.js';
import { type ChangedPage, type Comparison, findChanges } from './findings/changes.js';
import { LinkFindings } from './findings/link-findings.js';
import { Listing, mostFirst } from './findings/listing.js';
import { MissingAnchors } from './findings/missing-anchors.js';
import { Seo } from './findings/seo.js';
import { Site } from './findings/site.js';
import { SitemapAudit } from './findings/sitemap-audit.js';
import type { ReportRules } from './options.js';
import { readNotedRecords, readRecords } from '../records.js';

export type Duplicate = Pick<PageRecord, 'url' | 'title' | 'bytes'>;
export type { ChangedPage };
export type Match = Pick<PageRecord, 'url' | 'title' | 'matches' | 'truncated' | 'snippets'> & { count: number };

const mayHaveFinding = (record: PageRecord): boolean =>
  isBroken(record) ||
  record.outcome === 'blocked' ||
  (record.redirect ?? record.refreshesTo) !== undefined ||
  record.challenge === true;

/** A folder's check that was stored in format 2 began at a list of its files, which was never a page of the site. */
const isFileList = (url: string | undefined): boolean => url?.endsWith('/?dragline-file-list') === true;

export class Report {
  readonly figures = new Figures();
  readonly site: Site;
  readonly links: LinkFindings;
  readonly anchors: MissingAnchors;
  /** Present if the job was crawled with `meta`. */
  readonly seo: Seo | undefined;
  readonly duplicates = new Listing<undefined, Duplicate>(2);
  readonly matches = new Listing<Match>();
  readonly changes = new Listing<ChangedPage>();
  readonly gone = new Listing<Gone>();
  /** Present if the job was crawled with `since`. */
  comparison: Comparison | undefined;
  private readonly sitemaps: SitemapAudit | undefined;

  /** `summary` is taken before the records are read, so a job that it calls finished has all of them. */
  private constructor(
    readonly job: OpenedJob,
    readonly summary: Summary,
    { ignore = [], accept }: ReportRules,
  ) {
    const { settings } = job;
    this.site = new Site(job);
    const judge = new ChainJudge(this.site, { accept, ignore: [...ignore, ...(settings.check?.ignore ?? [])] });
    this.anchors = new MissingAnchors(job, judge);
    this.seo = settings.meta ? new Seo(job, this.site, judge, (url) => this.links.addSoft404(url)) : undefined;
    this.links = new LinkFindings(job, this.site, judge, this.seo?.listings['soft-404']);
    this.sitemaps = this.seo && settings.sitemaps ? new SitemapAudit(job, this.site, this.seo) : undefined;
  }

  /** The caller closes it. */
  static async of(job: OpenedJob, rules: ReportRules = {}): Promise<Report> {
    const report = new Report(job, await job.store.summary(), rules);
    try {
      await report.gather();
      return report;
    } catch (error) {
      report.close();
      throw error;
    }
  }

  /** A page is an orphan only if no page at all links to it, so every page's links have to be known. */
  get knowsOrphans(): boolean {
    return keepsNotes(this.job.settings) && this.summary.state === 'finished' && !this.summary.skipped.depth;
  }

  close(): void {
    const { links, anchors, seo, sitemaps, duplicates, matches, changes, gone } = this;
    for (const part of [links, anchors, seo, sitemaps, duplicates, matches, changes, gone]) part?.close();
  }

  private async gather(): Promise<void> {
    const { job } = this;
    const { settings } = job;
    for await (const records of readRecords(job)) await this.addRecords(records.filter(({ url }) => !isFileList(url)));
    await this.seo?.finish();
    if (keepsNotes(settings)) await this.readLinks();
    if (this.knowsOrphans) await this.sitemaps?.findOrphans();
    if (settings.since !== undefined) this.comparison = await findChanges(job, this.summary, this);
  }

  private async addRecords(records: PageRecord[]): Promise<void> {
    for (const record of records) {
      if (isFileList(record.via)) delete record.via;
      this.addRecord(record);
    }
    await this.addChains(records.filter(mayHaveFinding).map((record) => ({ hops: [visitorsHopOf(record)] })));
    const indexable = await this.seo?.addRecords(records);
    await this.sitemaps?.addRecords(records, indexable!);
  }

  private addRecord(record: PageRecord): void {
    const { url, title, bytes, digest, matches, truncated, snippets, role } = record;
    const { site, figures } = this;
    if (site.isOtherName(record)) return;
    figures.add(record);
    if (!site.folder) site.home = figures.home ?? site.home;
    if (digest && bytes && isSuccess(record.status) && !role && !record.refreshesTo)
      this.duplicates.addMember(record.renderedDigest ?? digest, url, { url, title, bytes });
    const count = matches ? Object.values(matches).reduce((sum, each) => sum + each, 0) : 0;
    if (count > 0) this.matches.add(mostFirst(count, url), { url, title, count, matches, truncated, snippets });
  }

  private async addChains(chains: RedirectChain[]): Promise<void> {
    const { job } = this;
    const idOf = (url: string | undefined): string | undefined => url && identityOf(url, job.settings.ignoreParam);
    await follow(job, chains);
    // Only the same POST can have redirected to a POST.
    const vias = chains.map(({ hops }) => ({ ...hops[0]!, url: hops[0]!.via ?? hops[0]!.url }));
    const sources = await lookUpRequests(job, vias, ({ record }) => record && visitorsHopOf(record));
    for (const [n, chain] of chains.entries()) {
      const { url, via } = chain.hops[0]!;
      const source = via === undefined ? undefined : sources[n];
      // An outside page leads on only by a redirect, even if its latest answer was none, as after it has set a cookie.
      this.links.addChain(chain, source?.role === 'check' || idOf(source?.redirect) === idOf(url));
    }
  }

  private async readLinks(): Promise<void> {
    const { settings } = this.job;
    for await (const batch of readNotedRecords(this.job)) {
      const pages = batch.flatMap(([{ url }, notes]) => (isFileList(url) ? [] : { page: url, ...notes }));
      if (settings.checkLinks) await this.anchors.addPages(pages);
      await this.links.addPages(pages);
      await this.sitemaps?.addPages(pages);
    }
    await this.anchors.finish();
  }
}

/** For a crawl's closing summary. It leaves out the work that only the other findings need. */
export async function countBrokenLinks(job: OpenedJob): Promise<number> {
  const settings = {
    ...job.settings,
    links: keepsNotes(job.settings),
    checkLinks: false,
    meta: false,
    since: undefined,
  };
  const report = await Report.of({ ...job, settings });
  try {
    return await report.links.broken.count();
  } finally {
    report.close();
  }
}
