// Undoes content codings. Output comes in small pieces and only on demand, so a zip bomb costs only what is read.
// As in Chromium (net/filter/gzip_source_stream.cc), checksums and bytes after the end of a stream are ignored.
import type { Transform } from 'node:stream';
import type * as Zlib from 'node:zlib';
import { codeOf } from '../../base/errors.js';
import { lazy } from '../../base/lazy.js';
import { cutShort, FetchError } from '../fetch-error.js';

export type Coding = 'gzip' | 'deflate' | 'br';

const MAX_CODINGS = 5;
const OUTPUT_CHUNK_BYTES = 64 * 1024;
/** Early releases of Node 20 inflate all of one write whether or not anyone reads the output. */
const INPUT_CHUNK_BYTES = 32 * 1024;
/** What may be inflated without giving the event loop a turn: a few milliseconds' worth. */
const MAX_AT_ONCE_BYTES = 4 * 1024 * 1024;
const SNIFF_BYTES = 64;
const GZIP_HEADER_BYTES = 10;
const GZIP_TRAILER_BYTES = 8;
const GZIP_FLAGS = { headerCrc: 2, extra: 4, name: 8, comment: 16 };

const zlib = lazy<typeof Zlib>('node:zlib');

/** The codings in a `Content-Encoding`, in the order in which to undo them. Labels that name none are ignored. */
export function codingsOf(header: string | undefined): Coding[] {
  const codings: Coding[] = [];
  for (const item of header?.split(',') ?? []) {
    const label = /[\w-]+/.exec(item)?.[0].toLowerCase();
    if (label === 'gzip' || label === 'x-gzip') codings.unshift('gzip');
    else if (label === 'deflate' || label === 'br') codings.unshift(label);
    else if (label === 'zstd') throw new FetchError('protocol', 'The body is in zstd, which was not asked for.');
    if (codings.length > MAX_CODINGS)
      throw new FetchError('protocol', `The body has more than ${MAX_CODINGS} content codings.`);
  }
  return codings;
}

/** The quick way for a small, flawless body. Returns undefined for any other, which must go to `decode`. */
export function decodeAtOnce(codings: readonly Coding[], coded: Buffer): Buffer | undefined {
  if (codings.length !== 1 || coded.length < GZIP_TRAILER_BYTES) return undefined;
  const maxOutputLength = MAX_AT_ONCE_BYTES;
  try {
    if (codings[0] === 'br') return zlib().brotliDecompressSync(coded, { maxOutputLength });
    if (codings[0] === 'deflate') return zlib().inflateSync(coded, { maxOutputLength });
    return gunzipAtOnce(coded);
  } catch {
    return undefined;
  }
}

/** Inflates the body's one member without its checksum, which would take a third as long again. */
function gunzipAtOnce(coded: Buffer): Buffer | undefined {
  const flags = coded[3];
  // A member ends with its size. One buffer that just holds that saves joining pieces.
  const statedBytes = coded.readUInt32LE(coded.length - 4);
  if (!isGzip(coded) || (flags !== 0 && flags !== GZIP_FLAGS.name) || statedBytes > MAX_AT_ONCE_BYTES) return undefined;
  const start = flags === 0 ? GZIP_HEADER_BYTES : coded.indexOf(0, GZIP_HEADER_BYTES) + 1;
  const deflated = coded.subarray(start, -GZIP_TRAILER_BYTES);
  const chunkSize = statedBytes + zlib().constants.Z_MIN_CHUNK;
  const result: unknown = zlib().inflateRawSync(deflated, {
    maxOutputLength: MAX_AT_ONCE_BYTES,
    chunkSize,
    info: true,
  });
  const { buffer, engine } = result as { buffer: Buffer; engine: Zlib.Zlib };
  return engine.bytesWritten === deflated.length ? buffer : undefined;
}

/**
 * Throws a `FetchError` for bytes that cannot be decoded. A stream that stops early gives what it holds, as in
 * Chromium, unless `mayBeCut` says that the response had no length or last chunk to show that all of it came.
 */
export function decode(
  codings: readonly Coding[],
  coded: AsyncIterable<Buffer>,
  mayBeCut: boolean,
): AsyncIterable<Buffer> {
  return codings.reduce((source, coding) => undo(coding, new Input(source), mayBeCut), coded);
}

