// A Netscape cookies.txt, as curl, wget, browser extensions, editors and spreadsheets save it.
// Its contents are secret: a message gives a line's number and never its text.
import { domainToASCII } from 'node:url';
import { fileProblem, usageError } from '../../base/errors.js';
import { readUserFile } from '../../base/user-file.js';
import { withoutBrackets } from '../../policy/identity.js';

export interface StoredCookie {
  /** Name and value are latin1, as in a header. */
  name: string;
  value: string;
  /** In lower case, with no leading dot and no brackets. */
  domain: string;
  isHostOnly: boolean;
  path: string;
  isSecure: boolean;
  cameByHttps?: true;
  /** Hidden from scripts. */
  isHttpOnly?: true;
  /** It said `SameSite=None`. As in Chromium, any other stays out of a request that another site's page makes. */
  isCrossSite?: true;
  expiresAt: number;
  /** When it was last set or sent. */
  usedAt?: number;
}

const COLUMNS = 'domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value, with tabs between';
const FLAG = /^(?:true|false)$/i;

/** A header holds bytes, and text in one is sent as UTF-8. */
const headerBytes = (text: string): string => Buffer.from(text).toString('latin1');

/** A spreadsheet may put quotes round every column. Elsewhere they are part of a cookie's value. */
function unquoted(line: string): string {
  if (!/^\ufeff?"/.test(line)) return line;
  const unquote = (column: string): string => column.replace(/"(.*)"/, '$1').replaceAll('""', '"');
  return line.split('\t').map(unquote).join('\t');
}

function columnsOf(line: string): string[] {
  const tabbed = line.split('\t').map((column) => column.replace(/^ +|(?<! ) +$/g, ''));
  if (tabbed.length >= 6) return tabbed;
  // Copying from a terminal or a web page turns tabs into spaces.
  return /^(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)[ \t]*(.*)$/.exec(line)?.slice(1) ?? [];
}

function cookieOf(line: string): StoredCookie | undefined {
  const [site = '', subdomains = '', path = '', secure = '', expiry = '', name, value = '', ...rest] = columnsOf(line);
  // wget writes the port after the host.
  const host = withoutBrackets(site.replace(/^\./, '').replace(/^(\[.*]|[^:]*):\d+$/, '$1'));
  const domain = host.includes(':') ? host.toLowerCase() : domainToASCII(host);
  const seconds = Number(expiry);
  if (!domain || name === undefined || !FLAG.test(subdomains) || !FLAG.test(secure)) return undefined;
  if (Number.isNaN(seconds) || rest.some(Boolean)) return undefined;
  return {
    name: headerBytes(name),
    value: headerBytes(value),
    domain,
    isHostOnly: subdomains.toLowerCase() === 'false' && !site.startsWith('.'),
    path: path || '/',
    isSecure: secure.toLowerCase() === 'true',
    expiresAt: seconds > 0 ? seconds * 1000 : Infinity,
  };
}

/** Throws a usage error if the file cannot be read, has a line that is no cookie or comment, or has only expired cookies. */
export function readCookiesFile(path: string): StoredCookie[] {
  let text: string;
  try {
    text = readUserFile(path);
  } catch (error) {
    throw usageError(`Cannot read --cookies ${path}: ${fileProblem(error)}.`);
  }
  if (/^\s*(?:\[\s*[{\]]|\{)/.test(text))
    throw usageError(`--cookies ${path} is JSON. Export the cookies in the Netscape format (cookies.txt) instead.`);
  if (text.trim() === '') throw usageError(`--cookies ${path} is empty. Export the cookies again.`);
  const cookies = text.split(/\r*\n|\r/).flatMap((spelt, n): StoredCookie[] => {
    // Files that were joined have a byte order mark, or DOS's end-of-file mark, at the start of a later line.
    const line = unquoted(spelt)
      .replace(/^[\ufeff \t\x1a]*(?:#HttpOnly_)?/i, '')
      .replace(/(?<![ \t])[ \t]+$/, '');
    if (line === '' || line.startsWith('#')) return [];
    const cookie = cookieOf(line);
    if (!cookie) throw usageError(`Line ${n + 1} of --cookies ${path} is not a cookie. A line holds ${COLUMNS}.`);
    return [/#HttpOnly_/i.test(spelt) ? { ...cookie, isHttpOnly: true } : cookie];
  });
  // The crawl would quietly fetch what a stranger sees.
  if (cookies.length > 0 && cookies.every(({ expiresAt }) => expiresAt <= Date.now()))
    throw usageError(`Every cookie in --cookies ${path} has expired. Log in with your browser, and export them again.`);
  return cookies;
}
