// Sitemaps wait in the queues like pages, so unread ones survive a stop, and are archived, but get no record. What they list starts
// at depth 0, and is committed before the sitemap leaves its queue.
import type { Body } from '../../fetch/exchange.js';
import { type Answer, freeBodies, redirectIn } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import { SITEMAP_MAX_BYTES, readSitemap } from '../../page/sitemap/sitemap.js';
import { type Unsafe, unsafeUrl } from '../../policy/actions.js';
import { originOf } from '../../policy/identity.js';
import { MAX_REDIRECTS } from '../../policy/traps.js';
import { isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Pack } from '../../warc/pack.js';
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

export class Sitemaps {
  constructor(
    private readonly fetch: FetchStep,
    private readonly judge: LinkJudge,
    private readonly follower: Pick<LinkFollower, 'keepWanted'>,
    private readonly outbox: Outbox,
    private readonly isLoggedIn: boolean,
    private readonly pack: Pack | undefined,
  ) {}

  /** Queues the sitemaps that the robots.txt of `pageUrl`'s origin names. */
  async announce(urls: string[], pageUrl: string): Promise<void> {
    if (urls.length === 0) return;
    const found = new Outlinks();
    for (const url of urls) await this.judge.add(url, 'sitemap', { priority: 'soon' }, found);
    this.queue(found, `${originOf(pageUrl)}/robots.txt`);
  }

  /** A sitemap that may not be requested has no slot. */
  async visit(sitemap: QueuedUrl, slot: Slot | undefined): Promise<VisitEnd> {
    const result = { target: sitemap, links: [] };
    if (!slot) return { kind: 'result', step: { result, skipped: { sitemap: 1 } } };
    const fetched = await this.fetch.fetch(sitemap, sitemapRequest(sitemap.url, this.pack !== undefined), slot);
    if (fetched.kind !== 'answer') return fetched;
    const { answer, verdict, startedAt } = fetched;
    try {
      if (answer.kind === 'response' && answer.body && verdict.kind !== 'stand-in')
        await this.read(sitemap, answer.body);
      else await this.followOrSkip(sitemap, answer);
      const exchange = answer.kind === 'response' ? await this.pack?.(sitemap.url, startedAt, answer) : undefined;
      return { kind: 'result', step: { result, exchange } };
    } finally {
      freeBodies(answer);
    }
  }

  private async read(sitemap: QueuedUrl, body: Body): Promise<void> {
    for await (const entries of readSitemap(body.stream(), sitemap.url)) {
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
  }

  private async followOrSkip(sitemap: QueuedUrl, answer: Answer): Promise<void> {
    const found = new Outlinks();
    const response = answer.kind === 'response' ? answer : undefined;
    const redirect = response && redirectIn(response, sitemap.url);
    if (redirect !== undefined) await this.addNested(sitemap, redirect, found);
    else if (response?.status !== 404) found.skip('sitemap');
    this.queue(found, sitemap.url);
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
