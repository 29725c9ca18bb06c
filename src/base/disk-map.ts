// A map from strings to JSON values for an export that must remember something about every URL in flat memory.
// Entries are appended to a temporary file that has no name. Memory holds only a fixed table with the newest entry of
// each hash bucket, and each entry holds the offset of the one before it in its bucket.
import { closeSync, readSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { crc32 } from 'node:zlib';
import { DraglineError, fileProblem } from './errors.js';
import { openNameless } from './line-sorter.js';

const BUCKETS = 2 ** 21;
/** An entry starts with the offset of the previous one (6 bytes), its key's hash (4) and its JSON's length (4). */
const HEADER_BYTES = 14;
/** Entries start after this offset, so that it can mean "none". */
const NONE = 0;
const FIRST_ENTRY = 1;

interface Header {
  previous: number;
  hash: number;
  jsonBytes: number;
}

export class DiskMap<Value> {
  private readonly newest = new Float64Array(BUCKETS);
  private readonly header = Buffer.alloc(HEADER_BYTES);
  private fd: number | undefined;
  private end = FIRST_ENTRY;

  get(key: string): Value | undefined {
    const hash = crc32(key);
    for (let at = this.newest[hash % BUCKETS]!; at !== NONE;) {
      const header = this.headerAt(at);
      if (header.hash === hash) {
        const [entryKey, value] = this.entryAt(at, header);
        if (entryKey === key) return value;
      }
      at = header.previous;
    }
    return undefined;
  }

  /** Returns false, and changes nothing, if the key has a value already. */
  add(key: string, value: Value): boolean {
    if (this.get(key) !== undefined) return false;
    const hash = crc32(key);
    const json = JSON.stringify([key, value]);
    const entry = Buffer.allocUnsafe(HEADER_BYTES + Buffer.byteLength(json));
    entry.writeUIntLE(this.newest[hash % BUCKETS]!, 0, 6);
    entry.writeUInt32LE(hash, 6);
    entry.writeUInt32LE(entry.length - HEADER_BYTES, 10);
    entry.write(json, HEADER_BYTES);
    this.append(entry);
    this.newest[hash % BUCKETS] = this.end;
    this.end += entry.length;
    return true;
  }

  /** In the order in which they were added. */
  *values(): Generator<Value> {
    for (let at = FIRST_ENTRY; at < this.end;) {
      const header = this.headerAt(at);
      yield this.entryAt(at, header)[1];
      at += HEADER_BYTES + header.jsonBytes;
    }
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  private headerAt(at: number): Header {
    const { header } = this;
    readSync(this.fd!, header, 0, HEADER_BYTES, at);
    return { previous: header.readUIntLE(0, 6), hash: header.readUInt32LE(6), jsonBytes: header.readUInt32LE(10) };
  }

  private entryAt(at: number, { jsonBytes }: Header): [key: string, value: Value] {
    const json = Buffer.allocUnsafe(jsonBytes);
    readSync(this.fd!, json, 0, jsonBytes, at + HEADER_BYTES);
    return JSON.parse(json.toString()) as [string, Value];
  }

  private append(entry: Buffer): void {
    try {
      const fd = this.fd ?? openNameless();
      this.fd = fd;
      for (let done = 0; done < entry.length;) done += writeSync(fd, entry, done, entry.length - done, this.end + done);
    } catch (error) {
      const message = `Cannot write in ${tmpdir()}: ${fileProblem(error)}. Set TMPDIR to a folder with room to spare.`;
      throw new DraglineError('disk', message, { cause: error });
    }
  }
}
