// One request, from finding a connection to its result. It settles exactly once, and then holds nothing.
// It is sent again at most twice: once if a kept connection was dead, and once by HTTP/1.1 if HTTP/2 fails. As in
// browsers, that goes for a POST too.
import { formatDuration } from '../../base/units.js';
import { isRedirect, isOverloaded } from '../../policy/retry.js';
import { type BodyListener, BodyReader, type Flow, type ReadBody } from '../body/body-reader.js';
import { Spool } from '../body/spool.js';
import type { CookieJar } from '../cookies/cookie-jar.js';
import type { FetchRequest, FetchResult, FetchSettings } from '../exchange.js';
import { FetchError } from '../fetch-error.js';
import { type OutgoingRequest, outgoingRequest } from '../message/request-head.js';
import type { Field, ReceivedHead } from '../message/response-head.js';
import type { HttpConnection, Incoming, Receiver, ResendReason } from './connection.js';
import type { Connector } from './connector.js';
import { responseOf } from './response.js';

/** What the transfers of one fetcher share. */
export interface TransferContext {
  settings: FetchSettings;
  defaultFields: readonly Field[];
  connector: Connector;
  cookies: CookieJar;
  downloadIssuer(url: string, mayBePrivate: (host: string) => Promise<boolean>): Promise<Buffer>;
  inFlight: Set<Transfer>;
}

export class Transfer implements Receiver, BodyListener, Flow {
  private readonly outgoing: OutgoingRequest;
  private dialling: AbortController | undefined;
  private incoming: Incoming | undefined;
  private address: string | undefined;
  private head: ReceivedHead | undefined;
  private reader: BodyReader | undefined;
  private isOnHttp2 = false;
  private wasResent = false;
  /** How HTTP/2 failed, once the request has fallen back to HTTP/1.1. */
  private http2Error: FetchError | undefined;
  /** How much longer to wait for a body that is optional. */
  private optionalBodyMs: number | undefined;
  /** Time spent waiting for a socket counts towards no time-out, and time spent decoding not as silence. */
  private waitsFor: 'server' | 'socket' | 'decoder' = 'server';
  /** These start at the next tick, since an unknown part of the current one has already passed. */
  private ageMs: number | undefined;
  private silentMs: number | undefined;

  constructor(
    private readonly context: TransferContext,
    private readonly request: FetchRequest,
    private readonly resolve: (result: FetchResult) => void,
    private readonly reject: (error: unknown) => void,
  ) {
    const cookies = context.cookies.headerFor(request.url, request.trust ?? 'none', request.cookies);
    this.outgoing = outgoingRequest(request, context.defaultFields, cookies);
  }

  start(): void {
    this.context.inFlight.add(this);
    const kept = this.context.connector.reuse(this.outgoing.origin, this.request.allowPrivate);
    if (kept) this.send(kept);
    else this.dial();
  }

  abort(): void {
    if (this.release()) this.resolve({ kind: 'aborted' });
  }

  tick(elapsedMs: number): void {
    if (this.waitsFor === 'socket') return;
    const { idleTimeoutMs, timeoutMs } = this.context.settings;
    this.ageMs = this.ageMs === undefined ? 0 : this.ageMs + elapsedMs;
    this.silentMs = this.silentMs === undefined || this.waitsFor === 'decoder' ? 0 : this.silentMs + elapsedMs;
    if (this.silentMs >= idleTimeoutMs) {
      const what = this.incoming ? 'The server was silent for' : 'No connection was made within';
      this.timeOut(
        new FetchError('timeout', `${what} ${formatDuration(idleTimeoutMs)}. Raise --idle-timeout to wait longer.`),
      );
    } else if (this.ageMs >= timeoutMs) {
      const message = `The response was not complete after ${formatDuration(timeoutMs)}. Raise --timeout to wait longer.`;
      this.timeOut(new FetchError('timeout', message));
    } else if (this.optionalBodyMs !== undefined) {
      this.optionalBodyMs -= elapsedMs;
      if (this.optionalBodyMs <= 0) this.respondWithoutBody();
    }
  }

  pause(): void {
    this.waitsFor = 'decoder';
    this.incoming?.pause();
  }

  resume(): void {
    if (!this.incoming) return;
    this.waitsFor = 'server';
    this.incoming.resume();
  }

  onActivity(): void {
    this.silentMs = undefined;
  }

