// The first step of a visit: one request, and whether its answer is the URL's last.
import { freeBodies, isTransient } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { HostKinds } from '../hosts/host-kinds.js';
import { type Outages, mayBeOutage } from '../hosts/outages.js';
import type { Slot, TimedAnswer, Traffic } from '../hosts/traffic.js';
import type { VisitEnd } from './result.js';

/** Whoever receives an `answer` frees its bodies. */
export type Fetched = ({ kind: 'answer' } & TimedAnswer) | Exclude<VisitEnd, { kind: 'result' }>;

export class FetchStep {
  constructor(
    private readonly traffic: Pick<Traffic, 'send' | 'probe'>,
    private readonly kinds: HostKinds,
    private readonly outages: Pick<Outages, 'noteTry' | 'blame'>,
    private readonly retries: number,
  ) {}

  hasTriesLeft({ tries }: QueuedUrl): boolean {
    return tries < this.retries;
  }

  async fetch(url: QueuedUrl, request: Request, slot: Slot): Promise<Fetched> {
    const { queue } = slot;
    const hostKind = this.kinds.known(url) ?? (await this.kinds.of(url));
    const last = await this.traffic.send(slot, request, hostKind);
    const { answer } = last;
    if (hostKind === 'local') return { kind: 'answer', ...last };
    this.outages.noteTry(queue, url, answer, hostKind);
    const isGivenUp = hostKind === 'outside' && queue.pace.closure(last.startedAt) !== undefined;
    if (isTransient(answer) && this.hasTriesLeft(url) && !isGivenUp) {
      freeBodies(answer);
      return { kind: 'retry' };
    }
    if (isGivenUp || !mayBeOutage(answer)) return { kind: 'answer', ...last };

    // The probes need a slot of their own.
    slot.free();
    let blame;
    try {
      blame = await this.outages.blame(queue, url, last, hostKind);
    } finally {
      if (blame !== 'url') freeBodies(answer);
    }
    if (blame === 'host') return { kind: 'pending' };
    if (blame === 'url') return { kind: 'answer', ...last };
    const extra = await this.traffic.probe(queue, request, hostKind);
    this.outages.noteTry(queue, url, extra.answer, hostKind);
    if (!queue.pace.isParked || !mayBeOutage(extra.answer)) return { kind: 'answer', ...extra };
    freeBodies(extra.answer);
    return { kind: 'pending' };
  }
}
