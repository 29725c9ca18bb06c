// Keeps `document.cookie` in step with the crawl's cookie jar. The jar alone decides what is sent. A tab holds a copy of
// the cookies that its page may see. Only those that scripts change are copied back, so a stale copy overwrites nothing.
import type { StoredCookie } from '../fetch/cookies/cookies-file.js';
import { type DevToolsSession, ignoreRefusal } from './devtools.js';
import type { PageNetwork } from './page-network.js';

interface TabCookie {
  name: string;
  value: string;
  /** With a leading dot if subdomains get it too. */
  domain: string;
  path: string;
  secure: boolean;
  httpOnly: boolean;
  /** In seconds since 1970, or -1 for a session cookie. */
  expires: number;
}

/** Setting a cookie with this expiry deletes it. */
const LONG_AGO = 1;

const keyOf = ({ name, domain, path }: TabCookie): string => `${domain} ${path} ${name}`;
const byKey = (cookies: TabCookie[]): Map<string, TabCookie> => new Map(cookies.map((one) => [keyOf(one), one]));
const asText = (latin1: string): string => Buffer.from(latin1, 'latin1').toString();

const isForHost = ({ domain }: TabCookie, hostname: string): boolean =>
  domain.startsWith('.') ? `.${hostname}`.endsWith(domain) : domain === hostname;

function toTabCookie(cookie: StoredCookie): TabCookie {
  const host = cookie.domain.includes(':') ? `[${cookie.domain}]` : cookie.domain;
  return {
    name: asText(cookie.name),
    value: asText(cookie.value),
    domain: cookie.isHostOnly ? host : `.${host}`,
    path: cookie.path,
    secure: cookie.isSecure,
    httpOnly: cookie.isHttpOnly === true,
    expires: cookie.expiresAt === Infinity ? -1 : cookie.expiresAt / 1000,
  };
}

function storeInJar(network: PageNetwork, { name, value, domain, path, secure, expires }: TabCookie): void {
  const parts = [name ? `${name}=${value}` : value, `Path=${path}`];
  if (domain.startsWith('.')) parts.push(`Domain=${domain}`);
  if (secure) parts.push('Secure');
  if (expires > 0) parts.push(`Expires=${new Date(expires * 1000).toUTCString()}`);
  const url = `${secure ? 'https' : 'http'}://${domain.replace(/^\./, '')}/`;
  if (URL.canParse(url)) network.storeCookie(url, Buffer.from(parts.join('; ')).toString('latin1'));
}

/** Each rendered page has a mirror of its own. */
export class CookieMirror {
  private sawScriptCookie = false;
  private isOver = false;
  /** What the tab held when it was last looked at. */
  private known = new Map<string, TabCookie>();
  /** Copies run one after another, and this is the last that was asked for. */
  private lastCopy: Promise<void> = Promise.resolve();

  constructor(
    private readonly browser: DevToolsSession,
    private readonly browserContextId: string,
    private readonly network: PageNetwork,
  ) {}

  get scriptsSetCookie(): boolean {
    return this.sawScriptCookie;
  }

  /** Stops copying. The tab's cookies are about to be cleared, and that must not reach the jar. */
  end(): void {
    this.isOver = true;
  }

  get isEmpty(): boolean {
    return this.known.size === 0;
  }

  /** Whether the tab holds a cookie that Chromium would send to the URL with credentials. */
  hasFor(url: string): boolean {
    const { hostname, pathname, protocol } = new URL(url);
    return [...this.known.values()].some(
      (cookie) =>
        isForHost(cookie, hostname) &&
        `${pathname}/`.startsWith(cookie.path.replace(/\/?$/, '/')) &&
        (!cookie.secure || protocol === 'https:') &&
        (cookie.expires < 0 || cookie.expires * 1000 > Date.now()),
    );
  }

  copyToJar(): Promise<void> {
    return this.inTurn(() => this.takeChanges());
  }

  copyFromJar(url: string): Promise<void> {
    return this.inTurn(async () => {
      if (!this.isEmpty) await this.takeChanges();
      const wanted = byKey((await this.network.cookiesOf(url)).map(toTabCookie));
      const { hostname } = new URL(url);
      const changes = [...wanted.values()].filter((cookie) => this.known.get(keyOf(cookie))?.value !== cookie.value);
      for (const [key, cookie] of this.known) {
        if (isForHost(cookie, hostname) && !wanted.has(key)) changes.push({ ...cookie, expires: LONG_AGO });
      }
      if (!this.isOver) await Promise.all(changes.map((cookie) => this.set(cookie)));
    });
  }

  /** Each cookie has its own command, because Chromium refuses a whole list if it refuses one cookie in it. */
  private async set(cookie: TabCookie): Promise<void> {
    const { name, value, domain, path, secure, httpOnly, expires } = cookie;
    const cookies = [{ name, value, domain, path, secure, httpOnly, expires }];
    const { browserContextId } = this;
    if (!(await this.browser.trySend('Storage.setCookies', { browserContextId, cookies }))) return;
    if (expires === LONG_AGO) this.known.delete(keyOf(cookie));
    else this.known.set(keyOf(cookie), cookie);
  }

  private async takeChanges(): Promise<void> {
    const { browserContextId, known, network } = this;
    const held = byKey((await this.browser.send('Storage.getCookies', { browserContextId })).cookies);
    if (this.isOver) return;
    for (const [key, cookie] of held) {
      if (known.get(key)?.value === cookie.value) continue;
      this.sawScriptCookie = true;
      storeInJar(network, cookie);
    }
    for (const [key, cookie] of known) {
      const hasLapsed = cookie.expires > 0 && cookie.expires * 1000 <= Date.now();
      if (!held.has(key) && !hasLapsed && !cookie.httpOnly) storeInJar(network, { ...cookie, expires: LONG_AGO });
    }
    this.known = held;
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    this.lastCopy = this.lastCopy.then(work).catch(ignoreRefusal);
    return this.lastCopy;
  }
}