  onHead(head: ReceivedHead): void {
    const request = this.request;
    const { settings, cookies } = this.context;
    this.head = head;
    if (this.http2Error) this.context.connector.avoidHttp2(this.outgoing.origin);
    try {
      const setCookies = head.headers['set-cookie'];
      if (setCookies !== undefined) cookies.store(request.url, setCookies, request.cookies);
      const use = request.bodyUse(head);
      if (use === 'skip') return this.respondWithoutBody();
      if (typeof use === 'object') this.optionalBodyMs = use.withinMs;
      const maxBytes = request.maxBytes ?? settings.maxBytes;
      const plan = { use, maxBytes, keepWire: request.keepWire ?? false, spoolDir: settings.spoolDir };
      this.reader = new BodyReader(head, plan, this, this);
    } catch (error) {
      this.fail(error);
    }
  }

  onData(bytes: Buffer): void {
    this.reader?.write(bytes);
  }

  onEnd(): void {
    this.incoming = undefined;
    this.waitsFor = 'decoder';
    this.reader?.end();
  }

  onError(error: FetchError, resend?: ResendReason): void {
    this.incoming = undefined;
    const mayResend = resend !== undefined && resend !== 'needs-http1' && !this.wasResent;
    if (mayResend) {
      this.wasResent = true;
      this.dial();
    } else if (resend === 'needs-http1' || this.isOnUnprovenHttp2()) this.fallBackToHttp1(error);
    else this.fail(error);
  }

  onBody(read: ReadBody): void {
    this.release();
    if (this.isOnHttp2) this.context.connector.noteHttp2Works(this.outgoing.origin);
    this.resolve(responseOf(this.outgoing, this.head!, read, this.address, this.context.settings.secretHeaders));
  }

  onBodyError(error: unknown): void {
    this.fail(error);
  }

  /** Whether the request is on HTTP/2, by which its server has never given a whole answer. */
  private isOnUnprovenHttp2(): boolean {
    return this.isOnHttp2 && !this.context.connector.hasAnsweredByHttp2(this.outgoing.origin);
  }

  private timeOut(error: FetchError): void {
    if (!this.head && this.isOnUnprovenHttp2()) this.fallBackToHttp1(error);
    else this.fail(error);
  }

  private fallBackToHttp1(error: FetchError): void {
    this.incoming?.cancel();
    this.reader?.discard();
    this.incoming = this.reader = this.head = undefined;
    this.ageMs = this.silentMs = this.optionalBodyMs = undefined;
    this.http2Error = error;
    this.dial();
  }

  private dial(): void {
    this.isOnHttp2 = false;
    this.dialling = new AbortController();
    const { signal } = this.dialling;
    const { mayBePrivate } = this.request;
    this.context.connector
      .open(this.outgoing.origin, {
        signal,
        allowPrivate: this.request.allowPrivate,
        download: mayBePrivate && ((url) => this.context.downloadIssuer(url, mayBePrivate)),
        mayReuse: !this.wasResent && !this.http2Error,
        avoidsHttp2: this.http2Error !== undefined,
        onWaiting: (isWaiting) => (this.waitsFor = isWaiting ? 'socket' : 'server'),
      })
      .then((connection) => (signal.aborted ? connection.destroy() : this.send(connection)))
      .catch((error: unknown) => this.fail(error));
  }

  private send(connection: HttpConnection): void {
    this.dialling = undefined;
    this.silentMs = undefined;
    this.waitsFor = 'server';
    this.address = connection.address;
    this.isOnHttp2 = connection.isHttp2;
    this.incoming = connection.send(this.outgoing, this);
  }

  private respondWithoutBody(): void {
    const wireBody = this.request.keepWire ? new Spool(this.context.settings.spoolDir).finish() : undefined;
    this.onBody({ bytes: 0, isWhole: false, digest: undefined, body: undefined, wireBody });
  }

  private fail(error: unknown): void {
    if (!this.release()) return;
    const head = this.head;
    if (!(error instanceof FetchError)) this.reject(error);
    // A browser never reads the body of a redirect, so no fault in one keeps it from following.
    else if (head?.headers['location'] && isRedirect(head.status)) this.respondWithoutBody();
    // A fault in the body must not hide that the server has asked us to slow down.
    else if (head && isOverloaded(head.status)) this.respondWithoutBody();
    else if (this.optionalBodyMs !== undefined) this.respondWithoutBody();
    else {
      // If HTTP/1.1 got no answer either, the server may not speak it at all, and the first error says more.
      const { code, message } = head ? error : (this.http2Error ?? error);
      this.resolve({ kind: 'failure', code, message });
    }
  }

  /** Lets go of the connection and the body. Returns false if the transfer has already settled. */
  private release(): boolean {
    if (!this.context.inFlight.delete(this)) return false;
    this.dialling?.abort();
    this.incoming?.cancel();
    this.reader?.discard();
    this.incoming = this.reader = undefined;
    return true;
  }
}
