// Between a request that Chromium has paused and the crawl's own terms. Nothing is ever let through to its network.
import { crawlableUrl } from '../policy/identity.js';
import { type Session, ignoreRefusal } from './devtools.js';
import type { PageReply, PageRequest } from './page-network.js';
import type { PausedRequest } from './tab.js';

/** Chromium takes messages of up to 100 MB, and a body goes in base 64. */
export const MAX_REPLY_BYTES = 70_000_000;

const KINDS: Record<string, PageRequest['kind']> = {
  Script: 'code',
  Stylesheet: 'code',
  Image: 'media',
  Font: 'media',
  Media: 'media',
  TextTrack: 'media',
};
const FETCHERS_OWN = /^(?:cookie|host|user-agent|accept-encoding|sec-ch-ua.*)$/i;
/** These describe the bytes on the wire, or have been acted on already. */
const SPENT = /^(?:content-encoding|content-length|transfer-encoding|set-cookie|clear-site-data|alt-svc|refresh)$/;

/** Nothing for what the page did not ask for itself: the icon of its tab. */
export function requestOf({ request, resourceType }: PausedRequest): PageRequest | undefined {
  const url = crawlableUrl(request.url);
  if (url === undefined || (resourceType === 'Other' && request.headers.Accept?.startsWith('image/'))) return undefined;
  const pieces = request.postDataEntries?.map(({ bytes = '' }) => Buffer.from(bytes, 'base64'));
  return {
    url,
    method: request.method,
    headers: Object.entries(request.headers).filter(([name]) => !FETCHERS_OWN.test(name)),
    payload: pieces && Buffer.concat(pieces),
    kind: KINDS[resourceType] ?? 'other',
  };
}

export async function answer(
  session: Session,
  { requestId }: PausedRequest,
  reply: PageReply | undefined,
): Promise<void> {
  if (reply && reply.body.length <= MAX_REPLY_BYTES) {
    const fields = Object.entries(reply.headers).flatMap(([name, value]) =>
      SPENT.test(name) ? [] : value!.split('\n').map((one) => `${name}: ${one}`),
    );
    const fulfilment = {
      requestId,
      responseCode: reply.status,
      // Chromium refuses a status that it has no phrase for.
      responsePhrase: 'OK',
      binaryResponseHeaders: Buffer.from(fields.join('\0'), 'latin1').toString('base64'),
      body: reply.body.toString('base64'),
    };
    if (await session.send('Fetch.fulfillRequest', fulfilment).catch(ignoreRefusal)) return;
  }
  await session.send('Fetch.failRequest', { requestId, errorReason: 'Failed' }).catch(ignoreRefusal);
}
