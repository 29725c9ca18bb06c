// A worker thread that takes tasks in batches and answers each batch in order. Work may have limits of time and memory.
// A task that passes one costs only its own result: the worker is replaced, and the other tasks are sent again.
import { createRequire } from 'node:module';
import type { Worker } from 'node:worker_threads';
import { codeOf } from './errors.js';
import { type ThreadAnswer, type ThreadQuestion, joinPieces, lengthsOf, newBuffer } from './thread-messages.js';

/** Small, so that the thread is at work while the rest of a turn's responses are still being read. */
export const BATCH_TASKS = 16;

/** Buffers are used again, up to this much. A new one for each batch would set off several full collections a second. */
const SPARE_BYTES = 8 * 1024 * 1024;
/** So that a buffer also serves for later batches that are a little larger. */
const SLACK_BYTES = 256 * 1024;

/** Without limits, tasks are small and their garbage dies with them, so a small young heap costs no time. */
const YOUNG_HEAP_MB = 6;
/** Node 20's default. With Node 24's, which is 192, a thread that passes its limit of memory can take the process with it. */
const LIMITED_YOUNG_HEAP_MB = 48;

/** A worker that is idle for this long is ended, to give its memory back. The next task starts another. */
const IDLE_SECONDS = 60;

export interface ThreadLimits {
  /** For one task. */
  seconds: number;
  /** For the worker's heap. Node's `--max-old-space-size` takes its place where that is given. */
  heapMb: number;
}

export interface Work<Task, Result> {
  /** The thread's file, by its name under `imports` in package.json. It calls `serve`. */
  file: string;
  workerData?: unknown;
  /** The message for a batch, and the bytes that go with it. */
  pack(tasks: Task[]): { message: unknown; pieces: Uint8Array[] };
  unpack(answer: unknown): Result[];
  /** Takes the thread's place if it cannot start (say, a bundler left its file out) or dies. It may throw. */
  doHere(task: Task, cause: unknown): Result;
  /** With the result to give a task that passes one. */
  limits?: ThreadLimits & { resultOver(limit: 'time' | 'memory'): Result };
}

interface Order<Task, Result> {
  task: Task;
  resolve(result: Result | Promise<Result>): void;
  reject(error: unknown): void;
}

/** What a task is rejected with when its thread is closed. */
export const closedError = (): Error => new DOMException('The thread was closed.', 'AbortError');

/** `cold` until it has answered its first batch. Once it has `failed`, tasks go to `doHere`. */
type ThreadState = 'cold' | 'warm' | 'failed' | 'closed';

export class SideThread<Task, Result> {
  private current: ThreadState = 'cold';
  private worker: Worker | undefined;
  private readonly unsent: Order<Task, Result>[] = [];
  private readonly sent: Order<Task, Result>[][] = [];
  private readonly spares: ArrayBuffer[] = [];
  private unanswered = { tasks: 0, bytes: 0 };
  private failure: unknown;
  private ticker: NodeJS.Timeout | undefined;
  /** Since the worker began its batch or fell idle. They are counted, so a suspended process uses up no task's time. */
  private seconds = 0;

  constructor(private readonly work: Work<Task, Result>) {}

  get state(): ThreadState {
    return this.current;
  }

  /** How many tasks are not yet answered. */
  get backlog(): number {
    return this.unanswered.tasks;
  }

  /** The size of the buffers that went with those tasks. */
  get backlogBytes(): number {
    return this.unanswered.bytes;
  }

  run(task: Task): Promise<Result> {
    if (this.current === 'closed') return Promise.reject(closedError());
    if (this.current === 'failed') return this.here(task);
    this.unanswered.tasks++;
    return new Promise((resolve, reject) => {
      this.unsent.push({ task, resolve, reject });
      if (this.unsent.length === BATCH_TASKS) this.send(this.unsent.splice(0));
      else if (this.unsent.length === 1) setImmediate(() => this.send(this.unsent.splice(0)));
    });
  }

  /** Ends the thread, even in mid-task. Every unanswered task is rejected at once with an `AbortError`. */
  close(): void {
    for (const order of this.end('closed')) order.reject(closedError());
  }

  private giveUp(cause: unknown): void {
    this.failure = cause;
    for (const order of this.end('failed')) order.resolve(this.here(order.task));
  }

