// Reads a file of lines in flat memory, through a descriptor, so that the file may be renamed or deleted meanwhile.
import { readSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';

const BLOCK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

export interface Line {
  text: string;
  offset: number;
  /** In bytes, without the line's end. */
  length: number;
}

export function bytesAt(fd: number, offset: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, readSync(fd, bytes, 0, length, offset));
}

/** The whole lines before `end`, in batches. */
export async function* linesIn(fd: number, end: number): AsyncGenerator<Line[]> {
  for (let offset = 0, wanted = BLOCK_BYTES; offset < end;) {
    const bytes = bytesAt(fd, offset, Math.min(wanted, end - offset));
    const lines: Line[] = [];
    let from = 0;
    for (let to = bytes.indexOf(NEWLINE); to >= 0; from = to + 1, to = bytes.indexOf(NEWLINE, from))
      lines.push({ text: bytes.toString('utf8', from, to), offset: offset + from, length: to - from });
    if (from === 0 && bytes.length < wanted) return;
    wanted = from === 0 ? wanted * 4 : BLOCK_BYTES;
    offset += from;
    yield lines;
    // The reads are synchronous, so yield to the event loop, or Ctrl-C would not be heard.
    await nextTurn();
  }
}
