// A flaw is what keeps a record from being the whole of its page, where another try would not help. The totals count
// the flaws of the URLs that are not pending, so that a job's gaps are known without reading its records.
import { isStream } from '../../policy/streams.js';
import { type PageRecord, isProblem, isSuccess } from '../../record.js';
import { addOrDrop } from '../summary.js';

/** The code with which the URL was blocked, `truncated`, or `pdf`, which is a flaw only if the job wants text and reads no PDFs. */
export type Flaw =
  | 'robots'
  | 'private-address'
  | 'not-archived'
  | 'needs-browser'
  | 'unrendered'
  | 'unread'
  | 'stream'
  | 'truncated'
  | 'pdf';

/** A URL has at most one, and a problem has none but `needs-browser`, which only the user can mend. Nothing is wanted of an outside link but its status. */
export function flawOf(record: PageRecord): Flaw | undefined {
  const { outcome, role, status, contentType, truncated, error } = record;
  if (error?.code === 'needs-browser') return error.code;
  if (role === 'check' || isProblem(record)) return undefined;
  if (outcome === 'blocked') return error!.code as Flaw;
  if (record.unrendered) return 'unrendered';
  if (record.unread !== undefined && isStream(record)) return 'stream';
  if (record.unread !== undefined && !role) return 'unread';
  if (truncated) return 'truncated';
  return contentType === 'application/pdf' && isSuccess(status) && !role ? 'pdf' : undefined;
}

/** Flaws are kept in the totals' `counts`, under names that start with this. */
export const FLAW_PREFIX = 'flaw ';

/** Adds to the count of the record's flaw, if it has one. */
export function countFlaw(counts: Record<string, number>, record: PageRecord | undefined, amount: number): void {
  const flaw = record && flawOf(record);
  if (flaw) addOrDrop(counts, FLAW_PREFIX + flaw, amount);
}
