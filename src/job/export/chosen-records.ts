import type { OpenedJob } from '../opened-job.js';
import type { Choices } from './format.js';
import type { PageRecord } from '../../record.js';
import { readRecords } from '../records.js';

export interface ChosenRecords {
  batches: AsyncIterable<PageRecord[]>;
  /** Complete once the batches have been read. */
  warnings: string[];
}

/** The records that an export of records or rows is made from: all of them, or only the changes. */
export async function chosenRecords(job: OpenedJob, { changed }: Choices): Promise<ChosenRecords> {
  const warnings: string[] = [];
  if (!changed) return { batches: readRecords(job), warnings };
  const { changedRecords } = await import('../changes/changes.js');
  return { batches: await changedRecords(job, warnings), warnings };
}
