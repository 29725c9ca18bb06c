// What is learnt from a page outside the scope: its anchors. None of its links is followed, and a body
// that is long or slow is given up on without counting against the link.
import type { BodyUse, Response, ResponseHead } from '../fetch/exchange.js';
import type { PageSource, Reading } from '../page/reading.js';
import { isHtml } from '../policy/verdict.js';
import { isSuccess } from '../record.js';

const MAX_BYTES = 5_000_000;
const BODY_WITHIN_MS = 5000;

export const outsideBodyUse = ({ status, headers }: ResponseHead): BodyUse =>
  isSuccess(status) && (isHtml(headers) || headers['content-type'] === 'text/markdown')
    ? { prefixBytes: MAX_BYTES, withinMs: BODY_WITHIN_MS }
    : 'skip';

/** Returns undefined unless they are all known: for a page that was cut short, or that scripts fill in. */
export async function outsideAnchors(
  url: string,
  response: Response,
  read: (source: PageSource) => Promise<Reading> | Reading,
): Promise<string[] | undefined> {
  if (!response.body || response.digest === undefined || !response.headers['content-type']) return undefined;
  const { anchors, shell } = await read({ url, headers: response.headers, body: await response.body.read() });
  return shell ? undefined : anchors;
}
