// Brings a job directory from format 1 to format 2.
//
// The new store is written beside the old one, under a name of its own. The job changes format in one step, when job.json
// is replaced. Until then the old store is whole and in charge, so a kill or a full disk costs only the work done so far.
import { randomUUID } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { syncDirectory } from '../../../base/append-file.js';
import { DraglineError, diskError } from '../../../base/errors.js';
import { type Holder, isSameHolder, letGo, newHolder, stillHolds } from '../../holder.js';
import { readJobFile, writeJobFile } from '../../job-file.js';
import type { MigrationWatcher } from '../../store.js';
import { Database } from '../database.js';
import {
  FORMAT_1_STORE_FILE,
  RECORDS_FILE,
  STORE_FILE,
  UNFINISHED_STORE,
  openChecked,
  removeStore,
  unfinishedStores,
} from '../files.js';
import { RecordFile } from '../record-file.js';
import { HEAD } from '../tables.js';
import { convert } from './convert.js';
import type { OldHead } from './format-1.js';

const WAIT_MS = 200;

/** Format 1's programs see an ordinary holder. This version knows to wait for it. */
type Migrator = Holder & { isMigrating?: true };

const isFormat1 = (dir: string): boolean => readJobFile(dir)?.format === 1;

const readOldHead = (old: Database): OldHead => old.getJson<OldHead>(HEAD)!;

export function assertNotCrawled(holder: Migrator | null, dir: string): void {
  if (holder?.isMigrating || !stillHolds(holder, dir)) return;
  throw new DraglineError(
    'busy',
    `${dir} is being crawled by an older Dragline (process ${holder!.pid}). This version must upgrade the job before it can open it. Stop that crawl, or wait for it to end.`,
  );
}

export async function convertTo(path: string, old: Database, dir: string, watcher: MigrationWatcher): Promise<void> {
  const db = await Database.open(path);
  const snapshot = old.snapshot();
  const records = new RecordFile(join(dir, RECORDS_FILE));
  try {
    for await (const fraction of convert(snapshot.reader, records, db)) {
      watcher.signal?.throwIfAborted();
      watcher.onMigration?.(fraction);
    }
  } finally {
    snapshot.done();
    records.close();
    await db.close();
  }
}

/** Returns the job's generation, or undefined if another process is migrating it. */
function takeHold(old: Database, dir: string, migrator: Migrator): Promise<number | undefined> {
  return old.write(() => {
    const head = readOldHead(old);
    assertNotCrawled(head.holder, dir);
    if (stillHolds(head.holder, dir)) return undefined;
    old.put(HEAD, JSON.stringify({ ...head, holder: migrator }));
    return head.generation;
  });
}

/** Leaves the job in format 1 if another process holds it, or edited it meanwhile. */
async function tryMigration(old: Database, dir: string, watcher: MigrationWatcher): Promise<void> {
  const migrator: Migrator = { ...newHolder(dir), isMigrating: true };
  const unfinished = join(dir, UNFINISHED_STORE + randomUUID());
  try {
    const generation = await takeHold(old, dir, migrator);
    if (generation === undefined) return await sleep(WAIT_MS);
    if (!isFormat1(dir)) return;
    // An earlier migration may have been killed before it replaced job.json.
    for (const path of [...unfinishedStores(dir), join(dir, STORE_FILE)]) await removeStore(path);
    await convertTo(unfinished, old, dir, watcher);
    // The old store's write lock keeps every edit out from this check until the job has changed format.
    await old.write(async () => {
      const head = readOldHead(old);
      if (head.generation !== generation || !isSameHolder(migrator, head.holder)) return;
      await rename(unfinished, join(dir, STORE_FILE));
      await syncDirectory(dir);
      await writeJobFile(dir, { format: 2 });
      // An older program may have the old store open. This is no JSON, so its next edit fails instead of being lost.
      old.put(HEAD, 'Upgraded');
    });
  } catch (error) {
    throw (error as NodeJS.ErrnoException).syscall ? diskError(dir, error) : error;
  } finally {
    await removeStore(unfinished).catch(() => {});
    letGo(migrator);
    await release(old, migrator).catch(() => {});
  }
}

/** Other processes would otherwise wait for as long as this one lives. */
function release(old: Database, migrator: Migrator): Promise<void> {
  return old.write(() => {
    const head = readOldHead(old);
    if (isSameHolder(migrator, head.holder)) old.put(HEAD, JSON.stringify({ ...head, holder: null }));
  });
}

/** Returns false if the directory holds no job to migrate, because its creation was interrupted. */
export async function migrate(dir: string, watcher: MigrationWatcher): Promise<boolean> {
  let old: Database | undefined;
  try {
    old = await openChecked(dir, FORMAT_1_STORE_FILE);
    if (!old) return !isFormat1(dir);
    while (isFormat1(dir)) {
      watcher.signal?.throwIfAborted();
      await tryMigration(old, dir, watcher);
    }
  } catch (error) {
    // If another process has just finished the migration, the old store went from under this one.
    if (isFormat1(dir)) throw error;
  } finally {
    await old?.close();
  }
  return true;
}
