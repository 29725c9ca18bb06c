// Finds a request its connection: a kept one, else a new one. When the machine is short of sockets it waits.
import { setTimeout as sleep } from 'node:timers/promises';
import { BoundedCache } from '../../base/bounded-cache.js';
import { isShortage } from '../fetch-error.js';
import type { Dialer, DialOptions } from '../net/dialer.js';
import { endpointOf } from '../net/proxy.js';
import type { HttpConnection } from './connection.js';
import { Http1Connection } from './http1.js';
import type { Pool } from './pool.js';

const SHORTAGE_PAUSE_MS = 100;
/** Five minutes of pauses. A closed port is free again within four, so the crawl cannot have caused a longer shortage. */
const MAX_SHORTAGES = 3000;
const MAX_ORIGINS = 10_000;

export interface ConnectOptions extends DialOptions {
  /** Whether a kept connection will do, if one comes free during a wait for sockets. */
  mayReuse: boolean;
  /** Whether to use HTTP/1.1, whatever the server offers. */
  avoidsHttp2: boolean;
  /** Called when a wait for this machine's sockets begins and ends. That time must not count against the host. */
  onWaiting(isWaiting: boolean): void;
}

/** A connection that was opened without the address guard never serves a request that needs the guard. */
const keyOf = (origin: string, allowPrivate: boolean): string => (allowPrivate ? origin : `${origin} guarded`);

export class Connector {
  /** True once an origin has answered by HTTP/2, and false once HTTP/1.1 has worked where HTTP/2 failed. */
  private readonly http2Works = new BoundedCache<boolean>(MAX_ORIGINS);

  constructor(
    private readonly pool: Pool,
    private readonly dialer: Dialer,
  ) {}

  reuse(origin: string, allowPrivate: boolean): HttpConnection | undefined {
    return this.pool.take(keyOf(origin, allowPrivate));
  }

  hasAnsweredByHttp2(origin: string): boolean {
    return this.http2Works.get(origin) === true;
  }

  noteHttp2Works(origin: string): void {
    if (this.http2Works.get(origin) === undefined) this.http2Works.set(origin, true);
  }

  avoidHttp2(origin: string): void {
    this.http2Works.set(origin, false);
  }

  /** The caller must send on the connection or destroy it. */
  async open(origin: string, options: ConnectOptions): Promise<HttpConnection> {
    const { signal, allowPrivate } = options;
    for (let shortages = 0; ; shortages++) {
      while (!this.pool.beginDial()) {
        options.onWaiting(true);
        await this.pool.changed();
        signal.throwIfAborted();
        const kept = options.mayReuse && this.reuse(origin, allowPrivate);
        if (kept) return kept;
      }
      options.onWaiting(false);
      let connection: HttpConnection | undefined;
      try {
        connection = await this.dial(origin, options);
        return connection;
      } catch (error) {
        if (!isShortage(error) || shortages >= MAX_SHORTAGES) throw error;
        this.pool.shrink();
      } finally {
        this.pool.endDial(connection);
      }
      options.onWaiting(true);
      await sleep(SHORTAGE_PAUSE_MS, undefined, { signal });
    }
  }

  private async dial(origin: string, options: ConnectOptions): Promise<HttpConnection> {
    const endpoint = endpointOf(new URL(origin));
    const key = keyOf(origin, options.allowPrivate);
    const offersHttp2 = endpoint.isSecure && !options.avoidsHttp2 && this.http2Works.get(origin) !== false;
    // The module is loaded before dialling, so that an open socket is never left without a listener.
    const http2 = offersHttp2 ? await import('./http2.js') : undefined;
    const ready = await this.dialer.open(endpoint, offersHttp2, options);
    if (http2 && ready.isHttp2) return new http2.Http2Connection(key, ready, this.pool);
    return new Http1Connection(key, ready, this.pool);
  }
}
