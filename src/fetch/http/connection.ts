// What a transfer and the pool need of a connection, whichever version of HTTP it speaks.
import type { Flow } from '../body/body-reader.js';
import type { FetchError } from '../fetch-error.js';
import type { OutgoingRequest } from '../message/request-head.js';
import type { ResponseSink } from '../message/response-parser.js';

/**
 * Why a request that failed before its response began deserves a new connection.
 * - `stale`: a kept connection turned out to be dead or out of step. The server may have seen the request.
 * - `unprocessed`: the server says that it did nothing with the request (RFC 9113 §8.7).
 * - `needs-http1`: the server's HTTP/2 is broken or has lost a header, or the server asks for HTTP/1.1.
 */
export type ResendReason = 'stale' | 'unprocessed' | 'needs-http1';

/** Takes one response. It is not called after `onEnd` or `onError`, or once it has cancelled. No method may throw. */
export interface Receiver extends ResponseSink {
  /** Bytes have come, if only part of a head. */
  onActivity(): void;
  onEnd(): void;
  onError(error: FetchError, resend?: ResendReason): void;
}

/** A response on its way. Not to be used once it has ended, since the connection may be serving another. */
export interface Incoming extends Flow {
  cancel(): void;
}

export interface HttpConnection {
  /** Only requests with the same key may share a connection. */
  readonly key: string;
  readonly isSecure: boolean;
  readonly isHttp2: boolean;
  /** The server's address, which is unknown behind a proxy. */
  readonly address: string | undefined;
  send(request: OutgoingRequest, receiver: Receiver): Incoming;
  destroy(): void;
}

/** What a connection tells its pool. Each method may be called more than once. */
export interface ConnectionOwner {
  /** It can take another request; `isIdle` if it carries none now. */
  offer(connection: HttpConnection, isIdle: boolean): void;
  /** Its socket is closed. */
  forget(connection: HttpConnection): void;
  /** It can take no request for now. */
  withdraw(connection: HttpConnection): void;
}
