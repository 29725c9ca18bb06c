// What each host is entitled to. The user's headers and passwords go only to the seeds' hosts, with or without `www.`, a secret never goes by
// plain http to a host that was named by https, and an address may be private only if a seed names its host.
import type { FetchRequest } from '../../fetch/exchange.js';
import type { Settings } from '../../options/settings.js';
import { hostOf, originOf } from '../../policy/identity.js';
import { namedRule, schemeOf, trustedRule } from '../../policy/scope.js';
import { type Passwords, type Trust, isHarmlessHeader } from '../../policy/secrets.js';
import type { SeedRules } from '../seed-rules.js';

type Fields = NonNullable<FetchRequest['headers']>;

export interface Initiated {
  /** Of a rendered page's request: the page's host, or null if another site's frame made it. Only a seed's host may use the secret headers. */
  initiator?: string | null;
}

type Asking = Pick<FetchRequest, 'url' | 'headers' | 'cookies'> & Initiated;

/** What one request is sent with. */
interface Entitlement {
  headers: Fields | undefined;
  allowPrivate: boolean;
  trust: Trust;
}

export const withOrWithoutWww = (host: string): string[] => [
  host,
  host.startsWith('www.') ? host.slice(4) : `www.${host}`,
];

/** By which schemes the crawl's secrets may go to a host. */
export async function trustIn(named: string, seedRules: SeedRules): Promise<Trust> {
  const hosts = withOrWithoutWww(named);
  for (const scheme of ['http', 'https'] as const) {
    if (await seedRules.any(hosts.map((host) => trustedRule(host, scheme)))) return scheme;
  }
  return 'none';
}

export class Credentials {
  private readonly hasUserHeaders: boolean;
  private readonly hasSession: boolean;

  constructor(
    private readonly seedRules: SeedRules,
    private readonly settings: Settings,
    private readonly passwords: Passwords,
  ) {
    this.hasUserHeaders = settings.header.length > 0 || passwords.size > 0;
    this.hasSession = [settings.cookies, settings.login, settings.loggedOut].some((option) => option !== undefined);
  }

  /** Asks the store about many hosts at once, so that the other methods need not wait for it. */
  async prepare(hosts: readonly string[]): Promise<void> {
    const rules = this.settings.allowPrivate ? [] : hosts.map(namedRule);
    const trusted = this.hasSession || this.hasUserHeaders ? hosts.flatMap(withOrWithoutWww) : [];
    for (const host of trusted) rules.push(trustedRule(host, 'http'), trustedRule(host, 'https'));
    if (rules.length > 0) await this.seedRules.load(rules);
  }

  /** Returns undefined if only `of` can tell. */
  known({ headers }: Asking, host: string): Entitlement | undefined {
    if (this.hasUserHeaders || this.hasSession) return undefined;
    const { privateForAgent, allowPrivate: allowsAll } = this.settings;
    const allowPrivate = privateForAgent ?? (allowsAll || this.seedRules.anyCached([namedRule(host)]));
    return allowPrivate === undefined ? undefined : { headers, allowPrivate, trust: 'none' };
  }

  async of(request: Asking, host: string): Promise<Entitlement> {
    return {
      headers: await this.headersFor(request),
      allowPrivate: await this.mayBePrivate(host),
      trust: await this.sessionTrust(host),
    };
  }

  readonly mayBePrivate = async (host: string): Promise<boolean> =>
    this.settings.privateForAgent ?? (this.settings.allowPrivate || this.seedRules.any([namedRule(host)]));

  /** How the session's cookies may reach a host. */
  async sessionTrust(host: string): Promise<Trust> {
    return this.hasSession ? trustIn(host, this.seedRules) : 'none';
  }

  async isSeedHost(host: string): Promise<boolean> {
    return (await trustIn(host, this.seedRules)) !== 'none';
  }

  /** The request's own headers with the user's, which replace any of the same name. */
  async headersFor({ url, headers, cookies, initiator }: Asking): Promise<Fields | undefined> {
    if (!this.hasUserHeaders) return headers;
    const mayUseSecrets = initiator === undefined || (initiator !== null && (await this.isSeedHost(initiator)));
    const users = (await this.userHeaders(url)).filter(([name]) =>
      mayUseSecrets ? cookies === undefined || name.toLowerCase() !== 'cookie' : isHarmlessHeader(name),
    );
    const names = new Set(users.map(([name]) => name.toLowerCase()));
    return [...users, ...(headers ?? []).filter(([name]) => !names.has(name.toLowerCase()))];
  }

  private async userHeaders(url: string): Promise<Fields> {
    const { header } = this.settings;
    const host = hostOf(url);
    const trust = await trustIn(host, this.seedRules);
    if (trust === 'none') return [];
    if (trust === 'https' && schemeOf(url) === 'http') return header.filter(([name]) => isHarmlessHeader(name));
    const byOrigin = this.passwords.get(host) ?? this.passwords.get(withOrWithoutWww(host)[1]!) ?? {};
    const password = byOrigin[originOf(url)] ?? Object.values(byOrigin)[0];
    if (password === undefined || header.some(([name]) => name.toLowerCase() === 'authorization')) return header;
    return [...header, ['Authorization', `Basic ${Buffer.from(password).toString('base64')}`]];
  }
}
