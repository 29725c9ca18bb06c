// The report's lists of the pages that are new, changed or gone. They are those that `diff` gives.
import { DraglineError } from '../../../base/errors.js';
import type { PageRecord } from '../../../record.js';
import type { Summary } from '../../../store/summary.js';
import { Changes, isOfPage } from '../../changes/changes.js';
import type { Gone } from '../../changes/fates.js';
import type { OpenedJob } from '../../opened-job.js';
import { readRecords } from '../../records.js';
import type { Listing } from './listing.js';

export type ChangedPage = Pick<PageRecord, 'url' | 'title'> & { change: 'new' | 'changed' };

export interface Comparison {
  earlierJob: string;
  new: number;
  changed: number;
  unchanged: number;
  /** How many of the earlier job's URLs this one could not reach, or did not request, as when it is unfinished. */
  undecided: number;
  /** Why the earlier job could not be read. Nothing is then known to be gone. */
  problem?: string;
}

export async function findChanges(
  job: OpenedJob,
  summary: Summary,
  lists: { changes: Listing<ChangedPage>; gone: Listing<Gone> },
): Promise<Comparison> {
  const comparison: Comparison = { earlierJob: job.settings.since!, undecided: 0, new: 0, changed: 0, unchanged: 0 };
  function add({ url, title, change }: PageRecord): void {
    comparison[change!]++;
    if (change === 'new' || change === 'changed') lists.changes.add(`${change} ${url}`, { url, title, change });
  }
  let changes: Changes;
  try {
    changes = await Changes.open(job, summary);
  } catch (error) {
    if (!(error instanceof DraglineError)) throw error;
    // The records' own marks are then all that is known.
    for await (const records of readRecords(job))
      for (const record of records) if (record.change && record.role !== 'check') add(record);
    return { ...comparison, problem: error.kind === 'usage' ? 'It is no longer there.' : error.message };
  }
  try {
    for await (const batch of changes) {
      for (const each of batch.filter(isOfPage)) {
        if (each.change === 'gone') lists.gone.add(each.gone.url, each.gone);
        else add(each.record);
      }
    }
  } finally {
    await changes.close();
  }
  const { unchanged, undecided, unsought } = changes.counts;
  return { ...comparison, unchanged, undecided: undecided + unsought };
}
