// Names the wait that holds a crawl back when no queue is in memory. A queue that must wait long goes back to the store.
import type { Store } from '../../store/store.js';

const QUEUES_LOOKED_AT = 1000;

export class LongWait {
  private described: { claimAt: number; text: string } | undefined;

  constructor(private readonly store: Pick<Store, 'queues'>) {}

  /** For people. Returns undefined unless the wait that ends at `claimAt` has been looked up. */
  describe(claimAt: number): string | undefined {
    return this.described?.claimAt === claimAt ? this.described.text : undefined;
  }

  async lookUp(claimAt: number): Promise<void> {
    if (this.described?.claimAt === claimAt) return;
    const queues = await this.store.queues({ limit: QUEUES_LOOKED_AT });
    const waiting = queues.filter(({ state }) => state === 'waiting' || state === 'parked');
    const [first] = waiting.sort((a, b) => Date.parse(a.nextFetchAt!) - Date.parse(b.nextFetchAt!));
    const until = first && new Date(first.nextFetchAt!).toLocaleTimeString('en-GB');
    const wait = first?.state === 'parked' ? 'an outage' : first?.reason;
    this.described = {
      claimAt,
      text: first ? `${wait} on ${first.queue}, until ${until}` : 'hosts that are not yet due',
    };
  }
}
