// Puts links to the policy. A site's pages repeat each other's links, so verdicts are remembered, along with the depth
// at which each URL has already gone to the store: most links then cost one look-up in a map.
import { BoundedCache } from '../../bounded-cache.js';
import type { Link } from '../../page/reading.js';
import { type Candidate, type Role, type Target, targetOf } from '../../policy/candidate.js';
import { scopeOfSeed, scopesHolding } from '../../policy/scope.js';
import type { Settings } from '../../policy/settings.js';
import { type FoundAs, type Rules, judge } from '../../policy/verdict.js';
import type { Facts } from '../hosts/seed-rules.js';

/** In characters of URL, with a fixed charge for each entry. */
const CACHE_WEIGHT = 11_000_000;
const ENTRY_WEIGHT = 160;

/** A link that has been judged. */
class Judged implements Candidate {
  readonly priority = 'normal';
  /** The store has it at this depth or less, or will by the time that it gets any later commit. */
  storedDepth = Infinity;

  constructor(
    readonly url: string,
    readonly id: string,
    readonly queue: string,
    readonly role: Role,
    readonly refusal: string | undefined,
  ) {}
}

/** Where one page leads. */
export interface Outflow {
  links: Candidate[];
  skipped: Record<string, number>;
}

export const skip = ({ skipped }: Outflow, reason: string, count = 1): void =>
  void (skipped[reason] = (skipped[reason] ?? 0) + count);

const weigh = ({ url }: Judged): number => ENTRY_WEIGHT + url.length;

export class Admission {
  private readonly links = new BoundedCache(CACHE_WEIGHT, weigh);
  private readonly assets = new BoundedCache(CACHE_WEIGHT / 4, weigh);

  constructor(
    private readonly settings: Settings,
    private readonly rules: Rules,
    private readonly facts: Facts,
  ) {}

  async admitLinks(links: readonly Link[], into: Outflow): Promise<void> {
    const judged = links.map(({ url, asset }) =>
      asset ? this.judgeAsset(url) : (this.links.get(url) ?? this.judgeLink(url)),
    );
    const undecided = judged.filter((link) => !(link instanceof Judged));
    const scopes =
      undecided.length > 0 ? await this.facts.load(undecided.flatMap((target) => this.scopesOf(target))) : undefined;
    for (const found of judged) {
      const link =
        found instanceof Judged
          ? found
          : this.remember(
              found,
              this.scopesOf(found).some((fact) => scopes!.has(fact)),
            );
      if (link.refusal === undefined) into.links.push(link);
      else skip(into, link.refusal);
    }
  }

  /** For a URL that carries more than a plain link does. */
  async admit(url: string, foundAs: FoundAs, carried: Partial<Candidate>, into: Outflow): Promise<void> {
    const target = targetOf(url, this.settings.ignoreParam, foundAs === 'sitemap' ? 'sitemap' : 'page');
    const verdict = judge(target, foundAs, foundAs === 'link' && (await this.isInScope(target)), this.rules);
    if (!verdict.admit) return skip(into, verdict.reason);
    if (foundAs === 'seed' && (await this.facts.learn(scopeOfSeed(target, this.settings.scope)))) this.forget();
    into.links.push({ ...target, role: verdict.role, priority: 'normal', ...carried });
  }

  /** Whether a link to it would be crawled as a page. */
  async isPage(target: Target): Promise<boolean> {
    const verdict = judge(target, 'link', await this.isInScope(target), this.rules);
    return verdict.admit && verdict.role === 'page';
  }

  /**
   * Drops the links that could tell the store nothing new. Call it only for links that are sure to be committed, and in
   * the order of their commits. With a depth limit the store needs every link, to pass a lower depth on.
   */
  withoutKnown(links: Candidate[], depth: number): Candidate[] {
    if (this.settings.maxDepth < Infinity) return links;
    return links.filter((link) => {
      if (!(link instanceof Judged)) return true;
      if (link.storedDepth <= depth) return false;
      link.storedDepth = depth;
      return true;
    });
  }

  /** When the scope may have grown. */
  forget(): void {
    this.links.clear();
  }

  private async isInScope(target: Target): Promise<boolean> {
    return this.settings.scope === 'any' || this.facts.any(this.scopesOf(target));
  }

  private scopesOf(target: Target): string[] {
    return this.settings.scope === 'any' ? [] : scopesHolding(target, this.settings.scope);
  }

  /** Gives just the target if its scope has to be asked of the store. */
  private judgeLink(url: string): Target {
    const target = targetOf(url, this.settings.ignoreParam);
    const inScope = this.settings.scope === 'any' || this.facts.anyCached(this.scopesOf(target));
    return inScope === undefined ? target : this.remember(target, inScope);
  }

  private judgeAsset(url: string): Judged {
    return this.assets.get(url) ?? this.remember(targetOf(url, this.settings.ignoreParam), false, 'asset');
  }

  private remember(target: Target, inScope: boolean, foundAs: 'link' | 'asset' = 'link'): Judged {
    const verdict = judge(target, foundAs, inScope, this.rules);
    const { url, id, queue } = target;
    const judged = verdict.admit
      ? new Judged(url, id, queue, verdict.role, undefined)
      : new Judged(url, id, queue, 'page', verdict.reason);
    (foundAs === 'link' ? this.links : this.assets).set(url, judged);
    return judged;
  }
}
