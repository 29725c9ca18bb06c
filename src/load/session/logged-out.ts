// Tells a logged-out answer from a page. Looking at a body never changes what the request's caller gets back.
import { decodeBody } from '../../base/charset.js';
import type { BodyUse, FetchResult, Response, ResponseHead } from '../../fetch/exchange.js';
import { detectCharset } from '../../page/detect-charset.js';
import { mediaTypeOf, parseContentType } from '../../page/media-type.js';
import type { PageSource } from '../../page/reading.js';
import { compilePattern, type Pattern } from '../../policy/pattern.js';
import { freeBodies, redirectIn } from '../answer.js';
import type { Request } from '../requester.js';

/** A log-in page is small, so no more than this of a body is searched. */
const MAX_SEARCHED_BYTES = 2 * 1024 * 1024;
/** A body that only the detector wants must not hold up a link check for long. */
const EXTRA_BODY_MS = 5000;
/** Scripts and style sheets often hold the words of the log-in form, so they are not searched. */
const SEARCHED_TYPES = /^(?:text\/(?:html|plain|xml)|application\/(?:[\w.-]+\+)?(?:json|xml))$/;
const PASSWORD_INPUT = /<input[^>]{0,500}type=["']?password/i;
/** Each page that shows the log-in form to members costs a log-in. After so many, the form is no sign on this site. */
const MAX_FALSE_ALARMS = 5;

const isSearched = ({ headers }: ResponseHead): boolean =>
  SEARCHED_TYPES.test(mediaTypeOf(headers['content-type']) ?? 'text/html');

export const asksForPassword = (body: Buffer): boolean => PASSWORD_INPUT.test(body.toString('latin1'));

const withoutEndSlash = (path: string): string => path.replace(/\/$/, '');

/** Whether `target` has the page's host and path, and at least its query parameters. */
function leadsTo(target: URL, page: URL): boolean {
  if (target.host !== page.host || withoutEndSlash(target.pathname) !== withoutEndSlash(page.pathname)) return false;
  return [...page.searchParams].every(([name, value]) => target.searchParams.getAll(name).includes(value));
}

/** The form by which the crawler has logged in. */
export interface KnownForm {
  /** Where it was found. */
  url: string;
  isOn(page: PageSource): boolean;
}

export class LogoutDetector {
  private readonly pattern: Pattern | undefined;
  /** A redirect to one of these means that the session has ended. */
  private readonly loginPages = new Map<string, URL>();
  private form: KnownForm | undefined;
  private falseAlarms = 0;

  /** In a crawl that does not log in, a 401 is an answer like any other. */
  constructor(
    loggedOut: string | undefined,
    private readonly logsIn: boolean,
  ) {
    this.pattern = loggedOut === undefined ? undefined : compilePattern(loggedOut, '--logged-out');
  }

  get knowsLoginPage(): boolean {
    return this.loginPages.size > 0;
  }

  noteLoginPage(page: URL): void {
    this.loginPages.set(page.href, page);
  }

  noteForm(form: KnownForm): void {
    this.form = form;
  }

  /** `isNewSession` if this is the first request since a log-in. */
  async send(
    request: Request,
    send: (request: Request) => Promise<FetchResult>,
    isNewSession: boolean,
  ): Promise<FetchResult | 'logged-out'> {
    let wanted: BodyUse | undefined;
    const bodyUse = (head: ResponseHead): BodyUse => {
      wanted = request.bodyUse(head);
      if (!(this.pattern || this.form) || !isSearched(head)) return wanted;
      if (wanted === 'skip') return { prefixBytes: MAX_SEARCHED_BYTES, withinMs: EXTRA_BODY_MS };
      return wanted === 'count' ? 'keep' : wanted;
    };
    const result = await send({ ...request, bodyUse });
    if (result.kind !== 'response') return result;
    if (await this.isLoggedOut(result, request.url, isNewSession)) {
      freeBodies(result);
      return 'logged-out';
    }
    if (wanted !== 'skip' && wanted !== 'count') return result;
    result.body?.free();
    return wanted === 'skip'
      ? { ...result, body: undefined, bytes: 0, digest: undefined }
      : { ...result, body: undefined };
  }

  private async isLoggedOut(response: Response, url: string, isNewSession: boolean): Promise<boolean> {
    const { status, headers } = response;
    if (this.logsIn && status === 401) return true;
    const target = redirectIn(response, url);
    if (target !== undefined) {
      // A pattern may have been written for the header's own text, as in "^/login".
      if (this.isLoginPage(target) || this.pattern?.test(target) || this.pattern?.test(headers['location']!))
        return true;
    }
    if (!(this.pattern || this.form) || !response.body || !isSearched(response)) return false;
    const body = (await response.body.read()).subarray(0, MAX_SEARCHED_BYTES);
    const { charset } = parseContentType(headers['content-type']);
    if (this.pattern?.test(decodeBody(body, detectCharset(body, 'html', charset)))) return true;
    if (!this.showsForm({ url, headers, body })) return false;
    // A page that shows the form even to a new session shows it to everyone, so it is a page like any other.
    if (isNewSession) this.falseAlarms++;
    return !isNewSession;
  }

  /** Many sites give a stranger the log-in form in place of the page, with a 200 or a 403. */
  private showsForm(page: PageSource): boolean {
    if (!this.form || this.falseAlarms >= MAX_FALSE_ALARMS) return false;
    return asksForPassword(page.body) && !this.isLoginPage(page.url) && this.form.isOn(page);
  }

  private isLoginPage(url: string): boolean {
    return [...this.loginPages.values()].some((page) => leadsTo(new URL(url), page));
  }
}
