// Where a visit leads: a redirect's target, what the handler enqueued, and the page's own links.
import { abortable } from '../../../base/abortable.js';
import type { LinkCache } from '../../../job/link-cache.js';
import type { Settings } from '../../../options/settings.js';
import type { Link } from '../../../page/reading.js';
import type { AsideReason, Candidate } from '../../../policy/candidate.js';
import { siteOf } from '../../../policy/check.js';
import type { Failure } from '../../../policy/failure.js';
import { hostOf } from '../../../policy/identity.js';
import type { PageNotes } from '../../../record.js';
import type { QueuedUrl } from '../../../store/lease.js';
import type { Content } from '../content.js';
import { describeHookError } from '../hooks/hook-error.js';
import type { Enqueued } from '../hooks/page.js';
import type { TimeSlices } from '../hooks/time-slices.js';
import { type LinkJudge, Outlinks } from './link-judge.js';
import type { Redirects } from './redirects.js';

/** A page with more links than this is judged in pieces, between which a stop can be heard. */
const LINKS_AT_ONCE = 2000;

export type ShouldFollow = (url: URL) => boolean | Promise<boolean>;

type LinkSettings = Pick<Settings, 'ignoreRobots' | 'ignoreNofollow' | 'follow' | 'check' | 'loggedIn'>;

/** Why a page's link is not followed, if it is not. Assets are fetched whatever is said about links. */
function reasonToSkip(link: Link, { follow }: LinkSettings): string | undefined {
  if (link.unsafe === 'skipped') return 'unsafe';
  return !link.asset && (follow === false || link.unselected) ? 'follow' : undefined;
}

/** Why a link that is not skipped is set aside, if it is. `nofollow` is what its page says. */
function reasonToSetAside(link: Link, nofollow: boolean, settings: LinkSettings): AsideReason | undefined {
  if (link.unsafe) return 'unsafe';
  if (!nofollow || link.asset) return undefined;
  const { follow, ignoreRobots, ignoreNofollow, check } = settings;
  const isChosen = follow !== false && follow.length > 0;
  return ignoreRobots || ignoreNofollow || isChosen || check !== undefined ? undefined : 'nofollow';
}

const unsafeMarksOf = ({ links }: PageNotes): Map<string, Link['unsafe']> =>
  new Map(links.map((link) => [link.url, link.unsafe]));

const asLoaded = (asset: Candidate): Candidate => ({ ...asset, trail: { ...asset.trail, loaded: true } });

export class LinkFollower {
  constructor(
    private readonly judge: LinkJudge,
    private readonly redirects: Redirects,
    private readonly settings: LinkSettings,
    private readonly shouldFollow: ShouldFollow | undefined,
    /** With `render`: whether a page has loaded the URL itself. */
    private readonly hasLoaded: ((url: string) => boolean) | undefined,
    private readonly slices: TimeSlices,
    private readonly signal: AbortSignal,
    private readonly cache?: Pick<LinkCache, 'covers'>,
  ) {}

  async follow(
    url: QueuedUrl,
    { redirect, leads, page }: Content,
    enqueued: readonly Enqueued[],
  ): Promise<{ outlinks: Outlinks; failure: Failure | undefined }> {
    const outlinks = new Outlinks();
    // Neither a script that navigates nor a handler that enqueues all links may follow the page's unsafe ones.
    const marks = leads && (redirect || enqueued.length > 0) ? unsafeMarksOf(leads) : undefined;
    const endOfChain =
      redirect && !marks?.get(redirect.to) ? await this.redirects.follow(url, redirect, outlinks) : undefined;
    if (!redirect && url.replaces) this.redirects.forget(url);
    if (page?.reading.refresh) await this.redirects.followRefresh(url, page.reading.refresh, outlinks);
    for (const { url: href, request, priority, context } of enqueued) {
      const mark = (request?.method ?? 'GET') === 'GET' && marks?.get(href);
      if (mark === 'skipped') continue;
      const trail = context === undefined ? undefined : { context };
      await this.judge.add(href, 'link', { request, priority, trail, ...(mark && { aside: 'unsafe' }) }, outlinks);
    }
    if (leads) await this.addLeads(url, url.role === 'asset' ? await this.ofAsset(url, leads) : leads, outlinks);
    if (leads && this.cache) this.spareCached(url, leads.links, outlinks);
    const { hasLoaded } = this;
    if (hasLoaded)
      outlinks.links = outlinks.links.map((link) =>
        link.role === 'asset' && hasLoaded(link.url) ? asLoaded(link) : link,
      );
    const hookFailure = this.shouldFollow && (await this.keepWanted(outlinks));
    return { outlinks, failure: hookFailure ?? endOfChain };
  }

