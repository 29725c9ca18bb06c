// The thread that packing-thread.ts starts. It answers each batch, in order, with two members for each exchange.
import { parentPort } from 'node:worker_threads';
import { serve } from '../side-thread.js';
import { type SmallExchange, membersOf } from './warc-format.js';

serve(parentPort!, (exchanges, pieces) => {
  const members = (exchanges as SmallExchange[]).flatMap((exchange, n) =>
    membersOf({ ...exchange, requestHead: pieces[3 * n]!, responseHead: pieces[3 * n + 1]!, body: pieces[3 * n + 2]! }),
  );
  // A member is a view of a larger buffer, all of which would be copied with it.
  const joined = Buffer.allocUnsafeSlow(members.reduce((sum, { length }) => sum + length, 0));
  let end = 0;
  const answer = members.map((member) => {
    joined.set(member, end);
    return joined.subarray(end, (end += member.length));
  });
  return { answer, moved: [joined.buffer] };
});
