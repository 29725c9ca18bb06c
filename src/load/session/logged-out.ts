// What a crawl with a secret knows of how its site treats strangers: the log-in page, its form, and `--logged-out`.
import { decodeBody } from '../../base/charset.js';
import type { ResponseHead } from '../../fetch/exchange.js';
import { detectCharset } from '../../page/detect-charset.js';
import { mediaTypeOf, parseContentType } from '../../page/media-type.js';
import type { PageSource } from '../../page/reading.js';
import { compilePattern, type Pattern } from '../../policy/pattern.js';
import type { Evidence } from '../../policy/verdict.js';
import type { Signs } from '../judge.js';

/** Scripts and style sheets often hold the words of the log-in form, so they are not searched. */
const SEARCHED_TYPES = /^(?:text\/(?:html|plain|xml)|application\/(?:[\w.-]+\+)?(?:json|xml))$/;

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

export class LogoutSigns implements Signs {
  private readonly pattern: Pattern | undefined;
  /** A redirect to one of these means that the session has ended. */
  private readonly loginPages = new Map<string, URL>();
  private form: KnownForm | undefined;

  constructor(
    loggedOut: string | undefined,
    readonly logsIn: boolean,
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

  searches({ headers }: ResponseHead): boolean {
    return this.pattern !== undefined && SEARCHED_TYPES.test(mediaTypeOf(headers['content-type']) ?? 'text/html');
  }

  matchesLoggedOut(answer: Evidence): boolean {
    const { pattern } = this;
    const { headers, body, target } = answer;
    if (!pattern) return false;
    // A pattern may have been written for the header's own text, as in "^/login".
    if (target !== undefined && (pattern.test(target) || pattern.test(headers.location!))) return true;
    if (!body) return false;
    const { charset } = parseContentType(headers['content-type']);
    return pattern.test(decodeBody(body, detectCharset(body, 'html', charset)));
  }

  showsLoginForm({ url, headers, body }: Evidence): boolean {
    return this.form?.isOn({ url, headers, body: body! }) ?? false;
  }

  isLoginPage(url: string): boolean {
    return [...this.loginPages.values()].some((page) => leadsTo(new URL(url), page));
  }
}
