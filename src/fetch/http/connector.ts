// Finds a request its connection: a kept one, else a new one. When the machine is short of sockets it waits.
import { setTimeout as sleep } from 'node:timers/promises';
import { BoundedCache } from '../../bounded-cache.js';
import type { Connection } from './connection.js';
import type { Dialer, DialOptions } from '../net/dialer.js';
import { isShortage } from '../fetch-error.js';
import { Http1Connection } from './http1.js';
import type { Pool } from './pool.js';
import { endpointOf } from '../net/proxy.js';

const SHORTAGE_PAUSE_MS = 100;
/** Five minutes' worth. Closed ports come free within four, so a longer shortage is not of the crawl's making. */
const MAX_SHORTAGES = 3000;
const MAX_HTTP1_ORIGINS = 1000;

export interface ConnectOptions extends DialOptions {
  /** Whether a connection that comes free meanwhile will do. */
  mayReuse: boolean;
  /** Hears when a wait for the machine's own sockets begins and ends, which is no fault of the host. */
  onWaiting(isWaiting: boolean): void;
}

/** A connection that was opened past the guard never serves a request that is under it. */
const keyOf = (origin: string, allowPrivate: boolean): string => (allowPrivate ? origin : `${origin} guarded`);

export class Connector {
  readonly #pool: Pool;
  readonly #dialer: Dialer;
  readonly #http1Origins = new BoundedCache<true>(MAX_HTTP1_ORIGINS);

  constructor(pool: Pool, dialer: Dialer) {
    this.#pool = pool;
    this.#dialer = dialer;
  }

  reuse(origin: string, allowPrivate: boolean): Connection | undefined {
    return this.#pool.take(keyOf(origin, allowPrivate));
  }

  avoidHttp2(origin: string): void {
    this.#http1Origins.set(origin, true);
  }

  /** The caller must send on the connection or destroy it. */
  async open(origin: string, options: ConnectOptions): Promise<Connection> {
    const { signal, allowPrivate } = options;
    for (let shortages = 0; ; shortages++) {
      while (!this.#pool.beginDial()) {
        options.onWaiting(true);
        await this.#pool.changed();
        signal.throwIfAborted();
        const kept = options.mayReuse && this.reuse(origin, allowPrivate);
        if (kept) return kept;
      }
      options.onWaiting(false);
      let connection: Connection | undefined;
      try {
        return (connection = await this.#dial(origin, options));
      } catch (error) {
        if (!isShortage(error) || shortages >= MAX_SHORTAGES) throw error;
        this.#pool.shrink();
      } finally {
        this.#pool.endDial(connection);
      }
      options.onWaiting(true);
      await sleep(SHORTAGE_PAUSE_MS, undefined, { signal });
    }
  }

  async #dial(origin: string, options: DialOptions): Promise<Connection> {
    const endpoint = endpointOf(new URL(origin));
    const key = keyOf(origin, options.allowPrivate);
    // Loaded before dialling, so that a socket never lies unattended.
    const http2 = endpoint.isSecure && !this.#http1Origins.get(origin) ? await import('./http2.js') : undefined;
    const line = await this.#dialer.line(endpoint, http2 !== undefined, options);
    return new (http2 && line.isHttp2 ? http2.Http2Connection : Http1Connection)(key, line, this.#pool);
  }
}
