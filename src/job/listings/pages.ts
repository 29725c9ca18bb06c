// The pages behind a count, and the rows of pages, a bounded step at a time. Records have no index by status or word,
// so a step reads on from a position until it has enough or its time is up.
import { usageError } from '../../base/errors.js';
import { shorten } from '../../page/detach.js';
import { targetOfRecord } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import { flawOf } from '../../store/rules/flaws.js';
import { leavesPdfsUnread } from '../gaps/kinds.js';
import type { OpenedJob } from '../opened-job.js';
import { STEP_MS, type ScanStep, matching } from '../queues/scan.js';
import { elementsOf, rowOf } from '../rows.js';

const MAX_TEXT_LENGTH = 300;
const MAX_COLUMNS = 30;

/** A record without the parts that can be large. */
export interface PageRow extends Omit<PageRecord, (typeof LARGE_FIELDS)[number]> {
  rowCount: number;
  /** It is pending again, and this is what it answered before. */
  isQueued?: boolean;
}

/** A row that was scraped, with its values as short texts. */
export interface ShownRow {
  pageUrl: string;
  /** Its place among the page's rows. */
  index: number;
  cells: [column: string, text: string][];
}

/** A page must pass each of those that are given. */
export interface PageFilter {
  /** An RE2 pattern for the URL. */
  match?: string;
  /** A status such as `404`, a class such as `4xx`, the outcome `failed` or `blocked`, or `retried`. */
  answer?: string;
  /** A `find` pattern that the page has. */
  found?: string;
  hasMatches?: boolean;
  /** A kind of gap that a record shows. */
  gap?: string;
  after?: string;
}

const LARGE_FIELDS = ['links', 'text', 'markdown', 'headingIds', 'meta', 'data'] as const;

export function asRow(record: PageRecord): PageRow {
  const row = { ...record, title: record.title?.slice(0, MAX_TEXT_LENGTH), rowCount: elementsOf(record).length };
  for (const field of LARGE_FIELDS) delete row[field];
  return row;
}

export function shownRow({ url }: PageRecord, element: unknown, index: number): ShownRow {
  const { pageUrl, ...fields } = rowOf(element, url);
  const cells = Object.entries(fields)
    .slice(0, MAX_COLUMNS)
    .map(([column, value]): [string, string] => [
      shorten(column, MAX_TEXT_LENGTH),
      shorten(
        typeof value === 'object' && value ? JSON.stringify(value) : `${(value as string) ?? ''}`,
        MAX_TEXT_LENGTH,
      ),
    ]);
  return { pageUrl, index, cells };
}

function hasAnswer({ status, outcome, attempts }: PageRecord, answer: string): boolean {
  if (answer === 'retried') return attempts > 1;
  // Servers may send any three digits. Those past 599 are problems, as 5xx are.
  const statusClass = status && `${Math.min(Math.max(Math.floor(status / 100), 2), 5)}xx`;
  return answer === outcome || answer === String(status) || answer === statusClass;
}

function gapOf(job: OpenedJob, record: PageRecord): string | undefined {
  const flaw = flawOf(record);
  if (flaw === 'pdf') return leavesPdfsUnread(job) ? 'unread' : undefined;
  return flaw && record.outcome === 'blocked' ? 'blocked' : flaw;
}

/** A cursor is a record's position, and how many of its items have been given. */
function parseCursor(cursor = '0+0'): [start: number, given: number] {
  const [, start, given] = /^(\d{1,15})\+(\d{1,9})$/.exec(cursor) ?? [];
  if (start === undefined) throw usageError('That is not a cursor of the pages.');
  return [Number(start), Number(given)];
}

interface RecordScan<Row> {
  after: string | undefined;
  limit: number;
  /** The JSON of every wanted record holds this, so the others need not be parsed. */
  hint: string;
  itemsOf(record: PageRecord): unknown[];
  rowOf(record: PageRecord, item: unknown, index: number): Row;
}

async function scanRecords<Row>({ store }: OpenedJob, scan: RecordScan<Row>): Promise<ScanStep<Row>> {
  const [start, given] = parseCursor(scan.after);
  const giveUpAt = performance.now() + STEP_MS;
  const rows: Row[] = [];
  let scanned = 0;
  for await (const batch of store.records({ start })) {
    if (scanned > 0 && batch[0] && performance.now() > giveUpAt)
      return { rows, scanned, next: `${batch[0].position}+0` };
    for (const { json, position } of batch) {
      if (json.includes(scan.hint)) {
        const record = JSON.parse(json) as PageRecord;
        const items = scan.itemsOf(record);
        for (let index = position === start ? given : 0; index < items.length; index++) {
          if (rows.length === scan.limit) return { rows, scanned, next: `${position}+${index}` };
          rows.push(scan.rowOf(record, items[index], index));
        }
      }
      scanned++;
    }
  }
  return { rows, scanned };
}

export async function markQueued({ store, settings }: OpenedJob, rows: PageRow[]): Promise<PageRow[]> {
  const states = await store.lookUp(rows.map((row) => targetOfRecord(row, settings.ignoreParam)));
  return rows.map((row, n) => ({ ...row, isQueued: states[n]?.state === 'pending' }));
}

/** In the order in which they were recorded. */
export async function listPages(job: OpenedJob, filter: PageFilter, limit: number): Promise<ScanStep<PageRow>> {
  const { match, answer, found, hasMatches, gap, after } = filter;
  const isMatch = matching(match);
  const passes = (record: PageRecord): boolean =>
    (answer === undefined || hasAnswer(record, answer)) &&
    (found === undefined || (record.matches?.[found] ?? 0) > 0) &&
    (!hasMatches || Object.values(record.matches ?? {}).some((count) => count > 0)) &&
    (gap === undefined || gapOf(job, record) === gap) &&
    (!isMatch || isMatch(record));
  const step = await scanRecords(job, {
    after,
    limit,
    hint: /^\d{3}$|^[34]xx$/.test(answer ?? '') ? `"status":${answer!.replace('xx', '')}` : '',
    itemsOf: (record) => (passes(record) ? [record] : []),
    rowOf: asRow,
  });
  const rows = await markQueued(job, step.rows);
  // A URL that has been queued again counts only in the gap `pending`.
  return { ...step, rows: gap === undefined ? rows : rows.filter(({ isQueued }) => !isQueued) };
}

export function listRows(job: OpenedJob, { match, after }: PageFilter, limit: number): Promise<ScanStep<ShownRow>> {
  const isMatch = matching(match);
  const itemsOf = (record: PageRecord): unknown[] => (!isMatch || isMatch(record) ? elementsOf(record) : []);
  return scanRecords(job, { after, limit, hint: '"data":', itemsOf, rowOf: shownRow });
}
