// The record of a URL, and one table of its fields. To add a field, give it a line in `PageRecord` and a row in `FIELDS`.
import type { Settings } from './options/settings.js';
import type { Link, MalformedLink, PageMeta } from './page/reading.js';
import type { Failure } from './policy/failure.js';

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
  error?: Failure;
  /** Present on an asset, and on an outside link that was only checked. */
  role?: 'asset' | 'check';
  /** Of the body after decompression. */
  digest?: string;
  etag?: string;
  lastModified?: string;
  /** The URL that the page or its headers name as its canonical one. */
  canonical?: string;
  /** The page or its headers ask search engines not to index it. */
  noindex?: true;
  /** A check for robots, such as a CAPTCHA, answered in place of an outside link or an asset. */
  challenge?: true;
  /** The count of each `find` pattern. */
  matches?: Record<string, number>;
  /** A regular expression ran out of its budget on this page, so `matches` are lower bounds. */
  matchesCut?: true;
  snippets?: string[];
  links?: string[];
  text?: string;
  markdown?: string;
  /** With `meta`: what the page says about itself. */
  meta?: PageMeta;
  /** What `select` took, or what `onPage` returned. */
  data?: Data;
  /** With `since`: how the page differs from the earlier job's. */
  change?: 'new' | 'changed' | 'unchanged';
  /** The gzip member that holds the response, in the job's `warc` folder. */
  warc?: { file: string; offset: number; length: number };
  /** With `render` and `warc`: the same for the page as its scripts left it. */
  renderedWarc?: { file: string; offset: number; length: number };
  /** With `screenshot`: the path of the PNG file, inside the job's directory. */
  screenshot?: string;
  /** The fields of this record that are incomplete, because the page passed a limit. */
  truncated?: string[];
}

export type FieldName = keyof PageRecord;

interface Field<Value> {
  /**
   * Where the value comes from. A `reading` field is copied from the reader's field of the same name. After a 304, the
   * `response` and `reading` fields are kept from the earlier job's record.
   */
  from: 'visit' | 'response' | 'reading';
  /** Whether a job with these settings has the field. By default every job has. */
  when?: (settings: Settings) => boolean;
  /** False if a CSV export has no column for it. */
  column?: false;
  /** Roughly how many bytes it holds in memory. Only fields that can be large say. */
  weight?: (value: Value) => number;
}

const searches = ({ find }: Settings): boolean => find.length > 0;
const jsonLength = (value: unknown): number => JSON.stringify(value).length;
const lengthOf = (text: string): number => text.length;

/** In the order of a CSV export's columns. New fields go last, since programs may count on that order. */
const FIELDS: { [Name in FieldName]-?: Field<NonNullable<PageRecord[Name]>> } = {
  url: { from: 'visit' },
  depth: { from: 'visit' },
  via: { from: 'visit' },
  outcome: { from: 'visit' },
  status: { from: 'response' },
  contentType: { from: 'response' },
  charset: { from: 'reading' },
  bytes: { from: 'response' },
  title: { from: 'reading' },
  fetchedAt: { from: 'visit' },
  durationMs: { from: 'visit' },
  attempts: { from: 'visit' },
  redirect: { from: 'visit' },
  error: { from: 'visit' },
  role: { from: 'visit' },
  digest: { from: 'response' },
  etag: { from: 'response' },
  lastModified: { from: 'response' },
  change: { from: 'visit', when: ({ since }) => since !== undefined },
  matches: { from: 'reading', when: searches },
  matchesCut: { from: 'reading', when: searches, column: false },
  snippets: { from: 'reading', when: searches },
  data: { from: 'reading', weight: jsonLength },
  links: { from: 'visit', when: ({ links }) => links, weight: (links) => 80 * links.length },
  text: { from: 'reading', when: ({ text }) => text, weight: lengthOf },
  markdown: { from: 'reading', when: ({ markdown }) => markdown, weight: lengthOf },
  warc: { from: 'visit', when: ({ warc }) => warc, column: false },
  method: { from: 'visit' },
  requestBody: { from: 'visit', weight: lengthOf },
  canonical: { from: 'reading' },
  noindex: { from: 'reading' },
  truncated: { from: 'reading' },
  meta: { from: 'reading', when: ({ meta }) => meta, weight: jsonLength },
  challenge: { from: 'visit', column: false },
  renderedWarc: { from: 'visit', column: false },
  screenshot: { from: 'visit', when: ({ screenshot }) => screenshot },
};

const ROWS = Object.entries(FIELDS) as [FieldName, Field<unknown>][];
const HEAVY_ROWS = ROWS.filter(([, field]) => field.weight);
const BASE_WEIGHT = 400;

const fieldsOf = (settings: Settings, wanted: (field: Field<unknown>) => boolean): FieldName[] =>
  ROWS.filter(([, field]) => wanted(field) && (field.when?.(settings) ?? true)).map(([name]) => name);

/** The fields that a CSV export of such a job has a column for. */
export const columnFields = (settings: Settings): FieldName[] => fieldsOf(settings, ({ column }) => column !== false);

/** The fields that such a job copies from a page's reading. */
export const readingFields = (settings: Settings): FieldName[] => fieldsOf(settings, ({ from }) => from === 'reading');

/** The fields that such a job keeps from the earlier record after a 304. */
export const carriedFields = (settings: Settings): FieldName[] => fieldsOf(settings, ({ from }) => from !== 'visit');

/** The named fields of `source` that have a value. */
export function pickFields(source: object, names: readonly FieldName[]): Partial<PageRecord> {
  const picked: Record<string, unknown> = {};
  for (const name of names) {
    const value = (source as Record<string, unknown>)[name];
    if (value !== undefined) picked[name] = value;
  }
  return picked;
}

/** Roughly how many bytes a record holds in memory. */
export function weightOf(record: PageRecord): number {
  let bytes = BASE_WEIGHT;
  for (const [name, field] of HEAVY_ROWS) if (record[name] !== undefined) bytes += field.weight!(record[name]);
  return bytes;
}

/** What reports and recrawls need to know of a page beyond its record. */
export interface PageNotes {
  links: Link[];
  malformed?: MalformedLink[];
  anchors?: string[];
  nofollow?: true;
  /** Of a redirect: its target has a fragment, which takes the place of a link's. */
  setsFragment?: true;
}

/** A page that another try might mend: it failed, or ended on 408, 429 or 5xx. */
export const isProblem = ({ outcome, status = 0 }: PageRecord): boolean =>
  outcome === 'failed' || status === 408 || status === 429 || status >= 500;

export const isSuccess = (status: number | undefined): boolean => status !== undefined && status >= 200 && status < 300;
