// One table of what a job keeps of each page. It decides what the reader is asked for, which columns a CSV export has,
// and whether a recrawl may take a 304 for an answer: only if the earlier job kept all that this one does, at the same version.
import { isDeepStrictEqual } from 'node:util';
import type { ReadSettings } from './page/reading.js';
import { type Settings, keepsNotes, keepsRoutes, rendersAnyPage, readsPdfs, wantsText } from './options/settings.js';
import { selectsData } from './page/selector-names.js';
import type { FieldName, PageRecord } from './record.js';

interface Row<Value = unknown> {
  /**
   * Where the value comes from. A `reading` field is copied from the reader's field of the same name. All but the
   * `visit` fields come from the body or its headers, so after a 304 they are taken from the earlier job.
   */
  from: 'visit' | 'response' | 'reading';
  /** Raise it when the same page would now give another value, so that the next recrawl reads each page again. It starts at 1. */
  version?: number;
  /** Whether a job with these settings keeps it. By default every job does. */
  when?: (settings: Settings) => boolean;
  /** What it asks of the reader. */
  reader?: (settings: Settings) => Partial<ReadSettings>;
  /** Whether what one job kept will do for another. By default it will if both ask the same of the reader. */
  willDo?: (earlier: Settings, now: Settings) => boolean;
  /** Whether a CSV export has a column for it. By default it has if the job keeps it. */
  column?: boolean;
  /** Roughly how many bytes it holds in memory. Only fields that can be large say. */
  weight?: (value: Value) => number;
}

const searches = ({ find }: Settings): boolean => find.length > 0;
const jsonLength = (value: unknown): number => JSON.stringify(value).length;
const lengthOf = (text: string): number => text.length;

/** The order of a list of patterns or selectors does not count. */
const inOrder = (value: unknown): string | undefined =>
  JSON.stringify(value, (_, part: unknown) => (Array.isArray(part) ? (part as string[]).toSorted() : part));

function selectsAsMuch(earlier: Settings, { each, select, table }: Settings): boolean {
  if (earlier.each !== each || earlier.table !== table) return false;
  if (each !== undefined) return isDeepStrictEqual(earlier.select, select);
  return Object.entries(select).every(([name, css]) => earlier.select[name] === css);
}

/** The record's fields, in the order of a CSV export's columns. New ones go last, since programs may count on that order. */
const FIELDS: { [Name in FieldName]-?: Row<NonNullable<PageRecord[Name]>> } = {
  url: { from: 'visit' },
  depth: { from: 'visit' },
  via: { from: 'visit' },
  outcome: { from: 'visit' },
  status: { from: 'response' },
  contentType: { from: 'response' },
  charset: { from: 'reading' },
  bytes: { from: 'response' },
  title: { from: 'reading', version: 2 },
  fetchedAt: { from: 'visit' },
  durationMs: { from: 'visit' },
  attempts: { from: 'visit' },
  redirect: { from: 'visit' },
  error: { from: 'visit' },
  role: { from: 'visit' },
  digest: { from: 'response', reader: () => ({ digest: true }) },
  etag: { from: 'response' },
  lastModified: { from: 'response' },
  change: { from: 'visit', when: ({ since }) => since !== undefined },
  matches: {
    from: 'reading',
    version: 2,
    when: searches,
    reader: ({ find, regex, ignoreCase, word, in: where }) => ({
      find: { patterns: find, regex, ignoreCase, word, in: where },
    }),
  },
  snippets: { from: 'reading', when: searches },
  data: {
    from: 'reading',
    version: 2,
    when: selectsData,
    reader: ({ select, each, table }) => ({ select, each, table }),
    willDo: selectsAsMuch,
    // A program's handler gives data too.
    column: true,
    weight: jsonLength,
  },
  links: { from: 'visit', when: ({ links }) => links, weight: (links) => 80 * links.length },
  text: { from: 'reading', version: 2, when: ({ text }) => text, reader: ({ text }) => ({ text }), weight: lengthOf },
  markdown: {
    from: 'reading',
    version: 2,
    when: ({ markdown }) => markdown,
    reader: ({ markdown, content, drop }) => ({ markdown, content, drop }),
    weight: lengthOf,
  },
  warc: { from: 'visit', when: ({ warc }) => warc, column: false },
  method: { from: 'visit' },
  requestBody: { from: 'visit', weight: lengthOf },
  canonical: { from: 'reading' },
  noindex: { from: 'reading', reader: ({ robotsAgent }) => ({ robotsAgent }) },
  truncated: { from: 'reading' },
  meta: { from: 'reading', when: ({ meta }) => meta, reader: ({ meta }) => ({ meta }), weight: jsonLength },
  challenge: { from: 'visit', column: false },
  headingIds: { from: 'reading', when: ({ markdown }) => markdown, column: false },
  lang: { from: 'reading', when: ({ markdown }) => markdown, column: false },
  passwordForm: { from: 'visit', column: false },
  renderedWarc: { from: 'visit', column: false },
  screenshot: { from: 'visit', when: ({ screenshot }) => screenshot },
  renderedDigest: { from: 'visit', column: false },
  inherited: { from: 'visit', column: false },
  vary: { from: 'response', column: false },
  rendered: { from: 'visit', column: false },
  unrendered: { from: 'reading', column: false },
  unread: { from: 'reading', when: (settings) => wantsText(settings) || settings.assets, column: false },
  ruleLine: { from: 'visit', column: false },
  refreshesTo: { from: 'reading', when: ({ checkLinks, meta }) => checkLinks || meta, column: false },
};

