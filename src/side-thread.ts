// A worker thread that takes small tasks in batches and answers each batch in order. It only ever saves time: whatever
// keeps it from running, such as a bundler that left its file out, has the same work done on this thread.
import { createRequire } from 'node:module';
import type { Worker } from 'node:worker_threads';

/** Small, so that the thread is at work while the rest of a turn's responses are still being read. */
const BATCH_TASKS = 16;

export interface Work<Task, Result> {
  /** The thread's file, by its name under `imports` in package.json. */
  file: string;
  workerData?: unknown;
  /** The message for a batch, and the buffer that moves with it. */
  pack(tasks: Task[]): { message: unknown; buffer: ArrayBuffer };
  unpack(answer: unknown): Result[];
  doHere(task: Task): Result;
}

interface Order<Task, Result> {
  task: Task;
  deliver(result: Result | Promise<Result>): void;
}

/** Copies `pieces` into one new buffer, which can be moved to another thread as a whole. */
export function movable(pieces: Uint8Array[]): { buffer: ArrayBuffer; copies: Uint8Array[] } {
  const { buffer } = Buffer.allocUnsafeSlow(pieces.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  const copies = pieces.map((piece) => {
    const copy = new Uint8Array(buffer, end, piece.length);
    copy.set(piece);
    end += piece.length;
    return copy;
  });
  return { buffer, copies };
}

export class SideThread<Task, Result> {
  /** Tasks that are not yet answered. */
  backlog = 0;
  /** It has answered a batch, so a task no longer waits for it to start. */
  isWarm = false;
  hasFailed = false;
  private worker: Worker | undefined;
  private unsent: Order<Task, Result>[] = [];
  private readonly sent: Order<Task, Result>[][] = [];

  constructor(private readonly work: Work<Task, Result>) {}

  run(task: Task): Promise<Result> {
    if (this.hasFailed) return this.here(task);
    this.backlog++;
    return new Promise((deliver) => {
      this.unsent.push({ task, deliver });
      if (this.unsent.length === BATCH_TASKS) this.send();
      else if (this.unsent.length === 1) setImmediate(() => this.send());
    });
  }

  /** Ends the thread, even in mid-task. What it had not answered stays unanswered. */
  close(): void {
    this.hasFailed = true;
    this.sent.length = this.unsent.length = 0;
    this.worker?.unref();
    void this.worker?.terminate();
  }

  private async here(task: Task): Promise<Result> {
    return this.work.doHere(task);
  }

  private start(): Worker {
    const require = createRequire(import.meta.url);
    const threads = require('node:worker_threads') as typeof import('node:worker_threads');
    return new threads.Worker(require.resolve(this.work.file), { execArgv: [], workerData: this.work.workerData })
      .on('message', (answer: unknown) => this.receive(answer))
      .on('error', () => this.giveUp());
  }

  private send(): void {
    const orders = this.unsent.splice(0);
    if (orders.length === 0) return;
    this.sent.push(orders);
    try {
      const { message, buffer } = this.work.pack(orders.map(({ task }) => task));
      this.worker ??= this.start();
      if (this.sent.length === 1) this.worker.ref();
      this.worker.postMessage(message, [buffer]);
    } catch {
      this.giveUp();
    }
  }

  private receive(answer: unknown): void {
    const orders = this.sent.shift();
    if (!orders) return;
    this.isWarm = true;
    this.backlog -= orders.length;
    this.work.unpack(answer).forEach((result, n) => orders[n]!.deliver(result));
    // An idle thread must not keep the program from ending.
    if (this.sent.length === 0) this.worker!.unref();
  }

  private giveUp(): void {
    const orders = [...this.sent.flat(), ...this.unsent];
    this.close();
    for (const order of orders) order.deliver(this.here(order.task));
  }
}
