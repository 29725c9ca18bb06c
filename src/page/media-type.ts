// What kind of thing a response is: by its Content-Type as Chromium reads it, or else by its first bytes.
import { FORMATS, type Format } from './formats/table.js';

export interface ContentType {
  /** The type in lower case, without parameters. */
  readonly essence?: string | undefined;
  /** The label as the server gave it. */
  readonly charset?: string | undefined;
}

/** One of the header's values: up to a comma that is not in quotes. */
const VALUE = /(?:[^,"]|"(?:[^"\\]|\\[^])*"?)+/g;
const PARAMETER = /;[\t ]*([^;=]*)(?:=[\t ]*(?:"((?:[^"\\]|\\[^])*)"?|([^;]*)))?/g;
const MAX_HEADER_LENGTH = 4096;

/** Most responses of a crawl have the same header as the one before. */
let last: { header: string | undefined; parsed: ContentType } = { header: undefined, parsed: {} };

/** Of several values the last valid one wins, and keeps an earlier charset if the type is the same (Fetch §3.5). */
export function parseContentType(header: string | undefined): ContentType {
  if (header === last.header) return last.parsed;
  let parsed: ContentType = {};
  for (const value of header?.slice(0, MAX_HEADER_LENGTH).match(VALUE) ?? []) {
    const essence = /^[\t ]*([^\t ;(]*)/.exec(value)![1]!.toLowerCase();
    if (!essence.includes('/') || essence === '*/*') continue;
    const [, , quoted, bare] =
      [...value.matchAll(PARAMETER)].find(([, name]) => name!.toLowerCase() === 'charset') ?? [];
    const charset = quoted?.replace(/\\([^])/g, '$1') ?? bare?.trim();
    parsed = { essence, charset: charset || (essence === parsed.essence ? parsed.charset : undefined) };
  }
  last = { header, parsed };
  return parsed;
}

/** The type in lower case, without parameters. */
export const mediaTypeOf = (contentType: string | undefined): string | undefined =>
  parseContentType(contentType).essence;

const isXml = (essence: string | undefined): boolean => essence === 'application/xml' || essence === 'text/xml';

/** Returns undefined where the body must decide: the label says nothing, or says XML, which may be XHTML. */
function labelledFormat(essence: string | undefined): Format | 'other' | undefined {
  if (essence === undefined || essence === 'unknown/unknown' || essence === 'application/unknown') return undefined;
  if (isXml(essence)) return undefined;
  for (const [format, { mediaTypes }] of FORMATS) if (mediaTypes.test(essence)) return format;
  return 'other';
}

/** Whether a body of this type may have links or text. */
export const isReadable = (contentType: string | undefined): boolean =>
  labelledFormat(mediaTypeOf(contentType)) !== 'other';

const SNIFFED_BYTES = 1024;
/** The tags of MIME Sniffing §7.1. Like Chromium, this takes any name that starts as one of them does. */
const HTML_START = /^[\t\n\f\r ]*<(?:!doctype html|!--|html|head|script|iframe|h1|div|font|table|style|title|a|b|p)/i;
const XHTML_ROOT = /<html\s[^>]*http:\/\/www\.w3\.org\/1999\/xhtml/;
const BINARY = /[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]|^(?:%PDF-|%!PS-Adobe-|GIF8[79]a|\xff\xd8\xff|ID3)/;

/** Returns `other` for a response that no reader takes. */
export function formatOf(essence: string | undefined, body: Buffer): Format | 'other' {
  const labelled = labelledFormat(essence);
  if (labelled !== undefined) return labelled;
  const start = body.toString('latin1', 0, SNIFFED_BYTES).replace(/^\xef\xbb\xbf/, '');
  if (isXml(essence) || start.startsWith('<?xml')) {
    if (XHTML_ROOT.test(start)) return 'xhtml';
    return essence === 'application/xml' ? 'other' : 'text';
  }
  if (HTML_START.test(start)) return 'html';
  if (/^(?:\xff\xfe|\xfe\xff)/.test(start))
    return HTML_START.test(start.slice(2).replaceAll('\0', '')) ? 'html' : 'text';
  return BINARY.test(start) ? 'other' : 'text';
}
