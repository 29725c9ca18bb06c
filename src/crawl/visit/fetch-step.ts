// The first step of a visit: one request, and whether its answer is the URL's last.
import { freeBodies, isTransient } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import type { Settings } from '../../options/settings.js';
import { isLogInAddress } from '../../policy/password-form.js';
import { NO_SESSION } from '../../policy/verdict.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Hosts } from '../hosts/hosts.js';
import type { Slot, TimedAnswer } from '../hosts/traffic.js';
import { type Watch, mayPass } from '../hosts/watch.js';
import type { VisitEnd } from './result.js';

/** Whoever receives an `answer` frees its bodies. */
export type Fetched = ({ kind: 'answer' } & TimedAnswer) | Exclude<VisitEnd, { kind: 'result' }>;

function retry({ answer }: TimedAnswer): Fetched {
  freeBodies(answer);
  return { kind: 'retry' };
}

/** Whether a seed's redirects have ended at the log-in page of a site that gets no secret, as with single sign-on. */
const endsAtOtherLogIn = ({ url, trail }: QueuedUrl, { verdict, session }: TimedAnswer): boolean =>
  verdict.passwordForm === true &&
  session === undefined &&
  trail?.seed === true &&
  'redirects' in trail &&
  isLogInAddress(url);

export class FetchStep {
  constructor(
    private readonly hosts: Pick<Hosts, 'traffic' | 'kinds' | 'outages' | 'blame'>,
    private readonly settings: Pick<Settings, 'retries' | 'loggedIn'>,
  ) {}

  hasTriesLeft({ tries }: QueuedUrl): boolean {
    return tries < this.settings.retries;
  }

  async fetch(url: QueuedUrl, request: Request, slot: Slot): Promise<Fetched> {
    const { traffic, kinds, outages, blame } = this.hosts;
    const { queue } = slot;
    const hostKind = kinds.known(url) ?? (await kinds.of(url));
    const wasAtMaxDelay = queue.pace.isAtMaxDelay;
    const tried = await traffic.send(slot, request, hostKind);
    if (hostKind === 'local') return { kind: 'answer', ...tried };
    if (this.settings.loggedIn && endsAtOtherLogIn(url, tried))
      return { kind: 'answer', ...tried, verdict: NO_SESSION };
    const watch = outages.watchOf(queue, url.url);
    watch.note(url, tried, wasAtMaxDelay);
    if (hostKind === 'outside') return this.fromOutside(url, tried, watch, slot);
    blame.note(watch, tried);
    const isLastTry = !mayPass(tried) || !this.hasTriesLeft(url);
    if (!watch.isSuspect(tried)) return isLastTry ? { kind: 'answer', ...tried } : retry(tried);
    if (!isLastTry && !blame.isUrgent(watch)) return retry(tried);

    // The test needs a slot of its own.
    slot.free();
    const own = await blame.ownAnswer(watch, { url, request, tried }, isLastTry);
    if (!own) return { kind: 'pending' };
    return isLastTry ? { kind: 'answer', ...own } : retry(own);
  }

  private async fromOutside(url: QueuedUrl, tried: TimedAnswer, watch: Watch, slot: Slot): Promise<Fetched> {
    const { outages } = this.hosts;
    const { answer, startedAt } = tried;
    outages.closeIfHopeless(watch, answer);
    if (watch.queue.pace.closure(startedAt)) return { kind: 'answer', ...tried };
    const mayRetry = url.role === 'check' ? isTransient(answer) : mayPass(tried);
    if (mayRetry && this.hasTriesLeft(url)) return retry(tried);
    if (answer.kind === 'response') return { kind: 'answer', ...tried };
    slot.free();
    return (await outages.parkIfOffline(watch, answer, startedAt)) ? { kind: 'pending' } : { kind: 'answer', ...tried };
  }
}
