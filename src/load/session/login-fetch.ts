// The requests of a log-in. They are no URLs of the job: robots.txt does not apply, and nothing records or archives them.
// A body or a secret header never follows a redirect to another site, or from https down to http.
import { DraglineError } from '../../base/errors.js';
import type { FetchResult, Headers as ResponseHeaders } from '../../fetch/exchange.js';
import type { FetchErrorCode } from '../../policy/failure.js';
import { crawlableUrl, hostOf, originOf } from '../../policy/identity.js';
import { isRedirect } from '../../policy/retry.js';
import { registrableDomain, schemeOf } from '../../policy/scope.js';
import { isSecretHeader } from '../../policy/secrets.js';
import { redirectIn } from '../answer.js';
import type { Request as CrawlRequest } from '../requester.js';

export type LoginRequest = Pick<CrawlRequest, 'url' | 'method' | 'payload' | 'headers' | 'signal'>;

export interface LoginPage {
  /** Where the redirects ended. */
  url: string;
  wasRedirected: boolean;
  status: number;
  headers: ResponseHeaders;
  body: Buffer;
}

export type Exchange = (request: LoginRequest, followsRedirects?: boolean) => Promise<LoginPage>;

/** As in browsers (Fetch §4.4). */
const MAX_REDIRECTS = 20;
const NO_BODY_STATUSES = new Set([204, 205, 304]);

/** `fault` is the failure or the status that a request ended in, if that is what went wrong. */
export class LoginError extends DraglineError {
  constructor(
    readonly problem: string,
    readonly fault?: { code: FetchErrorCode } | { status: number },
  ) {
    super('unavailable', `Cannot log in: ${problem}`);
  }
}

/** A URL for a message. Its query may hold what was typed into a form. */
export const withoutQuery = (url: string): string => url.split('?', 1)[0]!;

export const isSameSite = (a: string, b: string): boolean =>
  registrableDomain(hostOf(a)) === registrableDomain(hostOf(b));

/** Whether a secret that was meant for one URL may be sent to another. */
export const mayShareSecrets = (from: string, to: string): boolean =>
  isSameSite(from, to) && (schemeOf(to) === 'https' || schemeOf(from) === 'http');

function afterRedirect(request: LoginRequest, status: number, url: string): LoginRequest {
  const { method = 'GET', payload, signal } = request;
  const becomesGet = status === 303 ? method !== 'HEAD' : status < 303 && method === 'POST';
  const isSameOrigin = originOf(url) === originOf(request.url);
  const headers = request.headers?.filter(
    ([name]) => (isSameOrigin || !isSecretHeader(name)) && !(becomesGet && /^(?:content-|origin$)/i.test(name)),
  );
  if (becomesGet) return { url, headers, signal };
  if (payload && !mayShareSecrets(request.url, url))
    throw new LoginError(
      `${withoutQuery(request.url)} redirects what was posted to ${originOf(url)}, where it may not go.`,
    );
  return { url, method, payload, headers, signal };
}

/** Makes the function that sends a request and follows its redirects. It rejects with a `LoginError`. */
export const exchangeThrough =
  (send: (request: CrawlRequest) => Promise<FetchResult>): Exchange =>
  async (first, followsRedirects = true) => {
    let request = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const { url } = request;
      const result = await send({ ...request, bodyUse: () => 'keep' });
      if (result.kind === 'aborted') throw request.signal?.reason ?? new LoginError('the crawl has stopped.');
      if (result.kind === 'failure') throw new LoginError(`${withoutQuery(url)} failed. ${result.message}`, result);
      const { status, headers } = result;
      const body = (await result.body?.read().finally(() => result.body?.free())) ?? Buffer.alloc(0);
      const next = followsRedirects ? redirectIn(result, url) : undefined;
      if (next === undefined) return { url, wasRedirected: redirects > 0, status, headers, body };
      request = afterRedirect(request, status, next);
    }
    throw new LoginError(`${withoutQuery(first.url)} redirects more than ${MAX_REDIRECTS} times.`);
  };

function responseFrom({ url, wasRedirected, status, headers, body }: LoginPage): Response {
  const fields = Object.entries(headers).flatMap(([name, values = '']) =>
    values.split('\n').map((value): [string, string] => [name, value]),
  );
  const response = new Response(NO_BODY_STATUSES.has(status) ? null : new Uint8Array(body), {
    status,
    headers: fields,
  });
  return Object.defineProperties(response, { url: { value: url }, redirected: { value: wasRedirected } });
}

/** The `fetch` that a program's function gets. Like the global one, it rejects with a `TypeError` if nothing answers. */
export const fetchThrough =
  (exchange: Exchange, base: string | undefined): typeof fetch =>
  async (input, init) => {
    const request = new Request(input instanceof Request ? input : new URL(input, base), init);
    const url = crawlableUrl(request.url);
    if (url === undefined) throw new TypeError('Only http and https URLs can be fetched.');
    const { method, signal, redirect } = request;
    const payload = request.body ? Buffer.from(await request.arrayBuffer()) : undefined;
    const sent = { url, method, payload, headers: [...request.headers], signal };
    const page = await exchange(sent, redirect === 'follow').catch((error: unknown) => {
      throw error instanceof LoginError ? new TypeError(error.problem, { cause: error }) : error;
    });
    if (redirect === 'error' && isRedirect(page.status)) throw new TypeError(`${withoutQuery(url)} redirects.`);
    return responseFrom(page);
  };
