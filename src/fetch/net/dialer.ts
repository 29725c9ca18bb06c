// Opens every socket: look-up, address guard, proxy, TLS. The addresses that the guard has seen are the ones dialled.
import type { OnReadOpts, Socket } from 'node:net';
import { guard } from './address-guard.js';
import { connectionError, unanswered } from '../fetch-error.js';
import { NameCache } from './name-cache.js';
import { type Endpoint, hostAndPort, type Proxy, proxyChooser, proxyRefusal } from './proxy.js';
import { headText } from '../http/request-head.js';
import { ResponseParser } from '../http/response-parser.js';
import { connectToAny } from './tcp.js';
import type { TlsClient } from './tls.js';

/** Plain sockets all read into this, which spares each read an allocation and a trip through a stream. */
const readBuffer = Buffer.allocUnsafeSlow(256 * 1024);

/** A socket that is ready for HTTP. */
export interface Line {
  socket: Socket;
  /** The server's host and port. */
  peer: string;
  /** The server's address; unknown behind a proxy. */
  address: string | undefined;
  isSecure: boolean;
  isHttp2: boolean;
  /** The socket ends at this proxy, which wants whole URLs. */
  forwardingProxy: Proxy | undefined;
  /** The bytes are lent: they may change once the call returns. */
  listen(onBytes: (bytes: Buffer) => void): void;
}

export interface DialOptions {
  allowPrivate: boolean;
  signal: AbortSignal;
}

export class Dialer {
  readonly #names = new NameCache();
  readonly #proxyFor: (endpoint: Endpoint) => Proxy | undefined;
  readonly #insecure: boolean;
  #tls: TlsClient | undefined;

  constructor(proxy: string | undefined, insecure: boolean) {
    this.#proxyFor = proxyChooser(proxy, process.env);
    this.#insecure = insecure;
  }

  /** Rejects with a `FetchError`. */
  async line(endpoint: Endpoint, offerHttp2: boolean, options: DialOptions): Promise<Line> {
    const proxy = this.#proxyFor(endpoint);
    if (!proxy && !endpoint.isSecure) return this.#plainLine(endpoint, options);
    if (!endpoint.isSecure) {
      if (!options.allowPrivate) guard(endpoint.host, []);
      return { ...lineOver(await this.#toProxy(proxy!, options.signal), endpoint), forwardingProxy: proxy };
    }
    const plain = await this.tunnel(endpoint, options);
    const address = proxy ? undefined : plain.remoteAddress;
    const socket = await this.#secure(plain, endpoint, offerHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'], options.signal);
    return { ...lineOver(socket, endpoint), address, isHttp2: socket.alpnProtocol === 'h2' };
  }

  /** A bare byte stream to the endpoint, through CONNECT if a proxy applies. Rejects with a `FetchError`. */
  async tunnel(endpoint: Endpoint, options: DialOptions): Promise<Socket> {
    const proxy = this.#proxyFor(endpoint);
    if (!proxy) return this.#connect(endpoint, hostAndPort(endpoint), options);
    if (!options.allowPrivate) guard(endpoint.host, []);
    const socket = await this.#toProxy(proxy, options.signal);
    try {
      await askForTunnel(socket, proxy, hostAndPort(endpoint), options.signal);
      return socket;
    } catch (error) {
      socket.destroy();
      throw connectionError(`the proxy ${hostAndPort(proxy)}`, error);
    }
  }

  close(): void {
    this.#names.close();
  }

  async #plainLine(endpoint: Endpoint, options: DialOptions): Promise<Line> {
    let listener: ((bytes: Buffer) => void) | undefined;
    const socket = await this.#connect(endpoint, hostAndPort(endpoint), options, {
      buffer: readBuffer,
      callback(length) {
        listener?.(readBuffer.subarray(0, length));
        return true;
      },
    });
    return { ...lineOver(socket, endpoint), address: socket.remoteAddress, listen: (onBytes) => (listener = onBytes) };
  }

  /** The user chose the proxy, so its address is not guarded. */
  async #toProxy(proxy: Proxy, signal: AbortSignal): Promise<Socket> {
    const socket = await this.#connect(proxy, `the proxy ${hostAndPort(proxy)}`, { allowPrivate: true, signal });
    return proxy.isSecure ? this.#secure(socket, proxy, ['http/1.1'], signal) : socket;
  }

  async #connect({ host, port }: Endpoint, peer: string, options: DialOptions, onread?: OnReadOpts): Promise<Socket> {
    try {
      const addresses = await this.#names.addressesOf(host);
      if (!options.allowPrivate) guard(host, addresses);
      return await connectToAny(addresses, port, options.signal, onread);
    } catch (error) {
      throw connectionError(peer, error);
    }
  }

  async #secure(
    plain: Socket,
    to: Endpoint,
    protocols: string[],
    signal: AbortSignal,
  ): ReturnType<TlsClient['secure']> {
    if (!this.#tls) {
      const { TlsClient } = await import('./tls.js');
      this.#tls ??= new TlsClient(this.#insecure);
    }
    if (plain.destroyed) throw unanswered();
    return this.#tls.secure(plain, to, protocols, signal);
  }
}

const lineOver = (socket: Socket, endpoint: Endpoint): Line => ({
  socket,
  peer: hostAndPort(endpoint),
  address: undefined,
  isSecure: endpoint.isSecure,
  isHttp2: false,
  forwardingProxy: undefined,
  listen: (onBytes) => socket.on('data', onBytes),
});

/** RFC 9110 §9.3.6. Whatever follows the proxy's head is left unread in the socket. */
function askForTunnel(socket: Socket, proxy: Proxy, peer: string, signal: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    let status = 0;
    // As with HEAD, no body follows the head, whatever its fields say.
    const parser = new ResponseParser({ onHead: (head) => (status = head.status), onData() {} }, 'HEAD');
    function settle(error?: unknown): void {
      socket.off('readable', read).off('error', settle).off('close', giveUp);
      signal.removeEventListener('abort', giveUp);
      if (error) reject(error);
      else resolve();
    }
    function read(): void {
      try {
        for (let bytes: Buffer | null; !parser.isDone && (bytes = socket.read());) {
          const usedBytes = parser.write(bytes);
          if (usedBytes < bytes.length) socket.unshift(bytes.subarray(usedBytes));
        }
        if (parser.isDone) settle(status < 300 ? undefined : proxyRefusal(proxy, peer, status));
      } catch (error) {
        settle(error);
      }
    }
    const giveUp = (): void => settle(new Error('it closed without answering'));
    socket.on('readable', read).on('error', settle).on('close', giveUp);
    signal.addEventListener('abort', giveUp);
    socket.write(headText(`CONNECT ${peer} HTTP/1.1`, [['Host', peer], ...proxy.fields]), 'latin1');
  });
}
