// Translates a request that Chromium has paused into a PageRequest, and gives Chromium the crawl's reply.
// A request is always answered or failed here, and never continues to Chromium's own network code.
import type { Protocol } from 'devtools-protocol';
import { crawlableUrl } from '../policy/identity.js';
import type { DevToolsSession } from './devtools.js';
import type { PageReply, BrowserRequest } from './page-network.js';

export type PausedRequest = Protocol.Fetch.RequestPausedEvent;

/** Chromium takes messages of up to 100 MB, and a body goes in base 64. */
export const MAX_REPLY_BYTES = 70_000_000;

const KINDS: Record<string, BrowserRequest['kind']> = {
  Script: 'code',
  Stylesheet: 'code',
  Image: 'media',
  Font: 'media',
  Media: 'media',
  TextTrack: 'media',
};
const BUILDS: Record<string, BrowserRequest['builds']> = { Script: 'script', XHR: 'data', Fetch: 'data' };
/** Matches a header such as `Sec-Purpose: prefetch`, `Next-Router-Prefetch: 1` or `Accept: text/event-stream`. */
const NOT_WAITED_FOR = /^(?:[^:]*prefetch|(?:sec-)?purpose:prefetch|accept:text\/event-stream$)/i;
const SET_BY_FETCHER = /^(?:cookie|host|user-agent|accept-encoding|sec-ch-ua.*)$/i;
/** Response headers that describe the bytes on the wire, or that the crawl has already acted on. */
const HIDDEN_FROM_PAGE =
  /^(?:content-encoding|content-length|transfer-encoding|set-cookie|clear-site-data|alt-svc|refresh)$/;

/** Returns undefined for a URL that is not http(s), and for the tab's icon, which the page did not ask for. */
export function requestOf({ request, resourceType }: PausedRequest): BrowserRequest | undefined {
  const url = crawlableUrl(request.url);
  if (url === undefined || (resourceType === 'Other' && request.headers.Accept?.startsWith('image/'))) return undefined;
  const pieces = request.postDataEntries?.map(({ bytes = '' }) => Buffer.from(bytes, 'base64'));
  const headers = Object.entries(request.headers).filter(([name]) => !SET_BY_FETCHER.test(name));
  return {
    url,
    method: request.method,
    headers,
    payload: pieces && Buffer.concat(pieces),
    kind: headers.some(([name]) => /prefetch/i.test(name)) ? 'media' : (KINDS[resourceType] ?? 'other'),
    builds: headers.some((header) => NOT_WAITED_FOR.test(header.join(':'))) ? undefined : BUILDS[resourceType],
  };
}

/** Fails the request if there is no reply, or if Chromium does not take it. */
export async function answer(
  session: DevToolsSession,
  { requestId }: PausedRequest,
  reply: PageReply | undefined,
): Promise<void> {
  if (reply && reply.body.length <= MAX_REPLY_BYTES) {
    const fields = Object.entries(reply.headers).flatMap(([name, value]) =>
      HIDDEN_FROM_PAGE.test(name) ? [] : value!.split('\n').map((one) => `${name}: ${one}`),
    );
    const fulfilment = {
      requestId,
      responseCode: reply.status,
      // Chromium refuses a status that it has no phrase for.
      responsePhrase: 'OK',
      binaryResponseHeaders: Buffer.from(fields.join('\0'), 'latin1').toString('base64'),
      body: reply.body.toString('base64'),
    };
    if (await session.trySend('Fetch.fulfillRequest', fulfilment)) return;
  }
  await session.trySend('Fetch.failRequest', { requestId, errorReason: 'Failed' });
}
