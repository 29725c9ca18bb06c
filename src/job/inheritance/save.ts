// Makes a round independent of those before it. The caller holds the lease of the job's latest round.
import { copyFileSync, existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFile } from '../../base/append-file.js';
import type { PageRecord } from '../../record.js';
import { INHERITED } from '../../base/job-files.js';
import { makePrivate } from '../../store/private-job.js';
import { roundOf } from '../../store/rounds.js';
import { takeOverBodies } from '../archive/take-over.js';
import type { OpenedJob } from '../opened-job.js';
import { MAX_JOBS_BACK } from '../rounds.js';
import { writeInherited } from './copies.js';
import { InheritedFile, stateOfRound } from './inherited-file.js';
import { readRecords } from '../records.js';

function copyScreenshot({ screenshot }: PageRecord, from: string, to: string): void {
  if (screenshot === undefined || !existsSync(join(from, screenshot))) return;
  mkdirSync(dirname(join(to, screenshot)), { recursive: true });
  copyFileSync(join(from, screenshot), join(to, screenshot));
}

/** Saves the last good copy of each page that the job could not decide, unless that has been done. */
export async function saveInherited(job: OpenedJob, stop?: AbortSignal): Promise<void> {
  const { since, warc } = job.settings;
  if (since === undefined) return;
  const dir = job.dir!;
  const summary = await job.store.summary();
  const saved = InheritedFile.open(job);
  await saved?.close();
  if (saved?.totals.asOf !== (await stateOfRound(job, summary))) {
    const onCopy = (record: PageRecord, from: string): void => copyScreenshot(record, from, dir);
    await replaceFile(join(dir, INHERITED.copies), (fd) => writeInherited(fd, job, summary, { stop, onCopy }));
  }
  // Bodies stay where they are while only `--keep` can delete them, and they are not too many rounds back. A job that
  // `--since` named is the user's to delete.
  const round = roundOf(since);
  if (warc && (round === 1 || round % MAX_JOBS_BACK === 0)) await takeOverInherited(job, stop);
  if (job.settings.loggedIn) await makePrivate(dir, job.settings);
}

async function takeOverInherited(job: OpenedJob, stop: AbortSignal | undefined): Promise<void> {
  const inherited = InheritedFile.open(job)!;
  await takeOverBodies(job, inherited.all(), stop).finally(() => inherited.close());
}

/** Gives a round all that it still needs from the earlier ones, so that those can be deleted. */
export async function makeWhole(job: OpenedJob, stop?: AbortSignal): Promise<void> {
  await saveInherited(job, stop);
  if (!job.settings.warc) return;
  await takeOverBodies(job, readRecords(job), stop);
  await takeOverInherited(job, stop);
  if (job.settings.loggedIn) await makePrivate(job.dir!, job.settings);
}
