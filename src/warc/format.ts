// Makes the bytes of WARC 1.1 records (ISO 28500:2017). Each record is a gzip member of its own, so it can be read
// without the rest of its file. The functions take and return plain data, so they can run on any thread.
import { createHash, type Hash, randomUUID } from 'node:crypto';
import { crc32, gzipSync } from 'node:zlib';
import { VERSION } from '../base/version.js';
import { type WarcLocation, ORIGINAL_FIELD, locationText } from './location.js';

/** The response record that holds the body which a revisit record leaves out. */
export interface Original {
  date: string;
  /** The URL of that record, if it is spelt differently from the revisit's. */
  url?: string;
  recordId?: string;
  payloadDigest?: string;
  /** Given if the original is in the same job. */
  location?: WarcLocation;
  /** The server answered 304, and did not send the same body again. */
  isNotModified?: boolean;
}

/** All of an exchange but its body. */
export interface Heads {
  url: string;
  /** In ISO 8601. */
  date: string;
  /** With the request's body, if it had one. */
  requestHead: Uint8Array;
  responseHead: Uint8Array;
  truncated: boolean;
  address: string | undefined;
  /** Makes the response a revisit record. */
  revisitOf: Original | undefined;
}

export interface SmallExchange extends Heads {
  body: Uint8Array;
}

export type Members = [request: Uint8Array, response: Uint8Array];

/** A field whose value is undefined is left out. */
type Fields = Record<string, string | undefined>;

export const RECORD_END = Buffer.from('\r\n\r\n');
/** On HTML, level 6 saves a further tenth and takes twice as long. */
export const GZIP_LEVEL = 1;
const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff]);
const MAX_STORED_BLOCK_BYTES = 0xffff;
const NOT_MODIFIED = 'http://netpreserve.org/warc/1.1/revisit/server-not-modified';
const SAME_BODY = 'http://netpreserve.org/warc/1.1/revisit/identical-payload-digest';
/** Like Browsertrix's `urn:text:` records, these have a URI of their own, so that replay never takes one for the page. */
const RENDERED_PREFIX = 'urn:rendered:';
/** The address that a rendered page's links are relative to, which scripts may have changed. */
export const BASE_FIELD = 'Dragline-Base-URI';
const BASE32 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567';
const COMPRESSED_ALREADY =
  /\ncontent-(?:encoding: *(?:gzip|br|zstd|deflate)|type: *(?:image\/(?:jpeg|png|gif|webp|avif)|video\/|font\/woff|application\/(?:x-)?g?zip))/i;

export const gzipLevelFor = ({ responseHead }: Heads): number =>
  COMPRESSED_ALREADY.test(Buffer.from(responseHead).toString('latin1')) ? 0 : GZIP_LEVEL;

/** Level 0 is written here as stored blocks (RFC 1951 §3.2.4), because starting zlib costs as much as compressing 3 KB. */
function gzipMember(parts: Uint8Array[], level: number): Buffer {
  const bytes = Buffer.concat(parts);
  if (level > 0) return gzipSync(bytes, { level });
  const blocks: Buffer[] = [];
  for (let at = 0; at < bytes.length; at += MAX_STORED_BLOCK_BYTES) {
    const block = bytes.subarray(at, at + MAX_STORED_BLOCK_BYTES);
    const { length } = block;
    const blockHeader = Buffer.allocUnsafe(5);
    blockHeader[0] = at + length === bytes.length ? 1 : 0;
    blockHeader.writeUInt16LE(length, 1);
    blockHeader.writeUInt16LE(length ^ 0xffff, 3);
    blocks.push(blockHeader, block);
  }
  const trailer = Buffer.allocUnsafe(8);
  trailer.writeUInt32LE(crc32(bytes), 0);
  trailer.writeUInt32LE(bytes.length, 4);
  return Buffer.concat([GZIP_HEADER, ...blocks, trailer]);
}

/** SHA-1 in base 32 is what other crawlers write, so their indexes and ours can be compared. */
function digestLabel(sha1: Hash): string {
  const digest = sha1.digest();
  let label = 'sha1:';
  for (let bit = 0; bit < digest.length * 8; bit += 5) {
    const pair = (digest[bit >> 3]! << 8) | (digest[(bit >> 3) + 1] ?? 0);
    label += BASE32[(pair >> (11 - (bit & 7))) & 31];
  }
  return label;
}

const newRecordId = (): string => `<urn:uuid:${randomUUID()}>`;

function fieldLines(fields: Fields): string {
  let lines = '';
  for (const name in fields) if (fields[name] !== undefined) lines += `${name}: ${fields[name]}\r\n`;
  return lines;
}

