// Sends a tab's WebSockets through the crawl, since DevTools cannot intercept them. When Chromium has other proxies
// for http and https, it sends WebSockets, and only those, to its SOCKS proxy. This is that proxy (RFC 1928).
import { once } from 'node:events';
import { type AddressInfo, type Socket, createServer } from 'node:net';
import { NOWHERE } from './switches.js';

const VERSION = 5;
const BY_NAME = 3;
const NO_AUTHENTICATION = Buffer.from([VERSION, 0]);
const GRANTED = Buffer.from([VERSION, 0, 0, 1, 0, 0, 0, 0, 0, 0]);

/** Reads a CONNECT request. Chromium always sends the host as a name, even if it is an IP address. */
function destinationOf(request: Buffer): URL | undefined {
  const end = 5 + (request[4] ?? 0);
  if (request[3] !== BY_NAME || request.length !== end + 2) return undefined;
  const host = request.toString('latin1', 5, end);
  const url = `http://${host.includes(':') ? `[${host}]` : host}:${request.readUInt16BE(end)}/`;
  return URL.canParse(url) ? new URL(url) : undefined;
}

export class SocketProxy {
  private readonly server = createServer((client) => this.accept(client));
  private readonly clients = new Set<Socket>();

  constructor(
    /** Returns undefined, or rejects, to refuse the connection. */
    private readonly dial: (url: URL) => Promise<Socket> | undefined,
    private readonly onTraffic: () => void,
  ) {}

  /** Returns the proxy rules for a browser context. */
  async listen(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1').unref(), 'listening');
    return `http=${NOWHERE};https=${NOWHERE};socks=socks5://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  hangUp(): void {
    for (const client of this.clients) client.destroy();
  }

  close(): void {
    this.server.close();
    this.hangUp();
  }

  private accept(client: Socket): void {
    this.clients.add(client);
    client.on('error', () => {}).once('close', () => this.clients.delete(client));
    client.once('data', (greeting) => {
      if (greeting[0] !== VERSION) return void client.destroy();
      client.write(NO_AUTHENTICATION);
      client.once('data', (request) => void this.connect(client, request).catch(() => client.destroy()));
    });
  }

  private async connect(client: Socket, request: Buffer): Promise<void> {
    const url = destinationOf(request);
    const server = url && (await this.dial(url));
    if (!server) return void client.destroy();
    if (client.destroyed) return void server.destroy();
    server.on('error', () => client.destroy()).once('close', () => client.end());
    client.once('close', () => server.destroy()).write(GRANTED);
    client.pipe(server).pipe(client);
    server.on('data', this.onTraffic);
  }
}
