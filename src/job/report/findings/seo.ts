// The audit: faults that keep a page from doing well in search engines. Each is a plain fact about a page, and only
// pages that may be indexed are held to them.
import { identityOf } from '../../../policy/identity.js';
import type { PageRecord } from '../../../record.js';
import type { OpenedJob } from '../../opened-job.js';
import { type RedirectChain, lookUpEach, chainsFrom } from '../../redirect-chain.js';
import type { ChainJudge } from './chain-judge.js';
import { isHtmlPage } from './figures.js';
import type { Referrer } from './link-findings.js';
import { Listing } from './listing.js';
import type { Site } from './site.js';
import { soft404Heading } from './soft-404.js';

/** The most harmful come first. */
export const SEO_KINDS = {
  'soft-404': {
    title: 'Pages that say "not found" but answer 200',
    why: 'Search engines and link checkers take them for real pages. Answer 404 or 410.',
  },
  'bad-canonical': {
    title: 'Bad canonical links',
    why: 'A page that points to a canonical URL which cannot be indexed may drop out of search results with it.',
  },
  'bad-sitemap-entry': {
    title: 'Bad sitemap entries',
    why: 'A sitemap should list only pages that can be indexed, or search engines spend their visits on the others.',
  },
  'one-way-hreflang': {
    title: 'One-way hreflang links',
    why: 'Search engines ignore a translation unless it names the page in return.',
  },
  orphan: {
    title: 'Orphan pages',
    why: 'A sitemap lists them but no other page links to them, so visitors cannot find them.',
  },
  'missing-title': {
    title: 'Pages with no title',
    why: 'The title is the headline of a search result, and the name of a tab or bookmark.',
  },
  'duplicate-title': {
    title: 'Pages that share a title',
    why: 'People cannot tell them apart in search results, and search engines may show only one.',
  },
  'missing-description': {
    title: 'Pages with no description',
    why: 'Search results and link previews then show whatever text they find.',
  },
  'duplicate-description': {
    title: 'Pages that share a description',
    why: 'It cannot describe them all, so search engines tend to replace it.',
  },
  'missing-h1': {
    title: 'Pages with no h1 heading',
    why: 'Screen readers and search engines use it to learn what a page is about.',
  },
} as const;

export type SeoKind = keyof typeof SEO_KINDS;

export interface SeoFinding {
  kind: SeoKind;
  url: string;
  detail?: string;
}

/** Static hosts serve this file for missing paths, with the status 404. */
const FOLDER_ERROR_PAGE = /\/404(?:\/index)?\.html$/;

export class Seo {
  readonly listings = Object.fromEntries(Object.keys(SEO_KINDS).map((kind) => [kind, new Listing()])) as Record<
    SeoKind,
    Listing<SeoFinding, Referrer>
  >;
  /** Pages that were not audited because their canonical URL is on another host. */
  canonicalElsewhere = 0;
  /** The members are the pages that have the text. */
  private readonly texts = {
    'duplicate-title': new Listing<string, string>(2),
    'duplicate-description': new Listing<string, string>(2),
  };

  constructor(
    private readonly job: OpenedJob,
    private readonly site: Site,
    private readonly judge: ChainJudge,
    private readonly onSoft404: (url: string) => void,
  ) {}

  add(kind: SeoKind, url: string, detail?: string): void {
    if (!this.judge.isIgnored(url)) this.listings[kind].add(url, { kind, url, detail });
  }

  /** Returns the records of the pages that may be indexed. */
  async addRecords(records: PageRecord[]): Promise<PageRecord[]> {
    const isErrorPage = (url: string): boolean => this.site.isInFolder(url) && FOLDER_ERROR_PAGE.test(url);
    const pages = await this.withoutCopies(
      records.filter(
        (record) =>
          isHtmlPage(record) && record.meta && !record.noindex && !record.refreshesTo && !isErrorPage(record.url),
      ),
    );
    for (const page of pages) this.addPage(page);
    await this.addHreflangs(pages.filter(({ meta }) => meta?.alternates?.length));
    return pages;
  }

  /** Call it once, after every record has been added. */
  async finish(): Promise<void> {
    for (const [kind, texts] of Object.entries(this.texts)) {
      for await (const { head, count, first, members } of texts.entries()) {
        const more = count > 2 ? ` and ${count - 2} more` : '';
        for await (const urls of members()) {
          for (const url of urls) {
            const other = this.site.showShort(first.find((page) => page !== url)!);
            this.add(kind as SeoKind, url, `“${head}”, as on ${other}${more}`);
          }
        }
      }
    }
  }

