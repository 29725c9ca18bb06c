// What a redirect hands on to its target, and when a chain of them has to end.
//
// The store fetches each identity once, so a chain that comes back to an identity would stop there and look like a loop.
// In two cases it is none, and the URL is asked for again: the chain came back in another spelling (`/a?utm_source=x`
// leads to `/a`), or it set a cookie on the way. In a crawl that logs in, that may be the cookie of a new session.
import { BoundedCache } from '../../../base/bounded-cache.js';
import { type Unsafe, unsafeUrl } from '../../../policy/actions.js';
import { type Target, type Trail, targetOf, targetOfRequest } from '../../../policy/candidate.js';
import type { Failure } from '../../../policy/failure.js';
import { requestAfterRedirect } from '../../../policy/request.js';
import type { FoundAs } from '../../../policy/ruling.js';
import { MAX_REDIRECTS } from '../../../policy/traps.js';
import type { QueuedUrl } from '../../../store/lease.js';
import type { Store } from '../../../store/store.js';
import type { LinkJudge, Outlinks } from './link-judge.js';

const REMEMBERED_REDIRECTS = 20_000;

export interface RedirectAnswer {
  to: string;
  /** Absent if a script or a `meta` element redirected, which always makes a GET. */
  status?: number;
  setsCookie: boolean;
}

/** One redirect that has been seen: the spelling that was requested, and where it led. */
interface Hop {
  url: string;
  to: Target;
}

/** A step of a loop. `arrivesAs` is how the step before spells the URL, and `requestedAs` how it was requested. */
interface LoopStep {
  arrivesAs: Target;
  requestedAs: string;
}

function waysToFind({ trail, role, alsoAs }: QueuedUrl): FoundAs[] {
  if (role === 'asset') return ['asset'];
  return [trail?.seed ? 'seed' : 'link', ...(alsoAs === 'asset' ? (['asset'] as const) : [])];
}

/** A URL that is itself unsafe was fetched at the user's wish, so it may lead to another of its kind. */
function unsafeRedirect({ url, role }: QueuedUrl, to: string): Unsafe | undefined {
  const unsafe = unsafeUrl(to, role === 'asset');
  return unsafe === unsafeUrl(url, role === 'asset') ? undefined : unsafe;
}

export class Redirects {
  /** The URLs that this run has asked for a second time because of a cookie. */
  private readonly askedWithCookie = new BoundedCache<true>(REMEMBERED_REDIRECTS);
  /** This run's redirects by identity. The latest are not yet in the store. */
  private readonly recent = new BoundedCache<Hop>(REMEMBERED_REDIRECTS);

  constructor(
    private readonly judge: LinkJudge,
    private readonly store: Pick<Store, 'lookUp'>,
    private readonly ignoredParams: readonly string[],
    private readonly isLoggedIn: boolean,
  ) {}

  /** Adds the target to `into`, or returns why the chain ends here. */
  async follow(from: QueuedUrl, redirect: RedirectAnswer, into: Outlinks): Promise<Failure | undefined> {
    const isGet = (from.request?.method ?? 'GET') === 'GET';
    const redirects = [...(from.trail?.redirects ?? []), isGet ? from.url : from.id];
    if (redirects.length > MAX_REDIRECTS)
      return { code: 'redirect-loop', message: `More than ${MAX_REDIRECTS} redirects in a row led here.` };
    const unsafe = this.isLoggedIn ? unsafeRedirect(from, redirect.to) : undefined;
    if (unsafe === 'skipped') {
      into.skip('unsafe');
      return undefined;
    }
    const trail: Trail = { ...from.trail, redirects };
    if (redirect.setsCookie || this.isLoggedIn) trail.cookie = true;
    if (from.role === 'asset') trail.referrer ??= from.via;
    const to = targetOfRequest(
      redirect.to,
      requestAfterRedirect(from.request, redirect.status ?? 303),
      this.ignoredParams,
    );
    this.recent.set(from.id, { url: from.url, to });

    const again = this.toAskAgain(await this.loopFrom(to), trail);
    const extras = { priority: from.priority, trail, sameDepth: true, aside: unsafe && 'unsafe' } as const;
    for (const foundAs of waysToFind(from)) {
      if (again !== to) await this.judge.add(to.url, foundAs, { ...extras, request: to.request }, into);
      if (again) await this.judge.add(again.url, foundAs, { ...extras, request: again.request, again: true }, into);
    }
    return undefined;
  }

  /**
   * A refresh is followed as a link, which leads nowhere if it is to the page's own identity. So a page that refreshes to
   * its plain spelling is asked for again in that one. No other spelling is, since a page may reload itself for ever.
   */
  async followRefresh(from: QueuedUrl, to: string, into: Outlinks): Promise<void> {
    const { url, id, role, priority, trail } = from;
    if (role !== 'page' || to !== id || url === id || trail?.redirects?.includes(id)) return;
    const redirects = [...(trail?.redirects ?? []), url];
    const extras = { priority, trail: { ...trail, redirects }, sameDepth: true, again: true } as const;
    await this.judge.add(to, trail?.seed ? 'seed' : 'link', extras, into);
  }

  /** For a URL that has given an answer which is no redirect. */
  forget({ id }: Target): void {
    this.recent.delete(id);
  }

  private toAskAgain(loop: LoopStep[], { redirects, cookie }: Trail): Target | undefined {
    const respelt = loop.find(
      ({ arrivesAs: { url }, requestedAs }) => url !== requestedAs && !redirects!.includes(url),
    );
    if (respelt) return respelt.arrivesAs;
    const first = loop[0]?.arrivesAs;
    if (!first || !cookie || this.askedWithCookie.get(first.id)) return undefined;
    this.askedWithCookie.set(first.id, true);
    return first;
  }

  /** The steps by which the known redirects lead from `start` back to its identity. There are none if they do not. */
  private async loopFrom(start: Target): Promise<LoopStep[]> {
    const steps: LoopStep[] = [];
    let at = start;
    while (steps.length < MAX_REDIRECTS) {
      const hop = this.recent.get(at.id) ?? (await this.storedHop(at));
      if (!hop) break;
      steps.push({ arrivesAs: at, requestedAs: hop.url });
      at = hop.to;
      if (at.id === start.id) return steps;
    }
    return [];
  }

  private async storedHop(target: Target): Promise<Hop | undefined> {
    const [state] = await this.store.lookUp([target]);
    const record = state?.state === 'done' ? state.record : undefined;
    if (record?.redirect === undefined) return undefined;
    return { url: record.url, to: targetOf(record.redirect, this.ignoredParams) };
  }
}
