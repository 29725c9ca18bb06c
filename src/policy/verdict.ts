// Whether an answer is the page. Each answer gets one verdict, and everything that acts on the answer goes by it.
// Whether a refusal is the page's own or its host's cannot be seen from one answer: crawl/hosts/ finds that out.
import { botCheckIn } from './bot-checks.js';
import type { Failure, StandInCode } from './failure.js';
import { asksForPassword, forwardIn, isLogInAddress, isOnlyForLoggingIn } from './password-form.js';

/** What a verdict goes by. */
export interface Evidence {
  url: string;
  status: number;
  headers: Record<string, string | undefined>;
  /** The body or its start, if it was kept. */
  body: Buffer | undefined;
  /** Where a redirect leads. */
  target: string | undefined;
}

/** What a crawl with a secret knows of how its site treats strangers. */
export interface SessionSigns {
  /** The crawler logs in by itself. */
  readonly logsIn: boolean;
  isLoginPage(url: string): boolean;
  /** Whether the page has the very form that the crawler filled in. */
  showsLoginForm(answer: Evidence): boolean;
  matchesLoggedOut(answer: Evidence): boolean;
}

export type Verdict =
  /** The URL's own answer, which may be a 404 or a redirect. */
  | { kind: 'page'; passwordForm?: true }
  /** The URL's own answer too, unless its host now gives the like for every page. */
  | { kind: 'refusal'; sign: 'status' | 'redirect' | 'form' | 'log-in page'; passwordForm?: true }
  /** It came in place of the page, so nothing may read it. */
  | ({ kind: 'stand-in'; passwordForm?: never } & Failure<StandInCode>);

export const THE_PAGE: Verdict = { kind: 'page' };

export const LOGGED_OUT = {
  kind: 'stand-in',
  code: 'logged-out',
  message:
    'The site answered as it does to someone who is logged out. This account may have no access to the page, or ' +
    '--logged-out may match too much.',
} as const satisfies Verdict;

/** For a seed that leads only to a log-in page, although the crawl has a secret. */
export const NO_SESSION = {
  ...LOGGED_OUT,
  message:
    'The site asks for a password, so the session has ended or never began. Log in again, and repeat the command with ' +
    '--fresh and new --cookies or --header.',
} as const satisfies Verdict;

const TEMPORARY_REDIRECTS = new Set([302, 303, 307]);

export const isHtml = (headers: Evidence['headers']): boolean =>
  /^\s*(?:text\/html|application\/xhtml\+xml)/i.test(headers['content-type'] ?? 'text/html');

export const isDenial = (status: number): boolean => status === 401 || status === 403;

const challenge = (whose: string): Verdict => ({
  kind: 'stand-in',
  code: 'challenge',
  message: `${whose} bot check answered in place of the page. The site's owner can allow the crawler.`,
});

function isLoggedOut(answer: Evidence, hasForm: boolean, session: SessionSigns): boolean {
  const { url, status, body, target } = answer;
  if ((session.logsIn && status === 401) || session.matchesLoggedOut(answer)) return true;
  if (target !== undefined) return session.isLoginPage(target);
  if (!hasForm || session.isLoginPage(url)) return false;
  return (status >= 400 || isOnlyForLoggingIn(body!)) && session.showsLoginForm(answer);
}

/** Whether the answer may lead to a password form, which nobody can tell before it has been followed. */
function mayLeadToLogIn({ url, status, target }: Evidence, html: Buffer | undefined, session: SessionSigns): boolean {
  if (TEMPORARY_REDIRECTS.has(status)) return true;
  const to = target ?? (html && forwardIn(html, url));
  return to !== undefined && (isLogInAddress(to) || session.isLoginPage(to));
}

/** `session` is absent unless the request carried a secret. */
export function verdictOn(answer: Evidence, session?: SessionSigns): Verdict {
  const { url, status, headers } = answer;
  const html = isHtml(headers) ? answer.body : undefined;
  const botCheck = botCheckIn(status, headers, html);
  if (botCheck !== undefined) return challenge(botCheck);
  const hasForm = html !== undefined && asksForPassword(html);
  if (session && isLoggedOut(answer, hasForm, session)) return LOGGED_OUT;
  if (isDenial(status) || status === 429 || status >= 500) return { kind: 'refusal', sign: 'status' };
  if (session && mayLeadToLogIn(answer, html, session)) return { kind: 'refusal', sign: 'redirect' };
  if (!hasForm) return THE_PAGE;
  if (!session || status >= 300 || session.isLoginPage(url)) return { kind: 'page', passwordForm: true };
  const sign = isOnlyForLoggingIn(html) || isLogInAddress(url) ? 'log-in page' : 'form';
  return { kind: 'refusal', sign, passwordForm: true };
}
