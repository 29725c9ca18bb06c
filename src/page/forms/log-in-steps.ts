// What a page that a log-in has come to still wants: a refresh to be followed, or a further form to be filled in.
import { logsOut } from '../../policy/actions.js';
import { isOnlyForLoggingIn } from '../../policy/password-form.js';
import { refreshTarget } from '../directives.js';
import type { Element } from '../html/dom.js';
import { findAll } from '../html/query.js';
import type { PageSource } from '../reading.js';
import { resolveLocation } from '../resolve.js';
import { parsePage } from './submit.js';

/** A later refresh is no step of a log-in. It is mostly the one that ends an idle session. */
const MAX_REFRESH_SECONDS = 15;
/** A page with more links is one of the site's own, whose form may be for a coupon or for changing a password. */
const MAX_LINKS_OF_STEP = 3;
const ONE_TIME_CODE =
  /(?:^|[^a-z])(?:t?otp|2fa|mfa)|two.?(?:factor|step)|one.?time|(?:auth|authentication|verification|sms).?code/i;
const ANY_CODE = /^(?:code|token|pin|passcode)$/i;

/** Where the page soon sends a browser by itself. */
export function refreshIn(page: PageSource): string | undefined {
  const tags = findAll(parsePage(page).document, 'meta[http-equiv="refresh" i]');
  const content = page.headers.refresh ?? tags[0]?.attribs.content ?? '';
  const target = Number.parseFloat(content) <= MAX_REFRESH_SECONDS ? refreshTarget(content) : undefined;
  const url = target === undefined ? undefined : resolveLocation(target, page.url);
  return url === undefined || logsOut(url) ? undefined : url;
}

const isTyped = ({ attribs: { type = 'text' } }: Element): boolean => /^(?:text|tel|number|password)$/i.test(type);

export function furtherSecretIn(page: PageSource): 'a code' | 'a password' | undefined {
  const { document } = parsePage(page);
  const inputs = findAll(document, 'input')
    .filter(isTyped)
    .map(({ attribs }) => attribs);
  if (inputs.some(({ name = '', autocomplete = '' }) => ONE_TIME_CODE.test(`${name} ${autocomplete}`))) return 'a code';
  if (findAll(document, 'a[href]').length > MAX_LINKS_OF_STEP && !isOnlyForLoggingIn(page.body)) return undefined;
  if (inputs.some(({ name = '' }) => ANY_CODE.test(name))) return 'a code';
  return inputs.some(({ type = '' }) => type.toLowerCase() === 'password') ? 'a password' : undefined;
}
