// The threads for costly reading: trees, regular expressions, PDFs and huge bodies. That work never runs on the main
// thread, which must stay free to hear a stop. A page that passes a limit of time or memory is `unreadable`, and costs
// only the thread that was reading it.
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { Tinypool } from 'tinypool';
import { DraglineError, codeOf, messageOf } from '../../base/errors.js';
import { closedError, joinPieces } from '../../base/side-thread.js';
import { type PageSource, type ReadSettings, type Reading, unreadableReading } from '../reading.js';
import { type SentHead, headToSend } from './sent-source.js';

export interface PoolLimits {
  /** For one page. */
  seconds: number;
  /** For one thread's heap. Node's `--max-old-space-size` takes its place where that is given. */
  heapMb: number;
}

const LIMITS: PoolLimits = { seconds: 60, heapMb: 1024 };
const THREADS = Math.min(availableParallelism(), 4);
const IDLE_THREAD_MS = 60_000;
/** Handing a task over costs about as much as reading a small page, so small pages share a task. */
const BATCH_PAGES = 32;
const BATCH_BYTES = 512 * 1024;

/** The buffer holds the bodies one after another. */
export interface PoolTask {
  heads: SentHead[];
  buffer: ArrayBuffer;
  lengths: number[];
}

interface Order {
  source: PageSource;
  /** It was in a batch that passed a limit, so it is read by itself to find out whether it was the cause. */
  isSuspect: boolean;
  resolve(reading: Reading): void;
  reject(error: unknown): void;
}

export class ReadingPool {
  private readonly pool: Tinypool;
  private readonly waiting: Order[] = [];
  /** At most one batch for each thread, so that a batch's time does not include a wait for its turn. */
  private readonly running = new Set<Order[]>();
  /** Why no more pages are taken. */
  private endedBy: Error | undefined;

  constructor(
    settings: ReadSettings,
    private readonly limits = LIMITS,
  ) {
    this.pool = new Tinypool({
      minThreads: 0,
      maxThreads: THREADS,
      idleTimeout: IDLE_THREAD_MS,
      execArgv: [],
      workerData: settings,
      resourceLimits: { maxOldGenerationSizeMb: limits.heapMb },
    });
    this.pool.on('error', (error) => {
      if (!isOutOfMemory(error)) this.end(threadError(error));
    });
  }

  read(source: PageSource): Promise<Reading> {
    if (this.endedBy) return Promise.reject(this.endedBy);
    return new Promise((resolve, reject) => {
      this.waiting.push({ source, isSuspect: false, resolve, reject });
      if (this.waiting.length === 1) setImmediate(() => this.startBatches());
    });
  }

  /** Ends the threads, even in mid-page. Every reading under way is rejected at once with an `AbortError`. */
  close(): void {
    this.end(closedError());
  }

  private end(cause: Error): void {
    if (this.endedBy) return;
    this.endedBy = cause;
    for (const order of [...this.running, this.waiting.splice(0)].flat()) order.reject(cause);
    // A thread that fails while it is being ended has no reading left to fail.
    this.pool.destroy().catch(() => {});
  }

  private startBatches(): void {
    while (this.waiting.length > 0 && this.running.size < THREADS) void this.run(this.nextBatch());
  }

  /** Takes no more than one thread's share of what waits, so that the other threads have work too. */
  private nextBatch(): Order[] {
    const most = Math.min(Math.ceil(this.waiting.length / THREADS), BATCH_PAGES);
    const batch = [this.waiting.shift()!];
    let bytes = batch[0]!.source.body.length;
    while (batch.length < most && !batch[0]!.isSuspect) {
      bytes += this.waiting[0]!.source.body.length;
      if (bytes > BATCH_BYTES) break;
      batch.push(this.waiting.shift()!);
    }
    return batch;
  }

  private async run(batch: Order[]): Promise<void> {
    const timeLimit = startTimeLimit(this.limits.seconds);
    this.running.add(batch);
    try {
      const readings = await this.send(batch, timeLimit.signal);
      for (const [n, order] of batch.entries()) order.resolve(readings[n]!);
    } catch (error) {
      if (this.endedBy) return;
      if (timeLimit.signal.aborted) this.onLimit(batch, `${this.limits.seconds} seconds`);
      else if (isOutOfMemory(error)) this.onLimit(batch, 'the memory that one page may use');
      else this.end(threadError(error));
    } finally {
      timeLimit.cancel();
      this.running.delete(batch);
      this.startBatches();
    }
  }

  private send(batch: Order[], signal: AbortSignal): Promise<Reading[]> {
    const bodies = batch.map(({ source }) => source.body);
    const task: PoolTask = {
      heads: batch.map(({ source }) => headToSend(source)),
      buffer: joinPieces(bodies),
      lengths: bodies.map(({ length }) => length),
    };
    const filename = createRequire(import.meta.url).resolve('#pool-worker');
    return this.pool.run(task, { filename, signal, transferList: [task.buffer] });
  }

  private onLimit(batch: Order[], limit: string): void {
    if (batch.length > 1) this.waiting.unshift(...batch.map((order) => ({ ...order, isSuspect: true })));
    else batch[0]!.resolve(unreadableReading(`Reading the body took more than ${limit}.`));
  }
}

const isOutOfMemory = (error: unknown): boolean => codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY';

const threadError = (cause: unknown): DraglineError =>
  new DraglineError(
    'unavailable',
    `A thread that reads pages failed: ${messageOf(cause)}. Nothing is lost. If a bundler built this program, keep dragline out of the bundle.`,
    { cause },
  );

/** Counts ticks instead of reading a clock, so that time in which the process was suspended is not held against a page. */
function startTimeLimit(seconds: number): { signal: AbortSignal; cancel(): void } {
  const controller = new AbortController();
  let ticks = 0;
  const timer = setInterval(() => {
    if (++ticks >= seconds) controller.abort();
  }, 1000);
  return { signal: controller.signal, cancel: () => clearInterval(timer) };
}
