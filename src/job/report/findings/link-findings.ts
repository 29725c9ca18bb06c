// The links that are broken, unverified, blocked or redirected, each with every page that contains it. A link that
// redirects to a fault is listed under the URL that has the fault.
//
// It takes two passes. The records show which URLs have a finding, and a Bloom filter remembers those. Then each page's
// links are tested against the filter, so that only a few of them have to be looked up in the store.
import { BoundedCache } from '../../../base/bounded-cache.js';
import type { Link } from '../../../page/reading.js';
import { LEADS_OUT } from '../../../policy/check.js';
import { identityOf, originOf, pathOf } from '../../../policy/identity.js';
import type { PageNotes } from '../../../record.js';
import type { OpenedJob } from '../../opened-job.js';
import { type DeadEnd, type RedirectChain, leadsOn, chainsFrom } from '../../redirect-chain.js';
import type { Fault, ChainJudge } from './chain-judge.js';
import { Listing, mostFirst } from './listing.js';
import type { Site } from './site.js';

const NO_URL = { code: 'malformed', message: 'It is not a valid URL.' } as const;
const FILTER_BITS = 2 ** 25;
const CACHED_CHARACTERS = 2_000_000;
/** Any further ones are listed without the pages that link to them. */
const MAX_SOFT_404S = 50_000;

/** One link on a page, as its author can find it in the source. */
export interface SourceLink {
  /** Resolved. A malformed link has none. */
  href?: string;
  /** As the page spells it, where that differs. */
  written?: string;
  text?: string;
  /** In a checked folder, unless a script made the link. */
  line?: number;
}

/** A page that links to a URL with a finding. */
export interface Referrer {
  page: string;
  /** Empty if the job did not keep the links of the page. */
  links: SourceLink[];
}

export type PageLinks = { page: string } & PageNotes;

/** A redirect, and where it ends. */
export interface Redirect {
  url: string;
  /** 200 if the page itself sends the browser on. */
  status: number | undefined;
  /** The line of a folder's `_redirects` that makes it. */
  ruleLine?: number;
  /** The page on which the crawl found it. */
  via: string | undefined;
  /** Each URL that it leads to in turn. One that was not requested has neither status nor error. */
  hops: DeadEnd[];
  end: 'ok' | 'broken' | 'loop' | 'unchecked';
}

/** Which list a link's finding is in, and under which key. */
interface Filing {
  list: Fault['kind'] | 'redirects' | 'soft404s';
  key: string;
}

/** FNV-1a, with its well mixed high bits folded into the low ones. */
function bitFor(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 16)) & (FILTER_BITS - 1);
}

function redirectOf({ hops, loopsTo }: RedirectChain, fault: Fault | undefined): Redirect {
  const { url, status, ruleLine, via } = hops[0]!;
  const last = hops.at(-1)!;
  const later: DeadEnd[] = hops.slice(1).map((hop) => ({ url: hop.url, status: hop.status, error: hop.error }));
  if (leadsOn(last)) later.push({ url: last.redirect! });
  const redirect = { url, status, ruleLine, via, hops: later };
  if (loopsTo !== undefined) return { ...redirect, end: 'loop' };
  if (fault?.kind === 'broken') return { ...redirect, end: 'broken' };
  return { ...redirect, end: fault || leadsOn(last) ? 'unchecked' : 'ok' };
}

