// Sitemaps wait in the queues like pages, so unread ones survive a stop, and are archived, but get no record. What they list starts
// at depth 0, and is committed before the sitemap leaves its queue.
import type { Body, Response } from '../../fetch/exchange.js';
import { freeBodies, redirectIn } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import { SITEMAP_MAX_BYTES, readSitemap } from '../../page/sitemap/sitemap.js';
import { type Unsafe, unsafeUrl } from '../../policy/actions.js';
import type { Failure } from '../../policy/failure.js';
import { originOf, pathOf } from '../../policy/identity.js';
import { MAX_REDIRECTS } from '../../policy/traps.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Pack, PackedExchange } from '../../warc/pack.js';
import { type Refusal, SITEMAP_GUESSES } from '../hosts/robots/origins.js';
import type { Slot } from '../hosts/traffic.js';
import type { FetchStep } from './fetch-step.js';
import type { LinkFollower } from './links/link-follower.js';
import { type LinkJudge, Outlinks } from './links/link-judge.js';
import type { Outbox, VisitEnd } from './result.js';

const sitemapRequest = (url: string, keepWire: boolean): Request => ({
  url,
  keepWire,
  maxBytes: Infinity,
  bodyUse: ({ status }) => (isSuccess(status) ? { prefixBytes: SITEMAP_MAX_BYTES } : 'skip'),
});

/** What became of a sitemap. One that is `absent` is not there, or lists nothing. One that is `unread` is a problem. */
type Finding = 'read' | 'moved' | 'absent' | 'unread';

const COUNTS: { [Key in Finding]?: Record<string, number> } = { read: { sitemaps: 1 }, absent: { absentSitemaps: 1 } };

const isGuess = ({ url }: QueuedUrl): boolean => SITEMAP_GUESSES.some((path) => pathOf(url) === path);

/** Nothing says that a sitemap is where we may not look for one. */
const afterFailure = (sitemap: QueuedUrl, { code }: Failure): Finding =>
  isGuess(sitemap) && (code === 'robots' || code === 'not-archived') ? 'absent' : 'unread';

const mayBeSitemap = ({ url, status, contentType = '' }: PageRecord): boolean =>
  isSuccess(status) &&
  (/\.xml(?:\.gz)?(?:\?|$)/.test(url) || /(?<!xhtml\+|svg\+)xml$|gzip|^text\/plain/.test(contentType));

export class Sitemaps {
  constructor(
    private readonly fetch: FetchStep,
    private readonly judge: LinkJudge,
    private readonly follower: Pick<LinkFollower, 'keepWanted'>,
    private readonly outbox: Outbox,
    private readonly isLoggedIn: boolean,
    private readonly pack: Pack | undefined,
  ) {}

  /** Queues the sitemaps that the robots.txt of a page's origin names, and the page itself if it is a seed that may be one. */
  async announce(named: string[], page: QueuedUrl, record: PageRecord | undefined): Promise<void> {
    const urls = page.trail?.seed && record && mayBeSitemap(record) ? [page.url, ...named] : named;
    if (urls.length === 0) return;
    const found = new Outlinks();
    for (const url of urls) await this.judge.add(url, 'sitemap', { priority: 'soon' }, found);
    this.queue(found, `${originOf(page.url)}/robots.txt`);
  }

  /** A sitemap that may not be requested has no slot, and a refusal that says why. */
  async visit(sitemap: QueuedUrl, slot: Slot | undefined, refusal: Refusal | undefined): Promise<VisitEnd> {
    const ended = async (finding: Finding, exchange?: PackedExchange): Promise<VisitEnd> => {
      if (finding === 'absent') await this.guessAgain(sitemap);
      const result = { target: sitemap, links: [], isUnread: finding === 'unread' };
      return { kind: 'result', step: { result, counts: COUNTS[finding], exchange } };
    };
    if (!slot) return ended(afterFailure(sitemap, refusal!.failure));
    const fetched = await this.fetch.fetch(sitemap, sitemapRequest(sitemap.url, this.pack !== undefined), slot);
    if (fetched.kind !== 'answer') return fetched;
    const { answer, verdict, startedAt } = fetched;
    try {
      if (answer.kind !== 'response') return await ended(afterFailure(sitemap, answer));
      const finding = verdict.kind === 'stand-in' ? 'unread' : await this.take(sitemap, answer);
      return await ended(finding, await this.pack?.(sitemap.url, startedAt, answer));
    } finally {
      freeBodies(answer);
    }
  }

  private async take(sitemap: QueuedUrl, response: Response): Promise<Finding> {
    const { body, status } = response;
    if (body) return this.read(sitemap, body);
    const redirect = redirectIn(response, sitemap.url);
    // Object stores answer 403 for a file that they lack.
    if (redirect === undefined)
      return status === 404 || status === 410 || (status === 403 && isGuess(sitemap)) ? 'absent' : 'unread';
    const found = new Outlinks();
    await this.addNested(sitemap, redirect, found);
    this.queue(found, sitemap.url);
    return 'moved';
  }

  /** Tries the next usual place, if the search began at one and has come to nothing. */
  private async guessAgain(sitemap: QueuedUrl): Promise<void> {
    const start = new URL(sitemap.trail?.redirects?.[0] ?? sitemap.url);
    if (start.pathname === SITEMAP_GUESSES[0])
      await this.announce([start.origin + SITEMAP_GUESSES[1]], sitemap, undefined);
  }

  private async read(sitemap: QueuedUrl, body: Body): Promise<Finding> {
    let finding: Finding = 'absent';
    for await (const entries of readSitemap(body.stream(), sitemap.url)) {
      finding = 'read';
      await this.outbox.room();
      const found = new Outlinks();
      for (const { url, isSitemap } of entries) if (isSitemap) await this.addNested(sitemap, url, found);
      const pages = (unsafe?: Unsafe): typeof entries =>
        entries.filter(({ isSitemap, url }) => !isSitemap && (this.isLoggedIn ? unsafeUrl(url) : undefined) === unsafe);
      await this.judge.addLinks(pages(), found);
      if (this.isLoggedIn) await this.judge.addLinks(pages('aside'), found, 'unsafe');
      // What a sitemap lists outside the scope is no link of the site's, so it is not checked.
      found.links = found.links.flatMap((link) => (link.role === 'check' ? this.judge.keptForLater(link) : link));
      await this.follower.keepWanted(found);
      this.queue(found, sitemap.url);
    }
    return finding;
  }

  /** An index within an index counts as a redirect, so that an endless chain of either ends. */
  private async addNested(parent: QueuedUrl, url: string, into: Outlinks): Promise<void> {
    const redirects = [...(parent.trail?.redirects ?? []), parent.id];
    if (redirects.length > MAX_REDIRECTS) into.skip('trap');
    else await this.judge.add(url, 'sitemap', { priority: 'soon', trail: { redirects } }, into);
  }

  private queue({ links, skipped }: Outlinks, via: string): void {
    this.outbox.add({ found: { via, links }, skipped });
  }
}
