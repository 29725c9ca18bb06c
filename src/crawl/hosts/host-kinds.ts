// How much patience a URL's host gets.
import type { Requester } from '../../load/requester.js';
import type { SeedRules } from '../../load/seed-rules.js';
import { isPageOrSitemap } from '../../policy/candidate.js';
import { originOf } from '../../policy/identity.js';
import { type Scope, namedRule, scopesHolding } from '../../policy/scope.js';
import type { QueuedUrl } from '../../store/lease.js';

/**
 * - `inside` the scope: the crawl waits for it, however long it is down.
 * - `outside`: it has only checked links and assets. If it is down, their records say so and the crawl finishes.
 * - `local`: an archive or a folder answers for it, so it has no pace and no outages.
 */
export type HostKind = 'inside' | 'outside' | 'local';

export class HostKinds {
  constructor(
    private readonly requester: Pick<Requester, 'isLocal'>,
    private readonly seedRules: Pick<SeedRules, 'any'>,
    private readonly scope: Scope,
  ) {}

  /** Returns undefined if only `of` can tell. */
  known(url: QueuedUrl): HostKind | undefined {
    if (this.requester.isLocal(url.url)) return 'local';
    return isPageOrSitemap(url) ? 'inside' : undefined;
  }

  async of(url: QueuedUrl): Promise<HostKind> {
    return this.known(url) ?? ((await this.isInside(url)) ? 'inside' : 'outside');
  }

  private async isInside(url: QueuedUrl): Promise<boolean> {
    const { scope, seedRules } = this;
    if (scope === 'any') return true;
    // A seed's site is inside even where its pages lead out of their directory.
    const isOnSameSite = scope === 'prefix' && url.via !== undefined && originOf(url.via) === originOf(url.url);
    return seedRules.any([...scopesHolding(url, scope), ...(isOnSameSite ? [namedRule(url.queue)] : [])]);
  }
}
