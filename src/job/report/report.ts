// Gathers a job's report in at most two passes over its records. Whatever grows with the job goes into a `Listing`.
import { type PageRecord, isSuccess } from '../../record.js';
import { identityOf } from '../../policy/identity.js';
import { keepsNotes } from '../../policy/settings.js';
import type { Summary } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { BrokenLinks, type PageLinks } from './broken-links.js';
import { Figures } from './figures.js';
import { type Comparison, type Gone, findGone } from './gone.js';
import { Listing } from './listing.js';
import { MissingAnchors } from './missing-anchors.js';
import { type DeadEnd, type Route, deadEndOf, follow, hopOf, isBroken, leadsOn, lookUpEach } from './route.js';

export interface Chain {
  url: string;
  status: number | undefined;
  /** The page on which the crawl found it. */
  via: string | undefined;
  /** Each URL that it leads to in turn. One that was not requested has neither status nor error. */
  hops: DeadEnd[];
  end: 'ok' | 'broken' | 'loop' | 'unchecked';
}

export type Blocked = Pick<PageRecord, 'url' | 'error' | 'via'>;
export type Copy = Pick<PageRecord, 'url' | 'title' | 'bytes'>;
export type Match = Pick<PageRecord, 'url' | 'title' | 'matches' | 'matchesCut' | 'snippets'> & { count: number };

function chainOf(route: Route): Chain {
  const { url, status, via } = route.hops[0]!;
  const last = route.hops.at(-1)!;
  const hops: DeadEnd[] = route.hops.slice(1).map((hop) => ({ url: hop.url, status: hop.status, error: hop.error }));
  if (leadsOn(last)) hops.push({ url: last.redirect! });
  const chain = { url, status, via, hops };
  if (route.loopsTo !== undefined) return { ...chain, end: 'loop' };
  if (deadEndOf(route)) return { ...chain, end: 'broken' };
  return { ...chain, end: leadsOn(last) || last.outcome === 'blocked' ? 'unchecked' : 'ok' };
}

/** A key that puts larger counts first. */
const mostFirst = (count: number, url: string): string => `${(2 ** 48 - count).toString(16).padStart(13, '0')}${url}`;

export class Report {
  readonly figures = new Figures();
  readonly broken: BrokenLinks;
  readonly anchors: MissingAnchors;
  readonly blocked = new Listing<Blocked>();
  readonly redirects = new Listing<Chain>();
  readonly duplicates = new Listing<undefined, Copy>(2);
  readonly matches = new Listing<Match>();
  readonly gone = new Listing<Gone>();
  /** Present if the job was crawled with `since`. */
  comparison: Comparison | undefined;

  /** `summary` is taken before the records are read, so a job that it calls finished has all of them. */
  private constructor(
    readonly job: OpenedJob,
    readonly summary: Summary,
  ) {
    this.broken = new BrokenLinks(job);
    this.anchors = new MissingAnchors(job);
  }

  /** The caller closes it. */
  static async of(job: OpenedJob): Promise<Report> {
    const report = new Report(job, await job.store.summary());
    try {
      await report.gather();
      return report;
    } catch (error) {
      report.close();
      throw error;
    }
  }

  get hasBrokenLinks(): boolean {
    return !this.broken.listing.isEmpty;
  }

  close(): void {
    const { broken, anchors, blocked, redirects, duplicates, matches, gone } = this;
    for (const part of [broken.listing, anchors, blocked, redirects, duplicates, matches, gone]) part.close();
  }

  private async gather(): Promise<void> {
    const { job } = this;
    const { settings } = job;
    for await (const batch of job.store.records()) {
      const routes: Route[] = [];
      for (const { json } of batch) {
        const record = JSON.parse(json) as PageRecord;
        this.addRecord(record);
        if (isBroken(record) || leadsOn(record)) routes.push({ hops: [hopOf(record)] });
      }
      await this.addRoutes(routes);
    }
    if (settings.checkLinks || (keepsNotes(settings) && this.hasBrokenLinks)) await this.readLinks();
    if (settings.since !== undefined) this.comparison = await findGone(job, settings.since, this.summary, this.gone);
  }

  private addRecord(record: PageRecord): void {
    const { url, title, bytes, digest, matches, matchesCut, snippets, error, via } = record;
    this.figures.add(record);
    if (record.outcome === 'blocked') this.blocked.add(url, { url, error, via });
    if (digest && bytes && isSuccess(record.status) && !record.role)
      this.duplicates.addMember(digest, url, { url, title, bytes });
    const count = matches ? Object.values(matches).reduce((sum, each) => sum + each, 0) : 0;
    if (count > 0) this.matches.add(mostFirst(count, url), { url, title, count, matches, matchesCut, snippets });
  }

  private async addRoutes(routes: Route[]): Promise<void> {
    const { job } = this;
    const idOf = (url: string | undefined): string | undefined => url && identityOf(url, job.settings.ignoreParam);
    await follow(job, routes);
    const vias = routes.flatMap(({ hops }) => hops[0]!.via ?? []);
    const redirectsOfVias = await lookUpEach(job, vias, ({ record }) => idOf(record?.redirect));
    for (const route of routes) {
      const { url, via, redirect } = route.hops[0]!;
      const isRedirectTarget = via !== undefined && redirectsOfVias.get(via) === idOf(url);
      this.broken.addRoute(route, isRedirectTarget ? undefined : via);
      if (isRedirectTarget || redirect === undefined) continue;
      const chain = chainOf(route);
      this.redirects.add(mostFirst(chain.hops.length, url), chain);
    }
  }

  private async readLinks(): Promise<void> {
    const { store, settings } = this.job;
    for await (const batch of store.records({ notes: true })) {
      const pages: PageLinks[] = [];
      for (const { json, notes } of batch) {
        if (!notes) continue;
        const page = { page: (JSON.parse(json) as PageRecord).url, links: notes.links };
        pages.push(page);
        if (settings.checkLinks) this.anchors.addPage(page, notes.anchors);
      }
      await this.broken.addPages(pages);
    }
    await this.anchors.finish();
  }
}
