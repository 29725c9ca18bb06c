// A worker thread that takes small tasks in batches and answers each batch in order. It only ever saves time: whatever
// keeps it from running, such as a bundler that left its file out, has the same work done on this thread.
import { createRequire } from 'node:module';
import type { MessagePort, Worker } from 'node:worker_threads';

/** Small, so that the thread is at work while the rest of a turn's responses are still being read. */
const BATCH_TASKS = 16;

/** A new buffer for each batch would count against both heaps, and set off a full collection several times a second. */
const SPARE_BYTES = 16 * 1024 * 1024;
/** So that a buffer also serves for later batches that are a little larger. */
const SLACK_BYTES = 256 * 1024;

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
  deliver(result: Result | Promise<Result>): void;
}

/** The buffer holds the pieces one after another. It moves to the thread, and back with the answer. */
type Question = [message: unknown, buffer: ArrayBuffer, lengths: number[]];
type Answer = [answer: unknown, buffer: ArrayBuffer];

const lengthsOf = (pieces: Uint8Array[]): number[] => pieces.map(({ length }) => length);

/** Copies the pieces, one after another, into a buffer of at least the size that `allocate` is asked for. */
function joined(pieces: Uint8Array[], allocate: (bytes: number) => ArrayBuffer): ArrayBuffer {
  const bytes = new Uint8Array(allocate(pieces.reduce((sum, { length }) => sum + length, 0)));
  let end = 0;
  for (const piece of pieces) bytes.set(piece, (end += piece.length) - piece.length);
  return bytes.buffer;
}

function piecesIn(buffer: ArrayBuffer, lengths: number[]): Buffer[] {
  let end = 0;
  return lengths.map((length) => Buffer.from(buffer, (end += length) - length, length));
}

/** Pieces as a thread's answer. Each may be a view of a larger buffer, all of which would otherwise be copied with it. */
export function movable(pieces: Uint8Array[]): { answer: Buffer[]; moved: ArrayBuffer[] } {
  const buffer = joined(pieces, (bytes) => Buffer.allocUnsafeSlow(bytes).buffer);
  return { answer: piecesIn(buffer, lengthsOf(pieces)), moved: [buffer] };
}

/** The thread's side. The pieces are only lent. An answer may name buffers that move with it. */
export function serve(
  port: MessagePort,
  answerTo: (message: unknown, pieces: Buffer[]) => { answer: unknown; moved?: ArrayBuffer[] },
): void {
  port.on('message', ([message, buffer, lengths]: Question) => {
    const { answer, moved = [] } = answerTo(message, piecesIn(buffer, lengths));
    port.postMessage([answer, buffer] satisfies Answer, [buffer, ...moved]);
  });
}

export class SideThread<Task, Result> {
  /** Tasks that are not yet answered. */
  backlog = 0;
  /** The buffers that have gone with those. */
  backlogBytes = 0;
  /** It has answered a batch, so a task no longer waits for it to start. */
  isWarm = false;
  hasFailed = false;
  private worker: Worker | undefined;
  private unsent: Order<Task, Result>[] = [];
  private readonly sent: Order<Task, Result>[][] = [];
  private readonly spares: ArrayBuffer[] = [];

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
    this.sent.length = this.unsent.length = this.spares.length = 0;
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
      .on('message', (answer: Answer) => this.receive(answer))
      .on('error', () => this.giveUp());
  }

  private send(): void {
    const orders = this.unsent.splice(0);
    if (orders.length === 0) return;
    this.sent.push(orders);
    try {
      const { message, pieces } = this.work.pack(orders.map(({ task }) => task));
      const buffer = joined(pieces, (bytes) => this.bufferFor(bytes));
      this.backlogBytes += buffer.byteLength;
      this.worker ??= this.start();
      if (this.sent.length === 1) this.worker.ref();
      this.worker.postMessage([message, buffer, lengthsOf(pieces)] satisfies Question, [buffer]);
    } catch {
      this.giveUp();
    }
  }

  private bufferFor(needed: number): ArrayBuffer {
    const spare = this.spares.findLastIndex(({ byteLength }) => byteLength >= needed);
    return spare < 0 ? Buffer.allocUnsafeSlow(needed + SLACK_BYTES).buffer : this.spares.splice(spare, 1)[0]!;
  }

  private receive([answer, buffer]: Answer): void {
    const orders = this.sent.shift();
    if (!orders) return;
    this.isWarm = true;
    this.spares.push(buffer);
    while (this.spares.reduce((sum, { byteLength }) => sum + byteLength, 0) > SPARE_BYTES) this.spares.shift();
    this.backlog -= orders.length;
    this.backlogBytes -= buffer.byteLength;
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
