// WARC 1.1 records (ISO 28500:2017), each a gzip member of its own. A large body is streamed, never held in memory.
import { createHash, type Hash, randomUUID } from 'node:crypto';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { Body, Wire } from '../fetch/exchange.js';
import { Spool } from '../fetch/spool.js';
import { VERSION } from '../version.js';
import { GZIP_LEVEL, deflatedMember, storedMember } from './gzip-member.js';

/** The response record that holds the body which a 304 left out. */
export interface Original {
  date: string;
  /** If it was spelt differently. */
  url?: string;
  recordId?: string;
  payloadDigest?: string;
}

export interface Exchange {
  url: string;
  /** In ISO 8601. */
  date: string;
  wire: Wire;
  /** The response is a 304 to a conditional request, and becomes a revisit record. */
  revisitOf?: Original;
}

/** The two gzip members of an exchange. Whoever receives one frees it. */
export interface PackedExchange {
  readonly length: number;
  readonly request: Buffer;
  readonly response: Body;
  /** May be called more than once. */
  free(): void;
}

/** Those without a value are left out. */
type Fields = Record<string, string | number | undefined>;

const RECORD_END = Buffer.from('\r\n\r\n');
const NOT_MODIFIED = 'http://netpreserve.org/warc/1.1/revisit/server-not-modified';
const MAX_UNSTREAMED_BYTES = 512 * 1024;
const STREAM_CHUNK_BYTES = 128 * 1024;
const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const COMPRESSED_ALREADY =
  /\ncontent-(?:encoding: *(?:gzip|br|zstd|deflate)|type: *(?:image\/(?:jpeg|png|gif|webp|avif)|video\/|font\/woff|application\/(?:x-)?g?zip))/i;

/** SHA-1 in base 32 is what other crawlers write, so their indexes and ours can be compared. */
function labelOf(sha1: Hash): string {
  const digest = sha1.digest();
  let label = 'sha1:';
  for (let bit = 0; bit < digest.length * 8; bit += 5) {
    const pair = (digest[bit >> 3]! << 8) | (digest[(bit >> 3) + 1] ?? 0);
    label += BASE32[(pair >> (11 - (bit & 7))) & 31];
  }
  return label;
}

const sha1Of = (bytes: Buffer): Hash => createHash('sha1').update(bytes);

const newRecordId = (): string => `<urn:uuid:${randomUUID()}>`;

function fieldLines(fields: Fields): string {
  let lines = '';
  for (const name in fields) if (fields[name] !== undefined) lines += `${name}: ${fields[name]}\r\n`;
  return lines;
}

const recordHead = (lines: string, block: Hash, blockBytes: number): Buffer =>
  Buffer.from(`WARC/1.1\r\n${lines}WARC-Block-Digest: ${labelOf(block)}\r\nContent-Length: ${blockBytes}\r\n\r\n`);

/** A record this small would shrink by less than it costs to ask zlib. */
const smallMember = (fields: Fields, block: Buffer): Buffer =>
  storedMember(Buffer.concat([recordHead(fieldLines(fields), sha1Of(block), block.length), block, RECORD_END]));

export function warcinfoMember(file: string): Buffer {
  const about = fieldLines({
    software: `Dragline/${VERSION}`,
    format: 'WARC File Format 1.1',
    conformsTo: 'https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/',
  });
  const fields = {
    'WARC-Type': 'warcinfo',
    'WARC-Record-ID': newRecordId(),
    'WARC-Date': new Date().toISOString(),
    'WARC-Filename': file,
    'Content-Type': 'application/warc-fields',
  };
  return smallMember(fields, Buffer.from(about));
}

function responseLines({ url, date, wire, revisitOf }: Exchange, id: string, payload: Hash): string {
  return fieldLines({
    'WARC-Type': revisitOf ? 'revisit' : 'response',
    'WARC-Record-ID': id,
    'WARC-Target-URI': url,
    'WARC-Date': date,
    'WARC-IP-Address': wire.address,
    'WARC-Truncated': wire.truncated ? 'length' : undefined,
    'WARC-Profile': revisitOf && NOT_MODIFIED,
    'WARC-Refers-To': revisitOf?.recordId,
    'WARC-Refers-To-Target-URI': revisitOf && (revisitOf.url ?? url),
    'WARC-Refers-To-Date': revisitOf?.date,
    'WARC-Payload-Digest': revisitOf ? revisitOf.payloadDigest : labelOf(payload),
    'Content-Type': 'application/http; msgtype=response',
  });
}

async function writeResponse(exchange: Exchange, id: string, member: Spool): Promise<void> {
  const { responseHead, body } = exchange.wire;
  const held = body.length <= MAX_UNSTREAMED_BYTES ? (body.inMemory ?? (await body.read())) : undefined;
  const block = sha1Of(responseHead);
  const payload = held ? sha1Of(held) : createHash('sha1');
  if (held) block.update(held);
  else for await (const piece of body.stream()) for (const hash of [block, payload]) hash.update(piece as Buffer);
  const head = recordHead(responseLines(exchange, id, payload), block, responseHead.length + body.length);
  const mayShrink = body.length > 0 && !COMPRESSED_ALREADY.test(responseHead.toString('latin1'));

  if (held) {
    const record = Buffer.concat([head, responseHead, held, RECORD_END]);
    return member.write(mayShrink ? await deflatedMember(record) : storedMember(record));
  }
  await pipeline(
    async function* () {
      yield Buffer.concat([head, responseHead]);
      yield* body.stream();
      yield RECORD_END;
    },
    createGzip({ level: mayShrink ? GZIP_LEVEL : 0, chunkSize: STREAM_CHUNK_BYTES }),
    async (pieces: AsyncIterable<Buffer>) => {
      for await (const piece of pieces) member.write(piece);
    },
  );
}

/** Frees `exchange.wire.body`, even if it fails. */
export async function packExchange(exchange: Exchange, spoolDir: string): Promise<PackedExchange> {
  const { url, date, wire } = exchange;
  const responseId = newRecordId();
  const spool = new Spool(spoolDir);
  try {
    await writeResponse(exchange, responseId, spool);
    const fields = {
      'WARC-Type': 'request',
      'WARC-Record-ID': newRecordId(),
      'WARC-Target-URI': url,
      'WARC-Date': date,
      'WARC-Concurrent-To': responseId,
      'Content-Type': 'application/http; msgtype=request',
    };
    const request = smallMember(fields, wire.requestHead);
    const response = spool.finish();
    return { length: request.length + response.length, request, response, free: () => response.free() };
  } finally {
    spool.discard();
    wire.body.free();
  }
}
