// Opens a job directory of an older format, as one of today's.
//
// Format 1 is first copied into a store of format 2 (migrate.ts). That store is then changed in place, in one transaction.
// job.json is replaced just before the commit, so from then on a release refuses the job by its format. If a kill comes
// between the two, the store's head still shows that the steps are due.
import { constants, copyFile, chmod, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DraglineError, diskError } from '../../../base/errors.js';
import { FORMAT, readJobFile, writeJobFile } from '../../job-file.js';
import type { MigrationWatcher } from '../../store.js';
import { Database } from '../database.js';
import { FORMAT_1_STORE_FILE, STORE_FILE, openChecked } from '../files.js';
import { OLD_TOTALS, TOTALS, readHead } from '../tables.js';
import { Transaction } from '../transaction.js';
import { FORMAT_3_STEPS } from './format-3.js';
import { assertNotCrawled, convertTo, migrate } from './migrate.js';

export interface UpgradedStore {
  db: Database;
  /** Of a temporary copy: deletes it, once `db` is closed. */
  remove?: () => Promise<void>;
}

/** Call it inside a write. */
function takeSteps(db: Database, dir: string): void {
  if (db.get(TOTALS) === undefined) db.put(TOTALS, db.get(OLD_TOTALS));
  // A release may have the store open. This is no JSON, so its next edit or lease fails, having changed nothing.
  db.put(OLD_TOTALS, 'Upgraded');
  Transaction.within(db, (transaction) => {
    for (const step of FORMAT_3_STEPS) step(transaction, dir);
    transaction.head.format = FORMAT;
  });
}

async function upgradeInPlace(dir: string, watcher: MigrationWatcher): Promise<UpgradedStore | undefined> {
  if (readJobFile(dir)?.format === 1 && !(await migrate(dir, watcher))) return undefined;
  const db = await openChecked(dir, STORE_FILE);
  if (!db) return undefined;
  try {
    await db.write(async () => {
      const { format, holder } = readHead(db);
      if (format !== FORMAT) {
        assertNotCrawled(holder, dir);
        takeSteps(db, dir);
      }
      await writeJobFile(dir, {});
    });
    return { db };
  } catch (error) {
    await db.close();
    throw error;
  }
}

/** Writes the job's store to `path`, in format 2. */
async function copyStore(dir: string, path: string, watcher: MigrationWatcher): Promise<void> {
  const isFormat1 = readJobFile(dir)?.format === 1;
  const old = (await openChecked(dir, isFormat1 ? FORMAT_1_STORE_FILE : STORE_FILE))!;
  // While a snapshot is open, no other process overwrites the pages that are being copied.
  const snapshot = old.snapshot();
  try {
    assertNotCrawled(readHead(old).holder, dir);
    if (isFormat1) return await convertTo(path, old, dir, watcher);
    await copyFile(old.path, path, constants.COPYFILE_FICLONE);
    await chmod(path, 0o600);
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall ? diskError(path, error) : error;
  } finally {
    snapshot.done();
    await old.close();
  }
}

const isDiskError = (error: unknown): error is DraglineError => error instanceof DraglineError && error.kind === 'disk';

const noRoomForCopy = (cause: DraglineError): DraglineError =>
  new DraglineError(
    'disk',
    `${cause.message} The job is of an older format, so even reading it needs room for an upgraded copy, there or in ${tmpdir()}.`,
    { cause },
  );

/** An upgraded copy in the system's temporary directory. It can be read, and every write fails with `cause`. */
async function temporaryCopy(dir: string, cause: DraglineError, watcher: MigrationWatcher): Promise<UpgradedStore> {
  const folder = await mkdtemp(join(tmpdir(), 'dragline-')).catch(() => {
    throw noRoomForCopy(cause);
  });
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  let db: Database | undefined;
  try {
    await copyStore(dir, join(folder, STORE_FILE), watcher);
    const copy = (db = await Database.open(join(folder, STORE_FILE)));
    if (readHead(copy).format !== FORMAT) await copy.write(() => takeSteps(copy, dir));
    copy.refuseWrites(cause);
    return { db, remove };
  } catch (error) {
    await db?.close();
    await remove();
    throw isDiskError(error) ? noRoomForCopy(cause) : error;
  }
}

/** Gives a copy if the disk is read-only or full. Returns undefined if the job's creation was interrupted. */
export async function openUpgraded(dir: string, watcher: MigrationWatcher): Promise<UpgradedStore | undefined> {
  try {
    return await upgradeInPlace(dir, watcher);
  } catch (error) {
    if (!isDiskError(error)) throw error;
    return temporaryCopy(dir, error, watcher);
  }
}
