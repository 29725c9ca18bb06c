// Opens every socket: it looks the host up, applies the address guard, goes through any proxy and adds TLS. It dials
// the very addresses that the guard has checked, so a name cannot change its answer in between.
import { isIPv4, type OnReadOpts, type Socket } from 'node:net';
import { connectionError } from '../fetch-error.js';
import { headText } from '../message/request-head.js';
import { ResponseParser } from '../message/response-parser.js';
import { refusePrivate } from './address-guard.js';
import type { Download } from './issuers.js';
import { NameCache } from './name-cache.js';
import { type Endpoint, hostAndPort, type Proxy, proxyChooser, proxyRefusal } from './proxy.js';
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
  /** Fetches the issuer of a certificate, if the server leaves it out. */
  download?: Download;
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
      if (!options.allowPrivate) refusePrivate(endpoint.host, []);
      return { ...readySocket(await this.connectToProxy(proxy, options.signal), endpoint), forwardingProxy: proxy };
    }
    const tls = await this.loadTls();
    const socket = await tls.connect(endpoint, {
      protocols: offerHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'],
      signal: options.signal,
      dial: () => this.tunnel(endpoint, options),
      download: options.download,
    });
    const address = proxy ? undefined : socket.remoteAddress;
    return { ...readySocket(socket, endpoint), address, isHttp2: socket.alpnProtocol === 'h2' };
  }

  /** A bare byte stream to the endpoint, through CONNECT if a proxy applies. Rejects with a `FetchError`. */
  async tunnel(endpoint: Endpoint, options: DialOptions): Promise<Socket> {
    const proxy = this.proxyFor(endpoint);
    if (!proxy) return this.connect(endpoint, hostAndPort(endpoint), options);
    if (!options.allowPrivate) refusePrivate(endpoint.host, []);
    const socket = await this.connectToProxy(proxy, options.signal);
    try {
      await askForTunnel(socket, proxy, hostAndPort(endpoint), options.signal);
      return socket;
    } catch (error) {
      socket.destroy();
      throw connectionError(`the proxy ${hostAndPort(proxy)}`, error);
    }
  }

  /** The lowest of the host's addresses, so that the order of a DNS answer makes no difference. */
  async addressOf(endpoint: Endpoint): Promise<string | undefined> {
    if (this.proxyFor(endpoint)) return undefined;
    const addresses = await this.names.addressesOf(endpoint.host).catch((): string[] => []);
    // An answer may come without its IPv6 half, if that is slow.
    const v4 = addresses.filter((address) => isIPv4(address));
    return (v4.length > 0 ? v4 : addresses).toSorted()[0];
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
    const dial = (): Promise<Socket> =>
      this.connect(proxy, `the proxy ${hostAndPort(proxy)}`, { allowPrivate: true, signal });
    if (!proxy.isSecure) return dial();
    const tls = await this.loadTls();
    return tls.connect(proxy, { protocols: ['http/1.1'], signal, dial, download: undefined });
  }

  private async connect(
    { host, port }: Endpoint,
    peer: string,
    options: DialOptions,
    onread?: OnReadOpts,
  ): Promise<Socket> {
    try {
      const addresses = await this.names.addressesOf(host);
      if (!options.allowPrivate) refusePrivate(host, addresses);
      return await connectToAny(addresses, port, options.signal, onread);
    } catch (error) {
      throw connectionError(peer, error);
    }
  }

  private async loadTls(): Promise<TlsClient> {
    const { TlsClient } = await import('./tls.js');
    this.tls ??= new TlsClient(this.insecure);
    return this.tls;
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