  /** Says why search engines cannot index the URL where `chain` starts, or returns undefined. */
  obstacleOn(chain: RedirectChain): string | undefined {
    const fault = this.judge.faultOf(chain);
    const last = chain.hops.at(-1)!;
    if (this.judge.ignores(chain)) return undefined;
    if (fault?.kind === 'broken') return `is broken (${fault.end.error?.code ?? fault.end.status})`;
    if (this.judge.redirectsIn(chain).length > 0)
      return `redirects to ${this.site.showShort(last.redirect ?? last.url)}`;
    return last.noindex ? 'is noindex' : undefined;
  }

  close(): void {
    for (const listing of [...Object.values(this.listings), ...Object.values(this.texts)]) listing.close();
  }

  private isSame(url: string, other: string): boolean {
    const { ignoreParam } = this.job.settings;
    return identityOf(url, ignoreParam) === identityOf(other, ignoreParam);
  }

  /** Leaves out the pages that name another as their canonical, and checks that other. */
  private async withoutCopies(pages: PageRecord[]): Promise<PageRecord[]> {
    const namesOther = ({ url, canonical }: PageRecord): boolean => !!canonical && !this.isSame(url, canonical);
    const chains = await chainsFrom(
      this.job,
      pages.filter(namesOther).map(({ canonical }) => canonical!),
    );
    return pages.filter((page) => {
      if (!namesOther(page)) return true;
      const chain = chains.get(page.canonical!);
      const obstacle = chain && this.obstacleOn(chain);
      if (obstacle) this.add('bad-canonical', page.url, `${this.site.showShort(page.canonical!)} ${obstacle}`);
      if (!this.site.isOwn(page.canonical!)) this.canonicalElsewhere++;
      // In a folder, `guide/` is only another name for `guide/index.html`.
      return !obstacle && chain?.hops.at(-1)!.url === page.url;
    });
  }

  private addPage({ url, title, meta = {} }: PageRecord): void {
    if (this.judge.isIgnored(url)) return;
    const notFound = soft404Heading(url, [title, meta.h1?.[0]]);
    if (notFound !== undefined) {
      this.onSoft404(url);
      return this.add('soft-404', url, `“${notFound}”`);
    }
    if (!title) this.add('missing-title', url);
    if (!meta.description) this.add('missing-description', url);
    if (!meta.h1?.length) this.add('missing-h1', url);

    // Versions of one page for several regions rightly have the same title.
    const region = meta.alternates?.find((alternate) => this.isSame(alternate.url, url))?.hreflang;
    const note = (texts: Listing<string, string>, text: string): void => {
      const key = JSON.stringify([text, region]);
      texts.add(key, text);
      texts.addMember(key, url, url);
    };
    if (title) note(this.texts['duplicate-title'], title);
    if (meta.description) note(this.texts['duplicate-description'], meta.description);
  }

  private async addHreflangs(pages: PageRecord[]): Promise<void> {
    const alternatesOf = ({ meta }: PageRecord): string[] => meta?.alternates?.map(({ url }) => url) ?? [];
    const ends = await this.endsOf(pages.flatMap(alternatesOf));
    // Only a page that the crawl has read can be said to lack a link.
    const theirs = await lookUpEach(this.job, ends.values(), ({ record }) =>
      record && isHtmlPage(record) ? alternatesOf(record) : undefined,
    );
    const theirEnds = await this.endsOf([...theirs.values()].flatMap((urls) => urls ?? []));
    for (const page of pages) {
      const silent = alternatesOf(page)
        .map((url) => ends.get(url))
        .filter((other) => other !== undefined && other !== page.url && !this.judge.isIgnored(other))
        .filter((other) => theirs.get(other!)?.every((url) => theirEnds.get(url) !== page.url))
        .map((other) => this.site.showShort(other!));
      if (silent.length > 0) this.add('one-way-hreflang', page.url, `not named by ${[...new Set(silent)].join(', ')}`);
    }
  }

  /** Maps each URL that has a record to the URL at which its redirects end. */
  private async endsOf(urls: string[]): Promise<Map<string, string>> {
    const chains = [...(await chainsFrom(this.job, urls))];
    return new Map(chains.flatMap(([url, chain]) => (chain ? [[url, chain.hops.at(-1)!.url]] : [])));
  }
}
