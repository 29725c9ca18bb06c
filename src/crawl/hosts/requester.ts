// Every request of a crawl passes through here, and gets what its host is entitled to: the user's headers and
// passwords only on the seeds' hosts, secrets never downgraded to http, and private addresses only if a seed named them.
import type { Socket } from 'node:net';
import type { StoredCookie } from '../../fetch/cookies/cookies-file.js';
import type { FetchRequest, FetchResult } from '../../fetch/exchange.js';
import type { Fetcher } from '../../fetch/fetcher.js';
import { endpointOf } from '../../fetch/net/proxy.js';
import { hostOf, originOf } from '../../policy/identity.js';
import { namedRule, schemeOf, trustedRule } from '../../policy/scope.js';
import { type Passwords, type Trust, isSecretHeader } from '../../policy/secrets.js';
import type { Settings } from '../../policy/settings.js';
import type { SeedRules } from './seed-rules.js';

export type Request = Omit<FetchRequest, 'allowPrivate' | 'mayBePrivate' | 'trust'>;

type Fields = NonNullable<Request['headers']>;

/** The user's header stands in place of one that a rendered page sends under the same name. */
const withoutNamesOf = (own: Fields, others: Fields = []): Fields =>
  others.filter(([name]) => !own.some(([ownName]) => ownName.toLowerCase() === name.toLowerCase()));

export class Requester {
  private readonly hasUserHeaders: boolean;

  constructor(
    private readonly fetcher: Fetcher,
    private readonly seedRules: SeedRules,
    private readonly settings: Settings,
    private readonly passwords: Passwords,
  ) {
    this.hasUserHeaders = settings.header.length > 0 || passwords.size > 0 || settings.cookies !== undefined;
  }

  /** Looks up what `send` will need for these hosts, so that no request starts later than its host's pace planned. */
  async prepare(hosts: readonly string[]): Promise<void> {
    const rules = this.settings.allowPrivate ? [] : hosts.map(namedRule);
    if (this.hasUserHeaders)
      for (const host of hosts) rules.push(trustedRule(host, 'http'), trustedRule(host, 'https'));
    if (rules.length > 0) await this.seedRules.load(rules);
  }

  async mayBePrivate(host: string): Promise<boolean> {
    return this.settings.allowPrivate || this.seedRules.any([namedRule(host)]);
  }

  async send(request: Request): Promise<FetchResult> {
    const host = hostOf(request.url);
    const allowPrivate =
      this.settings.allowPrivate || (this.seedRules.anyCached([namedRule(host)]) ?? (await this.mayBePrivate(host)));
    const own = this.hasUserHeaders ? await this.userHeaders(host, request.url) : undefined;
    const trust = this.settings.cookies === undefined ? 'none' : await this.trustWithCookies(host);
    const { url, method, payload, bodyUse, maxBytes, keepWire, signal } = request;
    const headers = own ? [...own, ...withoutNamesOf(own, request.headers)] : request.headers;
    return this.fetcher.fetch({
      url,
      method,
      payload,
      headers,
      allowPrivate,
      mayBePrivate: (other) => this.mayBePrivate(other),
      trust,
      bodyUse,
      maxBytes,
      keepWire,
      signal,
    });
  }

  /** For a rendered page's WebSocket. */
  async tunnel(url: URL): Promise<Socket> {
    return this.fetcher.tunnel(url, await this.mayBePrivate(hostOf(url.href)));
  }

  /** For a rendered page's `document.cookie`, as is `storeCookie`. */
  async cookiesOf(url: string): Promise<StoredCookie[]> {
    return this.fetcher.cookies.heldFor(endpointOf(new URL(url)).host, await this.trustWithCookies(hostOf(url)));
  }

  storeCookie(url: string, line: string): void {
    this.fetcher.cookies.store(url, line);
  }

  private async trustIn(hosts: string[]): Promise<Trust> {
    for (const scheme of ['http', 'https'] as const) {
      if (await this.seedRules.any(hosts.map((host) => trustedRule(host, scheme)))) return scheme;
    }
    return 'none';
  }

  /** A cookie names its own domain, so it may follow a seed that redirects to or from `www.`. */
  private trustWithCookies(host: string): Promise<Trust> {
    return this.trustIn([host, host.startsWith('www.') ? host.slice(4) : `www.${host}`]);
  }

  private async userHeaders(host: string, url: string): Promise<[string, string][]> {
    const { header } = this.settings;
    const trust = await this.trustIn([host]);
    if (trust === 'none') return [];
    if (trust === 'https' && schemeOf(url) === 'http') return header.filter(([name]) => !isSecretHeader(name));
    const byOrigin = this.passwords.get(host) ?? {};
    const password = byOrigin[originOf(url)] ?? Object.values(byOrigin)[0];
    if (password === undefined || header.some(([name]) => name.toLowerCase() === 'authorization')) return header;
    return [...header, ['Authorization', `Basic ${Buffer.from(password).toString('base64')}`]];
  }
}
