// The first step of a visit: one request, and whether its answer is the URL's last.
import { originOf } from '../../policy/identity.js';
import type { QueuedUrl } from '../../store/lease.js';
import { freeBodies, isTransient } from '../hosts/answer.js';
import { type Outages, mayBeOutage } from '../hosts/outages.js';
import type { Request } from '../hosts/requester.js';
import type { Slot, TimedAnswer, Traffic } from '../hosts/traffic.js';
import type { VisitEnd } from './result.js';

/** Whoever receives an `answer` frees its bodies. */
export type Fetched = ({ kind: 'answer' } & TimedAnswer) | Exclude<VisitEnd, { kind: 'result' }>;

export class FetchStep {
  constructor(
    private readonly traffic: Pick<Traffic, 'send'>,
    private readonly outages: Pick<Outages, 'isOutage'>,
    private readonly retries: number,
  ) {}

  hasTriesLeft({ tries }: QueuedUrl): boolean {
    return tries < this.retries;
  }

  async fetch(url: QueuedUrl, request: Request, slot: Slot): Promise<Fetched> {
    const { answer, startedAt } = await this.traffic.send(slot, request);
    if (isTransient(answer) && this.hasTriesLeft(url)) {
      freeBodies(answer);
      return { kind: 'retry' };
    }
    if (answer.kind === 'failure' && mayBeOutage(answer)) {
      // The probe needs a slot of its own.
      slot.free();
      if (await this.outages.isOutage(slot.queue, originOf(url.url), answer, startedAt)) return { kind: 'pending' };
    }
    return { kind: 'answer', answer, startedAt };
  }
}
