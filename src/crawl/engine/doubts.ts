// Applies `policy/endless.ts` to a host's queue: which of a page's links are doubtful, what the page earns or wastes, and
// whether a doubtful URL is still worth a request.
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue, Ticket } from '../../frontier/host-queue.js';
import type { Candidate } from '../../policy/candidate.js';
import { earn, isDoubtful, isSpent, nextDoubt, spend } from '../../policy/endless.js';
import { familyOf, formOf } from '../../policy/family.js';
import type { QueuedUrl } from '../../store/lease.js';
import { WASTED } from '../../store/rules/aside.js';
import type { LinkJudge } from '../visit/links/link-judge.js';
import type { Step } from '../visit/result.js';

export class Doubts {
  /** With `choosesLinks`, the user's selectors choose each link, so all are sure. */
  constructor(
    private readonly frontier: Pick<Frontier, 'allowanceChanged'>,
    private readonly judge: Pick<LinkJudge, 'withDoubts' | 'hasUnknown'>,
    private readonly choosesLinks: boolean,
  ) {}

  /** Whether a URL whose turn has come is set aside instead. One that has been tried gets its other tries. */
  givesUp(queue: HostQueue, { doubt, id, tries }: QueuedUrl): boolean {
    return doubt !== undefined && tries === 0 && isSpent(queue.allowance, formOf(id), familyOf(id));
  }

  /** Marks the step's doubtful links, and settles the host's allowance. Call it once for each step, before `withoutKnown`. */
  weigh({ url, queue }: Ticket, step: Step): void {
    const novelty = step.showing?.novelty;
    if (novelty === undefined) return;
    const { labelled = [], discouraged } = step.showing!;
    this.frontier.allowanceChanged(queue);
    const result = step.result!;
    if (novelty === 'new') {
      const kin = queue.allowance.families.length === 0 ? [] : [url.id, url.via ?? url.id].map(familyOf);
      earn(queue.allowance, kin);
    } else if (url.doubt) {
      const leadsOn = this.judge.hasUnknown(result.links, queue.name);
      spend(queue.allowance, { form: formOf(url.id), family: familyOf(url.id), novelty, leadsOn });
      if (novelty !== 'little') step.counts = { ...step.counts, [WASTED]: 1 };
    }
    if (this.choosesLinks || url.trail?.seed || novelty === 'new') return;
    // A better link to a doubtful URL must still be heard of.
    step.newlyKnown = undefined;
    const doubts = (link: Candidate): boolean =>
      link.role === 'page' && link.queue === queue.name && isDoubtful(formOf(link.id), novelty);
    result.links = this.judge.withDoubts(result.links, url.depth + 1, doubts, (link) =>
      nextDoubt(queue.allowance, familyOf(link.id), {
        hasNewLabel: labelled.includes(link.url),
        isDiscouraged: discouraged?.has(link.url) === true,
      }),
    );
  }
}