const linkRules = (settings: Settings): Partial<ReadSettings> => ({
  follow: settings.follow || [],
  unsafeLinks: settings.loggedIn,
  // The routes on a rendered shell always count.
  routes: keepsRoutes(settings) && rendersAnyPage(settings),
});

/** What a job takes from a page that is no field of its record. */
const OTHERS: Record<string, Row> = {
  outlinks: {
    from: 'reading',
    version: 2,
    // Links' text nearly doubles the cost of reading a page, and an archive alone has no use for it.
    reader: (settings) => ({ ...linkRules(settings), linkDetails: keepsNotes({ ...settings, warc: false }) }),
    willDo: (earlier, now) =>
      inOrder(linkRules(earlier)) === inOrder(linkRules(now)) && (now.ignoreRobots || !earlier.ignoreRobots),
  },
  assets: {
    from: 'reading',
    version: 2,
    when: ({ assets }) => assets,
    // A check asks whether a frame or a playlist is there, and has no use for what it loads.
    reader: ({ assets, check }) => ({ assets, embeds: assets && check === undefined }),
  },
  check: {
    from: 'reading',
    when: ({ check }) => check !== undefined,
    reader: ({ check }) => (check ? { everyLinkElement: true, linkLines: check.folder !== undefined } : {}),
  },
  onePage: { from: 'visit', reader: ({ onePage }) => ({ onePage }) },
  anchors: {
    from: 'reading',
    when: ({ checkLinks }) => checkLinks,
    reader: ({ checkLinks }) => ({ anchors: checkLinks }),
  },
  pdf: { from: 'reading', version: 2, when: readsPdfs, reader: (settings) => ({ pdf: readsPdfs(settings) }) },
  office: {
    from: 'reading',
    when: wantsText,
    reader: (settings) => ({ office: settings.office && wantsText(settings) }),
  },
};

const FIELD_ROWS = Object.entries(FIELDS) as [FieldName, Row][];
const ROWS: [string, Row][] = [...FIELD_ROWS, ...Object.entries(OTHERS)];
const HEAVY_ROWS = FIELD_ROWS.filter(([, row]) => row.weight);
const BASE_WEIGHT = 400;

const isKept = ({ when }: Row, settings: Settings): boolean => when?.(settings) ?? true;

const VERSIONS = Object.fromEntries(
  ROWS.filter(([, { from }]) => from !== 'visit').map(([name, { version = 1 }]) => [name, version]),
);

/** A job whose pages were read by two versions of Dragline can vouch only for the older. 0 is for a row that one lacked. */
export const versionsAfterRun = (saved = VERSIONS): Record<string, number> =>
  Object.fromEntries(Object.entries(VERSIONS).map(([name, version]) => [name, Math.min(version, saved[name] ?? 0)]));

/** Whether an earlier job kept all that a job with the settings `now` takes from a response, or from reading it. */
export function keptAsMuch(earlier: Settings, now: Settings, from: 'response' | 'reading'): boolean {
  return ROWS.every(([name, row]) => {
    if (row.from !== from || !isKept(row, now)) return true;
    if (!isKept(row, earlier) || earlier.versions?.[name] !== VERSIONS[name]) return false;
    return row.willDo?.(earlier, now) ?? inOrder(row.reader?.(earlier)) === inOrder(row.reader?.(now));
  });
}

/** `hasHandler` says that a program's `onPage` will be given each page. */
export const readSettingsFor = (settings: Settings, hasHandler: boolean): ReadSettings =>
  Object.assign({ hasHandler }, ...ROWS.map(([, { reader }]) => reader?.(settings))) as ReadSettings;

const fieldsWhere = (wanted: (row: Row) => boolean): FieldName[] =>
  FIELD_ROWS.filter(([, row]) => wanted(row)).map(([name]) => name);

/** The fields that a CSV export of such a job has a column for. */
export const columnFields = (settings: Settings): FieldName[] =>
  fieldsWhere((row) => row.column ?? isKept(row, settings));

/** The fields that such a job copies from a page's reading. */
export const readingFields = (settings: Settings): FieldName[] =>
  fieldsWhere((row) => row.from === 'reading' && isKept(row, settings));

/** The fields that such a job takes from the earlier record after a 304. */
export const carriedFields = (settings: Settings): FieldName[] =>
  fieldsWhere((row) => row.from !== 'visit' && isKept(row, settings));

/** Roughly how many bytes a record holds in memory. */
export function weightOf(record: PageRecord): number {
  let bytes = BASE_WEIGHT;
  for (const [name, row] of HEAVY_ROWS) if (record[name] !== undefined) bytes += row.weight!(record[name]);
  return bytes;
}
