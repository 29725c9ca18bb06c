// The session of a crawl with a secret: how to log in, and whose answers can show that it has ended.
// Those are the seeds' hosts and the log-in's own site. A 401 from anywhere else is an answer like any other.
import { hash } from 'node:crypto';
import { abortable, sleep } from '../../base/abortable.js';
import type { Clock } from '../../base/clock.js';
import { DraglineError, messageOf, usageError } from '../../base/errors.js';
import type { CookieJar } from '../../fetch/cookies/cookie-jar.js';
import type { FetchResult } from '../../fetch/exchange.js';
import type { Settings } from '../../options/settings.js';
import type { LoginFunction } from '../../options/values.js';
import { crawlableUrl, hostOf, pathOf, withoutBrackets } from '../../policy/identity.js';
import { compilePattern } from '../../policy/pattern.js';
import { isNetworkError, isTransientStatus, retryWaitMs } from '../../policy/retry.js';
import { registrableDomain } from '../../policy/scope.js';
import { asksForPassword } from '../../policy/password-form.js';
import { type Judged, sendAndJudge } from '../judge.js';
import type { Request } from '../requester.js';
import { LogoutSigns } from './logged-out.js';
import { type Exchange, LoginError, exchangeThrough, fetchThrough, isSameSite } from './login-fetch.js';
import { Session } from './login-session.js';

export interface LoginNetwork {
  /** `isNamed` if the user named the host, which may then be a private one. */
  send: (request: Request, isNamed?: boolean) => Promise<FetchResult>;
  isSeedHost(host: string): Promise<boolean>;
  cookies: Pick<CookieJar, 'forget' | 'guardSession'>;
}

/** Some sites have one path for all their pages, and name the page in such a parameter. */
const PAGE_PARAMETER = /^(?:r|q|route|page|path)$/;

