// Whole gzip members (RFC 1952), made cheaply. Setting zlib up costs as much as compressing a small page, so a few raw
// deflate streams are kept and reused. A full flush ends each piece on a byte and forgets it, so it stands alone.
import { constants, crc32, createDeflateRaw, gzipSync } from 'node:zlib';

/** On HTML, level 6 saves a further 8% and takes 1.8 times as long. */
export const GZIP_LEVEL = 2;

const HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
/** An empty block that is marked as the last (RFC 1951 §3.2.3). */
const LAST_BLOCK = Buffer.from([0x03, 0x00]);
const MAX_STORED_BLOCK_BYTES = 0xffff;
/** Each does one piece in a turn of the event loop, and holds about 400 KB. */
const MAX_DEFLATERS = 32;
const OUTPUT_CHUNK_BYTES = 128 * 1024;

function framed(bytes: Buffer, blocks: Buffer[]): Buffer {
  const trailer = Buffer.allocUnsafe(8);
  trailer.writeUInt32LE(crc32(bytes), 0);
  trailer.writeUInt32LE(bytes.length, 4);
  return Buffer.concat([HEADER, ...blocks, LAST_BLOCK, trailer]);
}

/** A member that holds `bytes` as they are. */
export function storedMember(bytes: Buffer): Buffer {
  const blocks: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += MAX_STORED_BLOCK_BYTES) {
    const block = bytes.subarray(at, at + MAX_STORED_BLOCK_BYTES);
    const { length } = block;
    blocks.push(Buffer.from([0, length, length >> 8, ~length, ~length >> 8]), block);
  }
  return framed(bytes, blocks);
}

class Deflater {
  private readonly output: Buffer[] = [];
  private readonly stream = createDeflateRaw({
    level: GZIP_LEVEL,
    flush: constants.Z_FULL_FLUSH,
    chunkSize: OUTPUT_CHUNK_BYTES,
  });

  constructor() {
    // An error also reaches the callback of the write that met it.
    this.stream.on('data', (chunk: Buffer) => this.output.push(chunk)).on('error', () => {});
  }

  blocksOf(bytes: Buffer): Promise<Buffer[]> {
    return new Promise((resolve, reject) => {
      this.stream.write(bytes, (error) => {
        while (this.stream.read() !== null);
        if (error) reject(error);
        else resolve(this.output.splice(0));
      });
    });
  }
}

const idle: Deflater[] = [];
let busy = 0;

/** Compresses in the thread pool; or here and now when that has fallen behind, which slows the caller down. */
export async function deflatedMember(bytes: Buffer): Promise<Buffer> {
  if (busy === MAX_DEFLATERS) return gzipSync(bytes, { level: GZIP_LEVEL });
  const deflater = idle.pop() ?? new Deflater();
  busy++;
  try {
    const member = framed(bytes, await deflater.blocksOf(bytes));
    idle.push(deflater);
    return member;
  } finally {
    busy--;
  }
}
