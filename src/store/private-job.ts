// A job with secrets holds what only its user may see, so no other user of the machine may read it.
import { chmod, mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { fileProblem } from '../base/errors.js';
import { SCREENSHOTS_FOLDER, WARC_FOLDER, isJobsOwn } from '../base/job-files.js';
import type { Settings } from '../options/settings.js';

export const OWNER_ONLY = 0o700;

async function closeToOthers(path: string): Promise<void> {
  const { mode } = await stat(path);
  if (mode & 0o077) await chmod(path, mode & OWNER_ONLY);
}

/** A directory that holds other files too may be the user's home or /tmp. Then it stays open, and the job's files do not. */
export async function makePrivate(dir: string, { warc, screenshot }: Settings): Promise<void> {
  try {
    const names = await readdir(dir);
    if (names.every(isJobsOwn)) await closeToOthers(dir);
    for (const name of names.filter(isJobsOwn)) await closeToOthers(join(dir, name));
    if (warc) await mkdir(join(dir, WARC_FOLDER), { recursive: true, mode: OWNER_ONLY });
    if (screenshot) await mkdir(join(dir, SCREENSHOTS_FOLDER), { recursive: true, mode: OWNER_ONLY });
  } catch (error) {
    // Some disks, such as a FAT one, have no owners.
    const message = `${dir} has secrets, but cannot be closed to other users: ${fileProblem(error)}.`;
    process.emitWarning(message, 'DraglineWarning');
  }
}
