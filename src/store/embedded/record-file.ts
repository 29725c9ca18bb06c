// pages.jsonl, as readers see it: they stop at the committed length.
import { closeSync, createReadStream, openSync, readSync } from 'node:fs';
import { assertWhole } from '../../base/append-file.js';
import { DraglineError } from '../../base/errors.js';
import type { PageRecord } from '../../record.js';
import type { Head } from './head.js';

const NEWLINE = 0x0a;
const OPENING_BRACE = 0x7b;
const CLOSING_BRACE = 0x7d;
const TAIL_BYTES = 64;

export const tailOf = (appended: Buffer): string => appended.subarray(-TAIL_BYTES).toString('latin1');

export class RecordFile {
  private fd: number | undefined;

  /** `assertInPlace` throws if the file at `path` may be another job's by now. */
  constructor(
    readonly path: string,
    readonly assertInPlace: () => void = () => {},
  ) {}

  async assertUnchanged({ recordsBytes, recordsTail }: Head): Promise<void> {
    await assertWhole(this.path, recordsBytes);
    if (recordsBytes === 0 || tailOf(this.read(recordsBytes - recordsTail.length, recordsTail.length)) === recordsTail)
      return;
    throw this.changed();
  }

  recordAt(offset: number): PageRecord {
    for (let length = 2048; ; length *= 8) {
      const bytes = this.read(offset, length);
      const end = bytes.indexOf(NEWLINE);
      if (end >= 0) return this.parse(bytes.toString('utf8', 0, end));
      if (bytes.length < length) throw this.changed();
    }
  }

  /** The last records before `end`, newest first. */
  lastRecords(end: number, limit: number): PageRecord[] {
    for (let length = 1024 * limit; end > 0 && limit > 0; length *= 4) {
      const start = Math.max(0, end - length);
      const lines = this.read(start, end - start)
        .toString()
        .split('\n')
        .slice(start > 0 ? 1 : 0, -1);
      if (lines.length >= limit || start === 0)
        return lines
          .slice(-limit)
          .reverse()
          .map((line) => this.parse(line));
    }
    return [];
  }

  async *lines(start: number, end: number): AsyncGenerator<{ offset: number; json: string }[]> {
    if (start >= end) return;
    let offset = start;
    let unfinished: Buffer[] = [];
    const stream = createReadStream(this.path, { fd: this.open(), start, end: end - 1, highWaterMark: 256 * 1024 });
    for await (const chunk of stream) {
      // A block that the disk has lost reads as zero bytes, which JSON never holds.
      if ((chunk as Buffer).includes(0)) throw this.changed();
      unfinished.push(chunk as Buffer);
      if (!(chunk as Buffer).includes(NEWLINE)) continue;
      const bytes = Buffer.concat(unfinished);
      const lines = [];
      let from = 0;
      for (let to = bytes.indexOf(NEWLINE); to >= 0; to = bytes.indexOf(NEWLINE, from)) {
        if (bytes[from] !== OPENING_BRACE || bytes[to - 1] !== CLOSING_BRACE) throw this.changed();
        lines.push({ offset: offset + from, json: bytes.toString('utf8', from, to) });
        from = to + 1;
      }
      offset += from;
      unfinished = [bytes.subarray(from)];
      yield lines;
    }
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
  }

  /** Checks before opening, since a job that has moved has no file here, and again after, since it may move in between. */
  private open(): number {
    this.assertInPlace();
    const fd = openSync(this.path, 'r');
    try {
      this.assertInPlace();
      return fd;
    } catch (error) {
      closeSync(fd);
      throw error;
    }
  }

  private read(offset: number, length: number): Buffer {
    this.fd ??= this.open();
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(this.fd, bytes, 0, length, offset));
  }

  private parse(line: string): PageRecord {
    try {
      return JSON.parse(line) as PageRecord;
    } catch {
      throw this.changed();
    }
  }

  private changed(): DraglineError {
    const cure = 'Put back the file as Dragline wrote it, or start over with --fresh.';
    return new DraglineError('damaged', `${this.path} is not what was committed: it was edited or damaged. ${cure}`);
  }
}
