// What counts as a page's content when two crawls of it are compared.
import type { Settings } from '../../options/settings.js';
import { type PageField, sourceOf } from '../pages.js';

/** Text that is made from Markdown is not the whole page's, so it cannot be compared with text that is. */
export const hasWhole = (settings: Settings, field: PageField): boolean =>
  (sourceOf(settings, field) ?? 'markdown') !== 'markdown';

/** The best field that every one of these jobs kept, or can read from its archive. */
export const comparedBy = (...jobs: Settings[]): PageField | undefined =>
  (['markdown', 'text'] as const).find((field) => jobs.every((settings) => hasWhole(settings, field)));

/** The end of a link or an image, as page/markdown writes it. Its group is the URL. */
export const DESTINATION = /\]\(((?:\\.|[^\s\\)]){1,10000})\)/g;
/** Parameters that name a session, sign a request or defeat a cache. */
const TOKEN_NAME =
  /^(?:.*(?:token|nonce|csrf|xsrf|sess(?:ion)?_?id|signature)|x-(?:amz|goog)-.*|utm_.*|sectok|tok|session|sesskey|sid|sig|expires|timestamp|ts|cb|ver|_)$/i;

function withoutTokens(destination: string): string {
  const [, path, query = '', fragment = ''] = /^\]\(([^?#]*)(?:\?([^#]*))?(#.*)?\)$/.exec(destination)!;
  const parameters = query.split('&').filter((pair) => pair !== '' && !TOKEN_NAME.test(pair.split('=', 1)[0]!));
  const search = parameters.length > 0 ? `?${parameters.join('&')}` : '';
  // Cloudflare hides each e-mail address in a fragment, with a new key every time.
  const hash = path!.endsWith('/cdn-cgi/l/email-protection') ? '' : fragment;
  return `](${path!.replace(/;jsessionid=[^/]*/i, '')}${search}${hash})`;
}

/** Markdown without the parts of its links that differ with every request. */
export const comparable = (markdown: string): string => markdown.replace(DESTINATION, withoutTokens);
