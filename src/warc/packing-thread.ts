// Digesting and compressing a page costs about as much as crawling it, so a busy crawl has another thread do it.
// The asynchronous zlib functions would not help: they cost a hand-over for each page, and leave the digests to this thread.
import { availableParallelism } from 'node:os';
import { SideThread } from '../base/side-thread.js';
import { type Members, type SmallExchange, membersOf } from './format.js';

/** Starting a thread takes as long as packing this many pages. */
const EXCHANGES_BEFORE_THREAD = 200;

const thread = new SideThread<SmallExchange, Members>({
  file: '#packing-worker',
  pack: (exchanges) => ({
    message: exchanges.map((exchange) => ({ ...exchange, requestHead: null, responseHead: null, body: null })),
    pieces: exchanges.flatMap(({ requestHead, responseHead, body }) => [requestHead, responseHead, body]),
  }),
  unpack(answer) {
    const members = answer as Uint8Array[];
    return Array.from({ length: members.length / 2 }, (_, n) => [members[2 * n]!, members[2 * n + 1]!]);
  },
  doHere: membersOf,
});

const hasSpareCore = availableParallelism() > 1;
let packed = 0;

export const packSmall = async (exchange: SmallExchange): Promise<Members> =>
  ++packed > EXCHANGES_BEFORE_THREAD && hasSpareCore ? thread.run(exchange) : membersOf(exchange);
