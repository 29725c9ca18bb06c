// The record of a URL. To add a field, give it a line in `PageRecord` and a row in kept.ts.
import type { Link, MalformedLink, PageMeta } from './page/reading.js';
import type { Novelty } from './policy/endless.js';
import { type Failure, isStandInCode } from './policy/failure.js';

/** What became of one URL. */
export interface PageRecord<Data = unknown> {
  /** As it was requested. */
  url: string;
  /** Absent for a GET. */
  method?: string;
  /** The text that was sent as the request's body. */
  requestBody?: string;
  /** Links from the nearest seed, by the shortest path known when the page was fetched. */
  depth: number;
  /** The page, redirect or sitemap that led here; absent for a seed. */
  via?: string;
  /** `fetched` is a whole HTTP response of any status. */
  outcome: 'fetched' | 'failed' | 'blocked';
  status?: number;
  /** Without parameters, in lower case. */
  contentType?: string;
  charset?: string;
  /** Of the body after decompression. */
  bytes?: number;
  title?: string;
  /** When the last try began, in ISO 8601. */
  fetchedAt: string;
  durationMs: number;
  attempts: number;
  /** Where a 3xx leads. The target gets a record of its own. */
  redirect?: string;
  /** In a checked folder: the line of `_redirects` that made the redirect. */
  ruleLine?: number;
  /** With `checkLinks` or `meta`: the page does nothing but refresh to this URL. */
  refreshesTo?: string;
  error?: Failure;
  /** Present on an asset, and on an outside link that was only checked. */
  role?: 'asset' | 'check';
  /** Of the body after decompression. */
  digest?: string;
  etag?: string;
  lastModified?: string;
  /** The request headers that the response's `Vary` names, in lower case, leaving out `accept-encoding`. */
  vary?: string[];
  /** The URL that the page or its headers name as its canonical one. */
  canonical?: string;
  /** The page or its headers ask search engines not to index it. */
  noindex?: true;
  /** A check for robots, such as a CAPTCHA, answered in place of the URL. */
  challenge?: true;
  /** The page asks for a password, so a redirect to it may mean that another page is closed to strangers. */
  passwordForm?: true;
  /** The count of each `find` pattern. */
  matches?: Record<string, number>;
  snippets?: string[];
  links?: string[];
  text?: string;
  markdown?: string;
  /** For each heading of `markdown` outside lists and quotations, the id that a fragment names it by, or ''. */
  headingIds?: string[];
  /** With `markdown`: the language that the page says it is in. */
  lang?: string;
  /** With `meta`: what the page says about itself. */
  meta?: PageMeta;
  /** What `select` took, or what `onPage` returned. */
  data?: Data;
  /** With `since`: how the page differs from the earlier job's. */
  change?: 'new' | 'changed' | 'unchanged';
  /** The gzip member that holds the response, in the job's `warc` folder. */
  warc?: { file: string; offset: number; length: number };
  /** With `warc`: the same for a rendered page as its scripts left it. */
  renderedWarc?: { file: string; offset: number; length: number };
  /** With `screenshot`: the path of the PNG file, inside the job's directory. */
  screenshot?: string;
  /** The fields of this record that are incomplete, because the page passed a limit. */
  truncated?: string[];
  /** The page was read as its scripts left it. */
  rendered?: true;
  /** The page is a shell that lacks its content: its scripts were not run, or could not load what they need. */
  unrendered?: true;
  /** Why the text of this document, or the media of this stream, is missing in whole or in part, as a sentence. */
  unread?: string;
  /** Of the page as its scripts left it. */
  renderedDigest?: string;
  /** In `pages()`: this round could not decide the page, so this is its last good copy, from an earlier one. */
  inherited?: true;
}

export type FieldName = keyof PageRecord;

/** The named fields of `source` that have a value. */
export function pickFields(source: object, names: readonly FieldName[]): Partial<PageRecord> {
  const picked: Record<string, unknown> = {};
  for (const name of names) {
    const value = (source as Record<string, unknown>)[name];
    if (value !== undefined) picked[name] = value;
  }
  return picked;
}

/** What reports and recrawls need to know of a page beyond its record. */
export interface PageNotes {
  links: Link[];
  malformed?: MalformedLink[];
  anchors?: string[];
  nofollow?: true;
  /** What the page brought, its links whose text was new, and the hashes that it was the first to show. */
  showed?: { novelty: Novelty; labelled?: string[] | undefined; hashes: number[] };
  /** Of a redirect: its target has a fragment, which takes the place of a link's. */
  setsFragment?: true;
  /** The page shows nothing. */
  blank?: true;
  /** The page, as its scripts left it, is only there for logging in. */
  loginPage?: true;
  /** The body, if that is JSON and the job keeps content but no archive. */
  json?: string;
}

/** A page that another try might mend: it failed, or ended on 408, 429 or 5xx. */
export const isProblem = ({ outcome, status = 0 }: PageRecord): boolean =>
  outcome === 'failed' || status === 408 || status === 429 || status >= 500;

/** Its `status`, even a 200, is that of an answer which was not the page. */
export const isStandIn = ({ error }: PageRecord): boolean => isStandInCode(error?.code);

export const isSuccess = (status: number | undefined): boolean => status !== undefined && status >= 200 && status < 300;
