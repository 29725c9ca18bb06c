// One HTTP/1 response, taken in pieces. How the bytes are split never changes the result, and what is held between
// pieces is bounded. The leniency is Chromium's (net/http/http_stream_parser.cc, http_chunked_decoder.cc).
import { cutShort, FetchError, unanswered } from '../fetch-error.js';
import { isInterim, parseHead, type ReceivedHead } from './response-head.js';

/** The limit on a head, counting the 1xx responses before it and the trailers after it. */
export const MAX_HEAD_BYTES = 256 * 1024;
const MAX_CHUNK_LINE_BYTES = 16 * 1024;
/** Four bytes of junk may come before the `HTTP` of a status line. */
const STATUS_WINDOW_BYTES = 8;
const LF = 0x0a;
const CR = 0x0d;
const SPACE = 0x20;

export interface ResponseSink {
  onHead(head: ReceivedHead): void;
  /** The sink must copy what it keeps, because the buffer is used again. */
  onData(bytes: Buffer): void;
}

type State = 'status' | 'head' | 'body' | 'chunk-size' | 'chunk-data' | 'chunk-end' | 'trailers' | 'done';

const malformed = (what: string): FetchError => new FetchError('protocol', `The response ${what}.`);

export class ResponseParser {
  private mayBeHeadless: boolean;
  private state: State = 'status';
  /** The unfinished head or line, in latin1. */
  private text = '';
  private isAtLineStart = false;
  private headBytes = 0;
  /** What is still to come of the body, or of the current chunk. */
  private bytesLeft = 0;
  /** Where the body's bytes lie in the current piece. Its chunks are moved together, so the sink is called once. */
  private dataStart = 0;
  private dataEnd = 0;

  /** `mayBeHeadless`: an answer with no status line is an HTTP/0.9 body rather than an error. */
  constructor(
    private readonly sink: ResponseSink,
    private readonly method: string,
    mayBeHeadless = false,
  ) {
    this.mayBeHeadless = mayBeHeadless;
  }

  get isDone(): boolean {
    return this.state === 'done';
  }

  /**
   * Gives the number of bytes that belonged to the response, and may overwrite those. Throws a `FetchError` if they
   * make no sense.
   */
  write(bytes: Buffer): number {
    let at = 0;
    this.dataStart = this.dataEnd = 0;
    try {
      while (at < bytes.length && this.state !== 'done') {
        if (this.state === 'status') at = this.findStatus(bytes, at);
        else if (this.state === 'head') at = this.readHead(bytes, at);
        else if (this.state === 'body' || this.state === 'chunk-data') at = this.readData(bytes, at);
        else at = this.readChunkLine(bytes, at);
      }
    } finally {
      if (this.dataEnd > 0) this.sink.onData(bytes.subarray(this.dataStart, this.dataEnd));
    }
    return at;
  }

  /** The server has closed the connection. Throws a `FetchError` unless that leaves a whole response. */
  end(): void {
    if (this.state === 'status' && this.headBytes === 0) throw unanswered();
    if (this.state === 'head') {
      // Some servers leave out the blank line when no body follows. A page could also have been cut just here.
      const head = parseHead(this.text, this.method);
      const needsNoBody = head.status >= 300 || (head.status >= 200 && head.framing === 0);
      if (head.status < 400 && !(needsNoBody && this.isAtLineStart)) throw cutShort();
      this.startBody(head);
    }
    // After the last chunk the body is whole, whatever becomes of the trailers (RFC 9112 §8).
    const isWhole = this.state === 'body' ? this.bytesLeft === Infinity : this.state === 'trailers' || this.isDone;
    if (!isWhole) throw cutShort();
    this.state = 'done';
  }

  private findStatus(bytes: Buffer, at: number): number {
    this.countHead(1);
    const byte = bytes[at]!;
    if (this.text === '' && byte <= SPACE) return at + 1;
    this.text += String.fromCharCode(byte);
    if (/http$/i.test(this.text)) {
      this.text = 'HTTP';
      this.state = 'head';
      this.isAtLineStart = false;
      this.mayBeHeadless = false;
    } else if (this.text.length === STATUS_WINDOW_BYTES) {
      if (!this.mayBeHeadless) throw malformed('is not HTTP');
      const start = Buffer.from(this.text, 'latin1');
      this.startBody(parseHead('HTTP/1.0 200 OK', 'GET'));
      this.sink.onData(start);
    }
    return at + 1;
  }

  private readHead(bytes: Buffer, start: number): number {
    let isAtLineStart = this.isAtLineStart;
    let isWhole = false;
    let at = start;
    while (at < bytes.length && !isWhole) {
      const byte = bytes[at++];
      if (byte === LF) isWhole = isAtLineStart;
      if (byte !== CR) isAtLineStart = byte === LF;
    }
    this.isAtLineStart = isAtLineStart;
    this.countHead(at - start);
    this.text += bytes.toString('latin1', start, at);
    if (!isWhole) return at;
    const head = parseHead(this.text, this.method);
    this.text = '';
    if (isInterim(head.status)) this.state = 'status';
    else this.startBody(head);
    return at;
  }

  private countHead(bytes: number): void {
    this.headBytes += bytes;
    if (this.headBytes > MAX_HEAD_BYTES) throw malformed('has more than 256 KB of headers');
  }

  private startBody(head: ReceivedHead): void {
    const { framing } = head;
    this.bytesLeft = typeof framing === 'number' ? framing : Infinity;
    this.state = framing === 'chunked' ? 'chunk-size' : framing === 0 ? 'done' : 'body';
    this.sink.onHead(head);
  }

  private readData(bytes: Buffer, start: number): number {
    const end = Math.min(bytes.length, start + this.bytesLeft);
    this.bytesLeft -= end - start;
    if (this.bytesLeft === 0) this.state = this.state === 'body' ? 'done' : 'chunk-end';
    if (this.dataEnd === 0) this.dataStart = this.dataEnd = start;
    else bytes.copyWithin(this.dataEnd, start, end);
    this.dataEnd += end - start;
    return end;
  }

  private readChunkLine(bytes: Buffer, start: number): number {
    const lineEnd = bytes.indexOf(LF, start);
    this.text += bytes.toString('latin1', start, lineEnd < 0 ? bytes.length : lineEnd);
    if (this.text.length > MAX_CHUNK_LINE_BYTES) throw malformed('has a broken chunk');
    if (lineEnd < 0) return bytes.length;
    const line = this.text;
    const isEmpty = line === '\r' || line === '';
    this.text = '';
    if (this.state === 'chunk-size') this.startChunk(line);
    else if (isEmpty) this.state = this.state === 'trailers' ? 'done' : 'chunk-size';
    else if (this.state === 'trailers') this.countHead(line.length);
    else throw malformed('has a chunk that is longer than it says');
    return lineEnd + 1;
  }

  private startChunk(line: string): void {
    const digits = /^([\da-f]+)[ \t]*(?:;|\r?$)/i.exec(line)?.[1];
    this.bytesLeft = Number.parseInt(digits ?? '', 16);
    if (!Number.isSafeInteger(this.bytesLeft)) throw malformed('has a broken chunk');
    this.state = this.bytesLeft === 0 ? 'trailers' : 'chunk-data';
  }
}
