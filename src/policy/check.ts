// What `dragline check` adds to a crawl's rules: targets to ignore, staying offline, and the URLs of a checked folder.
// The crawl and the report both decide by these, so that what is not requested is not reported either.
import { unescape } from 'node:querystring';
import type { Target } from './candidate.js';
import { hostOf, identityOf, pathOf, portOf } from './identity.js';
import { compilePattern } from './pattern.js';

export interface CheckedFolder {
  /** Absolute. */
  path: string;
  /** Where its files are taken to be served. It ends in `/`. */
  baseUrl: string;
  /** Its pages named `baseUrl`, and not the user. So that host gets no secret, and may not be a private one. */
  isBaseGuessed?: true;
  /** Present if it is a repository and no built site: the files and folders in it whose Markdown is checked. */
  sources?: string[];
  /** What the report says first, about how the folder was read. */
  remarks?: string[];
}

export interface CacheChoice {
  /** Absolute. */
  path: string;
  /** A link that redirects has to be requested each time. */
  failsOnRedirects: boolean;
}

/** Saved with a job that `dragline check` began. */
export interface CheckSettings {
  /** RE2 patterns for targets that are neither requested nor reported. */
  ignore: string[];
  /** With `--offline`: the only hosts that may be asked, besides the folder. */
  onlyHosts?: string[];
  folder?: CheckedFolder;
  cache?: CacheChoice;
}

export interface CheckRefusal {
  admit: false;
  reason: 'ignored' | 'offline';
  rule: string;
}

/**
 * Links resolve only against an http or https URL, in Chromium too, so a folder with no `--base-url` has this one. No real
 * host has the name (RFC 6761 §6.4), and users see `nameOf` in its place.
 */
export const NO_BASE_URL = 'https://folder.invalid/';

export const hasAddress = (url: string): boolean => !url.startsWith(NO_BASE_URL);

/** What users call a URL: the URL itself, or the path of a file that has no real address. */
export function nameOf(url: string): string {
  if (hasAddress(url)) return url;
  const [, path, fragment] = /^([^?#]*)[^#]*(.*)$/.exec(url.slice(NO_BASE_URL.length))!;
  return (unescape(path!) || './') + fragment!;
}

export const LEADS_OUT = { code: 'outside-folder', message: 'The link leads out of the folder.' } as const;

/** `0.0.0.0` is what many development servers print as their address. */
export const isLoopback = (host: string): boolean =>
  /^(?:127(?:\.\d+){3}|0\.0\.0\.0|\[::1?\]|(?:.+\.)?localhost\.?)$/.test(host);

/** A host name without `www.`. */
export const siteOf = (url: string): string => hostOf(url).replace(/^www\./, '');

/**
 * Returns the path of `url` inside the folder, still escaped and without its query, or undefined if it lies elsewhere.
 * As with `--scope prefix`, the scheme and `www.` make no difference.
 */
export function pathInFolder(url: string, { baseUrl }: Pick<CheckedFolder, 'baseUrl'>): string | undefined {
  if (url.startsWith(baseUrl)) return url.slice(baseUrl.length).split('?', 1)[0];
  if (siteOf(url) !== siteOf(baseUrl) || !['', portOf(baseUrl)].includes(portOf(url))) return undefined;
  const path = pathOf(identityOf(url, [])).split('?', 1)[0]!;
  const base = pathOf(identityOf(baseUrl, []));
  return `${path}/`.startsWith(base) ? path.slice(base.length) : undefined;
}

/** The forms in which a user may have seen a URL, and so may have written a pattern for it. */
function spellingsOf(url: string, folder: CheckedFolder | undefined): string[] {
  const spellings = hasAddress(url) ? [url] : [];
  if (folder && url.startsWith(folder.baseUrl)) {
    const path = url.slice(folder.baseUrl.length);
    spellings.push(path, `/${path}`);
  }
  return url.includes('%') ? spellings.flatMap((spelling) => [spelling, unescape(spelling)]) : spellings;
}

/** Gives a function that returns the first of `sources` that matches a URL. */
export function compileIgnore(sources: readonly string[], folder?: CheckedFolder): (url: string) => string | undefined {
  const patterns = sources.map((source) => compilePattern(source, '--ignore'));
  if (patterns.length === 0) return () => undefined;
  return (url) => {
    const spellings = spellingsOf(url, folder);
    return patterns.find((pattern) => spellings.some((spelling) => pattern.test(spelling)))?.source;
  };
}

/** Whether `--offline` rules out a request. */
export const isOffline = (url: string, { onlyHosts, folder }: CheckSettings): boolean =>
  onlyHosts !== undefined && !onlyHosts.includes(siteOf(url)) && !(folder && pathInFolder(url, folder) !== undefined);

/** Gives a function that says why a URL is not to be requested, or returns undefined. */
export function compileCheck(check: CheckSettings): (target: Target) => CheckRefusal | undefined {
  const ignoredBy = compileIgnore(check.ignore, check.folder);
  return ({ url }) => {
    const source = ignoredBy(url);
    if (source !== undefined) return { admit: false, reason: 'ignored', rule: `it matches --ignore ${source}` };
    if (!isOffline(url, check)) return undefined;
    return { admit: false, reason: 'offline', rule: 'it is on another host, and the check was --offline' };
  };
}
