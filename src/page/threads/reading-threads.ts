// Decides on which thread each page is read. Costly reading always goes to the pool. Cheap reading stays on this thread
// until the crawl is busy, and then goes to a side thread whenever one has room, so the load balances itself.
import { availableParallelism } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SideThread, closedError } from '../../base/side-thread.js';
import type { OnDemandReader } from '../on-demand.js';
import { PageReader } from '../reader.js';
import type { PageSource, ReadSettings, Reading } from '../reading.js';
import { assertSelectors } from '../settings.js';
import { ReadingPool } from './reading-pool.js';
import { readingWork } from './reading-work.js';

const MAX_SIDE_THREADS = 4;
/** A thread costs 50 ms to start. Only a crawl that spends this much of a second on reading wins that back. */
const BUSY_MS = 25;
/** A thread's answers arrive only between turns of the event loop, and one busy turn takes in a few hundred responses. */
const MAX_BACKLOG = 320;
const MAX_BACKLOG_BYTES = 16_000_000;
/** Even cheap reading of a larger body could hold up a stop or exhaust the heap, so it is done in the pool. */
const MAX_CHEAP_BYTES = 4_000_000;
/** The same for the one page of a `get`, whose tree counts as cheap. */
const MAX_CHEAP_TREE_BYTES = 200_000;

type ReadingThread = SideThread<PageSource, Reading>;

/** A thread that is still starting takes one page, so that no others wait for it. */
const hasRoom = ({ backlog, backlogBytes, state }: ReadingThread): boolean =>
  state !== 'failed' && backlog < (state === 'warm' ? MAX_BACKLOG : 1) && backlogBytes < MAX_BACKLOG_BYTES;

export class ReadingThreads {
  private readonly sideThreads: ReadingThread[];
  private readonly pool: ReadingPool;
  private readonly maxCheapBytes: number;
  private isClosed = false;
  private isBusy = false;
  /** The time that this thread has spent on reading, within the clock's current second. */
  private spent = { second: 0, ms: 0 };

  /** A bad pattern or selector is a usage error. */
  static async create(settings: ReadSettings): Promise<ReadingThreads> {
    await assertSelectors(settings);
    const reader = await PageReader.create(settings, 'cheap');
    const onDemand = settings.hasHandler
      ? await (await import('../on-demand.js')).OnDemandReader.create(settings)
      : undefined;
    return new ReadingThreads(reader, settings, onDemand);
  }

  private constructor(
    private readonly reader: PageReader,
    settings: ReadSettings,
    /** Present if a program's handler will be given the pages. */
    readonly onDemand: OnDemandReader | undefined,
  ) {
    const count = Math.min(availableParallelism() - 1, MAX_SIDE_THREADS);
    const work = { ...readingWork(settings, 'cheap'), doHere: (source: PageSource) => reader.read(source) };
    this.sideThreads = Array.from({ length: count }, () => new SideThread(work));
    this.pool = new ReadingPool(settings);
    this.maxCheapBytes = settings.onePage ? MAX_CHEAP_TREE_BYTES : MAX_CHEAP_BYTES;
  }

  /**
   * How many pages are on a side thread. They will be back in a moment, so they need not hold up new requests. Pages in
   * the pool are not counted, since a queue there does mean that the crawl is outrunning its reading.
   */
  get passingThrough(): number {
    return this.sideThreads.reduce((sum, { backlog }) => sum + backlog, 0);
  }

  /** Whether a 2xx response with this Content-Type may have anything to read, so that its body must be kept. */
  needsBody(contentType: string | undefined, url?: string): boolean {
    return this.reader.needsBody(contentType, url);
  }

  /** A body that cannot be read gives a reading that is `unreadable`. It rejects only if it is closed or a thread cannot start. */
  read(source: PageSource): Reading | Promise<Reading> {
    if (this.isClosed) return Promise.reject(closedError());
    const work = this.reader.workFor(source);
    if (work === 'nothing') return this.reader.read(source);
    if (work === 'costly' || source.body.length > this.maxCheapBytes) return this.pool.read(source);
    if (!this.isBusy) return this.readAndTime(source);
    const thread = this.sideThreads.find(hasRoom);
    return thread ? thread.run(source) : this.readNextTurn(source);
  }

  /** Ends the threads. Every reading under way is rejected at once with an `AbortError`, and so is any later one. */
  close(): void {
    this.isClosed = true;
    this.pool.close();
    for (const thread of this.sideThreads) thread.close();
  }

  /** A thread may only seem full, because its answers have yet to be heard. */
  private async readNextTurn(source: PageSource): Promise<Reading> {
    if (this.sideThreads.some(({ state }) => state === 'warm')) await nextTurn();
    if (this.isClosed) throw closedError();
    return this.sideThreads.find(hasRoom)?.run(source) ?? this.reader.read(source);
  }

  private readAndTime(source: PageSource): Reading {
    const began = performance.now();
    const reading = this.reader.read(source);
    const second = Math.floor(began / 1000);
    if (second !== this.spent.second) this.spent = { second, ms: 0 };
    this.spent.ms += performance.now() - began;
    this.isBusy = this.spent.ms > BUSY_MS;
    return reading;
  }
}
