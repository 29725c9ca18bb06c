// Opens every socket: it looks the host up, applies the address guard, goes through any proxy and adds TLS. It dials
// the very addresses that the guard has checked, so a name cannot change its answer in between.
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
export interface ReadySocket {
  socket: Socket;
  /** The server's host and port. */
  peer: string;
  /** The server's address; unknown behind a proxy. */
  address: string | undefined;
  isSecure: boolean;
  isHttp2: boolean;
  /** Set if the socket leads to a proxy that forwards plain http. Requests to it must name the whole URL. */
  forwardingProxy: Proxy | undefined;
  /** `onBytes` must copy what it keeps, because the buffer is used again. */
  listen(onBytes: (bytes: Buffer) => void): void;
}

export interface DialOptions {
  allowPrivate: boolean;
  signal: AbortSignal;
}

export class Dialer {
  private readonly names = new NameCache();
  private readonly proxyFor: (endpoint: Endpoint) => Proxy | undefined;
  private tls: TlsClient | undefined;

  constructor(
    proxy: string | undefined,
    private readonly insecure: boolean,
  ) {
    this.proxyFor = proxyChooser(proxy, process.env);
  }

  /** Rejects with a `FetchError`. */
  async open(endpoint: Endpoint, offerHttp2: boolean, options: DialOptions): Promise<ReadySocket> {
    const proxy = this.proxyFor(endpoint);
    if (!endpoint.isSecure) {
      if (!proxy) return this.openPlain(endpoint, options);
      if (!options.allowPrivate) guard(endpoint.host, []);
      return { ...readySocket(await this.connectToProxy(proxy, options.signal), endpoint), forwardingProxy: proxy };
    }
    const plain = await this.tunnel(endpoint, options);
    const address = proxy ? undefined : plain.remoteAddress;
    const socket = await this.secure(plain, endpoint, offerHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'], options.signal);
    return { ...readySocket(socket, endpoint), address, isHttp2: socket.alpnProtocol === 'h2' };
  }

  /** A bare byte stream to the endpoint, through CONNECT if a proxy applies. Rejects with a `FetchError`. */
  async tunnel(endpoint: Endpoint, options: DialOptions): Promise<Socket> {
    const proxy = this.proxyFor(endpoint);
    if (!proxy) return this.connect(endpoint, hostAndPort(endpoint), options);
    if (!options.allowPrivate) guard(endpoint.host, []);
    const socket = await this.connectToProxy(proxy, options.signal);
    try {
      await askForTunnel(socket, proxy, hostAndPort(endpoint), options.signal);
      return socket;
    } catch (error) {
      socket.destroy();
      throw connectionError(`the proxy ${hostAndPort(proxy)}`, error);
    }
  }

  close(): void {
    this.names.close();
  }

  private async openPlain(endpoint: Endpoint, options: DialOptions): Promise<ReadySocket> {
    let listener: ((bytes: Buffer) => void) | undefined;
    const socket = await this.connect(endpoint, hostAndPort(endpoint), options, {
      buffer: readBuffer,
      callback(length) {
        listener?.(readBuffer.subarray(0, length));
        return true;
      },
    });
    return {
      ...readySocket(socket, endpoint),
      address: socket.remoteAddress,
      listen: (onBytes) => (listener = onBytes),
    };
  }

  /** The user chose the proxy, so its address is not guarded. */
  private async connectToProxy(proxy: Proxy, signal: AbortSignal): Promise<Socket> {
    const socket = await this.connect(proxy, `the proxy ${hostAndPort(proxy)}`, { allowPrivate: true, signal });
    return proxy.isSecure ? this.secure(socket, proxy, ['http/1.1'], signal) : socket;
  }

  private async connect(
    { host, port }: Endpoint,
    peer: string,
    options: DialOptions,
    onread?: OnReadOpts,
  ): Promise<Socket> {
    try {
      const addresses = await this.names.addressesOf(host);
      if (!options.allowPrivate) guard(host, addresses);
      return await connectToAny(addresses, port, options.signal, onread);
    } catch (error) {
      throw connectionError(peer, error);
    }
  }

  private async secure(
    plain: Socket,
    to: Endpoint,
    protocols: string[],
    signal: AbortSignal,
  ): ReturnType<TlsClient['secure']> {
    if (!this.tls) {
      const { TlsClient } = await import('./tls.js');
      this.tls ??= new TlsClient(this.insecure);
    }
    if (plain.destroyed) throw unanswered();
    return this.tls.secure(plain, to, protocols, signal);
  }
}

const readySocket = (socket: Socket, endpoint: Endpoint): ReadySocket => ({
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
        while (!parser.isDone) {
          const bytes: Buffer | null = socket.read();
          if (!bytes) return;
          const usedBytes = parser.write(bytes);
          if (usedBytes < bytes.length) socket.unshift(bytes.subarray(usedBytes));
        }
        settle(status < 300 ? undefined : proxyRefusal(proxy, peer, status));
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
