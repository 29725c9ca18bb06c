// The pictures in a job's `screenshots` folder. Each is durable before its record is committed, and has a new name, so
// it never overwrites one that a committed record names. A picture that no record names is deleted by the next sweep.
import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, open, opendir, rm, rmdir } from 'node:fs/promises';
import { join } from 'node:path';
import { syncDirectory } from '../../base/append-file.js';
import { DiskMap } from '../../base/disk-map.js';
import { diskError } from '../../base/errors.js';
import { SCREENSHOTS_FOLDER } from '../../base/job-files.js';
import { safeSegment } from '../../job/export/file-name.js';
import { InheritedFile } from '../../job/inheritance/inherited-file.js';
import type { OpenedJob } from '../../job/opened-job.js';
import { readRecords } from '../../job/records.js';

/** Files with other names are the user's, and are never deleted. */
const OWN_NAME = /-[\da-f]{16}\.png$/;

async function removeOwnFiles(dir: string, isUnwanted: (path: string) => boolean): Promise<void> {
  const folder = join(dir, SCREENSHOTS_FOLDER);
  if (!existsSync(folder)) return;
  try {
    for await (const { name } of await opendir(folder))
      if (OWN_NAME.test(name) && isUnwanted(`${SCREENSHOTS_FOLDER}/${name}`)) await rm(join(folder, name));
  } catch (error) {
    throw diskError(folder, error);
  }
}

/** Deletes the pictures that Dragline took, and their folder unless it holds other files. */
export async function removeScreenshots(dir: string): Promise<void> {
  await removeOwnFiles(dir, () => true);
  await rmdir(join(dir, SCREENSHOTS_FOLDER)).catch(() => {});
}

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
    await removeOwnFiles(job.dir, (path) => !named.get(path));
  } finally {
    named.close();
    await inherited?.close();
  }
}

/** Writes the picture durably, and returns its path inside `dir`. */
export async function saveScreenshot(dir: string, url: string, png: Buffer): Promise<string> {
  const page = safeSegment(url.replace(/^https?:\/\//, '').replace(/\/$/, ''));
  const name = `${page}-${randomBytes(8).toString('hex')}.png`;
  const folder = join(dir, SCREENSHOTS_FOLDER);
  try {
    await mkdir(folder, { recursive: true });
    const file = await open(join(folder, name), 'wx');
    try {
      await file.writeFile(png);
      await file.datasync();
    } finally {
      await file.close();
    }
    await Promise.all([syncDirectory(folder), syncDirectory(dir)]);
  } catch (error) {
    throw diskError(folder, error);
  }
  return `${SCREENSHOTS_FOLDER}/${name}`;
}