/** Whether a relative link has more `../` than its page has directories. Browsers drop the extra ones. */
function climbsPastRoot(written: string, page: string): boolean {
  if (!/^\.\.?\/|^\w[^:]*\/\.\.\//.test(written)) return false;
  const root = `${originOf(page)}/root`;
  return !new URL(written, root + pathOf(page)).href.startsWith(`${root}/`);
}

export class LinkFindings {
  readonly broken = new Listing<DeadEnd, Referrer>();
  readonly unverified = new Listing<DeadEnd, Referrer>();
  readonly blocked = new Listing<DeadEnd & { via?: string }, Referrer>();
  readonly redirects = new Listing<Redirect, Referrer>();
  /** A Bloom filter of the URLs that lead to a finding. A false hit only costs a look-up. */
  private readonly filter = new Uint8Array(FILTER_BITS / 8);
  private readonly soft404Urls = new Set<string>();
  private readonly filings = new BoundedCache<Filing[]>(CACHED_CHARACTERS, (_, url) => 3 * url.length + 120);

  constructor(
    private readonly job: OpenedJob,
    private readonly site: Site,
    private readonly judge: ChainJudge,
    /** The audit's list, to which the pages that link to each are added. */
    readonly soft404s: Listing<unknown, Referrer> | undefined,
  ) {}

  get isEmpty(): boolean {
    return [this.broken, this.unverified, this.blocked, this.redirects].every(({ isEmpty }) => isEmpty);
  }

  /**
   * The page where the crawl first found the URL is listed even if its links were not kept, as a sitemap's are not. The
   * target of a redirect is listed only by way of the links that lead to it.
   */
  addChain(chain: RedirectChain, isRedirectTarget: boolean): void {
    const { url, via } = chain.hops[0]!;
    this.addToFilter(url);
    for (const { list, key } of this.file(chain, !isRedirectTarget)) {
      if (isRedirectTarget || via === undefined || list === 'soft404s') continue;
      const isDirect = list === 'redirects' || key === url;
      this[list].addMember(key, via, { page: via, links: isDirect ? [] : [{ href: url }] }, 1);
    }
  }

  addSoft404(url: string): void {
    this.addToFilter(url);
    if (this.soft404Urls.size < MAX_SOFT_404S) this.soft404Urls.add(url);
  }

  /** Call it after every chain has been added. */
  async addPages(pages: PageLinks[]): Promise<void> {
    for (const page of pages) this.addMalformed(page);
    const suspects = pages.map(({ page, links }) => ({
      page,
      links: links.filter(({ url }) => this.mayBeListed(url)),
    }));
    const filings = await this.filingsOf(suspects.flatMap(({ links }) => links));
    for (const { page, links } of suspects) {
      const found = new Map<string, Filing & Referrer>();
      for (const { url, written, text, places } of links) {
        for (const filing of filings.get(url)!) {
          const name = `${filing.list} ${filing.key}`;
          if (!found.has(name)) found.set(name, { ...filing, page, links: [] });
          for (const place of places ?? [{ written, text, line: undefined }])
            found.get(name)!.links.push({ href: url, written: place.written, text: place.text, line: place.line });
          if (filing.list === 'broken' && written && this.site.isInFolder(url) && climbsPastRoot(written, page))
            this.broken.add(filing.key, { url: filing.key, error: LEADS_OUT }, 0);
        }
      }
      for (const { list, key, ...referrer } of found.values()) this[list]!.addMember(key, page, referrer);
    }
  }

  close(): void {
    for (const listing of [this.broken, this.unverified, this.blocked, this.redirects]) listing.close();
  }

  private addMalformed({ page, malformed = [] }: PageLinks): void {
    const found = new Map<string, Filing & Referrer>();
    for (const { written, text, line, url = written, error = NO_URL, isBlocked } of malformed) {
      if (this.judge.isIgnored(url) || this.judge.isIgnored(written)) continue;
      const [list, key] = [isBlocked ? 'blocked' : 'broken', JSON.stringify(url).slice(1, -1)] as const;
      this[list].add(key, { url, error }, 0);
      if (!found.has(list + key)) found.set(list + key, { list, key, page, links: [] });
      found.get(list + key)!.links.push({ href: url === written ? undefined : url, written, text, line });
    }
    for (const { list, key, ...referrer } of found.values()) this[list]!.addMember(key, page, referrer);
  }

  /** Adds the chain's findings to their lists, as yet without pages. */
  private file(chain: RedirectChain, withRedirect: boolean): Filing[] {
    const filings: Filing[] = [];
    const fault = this.judge.faultOf(chain);
    if (fault) {
      const { kind, end } = fault;
      if (kind === 'blocked') this.blocked.add(end.url, { ...end, via: chain.hops.at(-1)!.via });
      else this[kind].add(end.url, end);
      filings.push({ list: kind, key: end.url });
    }
    const { url: end } = chain.hops.at(-1)!;
    if (this.soft404Urls.has(end)) filings.push({ list: 'soft404s', key: end });
    const hops = withRedirect ? this.judge.redirectsIn(chain) : [];
    if (hops.length > 0 && !this.judge.ignores(chain)) {
      const redirect = redirectOf({ hops, loopsTo: chain.loopsTo }, fault);
      const key = mostFirst(redirect.hops.length, redirect.url);
      this.redirects.add(key, redirect);
      filings.push({ list: 'redirects', key });
    }
    return filings;
  }

  private async filingsOf(links: Link[]): Promise<Map<string, Filing[] | undefined>> {
    const filings = new Map(links.map(({ url }) => [url, this.filings.get(url)]));
    const unknown = [...filings.keys()].filter((url) => filings.get(url) === undefined);
    const chains = await chainsFrom(this.job, unknown);
    for (const url of unknown) {
      const chain = chains.get(url);
      const found = chain && !this.judge.isIgnored(url) ? this.file(chain, true) : [];
      filings.set(url, found);
      this.filings.set(url, found);
    }
    return filings;
  }

  private addToFilter(url: string): void {
    const bit = this.bitOf(url);
    this.filter[bit >>> 3]! |= 1 << (bit & 7);
  }

  private mayBeListed(url: string): boolean {
    const bit = this.bitOf(url);
    return (this.filter[bit >>> 3]! & (1 << (bit & 7))) !== 0;
  }

  private bitOf(url: string): number {
    return bitFor(identityOf(url, this.job.settings.ignoreParam));
  }
}
