// Sorts more lines than fit in memory. Sorted runs go to one temporary file that has no name, so nothing is left behind.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DraglineError, fileProblem } from './errors.js';

const RUN_BYTES = 4 * 1024 * 1024;
/** What V8 spends on a string and its place in an array, beyond the characters. */
const LINE_OVERHEAD_BYTES = 32;
/** A merge holds one block of each run. */
const BLOCK_BYTES = 16 * 1024;
const BATCH_LINES = 1024;
const NEWLINE = 0x0a;

/** Whole lines in the temporary file. */
type Block = [offset: number, length: number];

/** Hands out the lines of a run, a block at a time. */
interface Cursor {
  lines: string[];
  at: number;
  blocks: Iterator<string[], undefined>;
}

const lineAt = ({ lines, at }: Cursor): string => lines[at]!;

/** Restores a binary min-heap after its top has changed. */
function sink(heap: Cursor[]): void {
  for (let parent = 0, child = 1; child < heap.length; parent = child, child = child * 2 + 1) {
    if (child + 1 < heap.length && lineAt(heap[child + 1]!) < lineAt(heap[child]!)) child++;
    const above = heap[parent]!;
    if (lineAt(above) <= lineAt(heap[child]!)) return;
    heap[parent] = heap[child]!;
    heap[child] = above;
  }
}

const byCodeUnit = (a: string, b: string): number => (a < b ? -1 : Number(a > b));

export class LineSorter {
  private lines: string[] = [];
  private heldBytes = 0;
  private readonly runs: Block[][] = [];
  private fd: number | undefined;
  private fileBytes = 0;

  constructor(private readonly runBytes = RUN_BYTES) {}

  /** `line` holds no newline and no lone surrogate; `JSON.stringify` gives neither. */
  add(line: string): void {
    this.lines.push(line);
    this.heldBytes += line.length + LINE_OVERHEAD_BYTES;
    if (this.heldBytes >= this.runBytes) this.spill();
  }

  /** Every line so far, by UTF-16 code unit, in batches that are never empty. May be called again. */
  async *sorted(): AsyncGenerator<string[]> {
    const heap: Cursor[] = this.runs.map((run) => {
      const blocks = this.read(run);
      return { lines: blocks.next().value!, at: 0, blocks };
    });
    if (this.lines.length > 0) heap.push({ lines: this.lines.sort(), at: 0, blocks: this.read([]) });
    heap.sort((a, b) => byCodeUnit(lineAt(a), lineAt(b)));
    while (heap.length > 0) {
      const batch: string[] = [];
      while (heap.length > 0 && batch.length < BATCH_LINES) {
        const least = heap[0]!;
        batch.push(lineAt(least));
        if (++least.at === least.lines.length) {
          const lines = least.blocks.next().value;
          if (lines) Object.assign(least, { lines, at: 0 });
          else if (heap.length > 1) heap[0] = heap.pop()!;
          else heap.pop();
        }
        sink(heap);
      }
      yield batch;
      // Reads here are synchronous, and a signal must still get its turn.
      await nextTurn();
    }
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
    this.fd = undefined;
    this.lines = [];
    this.runs.length = 0;
  }

  private *read(run: Block[]): Generator<string[], undefined> {
    for (const [offset, length] of run) {
      const bytes = Buffer.allocUnsafe(length);
      readSync(this.fd!, bytes, 0, length, offset);
      yield bytes.toString('utf8', 0, length - 1).split('\n');
    }
  }

  private spill(): void {
    const bytes = Buffer.from(`${this.lines.sort().join('\n')}\n`);
    this.lines = [];
    this.heldBytes = 0;
    try {
      this.fd ??= openNameless();
      for (let at = 0; at < bytes.length;) at += writeSync(this.fd, bytes, at);
    } catch (error) {
      const message = `Cannot sort in ${tmpdir()}: ${fileProblem(error)}. Set TMPDIR to a folder with room to spare.`;
      throw new DraglineError('disk', message, { cause: error });
    }
    const run: Block[] = [];
    for (let from = 0; from < bytes.length;) {
      const to = bytes.indexOf(NEWLINE, Math.min(from + BLOCK_BYTES, bytes.length - 1)) + 1;
      run.push([this.fileBytes + from, to - from]);
      from = to;
    }
    this.runs.push(run);
    this.fileBytes += bytes.length;
  }
}

export function openNameless(): number {
  const path = join(tmpdir(), `dragline-sort-${randomUUID()}`);
  const fd = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return fd;
}
