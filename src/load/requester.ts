// Every request of a crawl passes through here. It is answered from a local source if the crawl has one. Otherwise it
// waits for the log-in, if there is one, and goes to the network with the credentials and cookies of its host.
import type { Socket } from 'node:net';
import type { Clock } from '../base/clock.js';
import { usageError } from '../base/errors.js';
import type { CookieJar } from '../fetch/cookies/cookie-jar.js';
import type { StoredCookie } from '../fetch/cookies/cookies-file.js';
import type { FetchRequest, FetchResult } from '../fetch/exchange.js';
import { FetchError } from '../fetch/fetch-error.js';
import type { Fetcher } from '../fetch/fetcher.js';
import type { Settings } from '../options/settings.js';
import type { LoginFunction } from '../options/values.js';
import { hostOf, withoutBrackets } from '../policy/identity.js';
import type { Passwords } from '../policy/secrets.js';
import type { SavedJob, Store } from '../store/store.js';
import { freeBodies } from './answer.js';
import { type Judged, sendAndJudge } from './judge.js';
import type { SeedRules } from './seed-rules.js';
import { SavedCookies } from './session/cookies.js';
import { Credentials, type Initiated, withOrWithoutWww } from './session/credentials.js';
import type { Session } from './session/login-session.js';
import type { Login } from './session/login.js';
import type { AnswerSource } from './sources/source.js';

export type Request = Omit<FetchRequest, 'allowPrivate' | 'mayBePrivate' | 'trust'> & Initiated;

export interface RequesterParts {
  fetcher: Fetcher;
  seedRules: SeedRules;
  job: Pick<SavedJob, 'secrets' | 'firstSeed'>;
  store: Pick<Store, 'cookies'>;
  /** One that has used the same fetcher, and whose session goes on. */
  before?: Requester | undefined;
  settings: Settings;
  passwords: Passwords;
  source: AnswerSource | undefined;
  loginFunction: LoginFunction | undefined;
  clock: Clock;
  signal: AbortSignal;
}

/** A crawl whose cookies have run out would quietly fetch what a stranger sees. */
function assertHasCookie(jar: CookieJar, seed: string, logsIn: boolean): void {
  const host = withoutBrackets(hostOf(seed));
  const names = withOrWithoutWww(host);
  if (names.some((name) => jar.heldFor(name, 'http').length > 0)) return;
  const cure = 'Log in there, and export them again.';
  if (!logsIn && names.some((name) => jar.wasGivenFor(name)))
    throw usageError(`Every cookie for ${host} in --cookies has expired. ${cure}`);
  // The cookies may be meant for the other seeds.
  process.emitWarning(`--cookies has no cookie for ${host}. ${cure}`, 'DraglineWarning');
}

export class Requester {
  private login: Login | undefined;

  private constructor(
    private readonly fetcher: Fetcher,
    private readonly credentials: Credentials,
    private readonly savedCookies: SavedCookies | undefined,
    private readonly source: AnswerSource | undefined,
  ) {}

  static async open(parts: RequesterParts): Promise<Requester> {
    const { fetcher, store, settings, loginFunction, clock, signal } = parts;
    const { secrets, firstSeed } = parts.job;
    if (settings.cookies !== undefined && firstSeed !== null && !parts.before)
      assertHasCookie(fetcher.cookies, firstSeed, settings.login !== undefined);
    const credentials = new Credentials(parts.seedRules, settings, parts.passwords);
    const savedCookies = secrets.length === 0 ? new SavedCookies(fetcher.cookies, store) : undefined;
    const requester = new Requester(fetcher, credentials, savedCookies, parts.source);
    if (settings.loggedIn || settings.login !== undefined || settings.loggedOut !== undefined) {
      const { Login } = await import('./session/login.js');
      const network = {
        send: requester.sendToNetwork,
        isSeedHost: (host: string) => credentials.isSeedHost(host),
        cookies: fetcher.cookies,
      };
      requester.login = new Login(settings, loginFunction, firstSeed ?? undefined, network, clock, signal);
      if (parts.before?.login) requester.login.takeOver(parts.before.login);
    }
    return requester;
  }

