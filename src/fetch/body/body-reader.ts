// Takes a body as it arrives: decodes, limits, measures, digests and keeps it. Memory is bounded whatever comes.
import { type Hash, createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import type { Body, BodyUse } from '../exchange.js';
import { tooLarge } from '../fetch-error.js';
import type { ReceivedHead } from '../message/response-head.js';
import { type Coding, codingsOf, decode, decodeAtOnce } from './content-coding.js';
import { PooledBytes, freeNow } from './pooled-bytes.js';
import { Spool } from './spool.js';

/** A compressed body up to this size is collected and decoded in one go; a larger one is streamed. */
const MAX_COLLECTED_BYTES = 256 * 1024;
/** The socket never gets this far ahead of the decoder. */
const MAX_READ_AHEAD_BYTES = 4 * 1024 * 1024;

export interface ReadBody {
  bytes: number;
  /** It was taken to its end. */
  isWhole: boolean;
  digest: string | undefined;
  body: Body | undefined;
  wireBody: Body | undefined;
}

export interface BodyPlan {
  use: Exclude<BodyUse, 'skip'>;
  maxBytes: number;
  keepWire: boolean;
  spoolDir: string;
}

/** Where a body's bytes come from, which can be told to wait. */
export interface Flow {
  pause(): void;
  resume(): void;
}

/** Exactly one of these methods is called, unless the reader is discarded first. */
export interface BodyListener {
  onBody(read: ReadBody): void;
  onBodyError(error: unknown): void;
}

export class BodyReader {
  private readonly codings: Coding[];
  private readonly keepsBody: boolean;
  private readonly isPrefix: boolean;
  private readonly maxBytes: number;
  private readonly maxWireBytes: number;
  private readonly decoded: Spool | undefined;
  /** The same spool as `decoded` when there is no coding. */
  private readonly wire: Spool | undefined;
  private readonly collected = new PooledBytes();
  private streamed: Readable | undefined;
  private readonly hash: Hash | undefined;
  private bytes = 0;
  private wireBytes = 0;
  private isOver = false;

  /** Throws a `FetchError` if the head already shows that the body cannot be taken. */
  constructor(
    private readonly head: ReceivedHead,
    { use, maxBytes, keepWire, spoolDir }: BodyPlan,
    private readonly flow: Flow,
    private readonly listener: BodyListener,
  ) {
    this.codings = head.framing === 0 ? [] : codingsOf(head.headers['content-encoding']);
    this.keepsBody = use !== 'count';
    this.hash = use === 'keep-undigested' ? undefined : createHash('sha1');
    this.isPrefix = typeof use === 'object';
    this.maxBytes = typeof use === 'object' ? use.prefixBytes : maxBytes;
    const isCoded = this.codings.length > 0;
    // Compression can add a little to bytes that do not shrink.
    const slackBytes = this.maxBytes / 100 + (this.isPrefix ? MAX_READ_AHEAD_BYTES : 1024);
    this.maxWireBytes = this.maxBytes + (isCoded ? slackBytes : 0);
    if (!this.isPrefix && typeof head.framing === 'number' && head.framing > this.maxWireBytes)
      throw tooLarge(maxBytes);
    if (this.keepsBody || (keepWire && !isCoded)) this.decoded = new Spool(spoolDir);
    if (keepWire) this.wire = isCoded ? new Spool(spoolDir) : this.decoded;
  }

  /** Copies what it keeps, so the caller may use the buffer again. */
  write(bytes: Buffer): void {
    try {
      if (this.codings.length === 0) this.take(bytes);
      else this.writeCoded(bytes);
    } catch (error) {
      this.fail(error);
    }
  }

  end(): void {
    if (this.isOver) return;
    if (this.codings.length === 0) return this.finish(true);
    const decoded = this.streamed ? undefined : decodeAtOnce(this.codings, this.collected.view());
    if (!decoded) {
      const streamed = this.streamed ?? this.startStreaming();
      streamed.push(null);
      return;
    }
    try {
      this.take(decoded);
    } catch (error) {
      this.fail(error);
    }
    freeNow(decoded);
    this.finish(true);
  }

  discard(): void {
    this.isOver = true;
    this.collected.clear();
    this.streamed?.destroy();
    this.decoded?.discard();
    this.wire?.discard();
  }

  private writeCoded(bytes: Buffer): void {
    this.wireBytes += bytes.length;
    if (this.wireBytes > this.maxWireBytes) throw tooLarge(this.maxBytes);
    this.wire?.write(bytes);
    if (this.streamed) {
      if (!this.streamed.push(Buffer.from(bytes))) this.flow.pause();
      return;
    }
    this.collected.append(bytes);
    if (this.wireBytes > MAX_COLLECTED_BYTES) this.startStreaming();
  }

  private startStreaming(): Readable {
    const streamed = new Readable({ highWaterMark: MAX_COLLECTED_BYTES, read: () => this.flow.resume() });
    if (this.wireBytes > 0) streamed.push(Buffer.from(this.collected.view()));
    this.collected.clear();
    this.streamed = streamed;
    this.decodeStream(streamed).catch((error: unknown) => this.fail(error));
    return streamed;
  }

  private async decodeStream(coded: Readable): Promise<void> {
    for await (const chunk of decode(this.codings, coded, this.head.framing === 'close')) {
      if (this.isOver) return;
      this.take(chunk);
    }
    this.finish(true);
  }

  private take(chunk: Buffer): void {
    const room = this.maxBytes - this.bytes;
    const overflows = chunk.length > room;
    if (overflows && !this.isPrefix) throw tooLarge(this.maxBytes);
    const bytes = overflows ? chunk.subarray(0, room) : chunk;
    this.bytes += bytes.length;
    this.decoded?.write(bytes);
    if (overflows) this.finish(false);
    else this.hash?.update(bytes);
  }

  private finish(isWhole: boolean): void {
    if (this.isOver) return;
    const digest = isWhole && this.hash ? `sha1:${this.hash.digest('hex')}` : undefined;
    const kept = this.keepsBody ? this.decoded : undefined;
    const [body, wireBody] = kept && kept === this.wire ? kept.finishTwice() : [kept?.finish(), this.wire?.finish()];
    this.discard();
    this.listener.onBody({ bytes: this.bytes, isWhole, digest, body, wireBody });
  }

  private fail(error: unknown): void {
    if (this.isOver) return;
    this.discard();
    this.listener.onBodyError(error);
  }
}
