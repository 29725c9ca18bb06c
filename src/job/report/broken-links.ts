// Broken links and the pages that contain them. A link that redirects is listed under the URL that finally fails.
//
// It takes two passes. The records show which URLs fail, and a Bloom filter remembers those. Then each page's links are
// tested against the filter, so that only a few of them have to be looked up in the store.
import { BoundedCache } from '../../bounded-cache.js';
import type { Link } from '../../page/reading.js';
import { identityOf } from '../../policy/identity.js';
import type { OpenedJob } from '../opened-job.js';
import { Listing } from './listing.js';
import { type DeadEnd, type Route, deadEndOf, routesFrom } from './route.js';

const FILTER_BITS = 2 ** 25;
const CACHED_CHARACTERS = 2_000_000;

/** A page that links to a broken URL. */
export interface Referrer {
  page: string;
  /** Empty if the job did not keep the links of the page. */
  links: { href: string; text?: string }[];
}

export interface PageLinks {
  page: string;
  links: Link[];
}

/** FNV-1a, with its well mixed high bits folded into the low ones. */
function bitFor(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 16)) & (FILTER_BITS - 1);
}

export class BrokenLinks {
  readonly listing = new Listing<DeadEnd, Referrer>();
  /** A Bloom filter of the URLs that lead to a failure. A false hit only costs a look-up. */
  private readonly filter = new Uint8Array(FILTER_BITS / 8);
  /** Maps a link to the URL at which it fails, or to null if it works. */
  private readonly ends = new BoundedCache<string | null>(CACHED_CHARACTERS, (_, url) => 2 * url.length + 80);

  constructor(private readonly job: OpenedJob) {}

  /**
   * `page` is where the crawl first found the link. It is listed even if its links were not kept, as a sitemap's are
   * not.
   */
  addRoute(route: Route, page: string | undefined): void {
    const end = deadEndOf(route);
    if (!end) return;
    const { url } = route.hops[0]!;
    const bit = this.bitOf(url);
    this.filter[bit >>> 3]! |= 1 << (bit & 7);
    this.listing.add(end.url, end);
    if (page !== undefined)
      this.listing.addMember(end.url, page, { page, links: url === end.url ? [] : [{ href: url }] }, 1);
  }

  /** Call it after every route has been added. */
  async addPages(pages: PageLinks[]): Promise<void> {
    if (this.listing.isEmpty) return;
    const suspects = pages.map(({ page, links }) => ({ page, links: links.filter(({ url }) => this.mayFail(url)) }));
    const ends = await this.endsOf(suspects.flatMap(({ links }) => links));
    for (const { page, links } of suspects) {
      const referrers = new Map<string, Referrer>();
      for (const { url, text } of links) {
        const end = ends.get(url);
        if (!end) continue;
        if (!referrers.has(end)) referrers.set(end, { page, links: [] });
        referrers.get(end)!.links.push({ href: url, text });
      }
      for (const [end, referrer] of referrers) this.listing.addMember(end, page, referrer);
    }
  }

  private async endsOf(links: Link[]): Promise<Map<string, string | null | undefined>> {
    const ends = new Map(links.map(({ url }) => [url, this.ends.get(url)]));
    const unknown = [...ends.keys()].filter((url) => ends.get(url) === undefined);
    const routes = await routesFrom(this.job, unknown);
    for (const url of unknown) {
      const route = routes.get(url);
      const end = route && deadEndOf(route);
      // A running crawl may have fetched it since the records were read.
      if (end) this.listing.add(end.url, end);
      ends.set(url, end?.url);
      this.ends.set(url, end?.url ?? null);
    }
    return ends;
  }

  private mayFail(url: string): boolean {
    const bit = this.bitOf(url);
    return (this.filter[bit >>> 3]! & (1 << (bit & 7))) !== 0;
  }

  private bitOf(url: string): number {
    return bitFor(identityOf(url, this.job.settings.ignoreParam));
  }
}
