// What a later round needs to know of a body, to tell whether it has only come in place of a page.
import type { PageSource, Reading } from '../../../page/reading.js';
import { asksForPassword, isOnlyForLoggingIn } from '../../../policy/password-form.js';
import type { PageNotes } from '../../../record.js';

/** A longer body is not searched for words. The patterns below take quadratic time on broken markup. */
const MAX_BLANK_BYTES = 16_384;
const UNSEEN = /<!--[^]*?-->|<(script|style|title|noscript|template)\b[^]*?<\/\1\s*>/gi;
/** Any tag but those that show something by themselves. */
const EMPTY_TAG = /<(?!img|svg|video|audio|iframe|frame|embed|object|canvas|input)[^>]*>/gi;

function isBlank(body: Buffer, { kind, links, markdown }: Reading): boolean {
  if (kind === 'other' || links.some(({ asset }) => !asset)) return false;
  if (body.length > MAX_BLANK_BYTES) return markdown?.trim() === '';
  const source = body.toString();
  return (kind === 'html' ? source.replace(UNSEEN, '').replace(EMPTY_TAG, '') : source).trim() === '';
}

export function signsOf({ body }: PageSource, reading: Reading): Pick<PageNotes, 'blank' | 'loginPage'> {
  if (isBlank(body, reading)) return { blank: true };
  return reading.kind === 'html' && asksForPassword(body) && isOnlyForLoggingIn(body) ? { loginPage: true } : {};
}
