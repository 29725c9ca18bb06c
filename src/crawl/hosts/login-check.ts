// Tells a logged-out answer from a page. Looking at a body never changes what the request's caller gets back.
import type { BodyUse, FetchResult, Response, ResponseHead } from '../../fetch/exchange.js';
import { decodeBody } from '../../page/charset.js';
import { detectCharset } from '../../page/detect-charset.js';
import { mediaTypeOf, parseContentType } from '../../page/media-type.js';
import { compilePattern, type Pattern } from '../../policy/pattern.js';
import { freeBodies, redirectIn } from './answer.js';
import type { Request } from './requester.js';

/** A log-in page is small, so no more than this of a body is searched. */
const MAX_SEARCHED_BYTES = 2 * 1024 * 1024;
/** A body that only this check wants must not hold up a link check for long. */
const EXTRA_BODY_MS = 5000;
/** Scripts and style sheets often hold the words of the log-in form, so they are not searched. */
const SEARCHED_TYPES = /^(?:text\/(?:html|plain|xml)|application\/(?:[\w.-]+\+)?(?:json|xml))$/;

const isSearched = ({ headers }: ResponseHead): boolean =>
  SEARCHED_TYPES.test(mediaTypeOf(headers['content-type']) ?? 'text/html');

/** Whether `target` has the page's host and path, and at least its query parameters. */
export function leadsTo(target: URL, page: URL): boolean {
  if (target.host !== page.host || target.pathname !== page.pathname) return false;
  return [...page.searchParams].every(([name, value]) => target.searchParams.getAll(name).includes(value));
}

export class LoggedOutCheck {
  private readonly pattern: Pattern | undefined;

  /** `loginPages` is absent in a crawl that does not log in, where a 401 is an answer like any other. */
  constructor(
    loggedOut: string | undefined,
    private readonly loginPages: (() => Iterable<URL>) | undefined,
  ) {
    this.pattern = loggedOut === undefined ? undefined : compilePattern(loggedOut, '--logged-out');
  }

  async send(request: Request, send: (request: Request) => Promise<FetchResult>): Promise<FetchResult | 'logged-out'> {
    let wanted: BodyUse | undefined;
    const bodyUse = (head: ResponseHead): BodyUse => {
      wanted = request.bodyUse(head);
      if (!this.pattern || !isSearched(head)) return wanted;
      if (wanted === 'skip') return { prefixBytes: MAX_SEARCHED_BYTES, withinMs: EXTRA_BODY_MS };
      return wanted === 'count' ? 'keep' : wanted;
    };
    const result = await send({ ...request, bodyUse });
    if (result.kind !== 'response') return result;
    if (await this.isLoggedOut(result, request.url)) {
      freeBodies(result);
      return 'logged-out';
    }
    if (wanted !== 'skip' && wanted !== 'count') return result;
    result.body?.free();
    return wanted === 'skip'
      ? { ...result, body: undefined, bytes: 0, digest: undefined }
      : { ...result, body: undefined };
  }

  private async isLoggedOut(response: Response, url: string): Promise<boolean> {
    if (this.loginPages && response.status === 401) return true;
    const target = redirectIn(response, url);
    if (target !== undefined) {
      const pages = [...(this.loginPages?.() ?? [])];
      if (pages.some((page) => leadsTo(new URL(target), page))) return true;
      // A pattern may have been written for the header's own text, as in "^/login".
      if (this.pattern?.test(target) || this.pattern?.test(response.headers['location']!)) return true;
    }
    if (!this.pattern || !response.body || !isSearched(response)) return false;
    const start = (await response.body.read()).subarray(0, MAX_SEARCHED_BYTES);
    const { charset } = parseContentType(response.headers['content-type']);
    return this.pattern.test(decodeBody(start, detectCharset(start, 'html', charset)));
  }
}
