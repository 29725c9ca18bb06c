// Whether the user's own network is down, asked of origins that have answered before, and at their hosts' pace.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { hostOf } from '../../policy/identity.js';
import type { Store } from '../../store/store.js';
import type { Requester } from './requester.js';
import { robotsRequest } from './robots-file.js';
import { type Traffic, freeBodies, unlessAborted } from './traffic.js';

const LOOK_AGAIN_MS = 250;

/** Many URLs fail together, and one probe of an origin serves them all. */
export class SharedProbes {
  private readonly running = new Map<string, Promise<boolean>>();

  run(origin: string, probe: () => Promise<boolean>): Promise<boolean> {
    let running = this.running.get(origin);
    if (!running) this.running.set(origin, (running = probe().finally(() => this.running.delete(origin))));
    return running;
  }
}

export class Witnesses {
  private readonly probes = new SharedProbes();

  constructor(
    private readonly traffic: Traffic,
    private readonly frontier: Frontier,
    private readonly requester: Requester,
    private readonly store: Store,
  ) {}

  /** Whether some origins have answered before, and none has since `since` or does now. */
  async areAllDown(asking: HostQueue, since: number): Promise<boolean> {
    const origins = [...new Set([...asking.answered.slice(0, 1), ...this.traffic.witnesses])];
    for (const origin of origins) {
      if (this.traffic.lastAnswerAt > since || (await this.probes.run(origin, () => this.isUp(origin)))) return false;
    }
    return origins.length > 0;
  }

  /** Any host's answer will do while this one may not be asked. */
  private async isUp(origin: string): Promise<boolean> {
    const { traffic } = this;
    const request = robotsRequest(`${origin}/robots.txt`);
    const host = hostOf(request.url);
    const { lastAnswerAt } = traffic;
    const stored = this.frontier.queues.has(host) ? undefined : await this.store.queue(host);
    if (stored?.state === 'parked') return false;
    const dueAt = Math.max(Date.parse(stored?.nextFetchAt ?? '') || 0, lastAnswerAt + (stored?.delayMs ?? 0));
    while (Date.now() < dueAt && !this.frontier.queues.has(host)) {
      await sleep(Math.min(dueAt - Date.now(), LOOK_AGAIN_MS), undefined, { ref: false });
      if (traffic.lastAnswerAt > lastAnswerAt) return true;
    }
    const queue = this.frontier.queues.get(host);
    const result = queue
      ? (await traffic.errand(queue, () => traffic.request(queue, request))).result
      : await this.requester.send(request).then(unlessAborted);
    freeBodies(result);
    if (result.kind === 'response') traffic.lastAnswerAt = Date.now();
    return result.kind === 'response';
  }
}
