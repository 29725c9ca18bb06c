// A seed as people type or paste it. A problem names its cause, and never repeats a password or a control character.
import { unescape } from 'node:querystring';
import { formatCount } from '../base/units.js';
import { routeIn } from './identity.js';
import { withoutPassword } from './secrets.js';

export interface ParsedSeed {
  /** In WHATWG form, without fragment or credentials. */
  url: string;
  /** `user:password`, decoded. */
  credentials?: string;
  /** It names this machine and had no scheme. Such a server often has no TLS, so `https://` is only a first guess. */
  mayBeHttp?: true;
}

const MAX_LENGTH = 4096;
const SHOWN_LENGTH = 100;

/** Copying from documents brings these along. Joiners belong to some scripts' words, so they go only at the ends. */
const INVISIBLE = /[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]|^[\u200c\u200d]|[\u200c\u200d]$/g;
/** Schemes that have no `//`, and so could be taken for `user:password@host` or `host:port`. */
const OTHER_SCHEME = /^(?:([a-z][a-z\d+-]*):\/\/|(mailto|tel|sms|sip|data|javascript|about|file|ftp|urn|blob|news):)/i;
const FILE_PATH = /^(?:\/(?!\/)|\.{1,2}[/\\]|~|\\|[a-z]:[/\\])/i;
/** None of these is a top-level domain. */
const FILE_NAME = /\.(?:txt|csv|tsv|xlsx?|ods|jsonl?|xml|html?|php|aspx?|pdf|docx?|png|jpe?g|gif|svg|webp|gz|lst)$/;
const LOOPBACK = /^(?:(?:.+\.)?localhost\.?|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1\])$/;
const HOST_NAME = /^(?:[\w-]+(?:\.[\w-]+)*\.?|\[.*\])$/;

/** Without the invisible characters, quotes or angle brackets that came with it. */
export function bareSeed(text: string): string {
  const trimmed = (/[^ -~]/.test(text) ? text.trim().replace(INVISIBLE, '') : text).trim();
  if (/^["'<\u2018\u201c]/.test(trimmed)) return trimmed.replace(/^.|["'>\u2019\u201d]$/g, '').trim();
  return trimmed.endsWith('"') && trimmed.indexOf('"') === trimmed.length - 1 ? trimmed.slice(0, -1) : trimmed;
}

export function parseSeed(text: string): ParsedSeed | { problem: string } {
  const bare = bareSeed(text);
  if (bare === '') return { problem: 'the URL is empty' };
  const seed = bare.length > MAX_LENGTH ? TOO_LONG : seedOrFault(bare);
  return typeof seed === 'string' ? { problem: `${shown(bare)} ${seed}` } : seed;
}

/** The `#/` route that `parseSeed` drops, or ''. */
export function routeOfSeed(text: string): string {
  const hashAt = text.indexOf('#');
  return hashAt < 0 ? '' : routeIn(new URL(bareSeed(text.slice(hashAt)), 'http://host/').hash);
}

const TOO_LONG = `is longer than ${formatCount(MAX_LENGTH)} characters`;

function seedOrFault(text: string): ParsedSeed | string {
  if (/[\0-\x1f\x7f]/.test(text)) return 'is not a URL: it holds a tab, a line break or a control character';
  const hasScheme = /^https?:/i.test(text);
  if (!hasScheme) {
    const scheme = OTHER_SCHEME.exec(text);
    if (FILE_PATH.test(text)) return 'is a path, not a URL: give a whole address, or a file of URLs with --seeds';
    if (scheme) return `has the scheme ${scheme[1] ?? scheme[2]}:, but only http and https can be crawled`;
  }
  const url = URL.parse(hasScheme ? text : `https://${text}`);
  if (!url || !HOST_NAME.test(url.hostname)) return 'is not a URL: its host name or port is not valid';
  if (/^https?$/.test(url.hostname)) return 'is not a URL: it must start with http:// or https://, once';
  const fault = hasScheme ? undefined : faultWithoutScheme(text, url);
  if (fault) return fault;

  const credentials = url.username || url.password ? unescape(`${url.username}:${url.password}`) : undefined;
  if (credentials) url.username = url.password = '';
  const href = url.href.split('#', 1)[0]!;
  if (href.length > MAX_LENGTH) return `${TOO_LONG} once it is escaped`;
  const mayBeHttp = !hasScheme && LOOPBACK.test(url.hostname);
  return { url: href, ...(credentials && { credentials }), ...(mayBeHttp && { mayBeHttp }) };
}

/** Nearly any word or number makes a valid URL behind `https://`, so more is asked of one that has no scheme. */
function faultWithoutScheme(text: string, { hostname, username, password }: URL): string | undefined {
  if (username && !password) return 'is an e-mail address, not a URL';
  if (FILE_NAME.test(hostname)) return 'is a file name, not a URL: give a file of URLs with --seeds';
  if (/^[\d.]+$/.test(hostname)) return text.includes(hostname) ? undefined : 'is a number, not a URL';
  const isDomain = /\.[a-z][a-z\d-]+\.?$/.test(hostname);
  const hasPort = /:\d+(?:[/?#]|$)/.test(text);
  if (isDomain || hasPort || hostname === 'localhost' || hostname.startsWith('[')) return undefined;
  return 'is not a URL: if it is a host name, put http:// or https:// before it';
}

function shown(text: string): string {
  const safe = withoutPassword(text);
  const at = safe.lastIndexOf('@');
  if (at > 0 && /:(?!\/\/)/.test(safe.slice(0, at))) return 'the text (not shown, as it may hold a password)';
  const cut = safe.length > SHOWN_LENGTH ? `${safe.slice(0, SHOWN_LENGTH)}…` : safe;
  return `"${cut.replace(/\p{Cc}/gu, ' ')}"`;
}
