// The thread that packing-thread.ts starts. It answers each batch, in order, with two members for each exchange.
import { parentPort } from 'node:worker_threads';
import { movable } from '../side-thread.js';
import { type SmallExchange, membersOf } from './warc-format.js';

const port = parentPort!;
port.on('message', (batch: SmallExchange[]) => {
  const { buffer, copies } = movable(batch.flatMap(membersOf));
  port.postMessage(copies, [buffer]);
});
