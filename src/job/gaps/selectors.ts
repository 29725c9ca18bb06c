// Which of a job's selectors have matched on no page.
import { nameOfEach, nameOfField, nameOfFollow, nameOfTable } from '../../page/selector-names.js';
import { isSuccess } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { readRecords } from '../records.js';

interface Selector {
  /** Its option, as it would be typed. */
  name: string;
  css: string;
  part?: 'data';
  /** Whether a record's `data` shows that it matched. Absent if a record cannot show that. */
  shownBy?: (data: unknown) => boolean;
}

const hasValue = (value: unknown): boolean => (Array.isArray(value) ? value.length > 0 : (value ?? null) !== null);

function selectorsOf({ settings: { follow, each, select, table } }: OpenedJob): Selector[] {
  const selectors: Selector[] = (typeof follow === 'object' ? follow : []).map((css) => ({
    name: nameOfFollow(css),
    css,
  }));
  if (each !== undefined) selectors.push({ name: nameOfEach(each), css: each, part: 'data', shownBy: hasValue });
  if (table !== undefined) selectors.push({ name: nameOfTable(table), css: table, part: 'data', shownBy: hasValue });
  for (const [key, css] of Object.entries(select)) {
    const shownBy = (data: unknown): boolean =>
      [data].flat().some((row) => hasValue((row as Record<string, unknown> | undefined)?.[key]));
    selectors.push({ name: nameOfField(key, css), css, part: 'data', shownBy });
  }
  return selectors;
}

export async function unmatchedSelectors(job: OpenedJob, { counts, statuses, state }: Summary): Promise<Selector[]> {
  if (!Object.keys(statuses).some((status) => isSuccess(Number(status)))) return [];
  let unmatched = selectorsOf(job).filter(({ name }) => !Object.hasOwn(counts, `matched ${name}`));
  if (!counts.notModified) return unmatched;
  // A page that answered 304 was not read, so only its record can show a match. This ends at the first that does.
  unmatched = unmatched.filter(({ shownBy }) => shownBy);
  if (unmatched.length === 0 || state === 'running') return [];
  for await (const batch of readRecords(job)) {
    const data = batch.map((record) => record.data);
    unmatched = unmatched.filter(({ shownBy }) => !data.some(shownBy!));
    if (unmatched.length === 0) break;
  }
  return unmatched;
}
