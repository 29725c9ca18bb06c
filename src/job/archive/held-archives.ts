// Lists the WARC files of a job that can be read from this directory. Each worker of a shared job keeps its own files.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { usageError } from '../../base/errors.js';
import { WARC_FOLDER } from '../../base/job-files.js';
import { counted } from '../../base/units.js';
import type { ArchiveFile } from '../../store/store.js';
import type { OpenedJob } from '../opened-job.js';

export interface HeldArchives {
  /** Each file with the length that was committed when the list was made. */
  here: (ArchiveFile & { path: string })[];
  /** The names of the files that only other workers hold. */
  elsewhere: Set<string>;
  /** A warning if other workers hold some of the files. */
  warnings: string[];
}

export async function heldArchives({ store, dir, label }: OpenedJob): Promise<HeldArchives> {
  if (dir === undefined)
    throw usageError(`The WARC files of ${label} are in its workers' directories. Name one of those as DIR.`);
  const folder = join(dir, WARC_FOLDER);
  const all = (await store.archives()).map((archive) => ({ ...archive, path: join(folder, archive.file) }));
  const here = all.filter(
    ({ heldBy, path, committedBytes }) =>
      heldBy === undefined || (statSync(path, { throwIfNoEntry: false })?.size ?? 0) >= committedBytes,
  );
  const warning =
    `Left out the pages in ${counted(all.length - here.length, 'WARC file')} that other workers hold. ` +
    `Copy their files into ${folder}, or run this in each worker's directory.`;
  const elsewhere = new Set(all.filter((archive) => !here.includes(archive)).map(({ file }) => file));
  return { here, elsewhere, warnings: here.length < all.length ? [warning] : [] };
}
