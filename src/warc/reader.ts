// Reads the WARC files that Dragline wrote. Bytes that are not as they were written cause a `damaged` error.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { Readable, pipeline } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Zlib, constants, crc32, createGunzip, createInflateRaw, gunzipSync, inflateRawSync } from 'node:zlib';
import { DraglineError, codeOf, fileProblem } from '../base/errors.js';

export interface WarcHead {
  /** By lower-case name. */
  fields: Record<string, string | undefined>;
  /** The head of the HTTP message in the record, from its first line to its blank line inclusive. Empty if it holds none. */
  httpHead: string;
  /** The offset of the HTTP message's body in the inflated record. */
  payloadAt: number;
}

export interface WarcRecord extends WarcHead {
  payload: Buffer;
}

export interface WarcRequest {
  url: string;
  method: string;
  contentType: string | undefined;
  body: Buffer | undefined;
}

export interface WarcExchange {
  request: WarcRequest;
  /** The head of the response or revisit record. */
  head: WarcHead;
  offset: number;
  length: number;
}

const BLANK_LINE = '\r\n\r\n';
const FIRST_READ_BYTES = 2048;
const PIECE_BYTES = 256 * 1024;
const WINDOW_BYTES = 1024 * 1024;
/** Dragline writes none of gzip's optional header fields (RFC 1952 §2.3). */
const GZIP_HEADER_BYTES = 10;
const GZIP_START = 0x1f8b0800;
const GZIP_TRAILER_BYTES = 8;

/** What one deflate stream held. */
interface Inflated {
  /** The first bytes, which include the WARC and HTTP heads. */
  start: Buffer;
  bytes: number;
  crc: number;
  deflatedBytes: number;
}

/** Returns undefined unless `deflated` starts with a whole stream that is small. */
function inflateAtOnce(deflated: Buffer): Inflated | undefined {
  try {
    const result: unknown = inflateRawSync(deflated, { info: true, maxOutputLength: WINDOW_BYTES });
    const { buffer, engine } = result as { buffer: Buffer; engine: Zlib };
    return { start: buffer, bytes: buffer.length, crc: crc32(buffer), deflatedBytes: engine.bytesWritten };
  } catch {
    return undefined;
  }
}

async function inflateInPieces(deflated: AsyncIterable<Buffer>): Promise<Inflated | undefined> {
  const engine = createInflateRaw({ chunkSize: PIECE_BYTES });
  const source = Readable.from(deflated, { objectMode: false }).on('error', (error) => engine.destroy(error));
  const start: Buffer[] = [];
  let bytes = 0;
  let crc = 0;
  try {
    for await (const piece of source.pipe(engine) as AsyncIterable<Buffer>) {
      if (bytes < WINDOW_BYTES) start.push(piece);
      bytes += piece.length;
      crc = crc32(piece, crc);
    }
    return { start: Buffer.concat(start), bytes, crc, deflatedBytes: engine.bytesWritten };
  } catch {
    return undefined;
  } finally {
    source.destroy();
  }
}

export const damagedArchive = (path: string, offset: number): DraglineError =>
  new DraglineError('damaged', `${path} is damaged at byte ${offset}. Put back the file as Dragline wrote it.`);

function unreadableArchive(path: string, cause: unknown): DraglineError {
  if (codeOf(cause) !== 'ENOENT') return new DraglineError('disk', `Cannot read ${path}: ${fileProblem(cause)}.`);
  return new DraglineError('damaged', `${path} is missing. Put it back, or crawl the site again.`);
}