  /** Returns the orders that were not answered. */
  private end(state: 'failed' | 'closed'): Order<Task, Result>[] {
    this.current = state;
    this.unanswered.tasks = 0;
    return [...this.endWorker().flat(), ...this.unsent.splice(0)];
  }

  private async here(task: Task): Promise<Result> {
    return this.work.doHere(task, this.failure);
  }

  private startWorker(): Worker {
    const { file, workerData, limits } = this.work;
    const require = createRequire(import.meta.url);
    const threads = require('node:worker_threads') as typeof import('node:worker_threads');
    const resourceLimits = limits
      ? { maxOldGenerationSizeMb: limits.heapMb, maxYoungGenerationSizeMb: LIMITED_YOUNG_HEAP_MB }
      : { maxYoungGenerationSizeMb: YOUNG_HEAP_MB };
    const worker = new threads.Worker(require.resolve(file), { execArgv: [], workerData, resourceLimits });
    this.ticker = setInterval(() => this.tick(), 1000).unref();
    // A worker that was ended may still be heard from.
    return worker
      .on('message', (answer: ThreadAnswer) => worker === this.worker && this.receive(answer))
      .on('error', (error) => worker === this.worker && this.onDeath(error))
      .on('exit', (code) => worker === this.worker && this.onDeath(new Error(`it exited with code ${code}`)));
  }

  /** Returns the batches that it had not answered. */
  private endWorker(): Order<Task, Result>[][] {
    clearInterval(this.ticker);
    this.worker?.unref();
    void this.worker?.terminate();
    this.worker = undefined;
    this.unanswered.bytes = this.spares.length = 0;
    return this.sent.splice(0);
  }

  private tick(): void {
    this.seconds++;
    if (this.sent.length === 0 && this.seconds >= IDLE_SECONDS) this.endWorker();
    else if (this.sent.length > 0 && this.seconds >= (this.work.limits?.seconds ?? Infinity)) this.blame('time');
  }

  private onDeath(error: Error): void {
    if (this.work.limits && codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY') this.blame('memory');
    else this.giveUp(error);
  }

  /** The oldest batch passed a limit. If it holds several tasks, each is tried alone to find the cause. */
  private blame(limit: 'time' | 'memory'): void {
    const [suspects = [], ...later] = this.endWorker();
    if (suspects.length === 1) {
      this.unanswered.tasks--;
      suspects[0]!.resolve(this.work.limits!.resultOver(limit));
    } else later.unshift(...suspects.map((order) => [order]));
    for (const orders of later) this.send(orders);
  }

  private send(orders: Order<Task, Result>[]): void {
    if (orders.length === 0) return;
    this.sent.push(orders);
    if (this.current === 'failed') return this.giveUp(this.failure);
    try {
      const { message, pieces } = this.work.pack(orders.map(({ task }) => task));
      const buffer = joinPieces(pieces, (bytes) => this.bufferFor(bytes));
      this.unanswered.bytes += buffer.byteLength;
      this.worker ??= this.startWorker();
      if (this.sent.length === 1) {
        this.seconds = 0;
        this.worker.ref();
      }
      this.worker.postMessage([message, buffer, lengthsOf(pieces)] satisfies ThreadQuestion, [buffer]);
    } catch (error) {
      this.giveUp(error);
    }
  }

  private bufferFor(needed: number): ArrayBuffer {
    const spare = this.spares.findLastIndex(({ byteLength }) => byteLength >= needed);
    return spare < 0 ? newBuffer(needed + SLACK_BYTES) : this.spares.splice(spare, 1)[0]!;
  }

  private receive([answer, buffer]: ThreadAnswer): void {
    const orders = this.sent.shift()!;
    this.seconds = 0;
    this.current = 'warm';
    this.spares.push(buffer);
    while (this.spares.reduce((sum, { byteLength }) => sum + byteLength, 0) > SPARE_BYTES) this.spares.shift();
    this.unanswered.tasks -= orders.length;
    this.unanswered.bytes -= buffer.byteLength;
    this.work.unpack(answer).forEach((result, n) => orders[n]!.resolve(result));
    // An idle thread must not keep the program from ending.
    if (this.sent.length === 0) this.worker!.unref();
  }
}
