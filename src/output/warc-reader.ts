// Reads back the WARC files that Dragline wrote. Whatever is not as it was written is a `damaged` error, never a guess.
import { closeSync, openSync, readSync } from 'node:fs';
import { constants, gunzipSync } from 'node:zlib';
import { DraglineError, codeOf, fileProblem } from '../errors.js';

export interface WarcHead {
  /** By lower-case name. */
  fields: Record<string, string | undefined>;
  /** Of the HTTP message that the record holds, from its first line up to and with its blank line. */
  httpHead: Buffer;
  /** Where its payload begins. */
  payloadAt: number;
}

const BLANK_LINE = '\r\n\r\n';
const FIRST_READ_BYTES = 2048;

export const damagedArchive = (path: string, offset: number): DraglineError =>
  new DraglineError('damaged', `${path} is damaged at byte ${offset}. Put back the file as Dragline wrote it.`);

export function unreadableArchive(path: string, cause: unknown): DraglineError {
  if (codeOf(cause) !== 'ENOENT') return new DraglineError('disk', `Cannot read ${path}: ${fileProblem(cause)}.`);
  return new DraglineError('damaged', `${path} is missing. Put it back, or crawl the site again.`);
}

/** The heads at the start of a record's bytes; nothing if those end too soon. */
export function parseWarcHead(start: Buffer): WarcHead | undefined {
  const fieldsEnd = start.indexOf(BLANK_LINE);
  const httpEnd = fieldsEnd < 0 ? -1 : start.indexOf(BLANK_LINE, fieldsEnd + BLANK_LINE.length);
  if (httpEnd < 0) return undefined;
  const fields: WarcHead['fields'] = {};
  for (const line of start.toString('utf8', 0, fieldsEnd).split('\r\n').slice(1)) {
    const colon = line.indexOf(':');
    fields[line.slice(0, colon).toLowerCase()] = line.slice(colon + 2);
  }
  const payloadAt = httpEnd + BLANK_LINE.length;
  return { fields, httpHead: start.subarray(fieldsEnd + BLANK_LINE.length, payloadAt), payloadAt };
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

  bytesAt(offset: number, length: number): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(this.fd, bytes, 0, length, offset) < length) throw damagedArchive(this.path, offset);
    return bytes;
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

  private inflate(offset: number, length: number, finishFlush: number): Buffer {
    try {
      return gunzipSync(this.bytesAt(offset, length), { finishFlush });
    } catch {
      throw damagedArchive(this.path, offset);
    }
  }
}
