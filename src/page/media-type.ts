// What kind of thing a response is: by its Content-Type as Chromium reads it, or else by its first bytes.
import { BODY_FORMATS, type BodyFormat, type BodyFormatRow } from './formats/table.js';
import type { PageSource, ReadSettings } from './reading.js';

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

const isUnknown = (essence: string | undefined): boolean =>
  essence === undefined || essence === 'unknown/unknown' || essence === 'application/unknown';

const SNIFFED_BYTES = 1024;
/** The tags of MIME Sniffing §7.1. Like Chromium, this takes any name that starts as one of them does. */
const HTML_START = /^[\t\n\f\r ]*<(?:!doctype html|!--|html|head|script|iframe|h1|div|font|table|style|title|a|b|p)/i;
const XHTML_ROOT = /<html\s[^>]*http:\/\/www\.w3\.org\/1999\/xhtml/;
const BINARY = /[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]|^(?:%PDF-|%!PS-Adobe-|GIF8[79]a|\xff\xd8\xff|ID3)/;

const startOf = (body: Buffer): string => body.toString('latin1', 0, SNIFFED_BYTES).replace(/^\xef\xbb\xbf/, '');

/** For a body whose label says nothing, or says XML, which may be XHTML. */
function sniffedFormat(essence: string | undefined, start: string): BodyFormat | 'other' {
  if (isXml(essence) || start.startsWith('<?xml')) {
    if (XHTML_ROOT.test(start)) return 'xhtml';
    return essence === 'application/xml' ? 'other' : 'text';
  }
  if (HTML_START.test(start)) return 'html';
  if (/^(?:\xff\xfe|\xfe\xff)/.test(start))
    return HTML_START.test(start.slice(2).replaceAll('\0', '')) ? 'html' : 'text';
  return BINARY.test(start) ? 'other' : 'text';
}

/** The formats that a crawl's options ask for, and which of them a response is in. */
export class Formats {
  private readonly rows: [BodyFormat, BodyFormatRow][];

  constructor(options: Partial<Pick<ReadSettings, 'assets' | 'embeds' | 'pdf' | 'office'>>) {
    this.rows = [...BODY_FORMATS].filter(([, { option }]) => option === undefined || options[option]);
  }

  get wanted(): BodyFormat[] {
    return this.rows.map(([format]) => format);
  }

  /** Whether a body with this Content-Type may be in one of the formats. */
  mayRead(contentType: string | undefined, url: string): boolean {
    const essence = mediaTypeOf(contentType);
    if (isUnknown(essence) || isXml(essence)) return true;
    return this.rows.some(([, row]) => row.mediaTypes.test(essence!) || mayBeVague(row, essence, url));
  }

  /** Returns `other` for a response that is in none of the formats. */
  of({ url, headers, body }: PageSource): BodyFormat | 'other' {
    const essence = mediaTypeOf(headers['content-type']);
    for (const [format, row] of this.rows) {
      if (essence !== undefined && row.mediaTypes.test(essence)) return format;
      if (mayBeVague(row, essence, url) && (row.vague!.start?.test(startOf(body)) ?? true)) return format;
    }
    return isUnknown(essence) || isXml(essence) ? sniffedFormat(essence, startOf(body)) : 'other';
  }
}

const mayBeVague = ({ vague }: BodyFormatRow, essence: string | undefined, url: string): boolean =>
  vague !== undefined && (isUnknown(essence) || vague.mediaTypes.test(essence!)) && (vague.urls?.test(url) ?? true);

const ALWAYS_READ = new Formats({});

/** Whether a body of this type may have links or text in a crawl with neither assets nor documents. */
export const isReadable = (contentType: string | undefined): boolean => ALWAYS_READ.mayRead(contentType, '');

/** The format of a body in a crawl with neither assets nor documents. */
export const formatOf = (contentType: string | undefined, body: Buffer, url = ''): BodyFormat | 'other' =>
  ALWAYS_READ.of({ url, headers: { 'content-type': contentType }, body });
