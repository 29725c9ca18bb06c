// An HTTP/2 connection: a stream per request. Only a stream that the server ended in good order gives a response.
import { type ClientHttp2Session, type ClientHttp2Stream, connect, constants } from 'node:http2';
import type { Socket } from 'node:net';
import { Duplex } from 'node:stream';
import { codeOf } from '../../base/errors.js';
import { connectionError, cutShort, FetchError, unanswered } from '../fetch-error.js';
import type { OutgoingRequest } from '../message/request-head.js';
import { type Field, hasNoBody, headersOf, type ReceivedHead, statedLength } from '../message/response-head.js';
import { MAX_HEAD_BYTES } from '../message/response-parser.js';
import type { ReadySocket } from '../net/dialer.js';
import type { HttpConnection, ConnectionOwner, Incoming, Receiver, ResendReason } from './connection.js';
import { HeaderCounter } from './header-counter.js';

/** RFC 9113 §6.5.2 advises servers to allow this many. Past it, or the server's own limit, another connection opens. */
const MAX_STREAMS = 100;
/** The default windows of 64 KB would hold a download to that much per round trip. */
const STREAM_WINDOW_BYTES = 1024 * 1024;
const SESSION_WINDOW_BYTES = 8 * 1024 * 1024;
const NEEDS_HTTP1 = [constants.NGHTTP2_PROTOCOL_ERROR, constants.NGHTTP2_HTTP_1_1_REQUIRED];

function headOf(namesAndValues: string[], method: string): ReceivedHead {
  const fields: Field[] = [];
  let status = 0;
  for (let at = 0; at < namesAndValues.length; at += 2) {
    const [name, value] = [namesAndValues[at]!, namesAndValues[at + 1]!];
    if (name === ':status') status = Number(value);
    else fields.push([name, value]);
  }
  const headers = headersOf(status, fields);
  const framing = hasNoBody(status, method) ? 0 : (statedLength(headers) ?? 'stream');
  return { status, headers, version: '1.1', reason: '', fields, framing };
}

/**
 * Node also emits `end`, with no error, for a stream that was reset or whose connection was lost. The one difference
 * is that it closes such a stream first, whereas END_STREAM ends the data of a stream that is still open.
 */
function watchEnd(stream: ClientHttp2Stream): () => boolean {
  const push = stream.push.bind(stream);
  let wasEndedByServer = false;
  stream.push = (bytes: Buffer | null) => {
    if (bytes === null && !stream.closed && !stream.destroyed) wasEndedByServer = true;
    return push(bytes);
  };
  return () => wasEndedByServer;
}

