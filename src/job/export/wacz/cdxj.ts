// Lines of a CDXJ index, in the form that Webrecorder's tools write and look up. The keys come from their own library,
// so a POST gets the key under which a replayed page will ask for it.
import { getSurt, postToGetUrl } from 'warcio/utils';
import { mediaTypeOf } from '../../../page/media-type.js';
import type { WarcLocation } from '../../../warc/location.js';
import { type WarcHead, type WarcRequest, httpHeader, statusOf } from '../../../warc/reader.js';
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

/** What replay asks the index for. */
export const lookUpUrlOf = (request: WarcRequest): string =>
  request.method === 'GET' ? request.url : lookUpOf(request).url;

/** `date` is that of the record at `location`, which is the original's if `head` is a revisit's. */
export function indexLine(
  request: WarcRequest,
  head: WarcHead,
  { file, offset, length }: WarcLocation,
  date: string,
): string {
  const { url } = request;
  const method = request.method === 'GET' ? undefined : request.method;
  const lookUp = method ? lookUpOf(request) : { url };
  const json = JSON.stringify({
    url,
    mime: mediaTypeOf(httpHeader(head, 'content-type')) ?? 'unk',
    status: String(statusOf(head)),
    digest: head.fields['warc-payload-digest']?.replace('sha1:', ''),
    length: String(length),
    offset: String(offset),
    filename: file,
    method,
    requestBody: lookUp.requestBody || undefined,
  });
  return `${getSurt(lookUp.url)} ${timestampOf(date)} ${json}`;
}