const recordHead = (fields: Fields, block: Hash, blockBytes: number): Buffer =>
  Buffer.from(
    `WARC/1.1\r\n${fieldLines(fields)}WARC-Block-Digest: ${digestLabel(block)}\r\nContent-Length: ${blockBytes}\r\n\r\n`,
  );

const storedRecord = (fields: Fields, block: Uint8Array): Buffer =>
  gzipMember([recordHead(fields, createHash('sha1').update(block), block.length), block, RECORD_END], 0);

export function warcinfoMember(file: string, operator?: string): Buffer {
  const about = fieldLines({
    software: `Dragline/${VERSION}`,
    operator,
    format: 'WARC File Format 1.1',
    conformsTo: 'https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/',
  });
  const fields = {
    'WARC-Type': 'warcinfo',
    'WARC-Record-ID': newRecordId(),
    'WARC-Date': new Date().toISOString(),
    'WARC-Filename': file,
    'Content-Type': 'application/warc-fields',
  };
  return storedRecord(fields, Buffer.from(about));
}

/** The request and response records of one exchange. Digests come before the body, so pass it to `measure` first. */
export class RecordPair {
  private readonly block = createHash('sha1');
  private readonly payload = createHash('sha1');
  private bodyBytes = 0;

  constructor(
    private readonly heads: Heads,
    private readonly responseId = newRecordId(),
  ) {
    this.block.update(heads.responseHead);
  }

  measure(piece: Uint8Array): void {
    this.block.update(piece);
    this.payload.update(piece);
    this.bodyBytes += piece.length;
  }

  requestMember(): Buffer {
    const { url, date, requestHead } = this.heads;
    const fields = {
      'WARC-Type': 'request',
      'WARC-Record-ID': newRecordId(),
      'WARC-Target-URI': url,
      'WARC-Date': date,
      'WARC-Concurrent-To': this.responseId,
      'Content-Type': 'application/http; msgtype=request',
    };
    return storedRecord(fields, requestHead);
  }

  /** What the response record has before the body. */
  responseStart(): Uint8Array[] {
    const { url, date, address, truncated, revisitOf, responseHead } = this.heads;
    // Such a revisit is a response that is cut off after its head (WARC 1.1 §6.7.2).
    const leavesBodyOut = revisitOf !== undefined && !revisitOf.isNotModified;
    const fields = {
      'WARC-Type': revisitOf ? 'revisit' : 'response',
      'WARC-Record-ID': this.responseId,
      'WARC-Target-URI': url,
      'WARC-Date': date,
      'WARC-IP-Address': address,
      'WARC-Truncated': truncated || leavesBodyOut ? 'length' : undefined,
      'WARC-Profile': revisitOf && (revisitOf.isNotModified ? NOT_MODIFIED : SAME_BODY),
      'WARC-Refers-To': revisitOf?.recordId,
      'WARC-Refers-To-Target-URI': revisitOf && (revisitOf.url ?? url),
      'WARC-Refers-To-Date': revisitOf?.date,
      [ORIGINAL_FIELD]: revisitOf?.location && locationText(revisitOf.location),
      'WARC-Payload-Digest': revisitOf ? revisitOf.payloadDigest : digestLabel(this.payload),
      'Content-Type': 'application/http; msgtype=response',
    };
    return [recordHead(fields, this.block, responseHead.length + this.bodyBytes), responseHead];
  }
}

/** A revisit record to write in place of the response record `responseId`, whose request record stays as it is. */
export function revisitMember(heads: Omit<Heads, 'requestHead'>, responseId: string): Buffer {
  const records = new RecordPair({ ...heads, requestHead: new Uint8Array() }, responseId);
  return gzipMember([...records.responseStart(), RECORD_END], 0);
}

export interface RenderedPage {
  url: string;
  /** In ISO 8601. */
  date: string;
  /** What its links are relative to. */
  baseUrl: string;
  contentType: string;
  html: Uint8Array;
}

/** The `resource` record of a page as its scripts left it, not yet compressed. */
export function renderedRecord({ url, date, baseUrl, contentType, html }: RenderedPage): Buffer {
  const fields = {
    'WARC-Type': 'resource',
    'WARC-Record-ID': newRecordId(),
    'WARC-Target-URI': RENDERED_PREFIX + url,
    'WARC-Date': date,
    [BASE_FIELD]: baseUrl,
    'Content-Type': contentType,
  };
  return Buffer.concat([recordHead(fields, createHash('sha1').update(html), html.length), html, RECORD_END]);
}

export function membersOf(exchange: SmallExchange): Members {
  const records = new RecordPair(exchange);
  records.measure(exchange.body);
  const response = gzipMember([...records.responseStart(), exchange.body, RECORD_END], gzipLevelFor(exchange));
  return [records.requestMember(), response];
}
