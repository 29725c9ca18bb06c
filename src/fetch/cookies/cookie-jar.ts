// A crawl's cookies (RFC 6265 §5.3, §5.4). tough-cookie parses and matches them, but we store them ourselves,
// because its store has no size limit. The user's cookies are never evicted, and never go from https down to http.
import { isIP } from 'node:net';
import type * as ToughCookie from 'tough-cookie';
import { lazy } from '../../base/lazy.js';
import { BoundedCache } from '../../base/bounded-cache.js';
import type { Trust } from '../../policy/secrets.js';
import type { CookieMode } from '../exchange.js';
import { type Endpoint, endpointOf } from '../net/proxy.js';
import type { StoredCookie } from './cookies-file.js';

/** This limit and the next are Chromium's. */
const MAX_COOKIE_BYTES = 4096;
const MAX_PER_DOMAIN = 180;
/** Servers refuse a longer header, so more could never be sent. */
const MAX_BYTES_PER_DOMAIN = 16 * 1024;
const MAX_DOMAINS = 5000;
const MAX_EMPTY_DOMAINS = 50_000;

/** tough-cookie is loaded on first use, so that a crawl without cookies starts sooner. */
const tough = lazy<typeof ToughCookie>('tough-cookie');

const isSame = (a: StoredCookie, b: StoredCookie): boolean =>
  a.name === b.name && a.path === b.path && a.isHostOnly === b.isHostOnly;

const isAllowed = ({ isCrossSite }: StoredCookie, mode: CookieMode): boolean =>
  mode === undefined || (mode === 'cross-site' && isCrossSite === true);

const sizeOf = ({ name, value, path }: StoredCookie): number => name.length + value.length + path.length;

/** Removes the cookie that was used least recently (RFC 6265 §5.3). Of equals, one for a longer path is missed by fewer pages. */
function takeLeastUsed(cookies: StoredCookie[]): StoredCookie {
  const [least] = cookies.toSorted((a, b) => (a.usedAt ?? 0) - (b.usedAt ?? 0) || b.path.length - a.path.length);
  return cookies.splice(cookies.indexOf(least!), 1)[0]!;
}

/** The host, and each domain above it. */
export function domainsOf(host: string): string[] {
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
    cameByHttps: isSecure || undefined,
    isHttpOnly: cookie.httpOnly || undefined,
    isCrossSite: cookie.sameSite === 'none' || undefined,
    expiresAt: cookie.expiryTime(new Date()) ?? Infinity,
  };
}

function unpack(packed: string | undefined): StoredCookie[] {
  const cookies = packed ? (JSON.parse(packed) as StoredCookie[]) : [];
  // A session cookie expires at Infinity, which JSON writes as null.
  return cookies.map((cookie) => ({ ...cookie, expiresAt: cookie.expiresAt || Infinity }));
}

export class CookieJar {
  private readonly fromUser = new Map<string, StoredCookie[]>();
  private readonly fromServers = new BoundedCache<StoredCookie[]>(MAX_DOMAINS);
  /** The domains for which the store is known to hold nothing. */
  private readonly emptyDomains = new BoundedCache<true>(MAX_EMPTY_DOMAINS);
  /** The cookies of each domain that has changed since `takeChanges`. It is undefined if nobody takes them. */
  private changes: Map<string, StoredCookie[]> | undefined;
  private holdsSession = false;
  private isEmpty: boolean;

  constructor(fromUser: readonly StoredCookie[]) {
    for (const cookie of fromUser) {
      const others = this.fromUser.get(cookie.domain)?.filter((other) => !isSame(other, cookie)) ?? [];
      this.fromUser.set(cookie.domain, [...others, cookie]);
    }
    this.isEmpty = fromUser.length === 0;
  }

  /** From now on a cookie that came by https is a secret: it goes by plain http only where the user's secrets may. */
  guardSession(): void {
    this.holdsSession = true;
  }

  /** The value of `Cookie` for a request. */
  headerFor(url: string, trust: Trust, mode?: CookieMode): string | undefined {
    if (this.isEmpty) return undefined;
    const parsed = new URL(url);
    const { host, isSecure } = endpointOf(parsed);
    const cookies = this.heldFor(host, trust, parsed.pathname).filter(
      (cookie) => (isSecure || !cookie.isSecure) && isAllowed(cookie, mode),
    );
    if (cookies.length === 0) return undefined;
    cookies.sort((a, b) => b.path.length - a.path.length);
    return cookies.map(({ name, value }) => (name ? `${name}=${value}` : value)).join('; ');
  }

