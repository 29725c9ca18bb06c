// The files of an embedded job, and how to tell whether they hold one.
//
// A job directory is created in this order: job.json, the store with its first transaction, pages.jsonl. So an unusable
// store is damaged if pages.jsonl exists. If it does not, the creation was interrupted and can start again.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { FORMAT_1_STORE_FILE, RECORDS_FILE, STORE_FILE } from '../../base/job-files.js';
import { Database, damagedStore } from './database.js';
import { hasSoundHead } from './integrity.js';
import { RecordFile } from './record-file.js';
import { SAVED, readHead } from './tables.js';

export { FORMAT_1_STORE_FILE, RECORDS_FILE, STORE_FILE };
/** The start of the name of a store that a migration is still writing. */
export const UNFINISHED_STORE = `${STORE_FILE}.new-`;

export const fileBytes = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

export async function removeStore(path: string): Promise<void> {
  await rm(path, { force: true });
  await rm(`${path}-lock`, { force: true });
}

export const unfinishedStores = (dir: string): string[] =>
  readdirSync(dir)
    .filter((name) => name.startsWith(UNFINISHED_STORE))
    .map((name) => join(dir, name));

/** Opens a store of either format, and checks it against the records. Returns undefined if it holds no job yet. */
export async function openChecked(dir: string, storeFile: string): Promise<Database | undefined> {
  const path = join(dir, storeFile);
  const records = new RecordFile(join(dir, RECORDS_FILE));
  const isCreated = existsSync(records.path);
  if (isCreated && fileBytes(path) === 0) throw damagedStore(path, 'is missing or empty');
  if (!isCreated && (fileBytes(path) === 0 || !hasSoundHead(path))) return undefined;
  const db = await Database.open(path);
  try {
    db.refresh();
    if (db.get(SAVED) !== undefined) {
      await records.assertUnchanged(readHead(db));
      return db;
    }
    if (isCreated) throw damagedStore(path, 'holds no job');
  } catch (error) {
    await db.close();
    throw error;
  } finally {
    records.close();
  }
  await db.close();
  return undefined;
}
