// Builds a request's head. Nothing that a caller passes in can add a line to the head or change how the message is framed.
import type { FetchRequest } from '../exchange.js';
import { type Field, TOKEN } from './response-head.js';

export interface OutgoingRequest {
  method: string;
  /** Scheme, host and port, as in the URL. */
  origin: string;
  /** The value of `Host`. */
  authority: string;
  /** Path and query. */
  target: string;
  /** In latin1, without `Host`. */
  fields: readonly Field[];
  payload: Buffer | undefined;
}

/** A caller may not set these, since they describe the connection or the message's framing (RFC 9110 §7.6.1). */
const CONNECTION_HEADERS =
  /^(?:connection|keep-alive|proxy-connection|te|transfer-encoding|upgrade|content-length|expect)$/;

/** Control characters become spaces. Text beyond latin1 is sent as UTF-8. */
function fieldValue(text: string): string {
  const bytes = /[^\0-\xff]/.test(text) ? Buffer.from(text).toString('latin1') : text;
  return bytes.replace(/[\0-\x08\n-\x1f\x7f]/g, ' ').replace(/^[ \t]+|(?<![ \t])[ \t]+$/g, '');
}

/** A browser's `Accept-Encoding` offers codings, such as zstd, in which a page could not be read. */
function withKnownCodings(offer: string): string {
  const known = offer.split(',').filter((item) => /^\s*(?:(?:x-)?gzip|deflate|br|identity)\s*(?:;|$)/i.test(item));
  return known.join(',').trim() || 'identity';
}

export const defaultFields = (userAgent: string): Field[] => [
  ['User-Agent', fieldValue(userAgent)],
  ['Accept', 'text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8'],
  ['Accept-Encoding', 'gzip, deflate, br'],
];

const escaped = (character: string): string =>
  Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&');

export function outgoingRequest(
  request: Pick<FetchRequest, 'url' | 'method' | 'payload' | 'headers'>,
  defaults: readonly Field[],
  cookies: string | undefined,
): OutgoingRequest {
  const { url, payload, headers } = request;
  const hostStart = url.indexOf('//') + 2;
  const pathStart = url.indexOf('/', hostStart);
  const method = request.method !== undefined && TOKEN.test(request.method) ? request.method : 'GET';
  const outgoing = {
    method,
    origin: url.slice(0, pathStart),
    authority: url.slice(hostStart, pathStart),
    target: url.slice(pathStart).replace(/[^!-~]/gu, escaped),
    fields: defaults,
    payload,
  };
  if (headers?.length || cookies !== undefined) addFields(outgoing, headers ?? [], cookies);
  if (payload || method === 'POST' || method === 'PUT')
    outgoing.fields = [...outgoing.fields, ['Content-Length', String(payload?.length ?? 0)]];
  return outgoing;
}

const cookieName = (pair: string): string => pair.split('=', 1)[0]!.trim();

/** One `Cookie` value. A later cookie replaces an earlier one of its name, as when a server renews what the user gave. */
function withCookies(earlier: string, later: string): string {
  const renewed = new Set(later.split(';').map(cookieName));
  return [...earlier.split(/;\s*/).filter((pair) => pair && !renewed.has(cookieName(pair))), later].join('; ');
}

function addFields(outgoing: OutgoingRequest, given: readonly Field[], jarCookies: string | undefined): void {
  const added = new Map<string, Field>();
  for (const [name, text] of jarCookies === undefined ? given : [...given, ['Cookie', jarCookies] as const]) {
    const key = name.toLowerCase();
    if (!TOKEN.test(name) || CONNECTION_HEADERS.test(key)) continue;
    const value = fieldValue(key === 'accept-encoding' ? withKnownCodings(text) : text);
    const earlier = added.get(key)?.[1];
    if (key === 'host') outgoing.authority = value;
    else if (earlier === undefined) added.set(key, [name, value]);
    else added.set(key, [name, key === 'cookie' ? withCookies(earlier, value) : `${earlier}, ${value}`]);
  }
  outgoing.fields = [...outgoing.fields.filter(([name]) => !added.has(name.toLowerCase())), ...added.values()];
}

/** In latin1, with the closing blank line. */
export function headText(firstLine: string, fields: readonly Field[]): string {
  let text = `${firstLine}\r\n`;
  for (const [name, value] of fields) text += `${name}: ${value}\r\n`;
  return `${text}\r\n`;
}

export const requestText = ({ method, target, authority, fields }: OutgoingRequest): string =>
  headText(`${method} ${target} HTTP/1.1\r\nHost: ${authority}`, fields);
