// What a redirect hands on to its target, and when a chain of them has to end.
import { BoundedCache } from '../../bounded-cache.js';
import type { Trail } from '../../policy/candidate.js';
import type { Failure } from '../../policy/failure.js';
import { identityOf } from '../../policy/identity.js';
import { MAX_REDIRECTS } from '../../policy/traps.js';
import type { FoundAs } from '../../policy/verdict.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { LinkJudge, Outlinks } from './link-judge.js';

const REMEMBERED_REDIRECTS = 20_000;

export interface Redirect {
  to: string;
  setsCookie: boolean;
}

function foundAsAfter({ trail, role }: QueuedUrl): FoundAs {
  if (trail?.seed) return 'seed';
  return role === 'asset' ? 'asset' : 'link';
}

export class Redirects {
  /** The URLs that this run has asked for a second time, because a chain set a cookie and led back to them. */
  private readonly askedAgain = new BoundedCache<true>(REMEMBERED_REDIRECTS);
  /** Where each URL led. A target that was pending already does not carry the redirect in its trail. */
  private readonly targets = new BoundedCache<string>(REMEMBERED_REDIRECTS);

  constructor(
    private readonly judge: LinkJudge,
    private readonly ignoredParams: readonly string[],
  ) {}

  /** Adds the target to `into`, or returns why the chain ends here. */
  async follow(from: QueuedUrl, { to, setsCookie }: Redirect, into: Outlinks): Promise<Failure | undefined> {
    const redirects = [...(from.trail?.redirects ?? []), from.id];
    if (redirects.length > MAX_REDIRECTS)
      return { code: 'redirect-loop', message: `More than ${MAX_REDIRECTS} redirects in a row led here.` };
    const trail: Trail = { ...from.trail, redirects, ...(setsCookie && { cookie: true }) };
    const id = identityOf(to, this.ignoredParams);
    this.targets.set(from.id, id);
    const leadsBack = redirects.includes(id) || this.leadsTo(id, from.id);
    const again = trail.cookie && leadsBack && !this.askedAgain.get(id);
    if (again) this.askedAgain.set(id, true);
    const carried = { priority: from.priority, trail, sameDepth: true, ...(again && { again }) } as const;
    await this.judge.add(to, foundAsAfter(from), carried, into);
    return undefined;
  }

  private leadsTo(from: string, to: string): boolean {
    let at: string | undefined = from;
    for (let hops = 0; at !== undefined && at !== to && hops < MAX_REDIRECTS; hops++) at = this.targets.get(at);
    return at === to;
  }
}
