// A worker thread that takes small tasks in batches and answers each batch in order. It only saves time: if it cannot
// start (say, a bundler left its file out) or dies, the calling thread does the same work. So give it only cheap work.
import { createRequire } from 'node:module';
import type { MessagePort, Worker } from 'node:worker_threads';

/** Small, so that the thread is at work while the rest of a turn's responses are still being read. */
const BATCH_TASKS = 16;

/** Buffers are used again, up to this much. A new one for each batch would set off several full collections a second. */
const SPARE_BYTES = 8 * 1024 * 1024;
/** So that a buffer also serves for later batches that are a little larger. */
const SLACK_BYTES = 256 * 1024;

/** A task's garbage dies with the task, so a small young heap costs no time. V8's default would be 48. */
const YOUNG_HEAP_MB = 6;

export interface Work<Task, Result> {
  /** The thread's file, by its name under `imports` in package.json. It calls `serve`. */
  file: string;
  workerData?: unknown;
  /** The message for a batch, and the bytes that go with it. */
  pack(tasks: Task[]): { message: unknown; pieces: Uint8Array[] };
  unpack(answer: unknown): Result[];
  doHere(task: Task): Result;
}

interface Order<Task, Result> {
  task: Task;
  resolve(result: Result | Promise<Result>): void;
  reject(error: unknown): void;
}

/** The buffer holds the pieces one after another. It moves to the thread, and back with the answer. */
type Question = [message: unknown, buffer: ArrayBuffer, lengths: number[]];
type Answer = [answer: unknown, buffer: ArrayBuffer];

const lengthsOf = (pieces: Uint8Array[]): number[] => pieces.map(({ length }) => length);

const newBuffer = (bytes: number): ArrayBuffer => Buffer.allocUnsafeSlow(bytes).buffer;

/** Copies the pieces, one after another, into a buffer that can move to another thread. `allocate` may give a larger one. */
export function joinPieces(pieces: Uint8Array[], allocate = newBuffer): ArrayBuffer {
  const bytes = new Uint8Array(allocate(pieces.reduce((sum, { length }) => sum + length, 0)));
  let offset = 0;
  for (const piece of pieces) {
    bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes.buffer;
}

/** The pieces of a buffer that `joinPieces` made, as views of it. */
export function splitPieces(buffer: ArrayBuffer, lengths: number[]): Buffer[] {
  let offset = 0;
  return lengths.map((length) => {
    const piece = Buffer.from(buffer, offset, length);
    offset += length;
    return piece;
  });
}

/** Makes pieces into a thread's answer. Each may be a view of a larger buffer, all of which would otherwise be copied. */
export function movable(pieces: Uint8Array[]): { answer: Buffer[]; moved: ArrayBuffer[] } {
  const buffer = joinPieces(pieces);
  return { answer: splitPieces(buffer, lengthsOf(pieces)), moved: [buffer] };
}

/** What a task is rejected with when its thread is closed. */
export const closedError = (): Error => new DOMException('The thread was closed.', 'AbortError');

/** Runs in the thread. The pieces are valid only during the call. `moved` lists buffers to transfer instead of copying. */
export function serve(
  port: MessagePort,
  answerTo: (message: unknown, pieces: Buffer[]) => { answer: unknown; moved?: ArrayBuffer[] },
): void {
  port.on('message', ([message, buffer, lengths]: Question) => {
    const { answer, moved = [] } = answerTo(message, splitPieces(buffer, lengths));
    port.postMessage([answer, buffer] satisfies Answer, [buffer, ...moved]);
  });
}

/** `cold` until it has answered its first batch. Once it has `failed`, tasks are done on the calling thread. */
export type ThreadState = 'cold' | 'warm' | 'failed' | 'closed';

export class SideThread<Task, Result> {
  private current: ThreadState = 'cold';
  private worker: Worker | undefined;
  private readonly unsent: Order<Task, Result>[] = [];
  private readonly sent: Order<Task, Result>[][] = [];
  private readonly spares: ArrayBuffer[] = [];
  private unanswered = { tasks: 0, bytes: 0 };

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
      if (this.unsent.length === BATCH_TASKS) this.send();
      else if (this.unsent.length === 1) setImmediate(() => this.send());
    });
  }

  /** Ends the thread, even in mid-task. Every unanswered task is rejected at once with an `AbortError`. */
  close(): void {
    for (const order of this.end('closed')) order.reject(closedError());
  }

  private giveUp(): void {
    if (this.current === 'closed') return;
    for (const order of this.end('failed')) order.resolve(this.here(order.task));
  }

  /** Returns the orders that were not answered. */
  private end(state: 'failed' | 'closed'): Order<Task, Result>[] {
    this.current = state;
    this.unanswered = { tasks: 0, bytes: 0 };
    this.spares.length = 0;
    this.worker?.unref();
    void this.worker?.terminate();
    return [...this.sent.splice(0).flat(), ...this.unsent.splice(0)];
  }

  private async here(task: Task): Promise<Result> {
    return this.work.doHere(task);
  }

  private start(): Worker {
    const require = createRequire(import.meta.url);
    const threads = require('node:worker_threads') as typeof import('node:worker_threads');
    const options = {
      execArgv: [],
      workerData: this.work.workerData,
      resourceLimits: { maxYoungGenerationSizeMb: YOUNG_HEAP_MB },
    };
    return new threads.Worker(require.resolve(this.work.file), options)
      .on('message', (answer: Answer) => this.receive(answer))
      .on('error', () => this.giveUp())
      .on('exit', () => this.giveUp());
  }

  private send(): void {
    const orders = this.unsent.splice(0);
    if (orders.length === 0) return;
    this.sent.push(orders);
    try {
      const { message, pieces } = this.work.pack(orders.map(({ task }) => task));
      const buffer = joinPieces(pieces, (bytes) => this.bufferFor(bytes));
      this.unanswered.bytes += buffer.byteLength;
      this.worker ??= this.start();
      if (this.sent.length === 1) this.worker.ref();
      this.worker.postMessage([message, buffer, lengthsOf(pieces)] satisfies Question, [buffer]);
    } catch {
      this.giveUp();
    }
  }

  private bufferFor(needed: number): ArrayBuffer {
    const spare = this.spares.findLastIndex(({ byteLength }) => byteLength >= needed);
    return spare < 0 ? newBuffer(needed + SLACK_BYTES) : this.spares.splice(spare, 1)[0]!;
  }

  private receive([answer, buffer]: Answer): void {
    const orders = this.sent.shift();
    if (!orders) return;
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
