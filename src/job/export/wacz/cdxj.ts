// Lines of a CDXJ index, in the form that Webrecorder's tools write and look up. The keys come from their own library,
// so a POST gets the key under which a replayed page will ask for it.
import { getSurt, postToGetUrl } from 'warcio/utils';
import { mediaTypeOf } from '../../../page/media-type.js';
import { type WarcLocation, originalLocationIn } from '../../../warc/location.js';
import { type WarcExchange, type WarcHead, type WarcRequest, httpHeader, statusOf } from '../../../warc/reader.js';
import { timestampOf } from '../../../warc/writer.js';

/** Where warcio's indexer cuts a request's body. */
const MAX_QUERY_LENGTH = 4096;

/** Replay looks up a POST as a GET that has the method and the body in its query. */
function lookUpOf({ url, method, contentType, body }: WarcRequest): { url: string; requestBody?: string } {
  const headers = new Map([['content-type', contentType ?? '']]);
  const request = { url, method, headers, postData: body, requestBody: undefined };
  postToGetUrl(request, MAX_QUERY_LENGTH);
  return request;
}

/**
 * A response is always indexed. A revisit is left out where replay would go wrong with it, and replay then finds the
 * original: a 304 has no page to show, the original of a POST cannot be found by its URL, and of two entries for one
 * URL in one second, a revisit could hide the response.
 */
export function isIndexed({ request, head: { fields } }: WarcExchange): boolean {
  if (fields['warc-type'] === 'response') return true;
  const isSameSecond = timestampOf(fields['warc-date']!) === timestampOf(fields['warc-refers-to-date']!);
  return originalLocationIn(fields) !== undefined && request.method === 'GET' && !isSameSecond;
}

/** Without `request`, the record is the answer to a GET. */
export function indexLine(head: WarcHead, { file, offset, length }: WarcLocation, request?: WarcRequest): string {
  const { fields } = head;
  const url = fields['warc-target-uri']!;
  const method = request?.method === 'GET' ? undefined : request?.method;
  const lookUp = request && method ? lookUpOf(request) : { url };
  const json = JSON.stringify({
    url,
    mime: fields['warc-type'] === 'revisit' ? 'warc/revisit' : (mediaTypeOf(httpHeader(head, 'content-type')) ?? 'unk'),
    status: String(statusOf(head)),
    digest: fields['warc-payload-digest']?.replace('sha1:', ''),
    length: String(length),
    offset: String(offset),
    filename: file,
    method,
    requestBody: lookUp.requestBody || undefined,
  });
  return `${getSurt(lookUp.url)} ${timestampOf(fields['warc-date']!)} ${json}`;
}
