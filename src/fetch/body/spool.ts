// Bytes that stay in memory while there is room, and move to an unlinked temporary file when there is none.
// Files are written synchronously: that is the back-pressure, since nothing more is read from any socket meanwhile.
import { closeSync, mkdirSync, openSync, read, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { diskError } from '../../base/errors.js';
import type { Body } from '../exchange.js';
import { isShortage } from '../fetch-error.js';
import { PooledBytes } from './pooled-bytes.js';

/** A body this small is not worth a file descriptor, whatever else is in memory. */
const ALWAYS_IN_MEMORY_BYTES = 128 * 1024;
const MAX_IN_MEMORY_BYTES = 1024 * 1024;
/** The most that all of the process's bodies together may hold in memory. */
const CEILING_BYTES = 24 * 1024 * 1024;
const STREAM_CHUNK_BYTES = 256 * 1024;
const MAX_READ_BYTES = 2 ** 30;

const readAt = promisify(read);
let heldBytes = 0;

/** The memory or the file behind one or more bodies, given back when its last holder lets go. */
class Storage {
  readonly memory = new PooledBytes();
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
    this.memory.clear();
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
    this.inMemory = storage.file === undefined ? storage.memory.view() : undefined;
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
    // Without a hold, a `free` during the read would close the file, and another could get its descriptor.
    this.storage.hold();
    try {
      if (this.inMemory) return Buffer.from(this.inMemory.subarray(start, start + length));
      return await readRange(this.storage.file!, start, length);
    } finally {
      this.storage.release();
    }
  }
}

/** Collects the bytes of one body. It ends with `finish` or `discard`. */
export class Spool {
  private readonly storage = new Storage();
  private isOpen = true;

  /** `dir` is made if a file is ever needed. */
  constructor(private readonly dir: string) {}

  get length(): number {
    return this.storage.length;
  }

  /** Copies the bytes. Throws a `disk` error if they cannot be written. */
  write(bytes: Uint8Array): void {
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
    storage.memory.append(bytes);
    heldBytes += bytes.length;
  }

  finish(): Body {
    const body = new StoredBody(this.storage);
    this.discard();
    return body;
  }

  /** Two bodies of the same bytes, each freed by itself. */
  finishTwice(): [Body, Body] {
    return [new StoredBody(this.storage), this.finish()];
  }

  /** Does nothing after `finish`. */
  discard(): void {
    if (this.isOpen) this.storage.release();
    this.isOpen = false;
  }

  private moveToDisk(): void {
    const storage = this.storage;
    storage.file = openUnlinked(this.dir);
    if (storage.file === undefined) return;
    heldBytes -= storage.length;
    writeAll(storage.file, storage.memory.view());
    storage.memory.clear();
  }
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

function writeAll(file: number, bytes: Uint8Array): void {
  for (let at = 0; at < bytes.length;) at += writeSync(file, bytes, at);
}
