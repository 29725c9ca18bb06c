// Which proxy, if any, carries the requests to a host. A proxy's password appears in no message.
import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { usageError } from '../../base/errors.js';
import { withoutBrackets } from '../../policy/identity.js';
import { FetchError } from '../fetch-error.js';
import type { Field } from '../message/response-head.js';

export interface Endpoint {
  /** Without the brackets of an IPv6 address. */
  host: string;
  port: number;
  isSecure: boolean;
}

export interface Proxy extends Endpoint {
  /** The headers that carry the proxy's credentials, if it has any. */
  fields: Field[];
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
  if (url.protocol !== 'http:' && url.protocol !== 'https:')
    throw usageError(`${source} names a ${url.protocol}// proxy. Only http:// and https:// proxies can be used.`);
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

/** `given` is `--proxy`. A proxy that cannot be used is a usage error: requests never go out directly instead. */
export function proxyChooser(
  given: string | undefined,
  env: NodeJS.ProcessEnv,
): (endpoint: Endpoint) => Proxy | undefined {
  const [plain, secure] = ['http_proxy', 'https_proxy'].map((lower) => {
    if (given) return parseProxy(given, '--proxy');
    const name = [lower, lower.toUpperCase()].find((spelt) => env[spelt]?.trim());
    return name === undefined ? undefined : parseProxy(env[name]!, name);
  });
  const list = (plain ?? secure) ? env['no_proxy'] || env['NO_PROXY'] || '' : '';
  const exemptions = (list.toLowerCase().match(/[^\s,]+/g) ?? []).map(parseExemption);
  return (endpoint) => {
    if (exemptions.some((exempts) => exempts(endpoint))) return undefined;
    return endpoint.isSecure ? secure : plain;
  };
}
