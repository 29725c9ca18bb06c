// The charsets of the WHATWG Encoding standard. UTF-8 and plain ASCII need no table, so the tables load on first need.
import { isAscii, isUtf8 } from 'node:buffer';
import { lazy } from './lazy.js';

const encodings = lazy<typeof import('@exodus/bytes/encoding.js')>('@exodus/bytes/encoding.js');
const urlEncoding = lazy<typeof import('@exodus/bytes/whatwg.js')>('@exodus/bytes/whatwg.js');

const USUAL_LABELS = new Map([
  ['utf-8', 'utf-8'],
  ['utf8', 'utf-8'],
  ['iso-8859-1', 'windows-1252'],
  ['us-ascii', 'windows-1252'],
  ['windows-1252', 'windows-1252'],
]);
/** In every other charset, a body with no byte above 0x7f reads as ASCII. */
const UNLIKE_ASCII = new Set(['utf-16le', 'utf-16be', 'iso-2022-jp', 'replacement']);

/** The standard's name for a label, in lower case. Returns undefined for an unknown label. */
export function charsetNamed(label: string | undefined): string | undefined {
  if (!label) return undefined;
  return USUAL_LABELS.get(label.toLowerCase()) ?? encodings().normalizeEncoding(label) ?? undefined;
}

export function charsetOfBom(body: Buffer): string | undefined {
  if (body.length < 2 || body[0]! < 0xef) return undefined;
  if (body[0] === 0xef && body[1] === 0xbb && body[2] === 0xbf) return 'utf-8';
  if (body[0] === 0xff && body[1] === 0xfe) return 'utf-16le';
  return body[0] === 0xfe && body[1] === 0xff ? 'utf-16be' : undefined;
}

/** For text that does not name its charset. Few texts in another charset happen to be valid UTF-8. */
export const charsetOfBytes = (bytes: Buffer): string =>
  charsetOfBom(bytes) ?? (isUtf8(bytes) ? 'utf-8' : 'windows-1252');

/** For text that comes in pieces. Node 20's own decoder takes windows-1252 for Latin-1. */
export const decoderFor = (charset: string): InstanceType<typeof TextDecoder> => new (encodings().TextDecoder)(charset);

const withoutUtf8Bom = (body: Buffer): Buffer => (charsetOfBom(body) === 'utf-8' ? body.subarray(3) : body);
const readsAsAscii = (body: Buffer, charset: string): boolean => !UNLIKE_ASCII.has(charset) && isAscii(body);

/** The body's text, without a byte order mark. Bytes that `charset` has no character for become U+FFFD. */
export function decodeBody(body: Buffer, charset: string): string {
  if (readsAsAscii(body, charset)) return body.toString('latin1');
  return charset === 'utf-8' ? withoutUtf8Bom(body).toString() : encodings().legacyHookDecode(body, charset);
}

/** The body as valid UTF-8, which for most pages is the body itself. */
export function toUtf8(body: Buffer, charset: string): Buffer {
  const unchanged = charset === 'utf-8' ? isUtf8(body) : readsAsAscii(body, charset);
  return unchanged ? withoutUtf8Bom(body) : Buffer.from(decodeBody(body, charset));
}

export function percentEncodeQuery(query: string, charset: string): string {
  // Loading the decoders is what gives the encoder its multi-byte tables.
  encodings();
  return urlEncoding().percentEncodeAfterEncoding(charset, query, ` "#'<>`);
}

/** A name or a value as `application/x-www-form-urlencoded` has it (URL §5.2). */
export function percentEncodeFormField(text: string, charset: string): string {
  encodings();
  return urlEncoding().percentEncodeAfterEncoding(charset, text, ' !"#$%&\'()+,/:;<=>?@[\\]^`{|}~', true);
}