/** Leaves out any parameter that says where to go afterwards, since that differs from one redirect to the next. */
function withoutReturnAddress(url: string): URL {
  const page = new URL(url);
  for (const [name, value] of new URL(url).searchParams) {
    if (/^(?:https?:)?\//.test(value) && !PAGE_PARAMETER.test(name)) page.searchParams.delete(name);
  }
  return page;
}

function isWorthRetrying(error: unknown): boolean {
  const cause = error instanceof TypeError ? error.cause : error;
  const fault = cause instanceof LoginError ? cause.fault : undefined;
  if (!fault) return false;
  return 'code' in fault ? isNetworkError(fault.code) : isTransientStatus(fault.status);
}

function loginUrl(given: string, base: string | undefined): string {
  const url = crawlableUrl(given, base);
  if (url === undefined) throw usageError('--login needs an http or https URL, or a path such as /login.');
  return url;
}

/** Throws a usage error for a bad `--login` or `--logged-out`. */
export function assertLoginOptions({ login, loggedOut }: Settings): void {
  if (typeof login === 'string') loginUrl(login, 'http://any-seed.invalid/');
  if (loggedOut !== undefined) compilePattern(loggedOut, '--logged-out');
}

export class Login {
  private signs: LogoutSigns;
  /** Absent if the crawler cannot log in by itself. */
  readonly session: Session | undefined;
  /** The page of `--login`, unless a function logs in. */
  private readonly url: string | undefined;
  /** The hosts that log-ins have made requests to, and their registrable domains. */
  private readonly hosts = new Set<string>();
  private readonly sites = new Set<string>();
  private isUnderWay = false;

  constructor(
    private readonly settings: Pick<Settings, 'login' | 'loggedIn' | 'loginField' | 'loggedOut' | 'delay' | 'retries'>,
    private readonly loginFunction: LoginFunction | undefined,
    private readonly firstSeed: string | undefined,
    private readonly network: LoginNetwork,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    const { login, loggedOut, delay } = settings;
    this.signs = new LogoutSigns(loggedOut, login !== undefined);
    if (typeof login === 'string') {
      this.url = loginUrl(login, firstSeed);
      this.signs.noteLoginPage(withoutReturnAddress(this.url));
    }
    this.session = login === undefined ? undefined : new Session(() => this.logIn(), delay, clock, signal);
    if (settings.loggedIn) network.cookies.guardSession();
  }

  get isLoggingIn(): boolean {
    return this.isUnderWay;
  }

  /** Goes on from a log-in that has been made with the same cookies. */
  takeOver(before: Login): void {
    this.signs = before.signs;
    for (const host of before.hosts) this.hosts.add(host);
    for (const site of before.sites) this.sites.add(site);
    this.session?.noteStarted();
  }

  async ask(request: Request, mender: 'caller' | 'session'): Promise<Judged> {
    const { session, network } = this;
    const { url, method = 'GET', payload } = request;
    await session?.start();
    if (!(await this.isInSession(url))) return sendAndJudge(request, network.send);
    const attempt = async (): Promise<Judged> => ({
      session: session?.number ?? 0,
      ...(await sendAndJudge(request, network.send, this.signs)),
    });
    if (!session) return attempt();
    if (mender === 'caller') return session.send(attempt);
    return session.sendMending(`${method} ${url} ${payload ? hash('sha1', payload) : ''}`, attempt);
  }

  private async isInSession(url: string): Promise<boolean> {
    // Many sites answer it, or its absence, in the same way whoever asks.
    if (pathOf(url) === '/robots.txt') return false;
    const host = hostOf(url);
    return (await this.network.isSeedHost(host)) || (this.sites.size > 0 && this.sites.has(registrableDomain(host)));
  }

  private async logIn(): Promise<void> {
    this.isUnderWay = true;
    await this.logInWithRetries();
    this.isUnderWay = false;
  }

  /** A log-in that fails for a cause that may pass is tried again, as a page would be. A refusal never is. */
  private async logInWithRetries(): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await abortable(this.logInOnce(), this.signal);
      } catch (error) {
        this.signal.throwIfAborted();
        if (tries > this.settings.retries || !isWorthRetrying(error))
          throw error instanceof DraglineError
            ? error
            : new LoginError(`the login function threw: ${messageOf(error)}`);
      }
      await sleep(this.clock, retryWaitMs(tries), this.signal);
    }
  }

  private async logInOnce(): Promise<void> {
    // To someone who is still logged in, a site may not show its form at all.
    for (const host of this.hosts) this.network.cookies.forget(withoutBrackets(host));
    const exchange = exchangeThrough((request) => this.sendPaced(request));
    if (this.url === undefined) {
      await this.loginFunction!({ fetch: fetchThrough(this.notingForms(exchange), this.firstSeed) });
      return;
    }
    const { logInByForm } = await import('./login-form.js');
    const form = await logInByForm(exchange, this.url, this.settings.loginField);
    this.signs.noteForm(form);
    this.signs.noteLoginPage(withoutReturnAddress(form.url));
  }

  /** A function does not say which page is the log-in page, so any that asks it for a password counts. */
  private notingForms(exchange: Exchange): Exchange {
    return async (request, followsRedirects) => {
      const page = await exchange(request, followsRedirects);
      const isFirstPage = !this.signs.knowsLoginPage && !request.payload;
      if (isFirstPage && asksForPassword(page.body)) this.signs.noteLoginPage(withoutReturnAddress(page.url));
      return page;
    };
  }

  private async sendPaced(request: Request): Promise<FetchResult> {
    const host = hostOf(request.url);
    this.hosts.add(host);
    if (this.url === undefined || isSameSite(this.url, request.url)) this.sites.add(registrableDomain(host));
    const result = await this.network.send(request, this.url !== undefined && host === hostOf(this.url));
    if (this.settings.delay > 0) await sleep(this.clock, this.settings.delay, this.signal);
    return result;
  }
}
