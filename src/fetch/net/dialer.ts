// Opens every socket: it looks the host up, applies the address guard, goes through any proxy and adds TLS. It dials
// the very addresses that the guard has checked, so a name cannot change its answer in between.
import { isIPv4, type OnReadOpts, type Socket } from 'node:net';
import { connectionError } from '../fetch-error.js';
import { refusePrivate } from './address-guard.js';
import type { Download } from './issuers.js';
import { NameCache } from './name-cache.js';
import { ProxyPool } from './proxy-pool.js';
import { type Endpoint, hostAndPort, type Proxy } from './proxy.js';
import { connectToAny } from './tcp.js';
import type { TlsClient } from './tls.js';
import { askForSocksTunnel, askForTunnel } from './tunnels.js';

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
  private readonly proxies: ProxyPool;
  private tls: TlsClient | undefined;

  constructor(
    proxy: string | undefined,
    private readonly insecure: boolean,
  ) {
    this.proxies = new ProxyPool(proxy);
  }

  /** Rejects with a `FetchError`. */
  async open(endpoint: Endpoint, offerHttp2: boolean, options: DialOptions): Promise<ReadySocket> {
    const isProxied = this.proxies.carries(endpoint);
    if (!endpoint.isSecure) return isProxied ? this.openProxied(endpoint, options) : this.openPlain(endpoint, options);
    const tls = await this.loadTls();
    const socket = await tls.connect(endpoint, {
      protocols: offerHttp2 ? ['h2', 'http/1.1'] : ['http/1.1'],
      signal: options.signal,
      dial: () => this.tunnel(endpoint, options),
      download: options.download,
    });
    const address = isProxied ? undefined : socket.remoteAddress;
    return { ...readySocket(socket, endpoint), address, isHttp2: socket.alpnProtocol === 'h2' };
  }

  /** A bare byte stream to the endpoint, through a proxy if one applies. Rejects with a `FetchError`. */
  async tunnel(endpoint: Endpoint, options: DialOptions): Promise<Socket> {
    if (!this.proxies.carries(endpoint)) return this.connect(endpoint, hostAndPort(endpoint), options);
    if (!options.allowPrivate) refusePrivate(endpoint.host, []);
    return this.proxies.through(endpoint, options.signal, (proxy, signal) =>
      this.tunnelBy(proxy, endpoint, { ...options, signal }),
    );
  }

  /** The lowest of the host's addresses, so that the order of a DNS answer makes no difference. */
  async addressOf(endpoint: Endpoint): Promise<string | undefined> {
    if (this.proxies.carries(endpoint)) return undefined;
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

  /** An HTTP proxy forwards plain http itself, and needs no tunnel. */
  private async openProxied(endpoint: Endpoint, options: DialOptions): Promise<ReadySocket> {
    if (!options.allowPrivate) refusePrivate(endpoint.host, []);
    return this.proxies.through(endpoint, options.signal, async (proxy, signal) =>
      proxy.socks
        ? readySocket(await this.tunnelBy(proxy, endpoint, { ...options, signal }), endpoint)
        : { ...readySocket(await this.connectToProxy(proxy, signal), endpoint), forwardingProxy: proxy },
    );
  }

  private async tunnelBy(proxy: Proxy, endpoint: Endpoint, options: DialOptions): Promise<Socket> {
    const { signal } = options;
    const addresses = proxy.socks?.resolvesNames === false ? await this.guardedAddresses(endpoint, options) : [];
    // Nothing says whether the proxy has IPv6.
    const host = addresses.find((address) => isIPv4(address)) ?? addresses[0] ?? endpoint.host;
    const socket = await this.connectToProxy(proxy, signal);
    try {
      if (proxy.socks) await askForSocksTunnel(socket, proxy, { ...endpoint, host }, signal);
      else await askForTunnel(socket, proxy, hostAndPort(endpoint), signal);
      return socket;
    } catch (error) {
      socket.destroy();
      throw connectionError(`the proxy ${hostAndPort(proxy)}`, error);
    }
  }

  private async guardedAddresses({ host }: Endpoint, { allowPrivate }: DialOptions): Promise<readonly string[]> {
    const addresses = await this.names.addressesOf(host);
    if (!allowPrivate) refusePrivate(host, addresses);
    return addresses;
  }

  /** The user chose the proxy, so its address is not guarded. */
  private async connectToProxy(proxy: Proxy, signal: AbortSignal): Promise<Socket> {
    const dial = (): Promise<Socket> =>
      this.connect(proxy, `the proxy ${hostAndPort(proxy)}`, { allowPrivate: true, signal });
    if (!proxy.isSecure) return dial();
    const tls = await this.loadTls();
    return tls.connect(proxy, { protocols: ['http/1.1'], signal, dial, download: undefined });
  }

  private async connect(endpoint: Endpoint, peer: string, options: DialOptions, onread?: OnReadOpts): Promise<Socket> {
    try {
      return await connectToAny(await this.guardedAddresses(endpoint, options), endpoint.port, options.signal, onread);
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
