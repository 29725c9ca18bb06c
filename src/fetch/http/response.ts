// Makes the fetcher's response from an exchange that has ended. The heads that it gives for the archive are well-formed
// HTTP/1, with the archived body's length and no secrets.
import { isSecretHeader } from '../../policy/secrets.js';
import type { ReadBody } from '../body/body-reader.js';
import type { Response } from '../exchange.js';
import { headText, type OutgoingRequest, requestText } from '../message/request-head.js';
import type { Field, ReceivedHead } from '../message/response-head.js';

/** The prefix that replay tools use for a header that no longer describes the bytes. */
const ORIGINAL = 'X-Archive-Orig-';

const withoutSecrets = (fields: readonly Field[], secretHeaders: readonly string[]): Field[] =>
  fields.filter(
    ([name]) => !isSecretHeader(name) && !secretHeaders.some((secret) => secret.toLowerCase() === name.toLowerCase()),
  );

const archivedRequestHead = (request: OutgoingRequest, secretHeaders: readonly string[]): Buffer =>
  Buffer.from(requestText({ ...request, fields: withoutSecrets(request.fields, secretHeaders) }), 'latin1');

function archivedResponseHead(head: ReceivedHead, bodyBytes: number, secretHeaders: readonly string[]): Buffer {
  const length = String(bodyBytes);
  let hasLength = false;
  const fields = withoutSecrets(head.fields, secretHeaders).map(([name, value]): Field => {
    const key = name.toLowerCase();
    if (key !== 'content-length' && key !== 'transfer-encoding') return [name, value];
    if (key === 'transfer-encoding' || hasLength || value !== length) return [ORIGINAL + name, value];
    hasLength = true;
    return [name, value];
  });
  if (!hasLength && head.status !== 204 && head.status !== 304) fields.push(['Content-Length', length]);
  return Buffer.from(headText(`HTTP/${head.version} ${head.status} ${head.reason}`, fields), 'latin1');
}

export function responseOf(
  request: OutgoingRequest,
  head: ReceivedHead,
  { bytes, isWhole, digest, body, wireBody }: ReadBody,
  address: string | undefined,
  secretHeaders: readonly string[] = [],
): Response {
  const wire = wireBody && {
    requestHead: archivedRequestHead(request, secretHeaders),
    requestBody: request.payload,
    responseHead: archivedResponseHead(head, wireBody.length, secretHeaders),
    body: wireBody,
    truncated: !isWhole && head.framing !== 0,
    address,
  };
  return { kind: 'response', status: head.status, headers: head.headers, bytes, digest, body, wire };
}
