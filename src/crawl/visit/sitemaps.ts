// Sitemaps wait in the queues like pages, so unread ones survive a stop, but they get no record. What they list starts
// at depth 0, and is committed before the sitemap leaves its queue.
import type { FetchResult } from '../../fetch/exchange.js';
import { isSuccess } from '../../record.js';
import { SITEMAP_MAX_BYTES, readSitemap } from '../../page/sitemap/sitemap.js';
import { MAX_REDIRECTS } from '../../policy/traps.js';
import type { QueuedUrl } from '../../store/lease.js';
import { type Admission, type Outflow, skip } from './admission.js';
import type { Batch } from '../engine/batch.js';
import { type Outcomes, redirectIn } from './outcome.js';
import type { Request } from '../hosts/requester.js';

export class Sitemaps {
  constructor(
    private readonly admission: Admission,
    private readonly outcomes: Outcomes,
    private readonly batch: Batch,
  ) {}

  request(url: string): Request {
    return {
      url,
      maxBytes: Infinity,
      bodyUse: ({ status }) => (isSuccess(status) ? { prefixBytes: SITEMAP_MAX_BYTES } : 'skip'),
    };
  }

  async announce(urls: string[], origin: string): Promise<void> {
    const found: Outflow = { links: [], skipped: {} };
    for (const url of urls) await this.admission.admit(url, 'sitemap', { priority: 'soon' }, found);
    this.add(found, `${origin}/robots.txt`);
  }

  async read(sitemap: QueuedUrl, result: FetchResult): Promise<void> {
    // Indexes within indexes count with redirects, so that an endless chain of either ends.
    const trail = { redirects: [...(sitemap.trail?.redirects ?? []), sitemap.id] };
    const nest = async (url: string, into: Outflow): Promise<void> =>
      trail.redirects.length > MAX_REDIRECTS
        ? skip(into, 'trap')
        : this.admission.admit(url, 'sitemap', { priority: 'soon', trail }, into);

    const response = result.kind === 'response' ? result : undefined;
    if (!response?.body) {
      const found: Outflow = { links: [], skipped: {} };
      const redirect = response && redirectIn(response, sitemap.url);
      if (redirect !== undefined) await nest(redirect, found);
      else if (response?.status !== 404) skip(found, 'sitemap');
      return this.add(found, sitemap.url);
    }
    for await (const entries of readSitemap(response.body.stream(), sitemap.url)) {
      await this.batch.room();
      if (this.batch.isShut) return;
      const found: Outflow = { links: [], skipped: {} };
      for (const { url, isSitemap } of entries) if (isSitemap) await nest(url, found);
      await this.admission.admitLinks(
        entries.filter(({ isSitemap }) => !isSitemap),
        found,
      );
      found.links = found.links.filter(({ role }) => role !== 'check');
      await this.outcomes.consult(found);
      this.add(found, sitemap.url);
    }
  }

  private add({ links, skipped }: Outflow, via: string): void {
    this.batch.add({ found: { via, links }, skipped });
  }
}