/** Parses the heads at the start of a record. Returns undefined if the bytes end before the heads do. */
function parseWarcHead(start: Buffer): WarcHead | undefined {
  const fieldsEnd = start.indexOf(BLANK_LINE);
  if (fieldsEnd < 0) return undefined;
  const fields: WarcHead['fields'] = {};
  for (const line of start.toString('utf8', 0, fieldsEnd).split('\r\n').slice(1)) {
    const colon = line.indexOf(':');
    fields[line.slice(0, colon).toLowerCase()] = line.slice(colon + 2);
  }
  const blockAt = fieldsEnd + BLANK_LINE.length;
  if (!fields['content-type']?.startsWith('application/http')) return { fields, httpHead: '', payloadAt: blockAt };
  const httpEnd = start.indexOf(BLANK_LINE, blockAt);
  if (httpEnd < 0) return undefined;
  const payloadAt = httpEnd + BLANK_LINE.length;
  return { fields, httpHead: start.toString('latin1', blockAt, payloadAt), payloadAt };
}

/** Parses the heads from the first bytes of a gzip member. Returns undefined if those are too few. */
export const headOfMember = (start: Uint8Array): WarcHead | undefined =>
  parseWarcHead(gunzipSync(start, { finishFlush: constants.Z_SYNC_FLUSH }));

function recordOfMember(member: Uint8Array): WarcRecord | undefined {
  // A whole member ends with its inflated size. One buffer that just holds that saves joining pieces.
  const statedBytes = new DataView(member.buffer, member.byteOffset).getUint32(member.length - 4, true);
  const record = gunzipSync(member, { chunkSize: Math.min(statedBytes, WINDOW_BYTES) + constants.Z_MIN_CHUNK });
  const head = parseWarcHead(record);
  return head && { payload: record.subarray(head.payloadAt, -BLANK_LINE.length), ...head };
}

function requestIn(head: WarcHead, payload: Buffer | undefined): WarcRequest {
  return {
    url: head.fields['warc-target-uri']!,
    method: head.httpHead.slice(0, head.httpHead.indexOf(' ')),
    contentType: httpHeader(head, 'content-type'),
    body: payload?.length ? payload : undefined,
  };
}

/** Reads a request record that has been packed but not yet written. */
export function requestInMember(member: Uint8Array): WarcRequest {
  const record = recordOfMember(member)!;
  return requestIn(record, record.payload);
}

export const hasPayload = ({ fields, httpHead }: WarcHead): boolean =>
  Number(fields['content-length']) > httpHead.length;

/** Whether the response was not read to its end. A revisit is marked as truncated too, but its original is whole. */
export const isCutShort = ({ fields }: WarcHead): boolean =>
  'warc-truncated' in fields && fields['warc-type'] !== 'revisit';

export const statusOf = ({ httpHead }: WarcHead): number => Number(/^\S+ (\d+)/.exec(httpHead)?.[1]);

/** `name` must be in lower case. The values of a repeated header are joined by ", ". */
export function httpHeader({ httpHead }: WarcHead, name: string): string | undefined {
  const lowered = httpHead.toLowerCase();
  const start = `\r\n${name}:`;
  const values = [];
  for (let at = lowered.indexOf(start); at >= 0; at = lowered.indexOf(start, at + 1)) {
    values.push(
      httpHead
        .slice(at + start.length)
        .split('\r\n', 1)[0]!
        .trim(),
    );
  }
  return values.length > 0 ? values.join(', ') : undefined;
}

export class WarcFile {
  private readonly fd: number;

  constructor(readonly path: string) {
    try {
      this.fd = openSync(path, 'r');
    } catch (error) {
      throw unreadableArchive(path, error);
    }
  }

  async *pieces(start: number, end: number): AsyncGenerator<Buffer> {
    for (let at = start; at < end; at += PIECE_BYTES) {
      yield this.bytesAt(at, Math.min(PIECE_BYTES, end - at));
      // The reads are synchronous, so yield to the event loop, or Ctrl-C would not be heard.
      await nextTurn();
    }
  }

