// The first step of a visit: one request, and whether its answer is the URL's last.
import { freeBodies, isTransient } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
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

export class FetchStep {
  constructor(
    private readonly hosts: Pick<Hosts, 'traffic' | 'kinds' | 'outages' | 'blame'>,
    private readonly retries: number,
  ) {}

  hasTriesLeft({ tries }: QueuedUrl): boolean {
    return tries < this.retries;
  }

  async fetch(url: QueuedUrl, request: Request, slot: Slot): Promise<Fetched> {
    const { traffic, kinds, outages, blame } = this.hosts;
    const { queue } = slot;
    const hostKind = kinds.known(url) ?? (await kinds.of(url));
    const wasAtMaxDelay = queue.pace.isAtMaxDelay;
    const tried = await traffic.send(slot, request, hostKind);
    if (hostKind === 'local') return { kind: 'answer', ...tried };
    const watch = outages.watchOf(queue, url.url);
    watch.note(url, tried, wasAtMaxDelay);
    if (hostKind === 'outside') return this.fromOutside(url, tried, watch, slot);
    blame.note(watch, tried);
    const isLastTry = !mayPass(tried) || !this.hasTriesLeft(url);
    if (!watch.doubts(tried)) return isLastTry ? { kind: 'answer', ...tried } : retry(tried);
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