/** The socket as a stream for a session to use, with `onBytes` seeing all that comes in before the session does. */
function tapped(socket: Socket, onBytes: (bytes: Buffer) => void): Duplex {
  const stream = new Duplex({
    read: () => socket.resume(),
    // The session's own flow control bounds what is written, and the socket's errors come by its `error` event.
    writev(pieces, done) {
      socket.write(Buffer.concat(pieces.map(({ chunk }) => chunk as Buffer)));
      done();
    },
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on('data', (bytes: Buffer) => {
    onBytes(bytes);
    if (!stream.push(bytes)) socket.pause();
  });
  socket.on('error', (error) => stream.destroy(error)).on('close', () => stream.destroy());
  return stream.on('error', () => {});
}

export class Http2Connection implements HttpConnection {
  readonly isSecure = true;
  readonly isHttp2 = true;
  readonly address: string | undefined;
  private readonly session: ClientHttp2Session;
  private streams = 0;
  /** For each open stream, the number of fields in each block of headers that Node has yet to report. */
  private readonly fieldCounts = new Map<number | undefined, number[]>();
  private hasAnswered = false;
  /** The connection takes no new requests, and closes when its last stream ends. */
  private isDraining = false;
  /** From a GOAWAY: the server did nothing with later streams. */
  private lastProcessedId = Infinity;

  constructor(
    readonly key: string,
    private readonly ready: ReadySocket,
    private readonly owner: ConnectionOwner,
  ) {
    this.address = ready.address;
    const counter = new HeaderCounter((streamId, fields) => this.fieldCounts.get(streamId)?.push(fields));
    this.session = connect(`https://${ready.peer}`, {
      createConnection: () => tapped(ready.socket, (bytes) => counter.write(bytes)),
      maxHeaderListPairs: 2000,
      maxSessionMemory: 64,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES, maxHeaderListSize: MAX_HEAD_BYTES },
    });
    this.session.once('connect', () => {
      if (!this.session.destroyed) this.session.setLocalWindowSize(SESSION_WINDOW_BYTES);
    });
    this.session.on('goaway', (_code, lastStreamId) => {
      this.lastProcessedId = lastStreamId;
      this.drain();
    });
    // A session's error reaches each of its streams too.
    this.session.on('error', () => this.drain()).on('close', () => this.drain());
  }

  send(request: OutgoingRequest, receiver: Receiver): Incoming {
    const { method, authority, target, fields, payload } = request;
    const headers = { ':method': method, ':authority': authority, ':path': target, ...Object.fromEntries(fields) };
    let stream: ClientHttp2Stream;
    try {
      stream = this.session.request(headers, { endStream: !payload });
    } catch (error) {
      return this.refuse(receiver, error);
    }
    if (payload) stream.end(payload);
    this.streams++;
    this.updatePool();
    return this.receive(stream, method, receiver);
  }

  destroy(): void {
    this.isDraining = true;
    this.session.destroy();
    this.ready.socket.destroy();
    this.owner.forget(this);
  }

  /** Fails a request that was given to a session which has closed but has not yet emitted `close`. */
  private refuse(receiver: Receiver, cause: unknown): Incoming {
    let isCancelled = false;
    this.drain();
    queueMicrotask(() => {
      if (!isCancelled) receiver.onError(connectionError(this.ready.peer, cause), 'unprocessed');
    });
    return {
      pause() {},
      resume() {},
      cancel() {
        isCancelled = true;
      },
    };
  }

  private receive(stream: ClientHttp2Stream, method: string, receiver: Receiver): Incoming {
    const isReused = this.hasAnswered;
    const wasEndedByServer = watchEnd(stream);
    let head: ReceivedHead | undefined;
    const fieldCounts: number[] = [];
    const streamId = stream.id;
    this.fieldCounts.set(streamId, fieldCounts);
    let receivedBytes = 0;
    let isOver = false;
    const release = (): void => {
      isOver = true;
      if (!stream.closed) stream.close(constants.NGHTTP2_CANCEL);
      stream.resume();
      this.fieldCounts.delete(streamId);
      this.streams--;
      this.updatePool();
    };
    const fail = (cause?: unknown): void => {
      if (isOver) return;
      const resend = head || cause instanceof FetchError ? undefined : this.resendReason(stream, cause, isReused);
      if (resend) this.isDraining = true;
      release();
      if (head) receiver.onError(cutShort());
      else receiver.onError(cause ? connectionError(this.ready.peer, cause) : unanswered(), resend);
    };
    const onData = (bytes: Buffer): void => {
      if (isOver) return;
      receivedBytes += bytes.length;
      receiver.onActivity();
      receiver.onData(bytes);
    };
    // These are the 1xx responses.
    stream.on('headers', () => fieldCounts.shift());
    // The last argument has every repeat of a field, where the first drops some.
    stream.on('response', (_headers: unknown, _flags: number, namesAndValues: string[]) => {
      if (isOver) return;
      if (namesAndValues.length / 2 < (fieldCounts[0] ?? 0)) {
        this.isDraining = true;
        release();
        return receiver.onError(
          new FetchError('protocol', 'The response has a header that HTTP/2 forbids.'),
          'needs-http1',
        );
      }
      this.hasAnswered = true;
      try {
        head = headOf(namesAndValues, method);
      } catch (error) {
        return fail(error);
      }
      receiver.onActivity();
      // Node emits `response` a tick late, so a listener that was added any sooner would get the body before its head.
      stream.on('data', onData);
      receiver.onHead(head);
    });
    stream.on('end', () => {
      if (isOver || !head) return;
      if (typeof head.framing === 'number' ? receivedBytes !== head.framing : !wasEndedByServer()) return fail();
      release();
      receiver.onEnd();
    });
    stream.on('error', fail).on('close', fail);
    return {
      pause: () => void stream.pause(),
      resume: () => void stream.resume(),
      cancel: () => {
        // Giving up before any answer may mean that the whole connection is dead.
        if (!head) this.isDraining = true;
        if (!isOver) release();
      },
    };
  }

  private resendReason(stream: ClientHttp2Stream, cause: unknown, isReused: boolean): ResendReason | undefined {
    if (NEEDS_HTTP1.includes(stream.rstCode) || codeOf(cause) === 'ERR_HTTP2_ERROR') return 'needs-http1';
    if (stream.rstCode === constants.NGHTTP2_REFUSED_STREAM || (stream.id ?? Infinity) > this.lastProcessedId)
      return 'unprocessed';
    return isReused && (this.session.closed || this.session.destroyed) ? 'stale' : undefined;
  }

  private drain(): void {
    this.isDraining = true;
    this.updatePool();
  }

  private updatePool(): void {
    if (this.isDraining || this.session.closed || this.session.destroyed) {
      if (this.streams === 0) this.destroy();
      else this.owner.withdraw(this);
      return;
    }
    const maxStreams = Math.min(this.session.remoteSettings.maxConcurrentStreams || 1, MAX_STREAMS);
    if (this.streams < maxStreams) this.owner.offer(this, this.streams === 0);
    else this.owner.withdraw(this);
  }
}
