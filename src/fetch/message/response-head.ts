// The text of a response's head, read as Chromium reads it (net/http/http_util.cc, http_response_headers.cc).
import { MIMEType } from 'node:util';
import { isRedirect } from '../../policy/retry.js';
import type { Headers, ResponseHead } from '../exchange.js';
import { FetchError } from '../fetch-error.js';

export type Field = readonly [name: string, value: string];

/** A number is the body's length. `stream` is an HTTP/2 body of no stated length; `close` ends with the connection. */
export type Framing = number | 'chunked' | 'stream' | 'close';

export interface ReceivedHead extends ResponseHead {
  version: '1.0' | '1.1';
  reason: string;
  /** As spelt and ordered by the server. */
  fields: Field[];
  framing: Framing;
}

/** RFC 9110 §5.6.2. */
export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

const STATUS_LINE = /^http(?:[^/ ]*\/(\d)[^. ]*\.(\d))?[^ \t]*[ \t]*(\d*)[ \t]*(.*)/i;
/** These headers have one value. If one is repeated, the first counts. */
const FIRST_COUNTS = new Set(['location', 'retry-after', 'etag', 'last-modified', 'date', 'expires', 'refresh']);

/** The values of these headers may hold commas, so repeats are joined by a line break. */
const KEPT_APART = new Set(['set-cookie', 'x-robots-tag']);

const isBlank = (code: number): boolean => code === 0x20 || code === 0x09;

/** Not `trim`, which would also take 0xA0, the last byte of many UTF-8 letters. */
function trimmed(text: string, start: number, end: number): string {
  while (start < end && isBlank(text.charCodeAt(start))) start++;
  while (end > start && isBlank(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

/** `text` is latin1 and starts at the `HTTP` of its status line. */
export function parseHead(text: string, method: string): ReceivedHead {
  // RFC 9110 §5.5 lets a recipient read NUL as a space.
  const lines = (text.includes('\0') ? text.replaceAll('\0', ' ') : text).split(/[\r\n]+/);
  const [, major = '1', minor = '0', code, reason = ''] = STATUS_LINE.exec(lines[0]!) ?? [];
  const version = Number(major + minor) >= 11 ? '1.1' : '1.0';
  const status = code ? Number(code) : 200;
  if (status >= 2 ** 31) throw new FetchError('protocol', 'The response has no valid status code.');
  const fields = fieldsOf(lines);
  const headers = headersOf(status, fields);
  const isChunked = version === '1.1' && listHas(headers['transfer-encoding'], 'chunked');
  const framing = hasNoBody(status, method) ? 0 : isChunked ? 'chunked' : (statedLength(headers) ?? 'close');
  return { status, headers, version, reason, fields, framing };
}

/** Lines that are not fields are skipped; one that starts with a blank continues the field above it. */
function fieldsOf(lines: string[]): Field[] {
  const fields: Field[] = [];
  let last: [string, string] | undefined;
  for (let n = 1; n < lines.length; n++) {
    const line = lines[n]!;
    if (isBlank(line.charCodeAt(0))) {
      const more = trimmed(line, 0, line.length);
      if (last && more) last[1] += last[1] ? ` ${more}` : more;
      continue;
    }
    const colon = line.indexOf(':');
    const name = trimmed(line, 0, Math.max(colon, 0));
    last = TOKEN.test(name) ? [name, trimmed(line, colon + 1, line.length)] : undefined;
    if (last) fields.push(last);
  }
  return fields;
}

/** Like `Object.create(null)`, whose objects V8 keeps as hash tables that are several times as large and as slow. */
class HeaderValues {
  [name: string]: string;
}
Object.setPrototypeOf(HeaderValues.prototype, null);
Reflect.deleteProperty(HeaderValues.prototype, 'constructor');

export function headersOf(status: number, fields: readonly Field[]): Headers {
  const headers: Headers = new HeaderValues();
  for (const [spelt, value] of fields) {
    const name = spelt.toLowerCase();
    const earlier = headers[name];
    if (!earlier) headers[name] = value;
    else if (name === 'location' && value && value !== earlier && isRedirect(status))
      throw new FetchError('protocol', 'The response has two different Location headers.');
    else if (name === 'content-type') headers[name] = laterContentType(earlier, value);
    else if (!FIRST_COUNTS.has(name)) headers[name] = earlier + (KEPT_APART.has(name) ? '\n' : ', ') + value;
  }
  return headers;
}

/** The last valid type counts, and inherits the charset of an earlier one of the same type (Fetch §3.5). */
function laterContentType(earlier: string, later: string): string {
  const type = parseMediaType(later);
  if (!type || type.essence === '*/*') return earlier;
  return type.essence === parseMediaType(earlier)?.essence && !type.params.has('charset') ? earlier : later;
}

function parseMediaType(text: string): MIMEType | undefined {
  try {
    return new MIMEType(text);
  } catch {
    return undefined;
  }
}

export const isInterim = (status: number): boolean => status >= 100 && status < 200;

export const hasNoBody = (status: number, method: string): boolean =>
  isInterim(status) || status === 204 || status === 205 || status === 304 || method === 'HEAD';

/** A length that is not a plain number counts as none; two that differ are an error (RFC 9112 §6.3). */
export function statedLength(headers: Headers): number | undefined {
  let text = headers['content-length'];
  if (text?.includes(',')) {
    const values = new Set(text.split(',').map((value) => value.trim()));
    values.delete('');
    if (values.size > 1) throw new FetchError('protocol', 'The response has two different Content-Length headers.');
    [text] = values;
  }
  return text !== undefined && /^0*\d{1,18}$/.test(text) ? Number(text) : undefined;
}

function listHas(list: string | undefined, item: string): boolean {
  if (list === undefined) return false;
  return list === item || list.split(',').some((one) => one.trim().toLowerCase() === item);
}

/** Whether the connection may carry another request after this response (RFC 9112 §9.3). */
export function keepsAlive({ version, headers, framing }: ReceivedHead): boolean {
  const wish = headers['connection'] ?? headers['proxy-connection'];
  if (framing === 'close' || listHas(wish, 'close')) return false;
  return version === '1.1' || listHas(wish, 'keep-alive');
}
