// Broken links and the pages that hold them. A link is filed under the URL at which its redirects come to grief.
//
// The records are read first, to learn which URLs end badly; then the pages' links, of which only those are looked up.
import { BoundedCache } from '../../bounded-cache.js';
import type { Link } from '../../page/reading.js';
import { identityOf } from '../../policy/identity.js';
import type { OpenedJob } from '../opened-job.js';
import { Listing } from './listing.js';
import { type DeadEnd, type Route, deadEndOf, routesFrom } from './route.js';

const SIEVE_BITS = 2 ** 25;
const CACHED_CHARACTERS = 2_000_000;

export interface Holder {
  page: string;
  /** Empty when all that is known is that the page led there. */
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
  return (hash ^ (hash >>> 16)) & (SIEVE_BITS - 1);
}

export class BrokenLinks {
  readonly listing = new Listing<DeadEnd, Holder>();
  /** A bit for each identity that ends badly. One that is set by chance only costs a look-up. */
  private readonly sieve = new Uint8Array(SIEVE_BITS / 8);
  /** From a link to its dead end's URL, or to null if it has none. */
  private readonly ends = new BoundedCache<string | null>(CACHED_CHARACTERS, (_, url) => 2 * url.length + 80);

  constructor(private readonly job: OpenedJob) {}

  /** `page` is where the crawl found the route's first URL. It counts where notes do not tell more, as for a sitemap. */
  addRoute(route: Route, page: string | undefined): void {
    const end = deadEndOf(route);
    if (!end) return;
    const { url } = route.hops[0]!;
    const bit = this.bitOf(url);
    this.sieve[bit >>> 3]! |= 1 << (bit & 7);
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
      const holders = new Map<string, Holder>();
      for (const { url, text } of links) {
        const end = ends.get(url);
        if (!end) continue;
        if (!holders.has(end)) holders.set(end, { page, links: [] });
        holders.get(end)!.links.push({ href: url, text });
      }
      for (const [end, holder] of holders) this.listing.addMember(end, page, holder);
    }
  }

  private async endsOf(links: Link[]): Promise<Map<string, string | null | undefined>> {
    const ends = new Map(links.map(({ url }) => [url, this.ends.get(url)]));
    const unknown = [...ends.keys()].filter((url) => ends.get(url) === undefined);
    const routes = await routesFrom(this.job, unknown);
    for (const url of unknown) {
      const route = routes.get(url);
      const end = route && deadEndOf(route);
      // A running crawl may have come to it since the records were read.
      if (end) this.listing.add(end.url, end);
      ends.set(url, end?.url);
      this.ends.set(url, end?.url ?? null);
    }
    return ends;
  }

  private mayFail(url: string): boolean {
    const bit = this.bitOf(url);
    return (this.sieve[bit >>> 3]! & (1 << (bit & 7))) !== 0;
  }

  private bitOf(url: string): number {
    return bitFor(identityOf(url, this.job.settings.ignoreParam));
  }
}
