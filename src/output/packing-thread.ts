// Digesting and compressing a page costs about as much as crawling it, so a busy crawl has another thread do that.
// zlib's own thread pool is no help: it costs a hand-over for each page, and leaves the digests and the garbage here.
import { createRequire } from 'node:module';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { type Members, type SmallExchange, membersOf, movable } from './warc-format.js';

/** Starting a thread takes as long as packing this many pages. */
const EXCHANGES_BEFORE_THREAD = 200;
/** Small, so that the thread is at work while the rest of a turn's responses are still being read. */
const BATCH_EXCHANGES = 8;

interface Order {
  exchange: SmallExchange;
  deliver(members: Members | Promise<Members>): void;
}

const packHere = async (exchange: SmallExchange): Promise<Members> => membersOf(exchange);

class PackingThread {
  /** Whatever keeps a thread from running, such as a bundler that left its file out, costs only speed. */
  hasFailed = false;
  private worker: Worker | undefined;
  private unsent: Order[] = [];
  private readonly sent: Order[][] = [];

  pack(exchange: SmallExchange): Promise<Members> {
    return new Promise((deliver) => {
      this.unsent.push({ exchange, deliver });
      if (this.unsent.length === BATCH_EXCHANGES) this.send();
      else if (this.unsent.length === 1) setImmediate(() => this.send());
    });
  }

  private start(): Worker {
    return new Worker(createRequire(import.meta.url).resolve('#packing-worker'), { execArgv: [] })
      .on('message', (members: Uint8Array[]) => this.receive(members))
      .on('error', () => this.giveUp());
  }

  private send(): void {
    const orders = this.unsent.splice(0);
    if (orders.length === 0) return;
    this.sent.push(orders);
    const { buffer, copies } = movable(orders.flatMap(({ exchange: e }) => [e.requestHead, e.responseHead, e.body]));
    const batch = orders.map(({ exchange }, n) => {
      const [requestHead, responseHead, body] = copies.slice(3 * n, 3 * n + 3);
      return { ...exchange, requestHead, responseHead, body };
    });
    try {
      this.worker ??= this.start();
      this.worker.ref();
      this.worker.postMessage(batch, [buffer]);
    } catch {
      this.giveUp();
    }
  }

  private receive(members: Uint8Array[]): void {
    this.sent.shift()?.forEach((order, n) => order.deliver([members[2 * n]!, members[2 * n + 1]!]));
    // An idle thread must not keep the program from ending.
    if (this.sent.length === 0) this.worker!.unref();
  }

  private giveUp(): void {
    this.hasFailed = true;
    this.worker?.unref();
    for (const order of [...this.sent.splice(0).flat(), ...this.unsent.splice(0)])
      order.deliver(packHere(order.exchange));
  }
}

const thread = availableParallelism() > 1 ? new PackingThread() : undefined;
let packed = 0;

export const packSmall = (exchange: SmallExchange): Promise<Members> =>
  ++packed > EXCHANGES_BEFORE_THREAD && thread && !thread.hasFailed ? thread.pack(exchange) : packHere(exchange);