  /** Yields the head of each record from `start` to `end`, after checking the record's CRC. */
  async *members(start: number, end: number): AsyncGenerator<{ head: WarcHead; offset: number; length: number }> {
    const { size } = fstatSync(this.fd);
    if (size < end) throw damagedArchive(this.path, size);
    let window: Buffer = Buffer.alloc(0);
    for (let offset = start; offset < end;) {
      if (window.length < Math.min(PIECE_BYTES, end - offset)) {
        await nextTurn();
        window = this.bytesAt(offset, Math.min(WINDOW_BYTES, end - offset));
      }
      const isGzip = window.length > GZIP_HEADER_BYTES && window.readUInt32BE(0) === GZIP_START;
      if (!isGzip) throw damagedArchive(this.path, offset);
      const inflated =
        inflateAtOnce(window.subarray(GZIP_HEADER_BYTES)) ??
        (await inflateInPieces(this.pieces(offset + GZIP_HEADER_BYTES, end)));
      const head = inflated && parseWarcHead(inflated.start);
      if (!head) throw damagedArchive(this.path, offset);
      const length = GZIP_HEADER_BYTES + inflated.deflatedBytes + GZIP_TRAILER_BYTES;
      const trailer =
        length <= window.length
          ? window.subarray(length - GZIP_TRAILER_BYTES)
          : this.bytesAt(offset + length - GZIP_TRAILER_BYTES, GZIP_TRAILER_BYTES);
      if (trailer.readUInt32LE(0) !== inflated.crc || trailer.readUInt32LE(4) !== inflated.bytes % 2 ** 32)
        throw damagedArchive(this.path, offset);
      yield { head, offset, length };
      offset += length;
      window = window.subarray(length);
    }
  }

  /** Yields each response or revisit before `end` with its request, which is always the record before it. */
  async *exchanges(end: number): AsyncGenerator<WarcExchange> {
    let request: WarcRequest | undefined;
    for await (const { head, offset, length } of this.members(0, end)) {
      const type = head.fields['warc-type'];
      if (type === 'request') {
        request = requestIn(head, hasPayload(head) ? this.recordAt(offset, length).payload : undefined);
      } else if (type === 'response' || type === 'revisit') {
        if (!request) throw damagedArchive(this.path, offset);
        yield { request, head, offset, length };
        request = undefined;
      }
    }
  }

  /** Reads a record's heads without inflating its whole body. */
  headAt(offset: number, length: number): WarcHead {
    for (let wanted = FIRST_READ_BYTES; ; wanted *= 4) {
      const head = this.parseAt(offset, Math.min(wanted, length), headOfMember);
      if (head) return head;
      if (wanted >= length) throw damagedArchive(this.path, offset);
    }
  }

  /** Reads a whole record. Its payload still has its `Content-Encoding`. */
  recordAt(offset: number, length: number): WarcRecord {
    const record = this.parseAt(offset, length, recordOfMember);
    if (!record) throw damagedArchive(this.path, offset);
    return record;
  }

  /** Like `recordAt(offset, length).payload`, for a payload that may not fit in memory. */
  async *payloadPieces(offset: number, length: number): AsyncGenerator<Buffer> {
    const { fields, httpHead, payloadAt } = this.headAt(offset, length);
    const payloadEnd = payloadAt - httpHead.length + Number(fields['content-length']);
    const member = Readable.from(this.pieces(offset, offset + length), { objectMode: false });
    // The loop below hears of any error, since `pipeline` destroys the last stream with it.
    const record = pipeline(member, createGunzip({ chunkSize: PIECE_BYTES }), () => {});
    let at = 0;
    try {
      for await (const piece of record as AsyncIterable<Buffer>) {
        yield piece.subarray(Math.max(0, payloadAt - at), Math.max(0, payloadEnd - at));
        at += piece.length;
      }
    } catch {
      throw damagedArchive(this.path, offset);
    }
  }

  close(): void {
    closeSync(this.fd);
  }

  private bytesAt(offset: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(this.fd, bytes, 0, length, offset) < length) throw damagedArchive(this.path, offset);
    return bytes;
  }

  private parseAt<Parsed>(offset: number, length: number, parse: (member: Uint8Array) => Parsed): Parsed {
    try {
      return parse(this.bytesAt(offset, length));
    } catch {
      throw damagedArchive(this.path, offset);
    }
  }
}
