// The pictures in a job's `screenshots` folder. Each is durable before its record is committed, and has a new name, so
// it never overwrites one that a committed record names. A picture that no record names is deleted by the next sweep.
import { randomBytes } from 'node:crypto';
import { mkdir, open, rename } from 'node:fs/promises';
import { join } from 'node:path';
import { syncDirectory } from '../../base/append-file.js';
import { DiskMap } from '../../base/disk-map.js';
import { diskError } from '../../base/errors.js';
import { SCREENSHOTS_FOLDER } from '../../base/job-files.js';
import { digestOf, isOwnScreenshot, removeOwnFiles } from '../../base/own-files.js';
import { safeSegment } from '../../job/export/file-name.js';
import { InheritedFile } from '../../job/inheritance/inherited-file.js';
import type { OpenedJob } from '../../job/opened-job.js';
import { readRecords } from '../../job/records.js';

/** Deletes the pictures that no record or inherited copy names. The caller holds the lease, and no visit is under way. */
export async function sweepScreenshots(
  job: Pick<OpenedJob, 'store' | 'settings'> & { dir: string },
  stop: AbortSignal,
): Promise<void> {
  const named = new DiskMap<true>();
  const inherited = InheritedFile.open(job);
  try {
    for (const records of [readRecords(job), inherited?.all() ?? []]) {
      for await (const batch of records) {
        if (stop.aborted) return;
        for (const { screenshot } of batch) if (screenshot !== undefined) named.add(screenshot, true);
      }
    }
    await removeOwnFiles(
      join(job.dir, SCREENSHOTS_FOLDER),
      (name) => !named.get(`${SCREENSHOTS_FOLDER}/${name}`) && isOwnScreenshot(job.dir, name),
    );
  } finally {
    named.close();
    await inherited?.close();
  }
}

/** Writes the picture durably, and returns its path inside `dir`. */
export async function saveScreenshot(dir: string, url: string, png: Buffer): Promise<string> {
  const page = safeSegment(url.replace(/^https?:\/\//, '').replace(/\/$/, ''));
  const stem = `${page}-${randomBytes(8).toString('hex')}`;
  const name = `${stem}${digestOf(png).slice(0, 8)}.png`;
  const folder = join(dir, SCREENSHOTS_FOLDER);
  try {
    await mkdir(folder, { recursive: true });
    // Half a picture under its final name would pass for one that the user has edited.
    const unfinished = join(folder, `${stem}.png`);
    const file = await open(unfinished, 'wx');
    try {
      await file.writeFile(png);
      await file.datasync();
    } finally {
      await file.close();
    }
    await rename(unfinished, join(folder, name));
    await Promise.all([syncDirectory(folder), syncDirectory(dir)]);
  } catch (error) {
    throw diskError(folder, error);
  }
  return `${SCREENSHOTS_FOLDER}/${name}`;
}
