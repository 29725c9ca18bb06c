// What is learnt from a page outside the scope: its anchors, and whether a bot check answered in its place. None of its
// links is followed, and a body that is long or slow is given up on without counting against the link.
import type { BodyUse, Response, ResponseHead } from '../fetch/exchange.js';
import type { PageSource, Reading } from '../page/reading.js';
import { isSuccess } from '../record.js';

const MAX_BYTES = 5_000_000;
const BODY_WITHIN_MS = 5000;

/** Bot checks answer with these. */
const CHALLENGE_STATUSES = new Set([202, 401, 403, 405, 429, 503]);
/** A challenge page is short, or at least names itself early. */
const CHALLENGE_BYTES = 32_000;
/** What the pages of Cloudflare, DataDome, HUMAN, Imperva, AWS and DDoS-Guard hold. */
const CHALLENGE_PAGE =
  /<title>\s*(?:just a moment|attention required|checking your browser|ddos-guard)|_cf_chl_opt|captcha-delivery\.com|px-captcha|_Incapsula_Resource|awswaf\.com|verify (?:that )?you are (?:a )?human/i;
/** A page that answers 200 may be about bot checks, so only its title is believed. */
const CHALLENGE_TITLE = /^(?:just a moment(?:\.\.\.|…)|making sure you.re not a bot!?|client challenge)$/i;

const isHtml = ({ headers }: ResponseHead): boolean =>
  /^\s*(?:text\/html|application\/xhtml\+xml)/i.test(headers['content-type'] ?? '');

/** Whether the headers say that a bot check has answered. */
export const isChallenge = ({ status, headers }: ResponseHead): boolean =>
  headers['cf-mitigated'] === 'challenge' ||
  headers['x-vercel-mitigated'] === 'challenge' ||
  headers['x-amzn-waf-action'] !== undefined ||
  (status === 403 && headers['x-datadome'] !== undefined);

/** Whether the headers or the start of the body say so. */
export async function isChallengeResponse(response: Response): Promise<boolean> {
  if (isChallenge(response)) return true;
  if (!response.body || !CHALLENGE_STATUSES.has(response.status)) return false;
  return CHALLENGE_PAGE.test((await response.body.read()).toString('latin1', 0, CHALLENGE_BYTES));
}

export function outsideBodyUse(head: ResponseHead): BodyUse {
  if (!isHtml(head) || isChallenge(head)) return 'skip';
  if (CHALLENGE_STATUSES.has(head.status)) return { prefixBytes: CHALLENGE_BYTES, withinMs: BODY_WITHIN_MS };
  return isSuccess(head.status) ? { prefixBytes: MAX_BYTES, withinMs: BODY_WITHIN_MS } : 'skip';
}

/** `anchors` is given only if they are all known: not for a page that was cut short, or that scripts fill in. */
export async function readOutsidePage(
  url: string,
  response: Response,
  read: (source: PageSource) => Promise<Reading> | Reading,
): Promise<{ anchors?: string[]; challenge?: true }> {
  if (await isChallengeResponse(response)) return { challenge: true };
  if (!response.body || CHALLENGE_STATUSES.has(response.status) || response.digest === undefined) return {};
  const body = await response.body.read();
  const { title = '', anchors, madeByScripts } = await read({ url, headers: response.headers, body });
  if (CHALLENGE_TITLE.test(title)) return { challenge: true };
  return madeByScripts ? {} : { anchors };
}
