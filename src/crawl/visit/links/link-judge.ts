// Asks the policy about each link. A site's pages repeat each other's links, so rulings are cached, along with the depth
// at which each URL has already gone to the store. Most links then cost one look-up in a map.
import { CacheGauge } from '../../../base/cache-gauge.js';
import type { SeedRules } from '../../../load/seed-rules.js';
import { trustIn } from '../../../load/session/credentials.js';
import type { Settings } from '../../../options/settings.js';
import type { Link } from '../../../page/reading.js';
import {
  type AsideReason,
  type Candidate,
  type Role,
  type Target,
  targetOf,
  targetOfRequest,
} from '../../../policy/candidate.js';
import { type FoundAs, type Rules, judge } from '../../../policy/ruling.js';
import { scopeOfSeed, scopesHolding } from '../../../policy/scope.js';

/** In characters of URL, with a fixed charge for each entry. */
const CACHE_WEIGHT = 8_000_000;
const ENTRY_WEIGHT = 160;

/** A URL with its ruling. */
class JudgedLink implements Candidate {
  readonly priority = 'normal';
  /** The store has it at this depth or less, or will by the time that it gets any later commit. */
  storedDepth = Infinity;
  /** The same for a doubtful link to it, and the doubt that the first of those had. */
  doubtedDepth = Infinity;
  storedDoubt = 0;

  constructor(
    readonly url: string,
    readonly id: string,
    readonly queue: string,
    readonly role: Role,
    readonly pageIf: readonly string[] | undefined,
    /** Why it is skipped, if it is. */
    readonly refusal: string | undefined,
  ) {}

  /** A copy that no cache holds, so that a better link to the same URL still goes to the store. */
  with({ aside, doubt }: Pick<Candidate, 'aside' | 'doubt'>): Candidate {
    const { url, id, queue, role, priority, pageIf } = this;
    return { url, id, queue, role, priority, pageIf, aside, doubt };
  }
}

const isJudged = (link: Target): link is JudgedLink => link instanceof JudgedLink;

/** Whether the store has had a sure link to the URL, as far as the cache remembers. */
export const isStoredAsSure = (link: Candidate): boolean => link instanceof JudgedLink && link.storedDepth < Infinity;

/** Where one page leads: the links to queue, and how many were skipped for each reason. */
export class Outlinks {
  links: Candidate[] = [];
  /** The page's own links that are among them as pages, and have a fingerprint. */
  readonly newlyKnown: Link[] = [];
  readonly skipped: Record<string, number> = {};

  skip(reason: string, count = 1): void {
    this.skipped[reason] = (this.skipped[reason] ?? 0) + count;
  }
}

/** What a URL may have that a plain link has not. */
export type Extras = Partial<Pick<Candidate, 'request' | 'priority' | 'trail' | 'sameDepth' | 'again' | 'aside'>>;

class RulingCache {
  private readonly links = new Map<string, JudgedLink>();
  private readonly gauge = new CacheGauge(CACHE_WEIGHT);

  get(url: string): JudgedLink | undefined {
    if (this.gauge.skipsLookUp()) return undefined;
    const link = this.links.get(url);
    if (link) this.gauge.noteHit();
    return link;
  }

  add(link: JudgedLink): void {
    if (this.gauge.isResting) return;
    if (this.gauge.isFull) {
      this.clear();
      this.gauge.startGeneration();
    }
    this.links.set(link.url, link);
    this.gauge.noteMiss(ENTRY_WEIGHT + link.url.length);
  }

  clear(): void {
    this.links.clear();
  }
}

export class LinkJudge {
  private readonly links = new RulingCache();
  private readonly assets = new RulingCache();
  /** While a seed may yet redirect to another host, links outside the scope go to the store too, which keeps them. */
  private mayScopeGrow = true;

  constructor(
    private readonly settings: Pick<Settings, 'ignoreParam' | 'scope' | 'maxDepth'>,
    private readonly rules: Rules,
    private readonly seedRules: SeedRules,
  ) {}

  /** With `aside`, those that the rules admit are set aside for that reason. It gives a promise only if it asks the store. */
  addLinks(links: readonly Link[], into: Outlinks, aside?: AsideReason): Promise<void> | undefined {
    const judged = links.map(({ url, asset }) =>
      asset ? this.judgeAsset(url) : (this.links.get(url) ?? this.judgeLink(url)),
    );
    if (!judged.every(isJudged)) return this.withScope(judged).then((all) => this.addJudged(links, all, into, aside));
    this.addJudged(links, judged, into, aside);
    return undefined;
  }

  async add(url: string, foundAs: FoundAs, extras: Extras, into: Outlinks): Promise<void> {
    const { ignoreParam, scope } = this.settings;
    const target =
      foundAs === 'sitemap' ? targetOf(url, ignoreParam, 'sitemap') : targetOfRequest(url, extras.request, ignoreParam);
    const judged = this.judge(target, foundAs, foundAs === 'link' && (await this.isInScope(target)));
    // A POST is for the site that is crawled. It is never sent to another, just to see whether that answers.
    const isPost = extras.request !== undefined && extras.request.method !== 'GET';
    const link = isPost && judged.role === 'check' && !extras.sameDepth ? asOutside(judged) : judged;
    if (!this.isWorthStoring(link, into)) return;
    if (foundAs === 'seed' && (await this.seedRules.add(scopeOfSeed(target, scope, extras.trail?.redirects))))
      this.links.clear();
    into.links.push({ ...target, role: link.role, pageIf: link.pageIf, priority: 'normal', ...extras });
  }

