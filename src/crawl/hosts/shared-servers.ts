// Host names of one domain that resolve to one address are one server, and share a pace. Without that, a site with forty
// subdomains would get forty times the requests that `--delay` allows.
import { isIP } from 'node:net';
import { BoundedCache } from '../../base/bounded-cache.js';
import { Semaphore } from '../../base/semaphore.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { ServerPace } from '../../frontier/server-pace.js';
import type { Requester } from '../../load/requester.js';
import { withoutBrackets } from '../../policy/identity.js';
import { registrableDomain } from '../../policy/scope.js';

/** Well above the most queues that are ever in memory. */
const REMEMBERED_SERVERS = 40_000;
const LOOK_UPS_AT_ONCE = 64;

export class SharedServers {
  private readonly paces = new BoundedCache<ServerPace>(REMEMBERED_SERVERS);
  private readonly joined = new WeakSet<HostQueue>();
  private readonly lookUps = new Semaphore(LOOK_UPS_AT_ONCE);

  constructor(private readonly requester: Pick<Requester, 'addressOf'>) {}

  /** Whether `join` has to come before the queue's first request. */
  mustJoin(queue: HostQueue): boolean {
    if (queue.pace.limits.delayMs === 0 || this.joined.has(queue)) return false;
    const isName = isIP(withoutBrackets(queue.name)) === 0;
    if (!isName) this.joined.add(queue);
    return isName;
  }

  async join(queue: HostQueue, url: string): Promise<void> {
    await this.lookUps.take();
    const address = await this.requester.addressOf(url).finally(() => this.lookUps.free());
    this.joined.add(queue);
    if (address === undefined) return;
    const server = `${address} ${registrableDomain(queue.name)}`;
    const pace = this.paces.get(server) ?? new ServerPace();
    this.paces.set(server, pace);
    queue.pace.share(pace);
  }
}