  /** Leaves only the links that `shouldFollow` wants. A link that it throws on is dropped, and the first such fault is returned. */
  async keepWanted(outlinks: Outlinks): Promise<Failure | undefined> {
    if (!this.shouldFollow) return undefined;
    let firstFailure: Failure | undefined;
    const askAboutEach = async (): Promise<void> => {
      for (const link of outlinks.links.splice(0)) {
        // The hook is asked only about links that the other options allow, so this one has to wait for its scope.
        if (link.role === 'outside') {
          outlinks.links.push({ ...link, trail: { ...link.trail, unasked: true } });
          continue;
        }
        const answer = await this.ask(link);
        if (answer === true) outlinks.links.push(link);
        else outlinks.skip('shouldFollow');
        if (typeof answer === 'object') firstFailure ??= answer;
      }
    };
    await abortable(askAboutEach(), this.signal);
    return firstFailure;
  }

  /** Whether `shouldFollow` wants the link, or how it failed. */
  async ask({ url, role, trail }: Candidate): Promise<boolean | Failure> {
    const { shouldFollow } = this;
    if (!shouldFollow || role === 'sitemap' || trail?.seed) return true;
    try {
      return Boolean(await this.slices.run(() => shouldFollow(new URL(url))));
    } catch (error) {
      this.signal.throwIfAborted();
      return { code: 'handler', message: `shouldFollow, for ${url}: ${describeHookError(error)}` };
    }
  }

  /** An asset leads only to assets, also where it was a page in the round before. Another site's frame may not use the session. */
  private async ofAsset({ queue, trail }: QueuedUrl, { links }: PageNotes): Promise<PageNotes> {
    const assets = links.filter(({ asset }) => asset);
    if (!this.settings.loggedIn || !trail?.frame || (await this.judge.getsSecrets(queue))) return { links: assets };
    const guarded: Link[] = [];
    for (const link of assets)
      guarded.push(
        !link.unsafe && (await this.judge.getsSecrets(hostOf(link.url))) ? { ...link, unsafe: 'aside' } : link,
      );
    return { links: guarded };
  }

  private async addLeads(from: QueuedUrl, { links, nofollow }: PageNotes, outlinks: Outlinks): Promise<void> {
    const followed: Link[] = [];
    const frames: [Link, AsideReason | undefined][] = [];
    const aside: Partial<Record<AsideReason, Link[]>> = {};
    for (const link of links) {
      const skipped = reasonToSkip(link, this.settings);
      const reason = reasonToSetAside(link, nofollow === true, this.settings);
      if (skipped !== undefined) outlinks.skip(skipped);
      else if (link.frame) frames.push([link, reason]);
      else (reason ? (aside[reason] ??= []) : followed).push(link);
    }
    await this.add(followed, outlinks);
    for (const reason of Object.keys(aside) as AsideReason[]) await this.add(aside[reason]!, outlinks, reason);
    const frame = 1 + (from.role === 'asset' ? (from.trail?.frame ?? 0) : 0);
    for (const [{ url }, reason] of frames)
      await this.judge.add(url, 'asset', { trail: { frame }, aside: reason }, outlinks);
  }

  /** Only outside links are spared, since one cache may serve the checks of several sites. */
  private spareCached(page: QueuedUrl, links: Link[], outlinks: Outlinks): void {
    const covered = new Set(links.map(({ url }) => url));
    for (const link of links) if (!this.cache!.covers(link)) covered.delete(link.url);
    outlinks.links = outlinks.links.flatMap((link) => {
      const isOutside = link.role === 'check' || (link.role === 'asset' && siteOf(link.url) !== siteOf(page.url));
      if (!isOutside || !covered.has(link.url)) return link;
      outlinks.skip('cached');
      return this.judge.keptForLater(link);
    });
  }

  private add(links: Link[], into: Outlinks, aside?: AsideReason): Promise<void> | undefined {
    return links.length <= LINKS_AT_ONCE
      ? this.judge.addLinks(links, into, aside)
      : this.addInPieces(links, into, aside);
  }

  private async addInPieces(links: Link[], outlinks: Outlinks, aside?: AsideReason): Promise<void> {
    for (let start = 0; start < links.length; start += LINKS_AT_ONCE) {
      await this.slices.run(() => this.judge.addLinks(links.slice(start, start + LINKS_AT_ONCE), outlinks, aside));
    }
  }
}
