// Packs an exchange (a request and its response) into the two gzip members that the archive keeps.
// A large body is streamed, and is never held in memory.
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { createGzip, gzip } from 'node:zlib';
import { Spool } from '../fetch/body/spool.js';
import type { Body, Response, Wire } from '../fetch/exchange.js';
import { withoutRoute } from '../policy/identity.js';
import {
  GZIP_LEVEL,
  type Heads,
  type Original,
  RECORD_END,
  RecordPair,
  type RenderedPage,
  gzipLevelFor,
  renderedRecord,
} from './format.js';
import { packSmall } from './packing-thread.js';

const MAX_UNSTREAMED_BYTES = 512 * 1024;
const STREAM_CHUNK_BYTES = 128 * 1024;

export interface ExchangeToPack {
  url: string;
  /** In ISO 8601. */
  date: string;
  wire: Wire;
  /** Makes the response a revisit record, which has no body. */
  revisitOf?: Original;
}

/** The two gzip members of an exchange. Whoever receives one frees it. */
export interface PackedExchange {
  readonly length: number;
  readonly request: Uint8Array;
  readonly response: Body;
  /** `response` is a page as its scripts left it. Nobody requested that, so `request` is empty. */
  readonly isRendered?: true;
  /** May be called more than once. */
  free(): void;
}

/** Writes the response's member to `spool`, and returns the request's. */
async function packWhole(heads: Heads, body: Buffer, spool: Spool): Promise<Uint8Array> {
  const [request, response] = await packSmall({ body, ...heads });
  spool.write(response);
  return request;
}

/** Like `packWhole`, but streams the body twice: once for its digests, and once to compress it. */
async function packInPieces(heads: Heads, body: Body, spool: Spool): Promise<Uint8Array> {
  const records = new RecordPair(heads);
  for await (const piece of body.stream()) records.measure(piece as Buffer);
  await pipeline(
    async function* () {
      yield* records.responseStart();
      yield* body.stream();
      yield RECORD_END;
    },
    createGzip({ level: gzipLevelFor(heads), chunkSize: STREAM_CHUNK_BYTES }),
    async (pieces: AsyncIterable<Buffer>) => {
      for await (const piece of pieces) spool.write(piece);
    },
  );
  return records.requestMember();
}

/** Frees `wire.body`, even if it fails. */
export async function packExchange(
  { url, date, wire, revisitOf }: ExchangeToPack,
  spoolDir: string,
): Promise<PackedExchange> {
  const { requestBody, responseHead, truncated, address, body } = wire;
  const requestHead = requestBody ? Buffer.concat([wire.requestHead, requestBody]) : wire.requestHead;
  const heads = { url: withoutRoute(url), date, requestHead, responseHead, truncated, address, revisitOf };
  const spool = new Spool(spoolDir);
  try {
    const whole = revisitOf ? Buffer.alloc(0) : body.length <= MAX_UNSTREAMED_BYTES ? body.inMemory : undefined;
    const request = await (whole ? packWhole(heads, whole, spool) : packInPieces(heads, body, spool));
    const response = spool.finish();
    return { length: request.length + response.length, request, response, free: () => response.free() };
  } finally {
    spool.discard();
    body.free();
  }
}

export async function packRendered(page: RenderedPage, spoolDir: string): Promise<PackedExchange> {
  const member = await promisify(gzip)(renderedRecord(page), { level: GZIP_LEVEL });
  const spool = new Spool(spoolDir);
  try {
    spool.write(member);
    const response = spool.finish();
    return {
      length: response.length,
      request: new Uint8Array(),
      response,
      isRendered: true,
      free: () => response.free(),
    };
  } finally {
    spool.discard();
  }
}

/** Makes what the archive keeps of an exchange. */
export type Pack = (
  url: string,
  startedAt: number,
  response: Response,
  revisitOf?: Original,
) => Promise<PackedExchange>;
