import type { OpenedJob } from '../opened-job.js';
import type { Choices } from './format.js';
import type { PageRecord } from '../../record.js';
import { readCopies } from '../inheritance/copies.js';
import { readRecords } from '../records.js';

export interface ChosenRecords {
  batches: AsyncIterable<PageRecord[]>;
  /** Complete once the batches have been read. */
  warnings: string[];
}

/** The records that an export of records or rows is made from: all of them, or only the changes. Rows are inherited too. */
export async function chosenRecords(job: OpenedJob, { changed, rows }: Choices): Promise<ChosenRecords> {
  const warnings: string[] = [];
  if (!changed) return { batches: rows ? readCopies(job) : readRecords(job), warnings };
  const { changedRecords } = await import('../changes/changes.js');
  return { batches: await changedRecords(job, warnings), warnings };
}