  /**
   * A host's cookies: those for `path`, which then count as used, or else all. A secret one that must not go over plain
   * http is marked as secure.
   */
  heldFor(host: string, trust: Trust, path?: string): StoredCookie[] {
    const now = Date.now();
    const held: StoredCookie[] = [];
    const add = (cookie: StoredCookie, isSecret: boolean): void => {
      if (cookie.expiresAt <= now || (cookie.isHostOnly && cookie.domain !== host)) return;
      if (path !== undefined) {
        if (cookie.path !== '/' && !tough().pathMatch(path, cookie.path)) return;
        cookie.usedAt = now;
      }
      held.push(isSecret && trust !== 'http' ? { ...cookie, isSecure: true } : cookie);
    };
    for (const domain of domainsOf(host)) {
      if (trust !== 'none') for (const cookie of this.fromUser.get(domain) ?? []) add(cookie, true);
      for (const cookie of this.fromServers.get(domain) ?? []) add(cookie, this.holdsSession && !!cookie.cameByHttps);
    }
    return held;
  }

  /** Whether the user gave a cookie for the host or a domain above it, even one that has expired. */
  wasGivenFor(host: string): boolean {
    return domainsOf(host).some((domain) => this.fromUser.has(domain));
  }

  /** `setCookies` holds one `Set-Cookie` value on each line. */
  store(url: string, setCookies: string, mode?: CookieMode): void {
    const parsed = new URL(url);
    const endpoint = endpointOf(parsed);
    for (const line of setCookies.split('\n').slice(-MAX_PER_DOMAIN)) {
      const cookie = parse(line, endpoint, parsed.pathname);
      if (cookie && isAllowed(cookie, mode)) this.add(cookie);
    }
  }

  /** Drops what servers have set for a host and the domains above it. */
  forget(host: string): void {
    for (const domain of domainsOf(host)) this.fromServers.delete(domain);
  }

  /** From now on, `takeChanges` gives what servers set. */
  trackChanges(): void {
    this.changes ??= new Map();
  }

  /** The cookies of each domain that has changed since the last call, as text for `restore`. None is ''. */
  takeChanges(): Map<string, string> {
    const packed = new Map<string, string>();
    for (const [domain, cookies] of this.changes ?? [])
      packed.set(domain, cookies.length > 0 ? JSON.stringify(cookies) : '');
    this.changes?.clear();
    return packed;
  }

  /** Whether the domain's stored cookies have been restored, and are still in memory. */
  knows(domain: string): boolean {
    return this.fromServers.get(domain) !== undefined || this.emptyDomains.get(domain) === true;
  }

  /** Puts back what `takeChanges` once gave for a domain, unless a server has set something newer. */
  restore(domain: string, packed: string | undefined): void {
    const cookies = this.changes?.get(domain) ?? unpack(packed);
    if (cookies.length > 0) return this.hold(domain, cookies);
    this.fromServers.delete(domain);
    this.emptyDomains.set(domain, true);
  }

  private hold(domain: string, cookies: StoredCookie[]): void {
    this.isEmpty = false;
    this.fromServers.set(domain, cookies);
    this.emptyDomains.delete(domain);
  }

  private add(cookie: StoredCookie): void {
    // When a server renews one of the user's cookies, the new value is as secret as the old one.
    const fromUser = this.fromUser.get(cookie.domain)?.find((other) => isSame(other, cookie));
    if (fromUser) {
      Object.assign(fromUser, cookie);
      return;
    }
    const now = Date.now();
    cookie.usedAt = now;
    const earlier = this.fromServers.get(cookie.domain) ?? [];
    const at = earlier.findIndex((other) => isSame(other, cookie));
    const cookies = (at < 0 ? [...earlier, cookie] : earlier.with(at, cookie)).filter((one) => one.expiresAt > now);
    let bytes = cookies.reduce((sum, one) => sum + sizeOf(one), 0);
    while (cookies.length > MAX_PER_DOMAIN || bytes > MAX_BYTES_PER_DOMAIN) bytes -= sizeOf(takeLeastUsed(cookies));
    this.hold(cookie.domain, cookies);
    this.changes?.set(cookie.domain, cookies);
  }
}