  /** The link as one that is not to be checked, but is kept if the scope may yet take it in. */
  keptForLater(link: Candidate): Candidate[] {
    return this.mayScopeGrow && link.pageIf ? [{ ...link, role: 'outside' }] : [];
  }

  /**
   * Drops the links that could tell the store nothing new. Call it only for links that are sure to be committed, and in
   * the order of their commits. With a depth limit the store needs every link, to pass a lower depth on.
   */
  withoutKnown(links: Candidate[], depth: number): Candidate[] {
    const needsAll = this.settings.maxDepth < Infinity;
    return links.filter((link) => {
      if (!(link instanceof JudgedLink)) return true;
      if (link.storedDepth <= depth) return needsAll;
      link.storedDepth = depth;
      return true;
    });
  }

  /**
   * Gives a doubt to each of a page's own links that `doubts` picks, unless a sure link to it has been stored. What a
   * handler enqueued and where a redirect leads stay sure. Call it as `withoutKnown`, just before that.
   */
  withDoubts(
    links: Candidate[],
    depth: number,
    doubts: (link: Candidate) => boolean,
    nextDoubt: (link: Candidate) => number,
  ): Candidate[] {
    const kept: Candidate[] = [];
    for (const link of links) {
      if (!(link instanceof JudgedLink) || link.storedDepth < Infinity || !doubts(link)) kept.push(link);
      else if (depth < link.doubtedDepth || this.settings.maxDepth < Infinity) {
        link.doubtedDepth = Math.min(depth, link.doubtedDepth);
        link.storedDoubt ||= nextDoubt(link);
        kept.push(link.with({ doubt: link.storedDoubt }));
      }
    }
    return kept;
  }

  /** Whether any of the links is to a page on `host` that the store may not have. */
  hasUnknown(links: readonly Candidate[], host: string): boolean {
    const isKnown = (link: Candidate): boolean =>
      link instanceof JudgedLink && Math.min(link.storedDepth, link.doubtedDepth) < Infinity;
    return links.some((link) => link.role === 'page' && link.queue === host && !link.aside && !isKnown(link));
  }

  /** Whether requests to the host carry the crawl's secrets. */
  async getsSecrets(host: string): Promise<boolean> {
    return (await trustIn(host, this.seedRules)) !== 'none';
  }

  /** For when an edit or another worker may have widened the scope. */
  forgetScope(): void {
    this.seedRules.forget();
    this.links.clear();
  }

  noteSeedsPending(arePending: boolean): void {
    this.mayScopeGrow = arePending;
  }

  private async withScope(targets: Target[]): Promise<JudgedLink[]> {
    const held = await this.seedRules.load(targets.flatMap((link) => (isJudged(link) ? [] : this.scopesOf(link))));
    const isInScope = (target: Target): boolean => this.scopesOf(target).some((rule) => held.has(rule));
    return targets.map((link) => (isJudged(link) ? link : this.remember(link, 'link', isInScope(link))));
  }

  private addJudged(links: readonly Link[], judged: JudgedLink[], into: Outlinks, aside?: AsideReason): void {
    for (let n = 0; n < judged.length; n++) {
      const link = judged[n]!;
      if (!this.isWorthStoring(link, into)) continue;
      into.links.push(aside ? link.with({ aside }) : link);
      if (!aside && link.role === 'page' && links[n]!.fingerprint) into.newlyKnown.push(links[n]!);
    }
  }

  /** Counts the link as skipped if it is. */
  private isWorthStoring({ refusal, role }: JudgedLink, into: Outlinks): boolean {
    if (refusal === undefined) return true;
    into.skip(refusal);
    return role === 'outside' && this.mayScopeGrow;
  }

  private async isInScope(target: Target): Promise<boolean> {
    return this.settings.scope === 'any' || this.seedRules.any(this.scopesOf(target));
  }

  private scopesOf(target: Target): readonly string[] {
    return this.settings.scope === 'any' ? [] : scopesHolding(target, this.settings.scope);
  }

  /** Returns the bare target if only the store can tell whether it is in scope. */
  private judgeLink(url: string): Target {
    const target = targetOf(url, this.settings.ignoreParam);
    const inScope = this.settings.scope === 'any' || this.seedRules.anyCached(this.scopesOf(target));
    return inScope === undefined ? target : this.remember(target, 'link', inScope);
  }

  private judgeAsset(url: string): JudgedLink {
    return this.assets.get(url) ?? this.remember(targetOf(url, this.settings.ignoreParam), 'asset', false);
  }

  private remember(target: Target, foundAs: 'link' | 'asset', inScope: boolean): JudgedLink {
    const judged = this.judge(target, foundAs, inScope);
    (foundAs === 'link' ? this.links : this.assets).add(judged);
    return judged;
  }

  private judge(target: Target, foundAs: FoundAs, inScope: boolean): JudgedLink {
    const { url, id, queue } = target;
    const ruling = judge(target, foundAs, inScope, this.rules);
    const lacksOnlyScope = foundAs === 'link' && !inScope && judge(target, foundAs, true, this.rules).admit;
    const pageIf = lacksOnlyScope ? this.scopesOf(target) : undefined;
    if (ruling.admit) return new JudgedLink(url, id, queue, ruling.role, pageIf, undefined);
    return new JudgedLink(url, id, queue, pageIf ? 'outside' : 'page', pageIf, ruling.reason);
  }
}

const asOutside = ({ url, id, queue, pageIf }: JudgedLink): JudgedLink =>
  new JudgedLink(url, id, queue, pageIf ? 'outside' : 'page', pageIf, 'scope');
