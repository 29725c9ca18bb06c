// Which proxies, if any, may carry the requests to a host. A proxy's password appears in no message.
import { hash } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { usageError } from '../../base/errors.js';
import { withoutBrackets } from '../../policy/identity.js';
import { FetchError } from '../fetch-error.js';
import type { Field } from '../message/response-head.js';

const SOCKS_PORT = 1080;

export interface Endpoint {
  /** Without the brackets of an IPv6 address. */
  host: string;
  port: number;
  isSecure: boolean;
}

export interface Proxy extends Endpoint {
  /** The headers that carry the proxy's credentials, if it has any. */
  fields: Field[];
  /** Present for a SOCKS5 proxy. With `socks5h`, the proxy looks the names up. */
  socks?: { resolvesNames: boolean; userId: string; password: string };
}

export function endpointOf({ hostname, port, protocol }: URL): Endpoint {
  const isSecure = protocol === 'https:';
  return { host: withoutBrackets(hostname), port: Number(port || (isSecure ? 443 : 80)), isSecure };
}

export const hostAndPort = ({ host, port }: Endpoint): string => `${host.includes(':') ? `[${host}]` : host}:${port}`;

export function proxyRefusal(proxy: Proxy, peer: string, status: number): FetchError {
  const cure = status === 407 ? ' Put a valid user name and password in its URL (--proxy or HTTP(S)_PROXY).' : '';
  return new FetchError(
    'connection',
    `The proxy ${hostAndPort(proxy)} answered ${status} when asked for ${peer}.${cure}`,
  );
}

function parseProxy(text: string, source: string): Proxy {
  const url = URL.parse(text.includes('://') ? text.trim() : `http://${text.trim()}`);
  // With an unescaped `#`, `/` or `?` in the password, the user name would be read as the host.
  if (!url || (url.pathname + url.search + url.hash).includes('@'))
    throw usageError(`${source} is not a proxy URL. Write http://HOST:PORT, with any USER:PASSWORD@ percent-encoded.`);
  if (/^socks5h?:$/.test(url.protocol) && url.hostname !== '') {
    const [userId, password] = [unescape(url.username), unescape(url.password)];
    const socks = { resolvesNames: url.protocol === 'socks5h:', userId, password };
    return { ...endpointOf(url), port: Number(url.port || SOCKS_PORT), fields: [], socks };
  }
  if (url.protocol !== 'http:' && url.protocol !== 'https:')
    throw usageError(
      `${source} names a ${url.protocol}// proxy. Write http://, https://, socks5:// or socks5h://, and its host.`,
    );
  const credentials = Buffer.from(unescape(`${url.username}:${url.password}`)).toString('base64');
  const fields: Field[] = url.username || url.password ? [['Proxy-Authorization', `Basic ${credentials}`]] : [];
  return { ...endpointOf(url), fields };
}

/** One item of NO_PROXY: `*`, a domain with its subdomains, an address or a CIDR range, each with or without a port. */
function parseExemption(item: string): (endpoint: Endpoint) => boolean {
  if (item === '*') return () => true;
  const [, name = item, onlyPort] = /^\[(.+)](?::(\d+))?$/.exec(item) ?? /^([^:]+):(\d+)$/.exec(item) ?? [];
  const hasPort = (port: number): boolean => onlyPort === undefined || Number(onlyPort) === port;
  const [network = '', bits] = name.split('/');
  if (!isIP(network)) {
    const suffix = `.${name.replace(/^\*?\.|\.$/g, '')}`;
    return ({ host, port }) => hasPort(port) && `.${host.replace(/\.$/, '')}`.endsWith(suffix);
  }
  const familyOf = (address: string) => (isIP(address) === 4 ? 'ipv4' : 'ipv6');
  const maxBits = isIP(network) === 4 ? 32 : 128;
  const range = new BlockList();
  range.addSubnet(network, /^\d+$/.test(bits ?? '') ? Math.min(Number(bits), maxBits) : maxBits, familyOf(network));
  return ({ host, port }) => hasPort(port) && isIP(host) !== 0 && range.check(host, familyOf(host));
}

/** Each host has an order of its own (rendezvous hashing), which is the same in every run and whatever other proxies fail. */
function inOrderFor(host: string, proxies: Proxy[]): Proxy[] {
  if (proxies.length < 2) return proxies;
  const ranked = proxies.map((proxy) => ({ proxy, rank: hash('sha1', `${JSON.stringify(proxy)} ${host}`) }));
  return ranked.sort((a, b) => (a.rank < b.rank ? -1 : a.rank > b.rank ? 1 : 0)).map(({ proxy }) => proxy);
}

/**
 * Gives the proxies for an endpoint, the one that it keeps to first. `given` has a line for each `--proxy`, and without it the
 * environment counts as it does in curl. A proxy that cannot be used is a usage error: requests never go out directly instead.
 */
export function proxyChooser(given: string | undefined, env: NodeJS.ProcessEnv): (endpoint: Endpoint) => Proxy[] {
  const typed = given?.split('\n').map((url) => parseProxy(url, '--proxy'));
  const [plain = [], secure = []] = ['http_proxy', 'https_proxy'].map((lower) => {
    const name = [lower, lower.toUpperCase(), 'all_proxy', 'ALL_PROXY'].find((spelt) => env[spelt]?.trim());
    return typed ?? (name === undefined ? [] : [parseProxy(env[name]!, name)]);
  });
  const list = plain.length + secure.length > 0 ? env['no_proxy'] || env['NO_PROXY'] || '' : '';
  const exemptions = (list.toLowerCase().match(/[^\s,]+/g) ?? []).map(parseExemption);
  return (endpoint) =>
    exemptions.some((exempts) => exempts(endpoint))
      ? []
      : inOrderFor(endpoint.host, endpoint.isSecure ? secure : plain);
}