  /** Whether requests are waiting for a log-in. */
  get isLoggingIn(): boolean {
    return this.login?.isLoggingIn ?? false;
  }

  /** Absent unless the crawler can log in by itself. */
  get session(): Session | undefined {
    return this.login?.session;
  }

  /** Looks up what `send` will need for these hosts, so that no request starts later than its host's pace planned. */
  async prepare(hosts: readonly string[]): Promise<void> {
    await this.credentials.prepare(hosts);
    if (hosts.length > 0) await this.savedCookies?.reload(hosts);
  }

  /** What servers have set since the last call, by domain, for the next commit. It is empty in a job with secrets. */
  takeChangedCookies(): Map<string, string> {
    return this.fetcher.cookies.takeChanges();
  }

  /** Whether the URL is answered without the network, so that there is no pace to keep and no use in trying again. */
  isLocal(url: string): boolean {
    return this.source?.holds(url) ?? false;
  }

  /** One address that stands for the URL's host, if it is known that requests go to it. */
  async addressOf(url: string): Promise<string | undefined> {
    return this.isLocal(url) ? undefined : this.fetcher.addressOf(url);
  }

  /**
   * `mender` says who acts if the session has ended: the caller, or the session, which then logs in and sends the request
   * again. Rejects with a `DraglineError` if logging in fails, which must end the run.
   */
  ask(request: Request, mender: 'caller' | 'session'): Promise<Judged> {
    if (this.source?.holds(request.url)) return sendAndJudge(request, this.sendToSource);
    // What is sent without the session cannot show that it has ended.
    return this.login && request.cookies === undefined
      ? this.login.ask(request, mender)
      : sendAndJudge(request, this.sendToNetwork);
  }

  /** For a request that is no URL of the job, such as a rendered page's own. A stand-in is a failure. */
  async send(request: Request): Promise<FetchResult> {
    const { result, verdict } = await this.ask(request, 'session');
    if (verdict.kind !== 'stand-in') return result;
    freeBodies(result);
    return { ...verdict, kind: 'failure' };
  }

  /** For a rendered page's WebSocket. */
  async tunnel(url: URL): Promise<Socket> {
    if (this.isLocal(url.href)) throw new FetchError('connection', `${url.host} is not asked over the network.`);
    return this.fetcher.tunnel(url, await this.credentials.mayBePrivate(hostOf(url.href)));
  }

  /** For a rendered page's `document.cookie`, as is `storeCookie`. */
  async cookiesOf(url: string): Promise<StoredCookie[]> {
    const host = hostOf(url);
    await this.savedCookies?.load(host);
    return this.fetcher.cookies.heldFor(withoutBrackets(host), await this.credentials.sessionTrust(host));
  }

  storeCookie(url: string, line: string): void {
    this.fetcher.cookies.store(url, line);
  }

  private readonly sendToSource = (request: Request): Promise<FetchResult> => this.source!.fetch(request);

  /** `isNamed` if the user named the host in some other way than by a seed, so that it too may be private. */
  private readonly sendToNetwork = async (request: Request, isNamed = false): Promise<FetchResult> => {
    const { credentials } = this;
    const { url, method, payload, bodyUse, maxBytes, keepWire, signal } = request;
    const host = hostOf(url);
    if (this.savedCookies?.lacks(host)) await this.savedCookies.load(host);
    const { headers, allowPrivate, trust } = credentials.known(request, host) ?? (await credentials.of(request, host));
    return this.fetcher.fetch({
      url,
      method,
      payload,
      headers,
      allowPrivate: isNamed || allowPrivate,
      mayBePrivate: credentials.mayBePrivate,
      trust,
      cookies: request.cookies,
      bodyUse,
      maxBytes,
      keepWire,
      signal,
    });
  };
}
