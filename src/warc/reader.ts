// Reads back the WARC files that Dragline wrote. Whatever is not as it was written is a `damaged` error, never a guess.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Zlib, constants, crc32, createInflateRaw, gunzipSync, inflateRawSync } from 'node:zlib';
import { DraglineError, codeOf, fileProblem } from '../errors.js';

export interface WarcHead {
  /** By lower-case name. */
  fields: Record<string, string | undefined>;
  /** Of the HTTP message that the record holds, from its first line up to and with its blank line. */
  httpHead: string;
  /** Where its payload begins. */
  payloadAt: number;
}

const BLANK_LINE = '\r\n\r\n';
const FIRST_READ_BYTES = 2048;
const PIECE_BYTES = 256 * 1024;
const WINDOW_BYTES = 1024 * 1024;
/** Ours have no optional fields (RFC 1952 §2.3). */
const GZIP_HEADER_BYTES = 10;
const GZIP_START = 0x1f8b0800;
const GZIP_TRAILER_BYTES = 8;

/** What one deflate stream held. */
interface Inflated {
  /** Enough for its heads. */
  start: Buffer;
  bytes: number;
  crc: number;
  deflatedBytes: number;
}

/** Nothing unless `deflated` starts with the whole of a small stream. */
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

/** The heads at the start of a record's bytes; nothing if those end too soon. */
function parseWarcHead(start: Buffer): WarcHead | undefined {
  const fieldsEnd = start.indexOf(BLANK_LINE);
  const httpEnd = fieldsEnd < 0 ? -1 : start.indexOf(BLANK_LINE, fieldsEnd + BLANK_LINE.length);
  if (httpEnd < 0) return undefined;
  const fields: WarcHead['fields'] = {};
  for (const line of start.toString('utf8', 0, fieldsEnd).split('\r\n').slice(1)) {
    const colon = line.indexOf(':');
    fields[line.slice(0, colon).toLowerCase()] = line.slice(colon + 2);
  }
  const payloadAt = httpEnd + BLANK_LINE.length;
  return { fields, httpHead: start.toString('latin1', fieldsEnd + BLANK_LINE.length, payloadAt), payloadAt };
}

/** Repeats are joined by ", ". `name` is in lower case. */
export function httpHeader({ httpHead }: WarcHead, name: string): string | undefined {
  const lines = httpHead
    .split('\r\n')
    .filter((line) => line[name.length] === ':' && line.toLowerCase().startsWith(name));
  return lines.length > 0 ? lines.map((line) => line.slice(name.length + 1).trim()).join(', ') : undefined;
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
      // Reads are synchronous, and a signal must still get its turn.
      await nextTurn();
    }
  }

  /** Each record from `start` to `end`, once its gzip member has been checked against its CRC. */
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

  /** Inflates no more of the member than it must. */
  headAt(offset: number, length: number): WarcHead {
    for (let wanted = FIRST_READ_BYTES; ; wanted *= 4) {
      const head = parseWarcHead(this.inflate(offset, Math.min(wanted, length), constants.Z_SYNC_FLUSH));
      if (head) return head;
      if (wanted >= length) throw damagedArchive(this.path, offset);
    }
  }

  /** The payload is still in its content coding. */
  recordAt(offset: number, length: number): WarcHead & { payload: Buffer } {
    const record = this.inflate(offset, length, constants.Z_FINISH);
    const head = parseWarcHead(record);
    if (!head) throw damagedArchive(this.path, offset);
    return { ...head, payload: record.subarray(head.payloadAt, -BLANK_LINE.length) };
  }

  close(): void {
    closeSync(this.fd);
  }

  private bytesAt(offset: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(this.fd, bytes, 0, length, offset) < length) throw damagedArchive(this.path, offset);
    return bytes;
  }

  private inflate(offset: number, length: number, finishFlush: number): Buffer {
    try {
      return gunzipSync(this.bytesAt(offset, length), { finishFlush });
    } catch {
      throw damagedArchive(this.path, offset);
    }
  }
}
