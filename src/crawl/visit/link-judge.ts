// Asks the policy about each link. A site's pages repeat each other's links, so verdicts are cached, along with the depth
// at which each URL has already gone to the store. Most links then cost one look-up in a map.
import { BoundedCache } from '../../bounded-cache.js';
import type { Link } from '../../page/reading.js';
import { type Candidate, type Role, type Target, targetOf } from '../../policy/candidate.js';
import { scopeOfSeed, scopesHolding } from '../../policy/scope.js';
import type { Settings } from '../../policy/settings.js';
import { type FoundAs, type Rules, judge } from '../../policy/verdict.js';
import type { SeedRules } from '../hosts/seed-rules.js';

/** In characters of URL, with a fixed charge for each entry. */
const CACHE_WEIGHT = 11_000_000;
const ENTRY_WEIGHT = 160;

/** A plain link with its verdict. */
class JudgedLink implements Candidate {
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

/** Where one page leads: the links to queue, and how many were skipped for each reason. */
export class Outlinks {
  links: Candidate[] = [];
  readonly skipped: Record<string, number> = {};

  skip(reason: string, count = 1): void {
    this.skipped[reason] = (this.skipped[reason] ?? 0) + count;
  }
}

const weigh = ({ url }: JudgedLink): number => ENTRY_WEIGHT + url.length;

export class LinkJudge {
  private readonly links = new BoundedCache(CACHE_WEIGHT, weigh);
  private readonly assets = new BoundedCache(CACHE_WEIGHT / 4, weigh);

  constructor(
    private readonly settings: Pick<Settings, 'ignoreParam' | 'scope' | 'maxDepth'>,
    private readonly rules: Rules,
    private readonly seedRules: SeedRules,
  ) {}

  async addLinks(links: readonly Link[], into: Outlinks): Promise<void> {
    const judged = links.map(({ url, asset }) =>
      asset ? this.judgeAsset(url) : (this.links.get(url) ?? this.judgeLink(url)),
    );
    const rulesToLoad = judged.filter((link) => !(link instanceof JudgedLink)).flatMap((link) => this.scopesOf(link));
    const held = rulesToLoad.length > 0 ? await this.seedRules.load(rulesToLoad) : undefined;
    const isInScope = (target: Target): boolean => this.scopesOf(target).some((rule) => held!.has(rule));
    for (const found of judged) {
      const link = found instanceof JudgedLink ? found : this.remember(found, isInScope(found));
      if (link.refusal === undefined) into.links.push(link);
      else into.skip(link.refusal);
    }
  }

  /** For a URL that carries more than a plain link does, such as a priority or a context. */
  async add(url: string, foundAs: FoundAs, carried: Partial<Candidate>, into: Outlinks): Promise<void> {
    const target = targetOf(url, this.settings.ignoreParam, foundAs === 'sitemap' ? 'sitemap' : 'page');
    const verdict = judge(target, foundAs, foundAs === 'link' && (await this.isInScope(target)), this.rules);
    if (!verdict.admit) return into.skip(verdict.reason);
    if (foundAs === 'seed' && (await this.seedRules.add(scopeOfSeed(target, this.settings.scope)))) this.links.clear();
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
      if (!(link instanceof JudgedLink)) return true;
      if (link.storedDepth <= depth) return false;
      link.storedDepth = depth;
      return true;
    });
  }

  /** For when an edit or another worker may have widened the scope. */
  forgetScope(): void {
    this.seedRules.forget();
    this.links.clear();
  }

  private async isInScope(target: Target): Promise<boolean> {
    return this.settings.scope === 'any' || this.seedRules.any(this.scopesOf(target));
  }

  private scopesOf(target: Target): string[] {
    return this.settings.scope === 'any' ? [] : scopesHolding(target, this.settings.scope);
  }

  /** Returns the bare target if only the store can tell whether it is in scope. */
  private judgeLink(url: string): Target {
    const target = targetOf(url, this.settings.ignoreParam);
    const inScope = this.settings.scope === 'any' || this.seedRules.anyCached(this.scopesOf(target));
    return inScope === undefined ? target : this.remember(target, inScope);
  }

  private judgeAsset(url: string): JudgedLink {
    return this.assets.get(url) ?? this.remember(targetOf(url, this.settings.ignoreParam), false, 'asset');
  }

  private remember(target: Target, inScope: boolean, foundAs: 'link' | 'asset' = 'link'): JudgedLink {
    const verdict = judge(target, foundAs, inScope, this.rules);
    const { url, id, queue } = target;
    const judged = verdict.admit
      ? new JudgedLink(url, id, queue, verdict.role, undefined)
      : new JudgedLink(url, id, queue, 'page', verdict.reason);
    (foundAs === 'link' ? this.links : this.assets).set(url, judged);
    return judged;
  }
}
