// The cookies of one run (RFC 6265 §5.3, §5.4). tough-cookie parses and matches them, but we store them ourselves,
// because its store has no size limit. The user's cookies are never evicted, and never go from https down to http.
import { createRequire } from 'node:module';
import { isIP } from 'node:net';
import type * as ToughCookie from 'tough-cookie';
import { BoundedCache } from '../../bounded-cache.js';
import { withoutBrackets } from '../../policy/identity.js';
import type { Trust } from '../../policy/secrets.js';
import type { StoredCookie } from './cookies-file.js';
import { type Endpoint, endpointOf } from '../net/proxy.js';

/** This limit and the next are Chromium's. */
const MAX_COOKIE_BYTES = 4096;
const MAX_PER_DOMAIN = 180;
/** Servers refuse a longer header, so more could never be sent. */
const MAX_BYTES_PER_DOMAIN = 16 * 1024;
const MAX_DOMAINS = 5000;

/** tough-cookie is loaded on first use, so that a crawl without cookies starts sooner. */
let loaded: typeof ToughCookie | undefined;
const tough = (): typeof ToughCookie =>
  (loaded ??= createRequire(import.meta.url)('tough-cookie') as typeof ToughCookie);

const isSame = (a: StoredCookie, b: StoredCookie): boolean =>
  a.name === b.name && a.path === b.path && a.isHostOnly === b.isHostOnly;

const sizeOf = ({ name, value, path }: StoredCookie): number => name.length + value.length + path.length;

/** The host, and each domain above it. */
function domainsOf(host: string): string[] {
  return isIP(host) ? [host] : host.split('.').map((_, n, labels) => labels.slice(n).join('.'));
}

/** Returns undefined for a cookie that a browser would refuse. */
function parse(line: string, { host, isSecure }: Endpoint, pathname: string): StoredCookie | undefined {
  // The line is copied, because V8 keeps the whole response head in memory for as long as a substring of it lives.
  const cookie = tough().Cookie.parse(Buffer.from(line, 'latin1').toString('latin1'), { loose: true });
  if (!cookie || cookie.key.length + cookie.value.length > MAX_COOKIE_BYTES) return undefined;
  const domain = cookie.domain ?? host;
  if (!domainsOf(host).includes(domain)) return undefined;
  const isPublicSuffix =
    cookie.domain !== null &&
    !tough().getPublicSuffix(domain, { allowSpecialUseDomain: true, ignoreError: true })?.includes('.');
  if (isPublicSuffix && domain !== host) return undefined;
  // Browsers trust loopback as they do https.
  const isTrusted = isSecure || host === 'localhost' || host === '::1' || (isIP(host) === 4 && host.startsWith('127.'));
  if (cookie.secure && !isTrusted) return undefined;
  return {
    name: cookie.key,
    value: cookie.value,
    domain,
    isHostOnly: cookie.domain === null || isPublicSuffix,
    path: cookie.path ?? tough().defaultPath(pathname),
    isSecure: cookie.secure && isSecure,
    isHttpOnly: cookie.httpOnly || undefined,
    expiresAt: cookie.expiryTime(new Date()) ?? Infinity,
  };
}

export class CookieJar {
  private readonly fromUser = new Map<string, StoredCookie[]>();
  private readonly fromServers = new BoundedCache<StoredCookie[]>(MAX_DOMAINS);
  private isEmpty: boolean;

  constructor(fromUser: readonly StoredCookie[]) {
    for (const cookie of fromUser) {
      const others = this.fromUser.get(cookie.domain)?.filter((other) => !isSame(other, cookie)) ?? [];
      this.fromUser.set(cookie.domain, [...others, cookie]);
    }
    this.isEmpty = fromUser.length === 0;
  }

  /** The value of `Cookie` for a request. */
  headerFor(url: string, trust: Trust): string | undefined {
    if (this.isEmpty) return undefined;
    const parsed = new URL(url);
    const { host, isSecure } = endpointOf(parsed);
    const now = Date.now();
    const cookies: StoredCookie[] = [];
    for (const domain of domainsOf(host)) {
      const fromServers = this.fromServers.get(domain);
      const fromUser = trust === 'http' || (trust === 'https' && isSecure) ? this.fromUser.get(domain) : undefined;
      for (const cookie of [...(fromUser ?? []), ...(fromServers ?? [])]) {
        if (cookie.expiresAt <= now || (cookie.isSecure && !isSecure) || (cookie.isHostOnly && domain !== host))
          continue;
        if (cookie.path === '/' || tough().pathMatch(parsed.pathname, cookie.path)) cookies.push(cookie);
      }
    }
    if (cookies.length === 0) return undefined;
    cookies.sort((a, b) => b.path.length - a.path.length);
    return cookies.map(({ name, value }) => (name ? `${name}=${value}` : value)).join('; ');
  }

  /** A host's cookies, whatever their path. A user's cookie that must not go over plain http is marked as secure. */
  heldFor(host: string, trust: Trust): StoredCookie[] {
    const now = Date.now();
    return domainsOf(host)
      .flatMap((domain) => {
        const fromUser = trust === 'none' ? [] : (this.fromUser.get(domain) ?? []);
        const marked = trust === 'http' ? fromUser : fromUser.map((cookie) => ({ ...cookie, isSecure: true }));
        return [...marked, ...(this.fromServers.get(domain) ?? [])];
      })
      .filter(({ expiresAt, isHostOnly, domain }) => expiresAt > now && (!isHostOnly || domain === host));
  }

  /** `setCookies` holds one `Set-Cookie` value on each line. */
  store(url: string, setCookies: string): void {
    const parsed = new URL(url);
    const endpoint = endpointOf(parsed);
    for (const line of setCookies.split('\n').slice(-MAX_PER_DOMAIN)) {
      const cookie = parse(line, endpoint, parsed.pathname);
      if (cookie) this.add(cookie);
    }
  }

  /** What servers have set for a host, as text for another jar to `adopt`. */
  packFor(host: string): string | undefined {
    const cookies = this.isEmpty ? [] : this.heldFor(withoutBrackets(host), 'none');
    return cookies.length > 0 ? JSON.stringify(cookies) : undefined;
  }

  adopt(packed: string): void {
    // A session cookie expires at Infinity, which JSON writes as null.
    for (const cookie of JSON.parse(packed) as StoredCookie[])
      this.add({ ...cookie, expiresAt: cookie.expiresAt || Infinity });
  }

  private add(cookie: StoredCookie): void {
    this.isEmpty = false;
    // When a server renews one of the user's cookies, the new value is as secret as the old one.
    const fromUser = this.fromUser.get(cookie.domain)?.find((other) => isSame(other, cookie));
    if (fromUser) {
      Object.assign(fromUser, cookie);
      return;
    }
    const now = Date.now();
    const earlier = this.fromServers.get(cookie.domain) ?? [];
    const at = earlier.findIndex((other) => isSame(other, cookie));
    const cookies = (at < 0 ? [...earlier, cookie] : earlier.with(at, cookie)).filter((one) => one.expiresAt > now);
    let bytes = cookies.reduce((sum, one) => sum + sizeOf(one), 0);
    while (cookies.length > MAX_PER_DOMAIN || bytes > MAX_BYTES_PER_DOMAIN) bytes -= sizeOf(cookies.shift()!);
    this.fromServers.set(cookie.domain, cookies);
  }
}
