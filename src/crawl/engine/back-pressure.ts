// The one place that decides whether another request may start, and names what holds the crawl back if not.
import type { Clock } from '../../base/clock.js';
import type { Lease } from '../../store/lease.js';
import type { Blame } from '../hosts/blame.js';
import type { Traffic } from '../hosts/traffic.js';
import type { Batch } from './batch.js';
import type { RecordStream } from './record-stream.js';

/** URLs that are refused need no slot, so something else must bound how many are in hand. */
const MAX_VISITS_WITHOUT_SLOT = 500;
/** What is fetched while the store does not answer may have to be fetched again. */
const MAX_STORE_WAIT_MS = 900;

/** What can fall behind. */
export interface Gauges {
  traffic: Pick<Traffic, 'busySlots' | 'inFlight'>;
  /** Refused URLs wait for a further request, so they must not keep that from starting. */
  blame: Pick<Blame, 'visitsWaiting'>;
  batch: Pick<Batch, 'isFull' | 'fillsQuickly' | 'size'>;
  records: Pick<RecordStream, 'isBehind'>;
  lease: Pick<Lease, 'heldUntil'>;
  /** Pages that wait for a reading thread lend out their slots. Absent if a handler has to take those pages on. */
  reader: { passingThrough: number } | undefined;
  rendering: { isBehind: boolean } | undefined;
}

export class BackPressure {
  private storeAskedAt = Infinity;
  private recordsInCommit = 0;

  constructor(
    private readonly concurrency: number,
    private readonly gauges: Gauges,
    private readonly clock: Clock,
  ) {}

  /** Returns undefined if a request may start, and otherwise the cause, for people. */
  obstacle(allVisits: number, now: number): string | undefined {
    const { traffic, batch, records, lease, reader, rendering } = this.gauges;
    const visits = allVisits - this.gauges.blame.visitsWaiting;
    const { busySlots, inFlight } = traffic;
    const lentSlots = reader && !batch.fillsQuickly ? reader.passingThrough : 0;
    if (busySlots - lentSlots >= this.concurrency) return inFlight * 2 < busySlots ? 'handling pages' : '--concurrency';
    if (rendering?.isBehind) return 'rendering';
    // A lease runs by the wall clock.
    const hasLapsed = lease.heldUntil < Infinity && Date.now() > lease.heldUntil;
    if (hasLapsed || now - this.storeAskedAt > MAX_STORE_WAIT_MS) return 'the store';
    if (batch.isFull || visits - busySlots >= MAX_VISITS_WITHOUT_SLOT) return 'the store';
    return records.isBehind(visits + batch.size + this.recordsInCommit) ? 'the reader of the output' : undefined;
  }

  async whileAskingStore(calls: () => Promise<void>): Promise<void> {
    this.storeAskedAt = this.clock.now();
    try {
      await calls();
    } finally {
      this.storeAskedAt = Infinity;
    }
  }

  async whileCommitting<Value>(recordCount: number, commit: () => Promise<Value>): Promise<Value> {
    this.recordsInCommit = recordCount;
    try {
      return await commit();
    } finally {
      this.recordsInCommit = 0;
    }
  }
}
