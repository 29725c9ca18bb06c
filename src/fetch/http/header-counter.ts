// Counts the fields in each block of headers that an HTTP/2 server sends. Node silently drops a field that it finds
// invalid, such as one whose value ends in a blank, which nginx sends and browsers accept. A redirect would lose its
// target, or a body its coding. Comparing this count with what Node reports is the only way to notice.

/** RFC 9113 §4.1, §6.2 and §6.10. */
const FRAME_HEADER_BYTES = 9;
const HEADERS = 0x1;
const CONTINUATION = 0x9;
const END_HEADERS = 0x4;
const PADDED = 0x8;
const PRIORITY = 0x20;
const PRIORITY_BYTES = 5;

const NO_BYTES: Buffer = Buffer.alloc(0);

/** The number of fields in an HPACK block (RFC 7541 §6). No name or value needs to be decoded for that. */
export function countFields(block: Buffer): number {
  let at = 0;
  /** RFC 7541 §5.1. */
  function readInteger(prefixBits: number): number {
    const mask = 2 ** prefixBits - 1;
    let value = (block[at++] ?? 0) & mask;
    if (value < mask) return value;
    for (let weight = 1; ; weight *= 128) {
      const byte = block[at++] ?? 0;
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
  }
  function skipString(): void {
    const length = readInteger(7);
    at += length;
  }
  let fields = 0;
  while (at < block.length) {
    const first = block[at]!;
    const isTableSizeUpdate = first >> 5 === 1;
    if (isTableSizeUpdate) {
      readInteger(5);
      continue;
    }
    fields++;
    if (first & 0x80) {
      readInteger(7);
      continue;
    }
    const nameIndex = readInteger(first & 0x40 ? 6 : 4);
    if (nameIndex === 0) skipString();
    skipString();
  }
  return fields;
}

/** Reads a copy of all that the server sends. It holds no more than Node does, which ends a session on a huge block. */
export class HeaderCounter {
  /** The start of a frame whose end has not come yet. */
  private unfinished = NO_BYTES;
  /** What is still to come of a frame that holds no headers. */
  private bytesToSkip = 0;
  private fragments: Buffer[] = [];

  constructor(private readonly onBlock: (streamId: number, fields: number) => void) {}

  write(piece: Buffer): void {
    const bytes = this.unfinished.length > 0 ? Buffer.concat([this.unfinished, piece]) : piece;
    let at = this.bytesToSkip;
    while (at + FRAME_HEADER_BYTES <= bytes.length) {
      const end = at + FRAME_HEADER_BYTES + bytes.readUIntBE(at, 3);
      const type = bytes[at + 3];
      if (type === HEADERS || type === CONTINUATION) {
        if (end > bytes.length) break;
        this.readFrame(bytes.subarray(at, end));
      }
      at = end;
    }
    this.bytesToSkip = Math.max(at - bytes.length, 0);
    this.unfinished = at < bytes.length ? bytes.subarray(at) : NO_BYTES;
  }

  private readFrame(frame: Buffer): void {
    const flags = frame[4]!;
    let fragment = frame.subarray(FRAME_HEADER_BYTES);
    if (frame[3] === HEADERS) {
      if (flags & PADDED) fragment = fragment.subarray(1, fragment.length - (fragment[0] ?? 0));
      if (flags & PRIORITY) fragment = fragment.subarray(PRIORITY_BYTES);
    }
    this.fragments.push(fragment);
    if (!(flags & END_HEADERS)) return;
    const block = this.fragments.length === 1 ? fragment : Buffer.concat(this.fragments);
    this.fragments = [];
    this.onBlock(frame.readUInt32BE(5) & 0x7fffffff, countFields(block));
  }
}
