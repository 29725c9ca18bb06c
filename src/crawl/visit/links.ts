// Where a visit leads: a redirect's target, what the handler enqueued, and the page's own links.
import { abortable } from '../../abortable.js';
import { messageOf } from '../../errors.js';
import type { Candidate } from '../../policy/candidate.js';
import type { Failure } from '../../policy/failure.js';
import type { Settings } from '../../policy/settings.js';
import type { PageNotes } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Content } from './content.js';
import { type LinkJudge, Outlinks } from './link-judge.js';
import type { Enqueued } from './page.js';
import { Redirects } from './redirects.js';

export type ShouldFollow = (url: URL) => boolean | Promise<boolean>;

export class LinkFollower {
  private readonly redirects: Redirects;

  constructor(
    private readonly judge: LinkJudge,
    private readonly settings: Pick<Settings, 'ignoreParam' | 'ignoreRobots'>,
    private readonly shouldFollow: ShouldFollow | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.redirects = new Redirects(judge, settings.ignoreParam);
  }

  async follow(
    url: QueuedUrl,
    { redirect, leads }: Content,
    enqueued: readonly Enqueued[],
  ): Promise<{ outlinks: Outlinks; failure: Failure | undefined }> {
    const outlinks = new Outlinks();
    const endOfChain = redirect && (await this.redirects.follow(url, redirect, outlinks));
    for (const { url: href, priority, context } of enqueued) {
      await this.judge.add(
        href,
        'link',
        { priority, trail: context === undefined ? undefined : { context } },
        outlinks,
      );
    }
    if (leads) await this.judge.addLinks(this.followable(leads, outlinks), outlinks);
    const hookFailure = this.shouldFollow && (await this.keepWanted(outlinks));
    return { outlinks, failure: hookFailure ?? endOfChain };
  }

  /** Leaves only the links that `shouldFollow` wants. A link that it throws on is dropped, and the first such fault is returned. */
  async keepWanted(outlinks: Outlinks): Promise<Failure | undefined> {
    const { shouldFollow } = this;
    if (!shouldFollow) return undefined;
    let failure: Failure | undefined;
    const isWanted = async ({ url, role, trail }: Candidate): Promise<boolean> => {
      try {
        return role === 'sitemap' || trail?.seed || (await shouldFollow(new URL(url)));
      } catch (error) {
        failure ??= { code: 'handler', message: `shouldFollow, for ${url}: ${messageOf(error)}` };
        return false;
      }
    };
    const askAboutEach = async (): Promise<void> => {
      for (const link of outlinks.links.splice(0)) {
        this.signal.throwIfAborted();
        if (await isWanted(link)) outlinks.links.push(link);
        else outlinks.skip('shouldFollow');
      }
    };
    await abortable(askAboutEach(), this.signal);
    return failure;
  }

  /** A `nofollow` page still gets its assets. */
  private followable({ links, nofollow }: PageNotes, outlinks: Outlinks): PageNotes['links'] {
    if (!nofollow || this.settings.ignoreRobots) return links;
    const assets = links.filter(({ asset }) => asset);
    if (assets.length < links.length) outlinks.skip('nofollow', links.length - assets.length);
    return assets;
  }
}
