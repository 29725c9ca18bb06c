// Bytes that stay in memory while there is room, and move to an unlinked temporary file when there is none.
// Files are written synchronously: that is the back-pressure, since nothing more is read from any socket meanwhile.
import { closeSync, mkdirSync, openSync, read, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { diskError } from '../../errors.js';
import type { Body } from '../exchange.js';
import { isShortage } from '../fetch-error.js';

/** A body this small is not worth a file descriptor, whatever else is in memory. */
const ALWAYS_IN_MEMORY_BYTES = 128 * 1024;
const MAX_IN_MEMORY_BYTES = 4 * 1024 * 1024;
/** The most that all of the process's bodies together may hold in memory. */
const CEILING_BYTES = 48 * 1024 * 1024;
/** A buffer costs a few hundred bytes however little it holds, so this many pieces are joined into one. */
const MAX_LOOSE_PIECES = 512;
const STREAM_CHUNK_BYTES = 256 * 1024;
const MAX_READ_BYTES = 2 ** 30;

const readAt = promisify(read);
let heldBytes = 0;

/** The memory or the file behind one or more bodies, given back when its last holder lets go. */
class Storage {
  chunks: Buffer[] = [];
  file: number | undefined;
  length = 0;
  private holders = 1;

  hold(): void {
    if (this.holders === 0) throw new Error('This body has been freed.');
    this.holders++;
  }

  release(): void {
    if (--this.holders > 0) return;
    if (this.file === undefined) heldBytes -= this.length;
    else closeSync(this.file);
    this.chunks = [];
  }
}

async function readRange(file: number, start: number, length: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(length);
  for (let at = 0; at < length;) {
    const { bytesRead } = await readAt(file, bytes, at, Math.min(length - at, MAX_READ_BYTES), start + at);
    if (bytesRead === 0) throw new Error('A temporary file is shorter than what was written to it.');
    at += bytesRead;
  }
  return bytes;
}

class StoredBody implements Body {
  readonly length: number;
  readonly inMemory: Buffer | undefined;
  private isFreed = false;

  constructor(private readonly storage: Storage) {
    storage.hold();
    this.length = storage.length;
    this.inMemory = storage.chunks[0];
  }

  async read(): Promise<Buffer> {
    return this.range(0, this.length);
  }

  stream(): Readable {
    this.storage.hold();
    return Readable.from(this.pieces(), { objectMode: false }).once('close', () => this.storage.release());
  }

  free(): void {
    if (this.isFreed) return;
    this.isFreed = true;
    this.storage.release();
  }

  private async *pieces(): AsyncGenerator<Buffer> {
    for (let at = 0; at < this.length; at += STREAM_CHUNK_BYTES)
      yield await this.range(at, Math.min(STREAM_CHUNK_BYTES, this.length - at));
  }

  private async range(start: number, length: number): Promise<Buffer> {
    if (this.inMemory) return this.inMemory.subarray(start, start + length);
    // Without a hold, a `free` during the read would close the file, and another could get its descriptor.
    this.storage.hold();
    try {
      return await readRange(this.storage.file!, start, length);
    } finally {
      this.storage.release();
    }
  }
}

/** Collects the bytes of one body. It ends with `finish` or `discard`. */
export class Spool {
  private readonly dir: string;
  private readonly storage = new Storage();
  private joinedPieces = 0;
  private isOpen = true;

  /** `dir` is made if a file is ever needed. */
  constructor(dir: string) {
    this.dir = dir;
  }

  get length(): number {
    return this.storage.length;
  }

  /** Adds bytes that the caller will not change afterwards. Throws a `disk` error if they cannot be written. */
  write(bytes: Buffer): void {
    this.add(bytes, false);
  }

  /** The same for bytes in a buffer that the caller will use again. */
  writeCopy(bytes: Buffer): void {
    this.add(bytes, true);
  }

  finish(): Body {
    const body = this.body();
    this.discard();
    return body;
  }

  /** Two bodies of the same bytes, each freed by itself. */
  finishTwice(): [Body, Body] {
    return [this.body(), this.finish()];
  }

  /** Does nothing after `finish`. */
  discard(): void {
    if (this.isOpen) this.storage.release();
    this.isOpen = false;
  }

  private body(): Body {
    const storage = this.storage;
    if (storage.file === undefined && storage.chunks.length !== 1) storage.chunks = [Buffer.concat(storage.chunks)];
    return new StoredBody(storage);
  }

  private add(bytes: Buffer, mustCopy: boolean): void {
    if (!this.isOpen) throw new Error('This spool has ended.');
    const storage = this.storage;
    try {
      if (storage.file === undefined && !fitsInMemory(storage.length + bytes.length)) this.moveToDisk();
      if (storage.file !== undefined) writeAll(storage.file, bytes);
    } catch (error) {
      throw diskError(this.dir, error);
    }
    storage.length += bytes.length;
    if (storage.file !== undefined) return;
    storage.chunks.push(mustCopy ? copyOf(bytes) : bytes);
    heldBytes += bytes.length;
    if (storage.chunks.length - this.joinedPieces < MAX_LOOSE_PIECES) return;
    const loose = storage.chunks.splice(this.joinedPieces);
    storage.chunks.push(Buffer.concat(loose));
    this.joinedPieces++;
  }

  private moveToDisk(): void {
    const storage = this.storage;
    storage.file = openUnlinked(this.dir);
    if (storage.file === undefined) return;
    heldBytes -= storage.length;
    for (const chunk of storage.chunks.splice(0)) writeAll(storage.file, chunk);
  }
}

/** Allocating and collecting a buffer for each small body costs more than filling it, so they share larger ones. */
const SLAB_BYTES = 512 * 1024;
let slab = Buffer.alloc(0);
let slabUsed = 0;

export function copyOf(bytes: Buffer): Buffer {
  if (bytes.length > SLAB_BYTES / 8) return Buffer.from(bytes);
  if (slabUsed + bytes.length > slab.length) {
    slab = Buffer.allocUnsafeSlow(SLAB_BYTES);
    slabUsed = 0;
  }
  const start = slabUsed;
  slab.set(bytes, start);
  slabUsed += bytes.length;
  return slab.subarray(start, slabUsed);
}

const fitsInMemory = (length: number): boolean =>
  length <= ALWAYS_IN_MEMORY_BYTES || (length <= MAX_IN_MEMORY_BYTES && heldBytes < CEILING_BYTES);

/** Returns undefined if no file descriptor is free. The bytes then wait in memory, and the next write tries again. */
function openUnlinked(dir: string): number | undefined {
  const path = join(dir, `spool-${process.pid}-${Math.random().toString(36).slice(2)}`);
  mkdirSync(dir, { recursive: true });
  try {
    const file = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
    return file;
  } catch (error) {
    if (isShortage(error)) return undefined;
    throw error;
  }
}

function writeAll(file: number, bytes: Buffer): void {
  for (let at = 0; at < bytes.length;) at += writeSync(file, bytes, at);
}