async function* undo(coding: Coding, input: Input, mayBeCut: boolean): AsyncGenerator<Buffer> {
  try {
    const start = await input.peek(SNIFF_BYTES);
    if (start.length === 0) return;
    const { constants, createBrotliDecompress, createInflateRaw } = zlib();
    const leniently = (finishFlush: number) => ({ chunkSize: OUTPUT_CHUNK_BYTES, ...(!mayBeCut && { finishFlush }) });
    const inflate = () => run(createInflateRaw(leniently(constants.Z_SYNC_FLUSH)), input);
    if (isGzip(start)) {
      do {
        await skipGzipHeader(input);
        yield* inflate();
        await input.take(GZIP_TRAILER_BYTES);
      } while (isGzip(await input.peek(3)));
    } else if (isMarkup(start)) {
      yield* input.rest();
    } else if (coding === 'br') {
      yield* run(createBrotliDecompress(leniently(constants.BROTLI_OPERATION_FLUSH)), input);
    } else {
      if (isZlib(start)) await input.take(2);
      else if (coding === 'gzip') throw undecodable(coding);
      yield* inflate();
    }
    await input.skipRest();
  } catch (error) {
    if (codeOf(error) === 'Z_BUF_ERROR') throw cutShort();
    throw /^Z_|^ERR__|^ERR_BROTLI/.test(codeOf(error) ?? '') ? undecodable(coding) : error;
  } finally {
    input.close();
  }
}

const undecodable = (coding: Coding): FetchError =>
  new FetchError('protocol', `The body is labelled ${coding}, but cannot be decompressed.`);

const isGzip = (start: Buffer): boolean => start[0] === 0x1f && start[1] === 0x8b && start[2] === 8;

/** RFC 1950 §2.2. */
const isZlib = (start: Buffer): boolean =>
  start.length >= 2 && (start[0]! & 0x8f) === 8 && start.readUInt16BE(0) % 31 === 0;

/** A page that was labelled but never compressed. */
const isMarkup = (start: Buffer): boolean =>
  /^(?:\xef\xbb\xbf)?\s*<[!?a-z][\s -\xff]*$/i.test(start.toString('latin1'));

/** RFC 1952 §2.3. */
async function skipGzipHeader(input: Input): Promise<void> {
  const flags = (await input.take(GZIP_HEADER_BYTES))[3] ?? 0;
  if (flags & GZIP_FLAGS.extra) {
    const [low = 0, high = 0] = await input.take(2);
    await input.take(low + high * 256);
  }
  if (flags & GZIP_FLAGS.name) await input.skipPast(0);
  if (flags & GZIP_FLAGS.comment) await input.skipPast(0);
  if (flags & GZIP_FLAGS.headerCrc) await input.take(2);
}

/** Feeds one compressed stream to `engine`, and leaves what follows it in `input`. */
async function* run(engine: Transform & Zlib.Zlib, input: Input): AsyncGenerator<Buffer> {
  let last: Buffer = Buffer.alloc(0);
  let givenBytes = 0;
  async function feed(): Promise<void> {
    for await (const chunk of input.rest()) {
      last = chunk.subarray(0, INPUT_CHUNK_BYTES);
      input.putBack(chunk.subarray(last.length));
      givenBytes += last.length;
      await new Promise((resolve) => engine.write(last, resolve));
      // An engine that leaves bytes unread has met the end of its stream, and ends its output by itself.
      if (engine.destroyed || engine.bytesWritten < givenBytes) return;
    }
    engine.end();
  }
  feed().catch((error: Error) => engine.destroy(error));
  yield* engine;
  input.putBack(last.subarray(last.length - (givenBytes - engine.bytesWritten)));
}

/** A stream of bytes in which the reader can look ahead, and put back what it has not used. */
class Input {
  private readonly source: AsyncIterator<Buffer, unknown>;
  private readonly unread: Buffer[] = [];

  constructor(source: AsyncIterable<Buffer>) {
    this.source = source[Symbol.asyncIterator]();
  }

  async next(): Promise<Buffer | undefined> {
    if (this.unread.length > 0) return this.unread.pop();
    const step = await this.source.next();
    return step.done ? undefined : step.value;
  }

  /** Yields the remaining pieces. A loop may leave it early and read on later. */
  async *rest(): AsyncGenerator<Buffer> {
    for (let chunk = await this.next(); chunk; chunk = await this.next()) yield chunk;
  }

  async skipRest(): Promise<void> {
    let chunk = await this.next();
    while (chunk) chunk = await this.next();
  }

  putBack(bytes: Buffer): void {
    if (bytes.length > 0) this.unread.push(bytes);
  }

  /** The next `count` bytes, or all that are left. */
  async peek(count: number): Promise<Buffer> {
    let bytes = (await this.next()) ?? Buffer.alloc(0);
    while (bytes.length < count) {
      const more = await this.next();
      if (!more) break;
      bytes = Buffer.concat([bytes, more]);
    }
    this.putBack(bytes);
    return bytes.subarray(0, count);
  }

  async take(count: number): Promise<Buffer> {
    const bytes = await this.peek(count);
    if (bytes.length > 0) this.putBack(this.unread.pop()!.subarray(count));
    return bytes;
  }

  async skipPast(byte: number): Promise<void> {
    for await (const chunk of this.rest()) {
      const at = chunk.indexOf(byte);
      if (at >= 0) return this.putBack(chunk.subarray(at + 1));
    }
  }

  /** Not awaited: the source may be waiting for bytes that never come. */
  close(): void {
    this.source.return?.().catch(() => {});
  }
}
