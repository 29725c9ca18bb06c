// Reads one segment. Every part is checked as it is read, so a damaged file gives an error and never a wrong answer.
import { closeSync, fstatSync, readSync } from 'node:fs';
import { crc32, inflateRawSync } from 'node:zlib';
import type { Chunk } from '../../chunks/chunks.js';
import { type SegmentHead, type Span, bucketOf } from './segment-format.js';

const SPAN_BYTES = 12;

export class DamagedSegment extends Error {}

export class Segment {
  readonly head: SegmentHead;
  readonly chunkPages: Uint32Array;
  readonly chunkLengths: Uint32Array;
  readonly linkLists: Uint32Array;
  /** 1 for each page that the job still has in this form. */
  live: Uint8Array;
  private readonly pageSpans: Uint32Array;
  private readonly fileBytes: number;

  /** It owns `fd` unless it throws. `name` is absent if the file has none. */
  constructor(
    private readonly fd: number,
    readonly name: string | undefined,
  ) {
    this.fileBytes = fstatSync(fd).size;
    const headSpan = new Uint32Array(3);
    if (this.fileBytes > SPAN_BYTES) readSync(fd, headSpan, 0, SPAN_BYTES, this.fileBytes - SPAN_BYTES);
    if (headSpan[1] === 0) throw new DamagedSegment();
    this.head = JSON.parse(this.read([...headSpan] as Span).toString()) as SegmentHead;
    this.pageSpans = this.table(this.head.pageSpans);
    this.chunkPages = this.table(this.head.chunkPages);
    this.chunkLengths = this.table(this.head.chunkLengths);
    this.linkLists = this.table(this.head.linkLists);
    this.live = new Uint8Array(this.pageSpans.length / 3);
  }

  pageKeys(): string[] {
    return JSON.parse(this.read(this.head.pageKeys).toString()) as string[];
  }

  chunksOf(page: number): Chunk[] {
    const span = [...this.pageSpans.subarray(3 * page, 3 * page + 3)] as Span;
    return JSON.parse(inflateRawSync(this.read(span)).toString()) as Chunk[];
  }

  /** Adds to `into` each chunk of a live page that has the term, followed by how often. */
  addPostings(term: string, into: number[]): void {
    const bucket = this.read(this.head.buckets[bucketOf(term)]!);
    const wanted = Buffer.from(term);
    let at = 0;
    function varint(): number {
      for (let value = 0, shift = 0; ; shift += 7) {
        const byte = bucket[at++]!;
        value |= (byte & 127) << shift;
        if (byte < 128) return value;
      }
    }
    while (at < bucket.length) {
      const termBytes = varint();
      const isWanted = termBytes === wanted.length && wanted.compare(bucket, at, at + termBytes) === 0;
      at += termBytes;
      const listBytes = varint();
      const end = at + listBytes;
      if (!isWanted) at = end;
      for (let chunk = 0; at < end;) {
        chunk += varint();
        const count = varint();
        if (this.live[this.chunkPages[chunk]!]) into.push(chunk, count);
      }
    }
  }

  close(): void {
    closeSync(this.fd);
  }

  private table(span: Span): Uint32Array {
    return new Uint32Array(this.read(span).buffer);
  }

  private read([offset, length, crc]: Span): Buffer {
    if (offset + length > this.fileBytes) throw new DamagedSegment();
    const bytes = Buffer.allocUnsafeSlow(length);
    readSync(this.fd, bytes, 0, length, offset);
    if (crc32(bytes) !== crc) throw new DamagedSegment();
    return bytes;
  }
}
