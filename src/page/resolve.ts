// From a reference as a page spelt it to an absolute URL, by the WHATWG URL standard.
import { percentEncodeQuery } from '../base/charset.js';
import { detach } from './detach.js';

/**
 * Each reference costs as much as its base is long, so a huge base and many links would take quadratic time and memory.
 * A page may spend this much: a million links under a base of 100 characters.
 */
export const MAX_BASE_CHARACTERS = 100_000_000;

/** A query in these is sent as UTF-8 (Encoding §4.3). */
const UTF8_QUERIES = new Set(['utf-8', 'utf-16le', 'utf-16be', 'replacement']);

export const hasUtf8Queries = (charset: string): boolean => UTF8_QUERIES.has(charset);

/** Takes any scheme and keeps the fragment. The query is encoded in the page's charset, as a browser does it. */
export function parseUrl(href: string, base: string, charset = 'utf-8'): URL | undefined {
  try {
    return new URL(hasUtf8Queries(charset) ? href : withEncodedQuery(href, charset), base);
  } catch {
    return undefined;
  }
}

function withEncodedQuery(href: string, charset: string): string {
  const [, before, query, after] = /^([^?#]*\?)([^#]*)([^]*)$/.exec(href) ?? [];
  if (query === undefined || !/[^\0-\x7f]/.test(query)) return href;
  let end = query.length;
  if (after === '') while (query.charCodeAt(end - 1) <= 0x20) end--;
  return before + percentEncodeQuery(query.slice(0, end).replace(/[\t\n\r]/g, ''), charset) + after;
}

/** The absolute URL without credentials or fragment. Returns undefined if it is not a valid http(s) URL. */
export function resolveUrl(href: string, base: string, charset?: string): string | undefined {
  const url = parseUrl(href, base, charset);
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') return undefined;
  if (url.username || url.password) url.username = url.password = '';
  const hash = url.href.indexOf('#');
  return hash < 0 ? url.href : url.href.slice(0, hash);
}

const SEGMENT = String.raw`(?!\.|%2[eE])[\w!$%&()*+,.;=@~-]*`;
const PATH_AND_QUERY = String.raw`${SEGMENT}(?:/${SEGMENT})*(?:\?[\w!$%&()*+,./:;=?@~-]*)?$`;
/** After any `../` at its start, it has no dot segment and nothing to escape. */
const PLAIN_PATH = new RegExp(String.raw`^(?!//|\?)(?:\.\./)*${PATH_AND_QUERY}`);
/** Its host is a name in lower case: no address, no Punycode, no port. */
const PLAIN_URL = new RegExp(String.raw`^https?://(?:(?!xn--)[a-z\d-]+\.)*(?!xn--)[a-z][a-z\d-]*/${PATH_AND_QUERY}`);
const ORIGIN = /^https?:\/\/[^/@]*(?=\/)/;

/**
 * `resolveUrl` for the references of one page. Most are spelt as `URL` would leave them, and such a path is only
 * appended to the base's origin or to one of its directories, which takes far less time than parsing it.
 */
export function resolverFor(base: string, charset: string): (href: string) => string | undefined {
  const origin = ORIGIN.exec(base)?.[0];
  const directory = base.slice(0, base.lastIndexOf('/', base.search(/[?#]|$/) - 1) + 1);
  let page: string | undefined;
  return (href) => {
    if (origin === undefined) return resolveUrl(href, base, charset);
    if (!PLAIN_PATH.test(href)) return PLAIN_URL.test(href) ? detach(href) : resolveUrl(href, base, charset);
    if (href === '') return (page ??= resolveUrl(href, base, charset));
    if (href[0] !== '.') return (href[0] === '/' ? origin : directory) + href;
    let [start, end] = [0, directory.length];
    for (; href[start] === '.'; start += '../'.length)
      end = Math.max(directory.lastIndexOf('/', end - 2), origin.length) + 1;
    return directory.slice(0, end) + href.slice(start);
  };
}

/** What a page's links are resolved against, given its first `base` element (HTML §4.2.3). */
export function baseUrl(href: string | undefined, fallback: string, charset: string): string {
  const url = href === undefined ? undefined : parseUrl(href, fallback, charset);
  return !url || url.protocol === 'data:' || url.protocol === 'javascript:' ? fallback : url.href;
}

/** Chromium escapes each byte of a header's URL as it stands, whether or not the bytes are UTF-8. */
export const escapeHighBytes = (latin1: string): string =>
  latin1.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);

/** Where a `Location` header, given as latin1, leads. An empty one is no redirect. */
export function resolveLocation(location: string, base: string): string | undefined {
  return /^[\t ]*$/.test(location) ? undefined : resolveUrl(escapeHighBytes(location), base);
}
