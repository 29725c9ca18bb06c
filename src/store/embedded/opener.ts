// A job directory is created in this order: job.json, the store with its first transaction, pages.jsonl. So an unusable
// store is damaged if pages.jsonl exists. If it does not, the creation was interrupted and can start again.
import { existsSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DraglineError, diskError, usageError } from '../../errors.js';
import { syncDirectory } from '../../append-file.js';
import { assertFree, letGo, newHolder } from '../holder.js';
import { writeJobFile } from '../job-file.js';
import type { Store, StoreOpener } from '../store.js';
import { Database, damagedStore } from './database.js';
import { EmbeddedStore } from './embedded-store.js';
import { hasSoundHead } from './integrity.js';
import { RECORDS_FILE, RecordFile } from './record-file.js';
import { SAVED, readHead } from './tables.js';
import { Transaction } from './transaction.js';

const STORE_FILE = 'store.mdb';

export function embeddedOpener(dir: string, isJob: boolean): StoreOpener {
  const storePath = join(dir, STORE_FILE);
  const recordsPath = join(dir, RECORDS_FILE);
  const storeBytes = (): number => statSync(storePath, { throwIfNoEntry: false })?.size ?? 0;
  const removeStore = async (): Promise<void> => {
    for (const path of [storePath, `${storePath}-lock`]) await rm(path, { force: true });
  };

  async function open(): Promise<Store | undefined> {
    if (!isJob) return undefined;
    const isCreated = existsSync(recordsPath);
    if (isCreated && storeBytes() === 0) throw damagedStore(storePath, 'is missing or empty');
    if (!isCreated && (storeBytes() === 0 || !hasSoundHead(storePath))) return undefined;
    const db = await Database.open(storePath);
    const records = new RecordFile(recordsPath);
    const store = new EmbeddedStore(db, records);
    try {
      if (db.get(SAVED) !== undefined) {
        await records.assertUnchanged(readHead(db));
        return store;
      }
      if (isCreated) throw damagedStore(storePath, 'holds no job');
    } catch (error) {
      await store.close();
      throw error;
    }
    await store.close();
    return undefined;
  }

  async function create(): Promise<Store> {
    const existing = await open();
    if (existing) return existing;
    if (!isJob) {
      const inTheWay = [recordsPath, storePath].find((path) => existsSync(path));
      if (inTheWay)
        throw usageError(`${inTheWay} is in the way, and ${dir} is not a job. Move the file, or choose another --dir.`);
      await writeJobFile(dir, {});
      isJob = true;
    }
    if (storeBytes() > 0 && !hasSoundHead(storePath)) await removeStore();
    const db = await Database.open(storePath);
    await syncDirectory(dir);
    return new EmbeddedStore(db, new RecordFile(recordsPath));
  }

  async function wipe(also: () => Promise<void>): Promise<void> {
    if (!isJob) return;
    const holder = newHolder(dir);
    let db: Database | undefined;
    try {
      try {
        db = storeBytes() > 0 ? await Database.open(storePath) : undefined;
        if (db) {
          assertFree(readHead(db).holder, dir);
          await Transaction.run(db, ({ head }) => {
            assertFree(head.holder, dir);
            head.holder = holder;
          });
        }
      } catch (error) {
        // Starting over must work even if the store is damaged or the disk is full.
        if (!(error instanceof DraglineError) || error.kind === 'busy') throw error;
      }
      await also();
      await rm(recordsPath, { force: true });
      await removeStore();
    } catch (error) {
      throw diskError(dir, error);
    } finally {
      letGo(holder);
      await db?.close();
    }
  }

  return { open, create, wipe };
}
