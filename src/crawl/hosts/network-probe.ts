// Whether the user's own network is down. It asks origins that have answered before, at their hosts' pace.
import { sleep } from '../../base/abortable.js';
import type { Clock } from '../../base/clock.js';
import { SharedCalls } from '../../base/shared-calls.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { freeBodies } from '../../load/answer.js';
import { hostOf } from '../../policy/identity.js';
import type { Store } from '../../store/store.js';
import { robotsRequest } from './robots/robots-file.js';
import type { Traffic } from './traffic.js';

const LOOK_AGAIN_MS = 250;

export class NetworkProbe {
  /** Many URLs fail together, and one probe of an origin serves them all. */
  private readonly probes = new SharedCalls<boolean>();

  constructor(
    private readonly traffic: Traffic,
    private readonly queues: Frontier['queues'],
    private readonly store: Pick<Store, 'queue'>,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  /** True if some origins have answered before, but none has since the time `since`, and none does now. */
  async isDown(asking: HostQueue, since: number): Promise<boolean> {
    const origins = new Set([...asking.answered.slice(0, 1), ...this.traffic.reachableOrigins]);
    for (const origin of origins) {
      if (this.traffic.lastAnswerAt > since || (await this.probes.run(origin, () => this.isUp(origin)))) return false;
    }
    return origins.size > 0;
  }

  /** While this origin's pace forbids a request, an answer from any other host counts too. */
  private async isUp(origin: string): Promise<boolean> {
    const { traffic, queues, clock } = this;
    const request = robotsRequest(`${origin}/robots.txt`);
    const host = hostOf(request.url);
    const { lastAnswerAt } = traffic;
    const stored = queues.has(host) ? undefined : await this.store.queue(host);
    if (stored?.state === 'parked') return false;
    const dueAt = Math.max(Date.parse(stored?.nextFetchAt ?? '') || 0, lastAnswerAt + (stored?.delayMs ?? 0));
    while (clock.now() < dueAt && !queues.has(host)) {
      await sleep(clock, Math.min(dueAt - clock.now(), LOOK_AGAIN_MS), this.signal);
      if (traffic.lastAnswerAt > lastAnswerAt) return true;
    }
    const queue = queues.get(host);
    if (queue?.pace.closure(clock.now())) return false;
    const { answer } = queue
      ? await traffic.whileProbing(queue, () => traffic.probe(queue, request, 'outside'))
      : await traffic.sendUnpaced(request, 'outside');
    freeBodies(answer);
    return answer.kind === 'response';
  }
}
