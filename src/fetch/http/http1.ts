// An HTTP/1 connection: one request at a time. It is used again only if no stray bytes followed its last response.
import { connectionError, FetchError } from '../fetch-error.js';
import { type OutgoingRequest, requestText } from '../message/request-head.js';
import { keepsAlive, type ReceivedHead } from '../message/response-head.js';
import { ResponseParser, type ResponseSink } from '../message/response-parser.js';
import type { ReadySocket } from '../net/dialer.js';
import { proxyRefusal } from '../net/proxy.js';
import type { HttpConnection, ConnectionOwner, Incoming, Receiver } from './connection.js';

export class Http1Connection implements HttpConnection, Incoming, ResponseSink {
  readonly isSecure: boolean;
  readonly isHttp2 = false;
  readonly address: string | undefined;
  private parser: ResponseParser | undefined;
  private receiver: Receiver | undefined;
  private head: ReceivedHead | undefined;
  private isReused = false;
  private hasReceivedBytes = false;
  private isParsing = false;
  private hasPayload = false;

  constructor(
    readonly key: string,
    private readonly ready: ReadySocket,
    private readonly owner: ConnectionOwner,
  ) {
    this.isSecure = ready.isSecure;
    this.address = ready.address;
    ready.listen((bytes) => this.read(bytes));
    ready.socket.on('error', (error) => this.fail(connectionError(ready.peer, error)));
    ready.socket.on('end', () => this.onClose()).on('close', () => this.onClose());
  }

  send(request: OutgoingRequest, receiver: Receiver): Incoming {
    const { socket, forwardingProxy: proxy, isSecure } = this.ready;
    // Chromium takes HTTP/0.9 only on port 80, where it is unlikely to be some other protocol.
    const mayBeHeadless = !this.isReused && !isSecure && this.ready.peer.endsWith(':80');
    this.parser = new ResponseParser(this, request.method, mayBeHeadless);
    this.receiver = receiver;
    this.head = undefined;
    this.hasReceivedBytes = false;
    this.hasPayload = request.payload !== undefined;
    const sent = proxy
      ? { ...request, target: request.origin + request.target, fields: [...request.fields, ...proxy.fields] }
      : request;
    socket.write(requestText(sent), 'latin1');
    if (request.payload) socket.write(request.payload);
    return this;
  }

  pause(): void {
    this.ready.socket.pause();
  }

  resume(): void {
    this.ready.socket.resume();
  }

  cancel(): void {
    this.receiver = undefined;
    // The rest of the response may be in the bytes at hand, which would save the connection.
    if (!this.isParsing) this.destroy();
  }

  destroy(): void {
    this.parser = this.receiver = undefined;
    this.ready.socket.destroy();
    this.owner.forget(this);
  }

  onHead(head: ReceivedHead): void {
    const proxy = this.ready.forwardingProxy;
    if (proxy && head.status === 407) throw proxyRefusal(proxy, this.ready.peer, head.status);
    // Some servers write a 408 as they drop an idle connection, and it crosses the next request (RFC 9110 §15.5.9).
    if (head.status === 408 && this.isReused && !keepsAlive(head))
      throw new FetchError('connection', 'The server gave up an idle connection as it was being used again.');
    this.head = head;
    this.receiver?.onHead(head);
  }

  onData(bytes: Buffer): void {
    this.receiver?.onData(bytes);
  }

  private read(bytes: Buffer): void {
    const parser = this.parser;
    if (!parser) return this.destroy();
    this.hasReceivedBytes = true;
    this.receiver?.onActivity();
    let usedBytes: number;
    this.isParsing = true;
    try {
      usedBytes = parser.write(bytes);
    } catch (error) {
      // Nonsense on a kept connection may be the late tail of the response before.
      return this.fail(connectionError(this.ready.peer, error), !this.head);
    } finally {
      this.isParsing = false;
    }
    if (parser.isDone) this.complete(usedBytes === bytes.length && keepsAlive(this.head!));
    else if (!this.receiver) this.destroy();
  }

  private onClose(): void {
    try {
      this.parser?.end();
    } catch (error) {
      return this.fail(connectionError(this.ready.peer, error));
    }
    this.complete(false);
  }

  private complete(isReusable: boolean): void {
    const receiver = this.receiver;
    const { socket } = this.ready;
    this.parser = this.receiver = this.head = undefined;
    this.isReused = true;
    receiver?.onEnd();
    // A server may answer before it has taken a whole payload. A head counts as unsent only because TLS reports late.
    const isStillSending = this.hasPayload && socket.writableLength > 0;
    if (!isReusable || socket.destroyed || isStillSending) return this.destroy();
    if (socket.isPaused()) socket.resume();
    this.owner.offer(this, true);
  }

  private fail(error: FetchError, mayBeStale = !this.hasReceivedBytes): void {
    const receiver = this.receiver;
    this.destroy();
    receiver?.onError(error, this.isReused && mayBeStale ? 'stale' : undefined);
  }
}
