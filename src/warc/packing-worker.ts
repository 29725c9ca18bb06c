// The thread that packing-thread.ts starts. It answers each batch, in order, with two members for each exchange.
import { parentPort } from 'node:worker_threads';
import { movable, serve } from '../base/thread-messages.js';
import { type SmallExchange, membersOf } from './format.js';

await serve(parentPort!, (exchanges, pieces) => {
  const members = (exchanges as SmallExchange[]).flatMap((exchange, n) =>
    membersOf({ ...exchange, requestHead: pieces[3 * n]!, responseHead: pieces[3 * n + 1]!, body: pieces[3 * n + 2]! }),
  );
  return movable(members);
});
