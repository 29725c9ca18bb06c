// Holds a site's sitemaps against its pages: entries that cannot be indexed, and entries that no page links to.
//
// A job keeps no sitemap. But what a sitemap lists is at depth 0, so the store gives the sitemap as the way to it. A
// seed is at depth 0 already, and is never known to be listed.
import { BoundedCache } from '../../../base/bounded-cache.js';
import { targetOf } from '../../../policy/candidate.js';
import type { PageRecord } from '../../../record.js';
import type { OpenedJob } from '../../opened-job.js';
import { lookUpEach, chainsFrom } from '../../redirect-chain.js';
import type { PageLinks } from './link-findings.js';
import { Listing } from './listing.js';
import type { Seo } from './seo.js';
import type { Site } from './site.js';

const CACHED_CHARACTERS = 4_000_000;

export class SitemapAudit {
  /** A page that may be indexed has a head, and its members say what leads to it. */
  private readonly pages = new Listing<string | undefined, 'sitemap' | 'link'>();
  /** The links whose targets are known to be linked to. */
  private readonly noted = new BoundedCache<true>(CACHED_CHARACTERS, (_, url) => url.length + 60);

  constructor(
    private readonly job: OpenedJob,
    private readonly site: Site,
    private readonly seo: Seo,
  ) {}

  async addRecords(records: PageRecord[], indexable: PageRecord[]): Promise<void> {
    for (const { url } of indexable) this.pages.add(url, url);
    for (const [url, chain] of await chainsFrom(this.job, await this.listedAmong(records))) {
      if (!chain) continue;
      const obstacle = this.seo.obstacleOn(chain);
      if (obstacle) this.seo.add('bad-sitemap-entry', url, `It ${obstacle}.`);
      else this.pages.addMember(chain.hops.at(-1)!.url, 'sitemap', 'sitemap');
    }
  }

  /** A link counts for the page at which its redirects end, unless that is the page which contains it. */
  async addPages(pages: PageLinks[]): Promise<void> {
    const fresh = pages.flatMap(({ page, links }) =>
      links.filter(({ url }) => !this.noted.get(url)).map(({ url }) => ({ page, url })),
    );
    const chains = await chainsFrom(
      this.job,
      fresh.map(({ url }) => url),
    );
    for (const { page, url } of fresh) {
      const target = chains.get(url)?.hops.at(-1)!.url;
      if (target === page || this.noted.get(url)) continue;
      this.noted.set(url, true);
      if (target !== undefined) this.pages.addMember(target, 'link', 'link');
    }
  }

  /** Call it once, and only if the links of every page have been added. */
  async findOrphans(): Promise<void> {
    const { home } = this.site;
    for await (const { head: url, first: leads } of this.pages.entries()) {
      const isHome = url === home || url === `${home}index.html`;
      if (url !== undefined && !isHome && leads.includes('sitemap') && !leads.includes('link'))
        this.seo.add('orphan', url);
    }
  }

  close(): void {
    this.pages.close();
  }

  private async listedAmong(records: PageRecord[]): Promise<string[]> {
    const { store, settings } = this.job;
    const urls = records.filter(({ role }) => role !== 'check').map(({ url }) => url);
    const vias = await lookUpEach(this.job, urls, ({ depth, via }) => (depth === 0 ? via : undefined));
    const sources = [...new Set(vias.values())].filter((via) => via !== undefined);
    const states = await store.lookUp(sources.map((via) => targetOf(via, settings.ignoreParam, 'sitemap')));
    const sitemaps = new Set<string | undefined>(sources.filter((_, n) => states[n]));
    return urls.filter((url) => sitemaps.has(vias.get(url)));
  }
}
