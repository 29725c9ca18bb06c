// The report's list of the URLs that worked in the earlier job and are gone from this one.
import { DraglineError } from '../../../base/errors.js';
import type { Summary } from '../../../store/summary.js';
import { type Gone, GoneFinder } from '../../changes/gone.js';
import type { OpenedJob } from '../../opened-job.js';
import { History } from '../../rounds.js';
import type { Listing } from './listing.js';

export interface Comparison {
  earlierJob: string;
  /** How many of the earlier job's URLs this one could not reach, or did not request, as when it is unfinished. */
  undecided: number;
  /** Why the earlier job could not be read. Nothing is then known to be gone. */
  problem?: string;
}

export async function findGone(
  job: OpenedJob,
  earlierJob: string,
  summary: Summary,
  gone: Listing<Gone>,
): Promise<Comparison> {
  let history: History | undefined;
  try {
    history = await History.open(job);
  } catch (error) {
    if (!(error instanceof DraglineError)) throw error;
    if (error.kind !== 'usage') return { earlierJob, undecided: 0, problem: error.message };
  }
  if (!history) return { earlierJob, undecided: 0, problem: 'It is no longer there.' };

  const finder = new GoneFinder(job, summary, history);
  let undecided = 0;
  try {
    for await (const batch of finder.all()) {
      for (const { fate } of batch) {
        if (fate === 'undecided') undecided++;
        else if (fate !== 'there') gone.add(fate.url, fate);
      }
    }
  } finally {
    finder.close();
    await history.close();
  }
  return { earlierJob, undecided };
}
