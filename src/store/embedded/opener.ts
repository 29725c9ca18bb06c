// Opens, creates and deletes the store of a job directory.
import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { syncDirectory } from '../../base/append-file.js';
import { DraglineError, diskError, usageError } from '../../base/errors.js';
import { type Holder, assertFree, letGo, newHolder } from '../holder.js';
import { FORMAT, readJobFile, writeJobFile } from '../job-file.js';
import type { MigrationWatcher, Store, StoreOpener } from '../store.js';
import { Database, identify } from './database.js';
import { EmbeddedStore } from './embedded-store.js';
import {
  FORMAT_1_STORE_FILE,
  RECORDS_FILE,
  STORE_FILE,
  fileBytes,
  openChecked,
  removeStore,
  unfinishedStores,
} from './files.js';
import { hasSoundHead } from './integrity.js';
import { RecordFile } from './record-file.js';
import { HEAD, readHead } from './tables.js';

export class EmbeddedOpener implements StoreOpener {
  private readonly storePath: string;
  private readonly oldStorePath: string;
  private readonly recordsPath: string;

  constructor(
    private readonly dir: string,
    private readonly watcher: MigrationWatcher,
  ) {
    this.storePath = join(dir, STORE_FILE);
    this.oldStorePath = join(dir, FORMAT_1_STORE_FILE);
    this.recordsPath = join(dir, RECORDS_FILE);
  }

  async open(): Promise<Store | undefined> {
    const format = this.format();
    if (format === undefined) return undefined;
    let db = format === FORMAT ? await openChecked(this.dir, STORE_FILE) : undefined;
    if (format < FORMAT || (db && readHead(db).format !== FORMAT)) {
      await db?.close();
      const { openUpgraded } = await import('./migration/upgrade.js');
      const upgraded = await openUpgraded(this.dir, this.watcher);
      if (upgraded?.remove) return new EmbeddedStore(upgraded.db, new RecordFile(this.recordsPath), upgraded.remove);
      db = upgraded?.db;
    }
    if (!db) return undefined;
    // What cannot be removed now, as on Windows while an older program has it open, is removed by a later opening.
    await this.removeOldStore().catch(() => {});
    return this.storeOn(db);
  }

  async create(): Promise<Store> {
    const existing = await this.open();
    if (existing) return existing;
    const format = this.format();
    const inTheWay = [this.recordsPath, this.storePath, this.oldStorePath].find((path) => existsSync(path));
    if (format === undefined && inTheWay) {
      throw usageError(
        `${inTheWay} is in the way, and ${this.dir} is not a job. Move the file, or choose another --dir.`,
      );
    }
    if (format !== FORMAT) await writeJobFile(this.dir, {});
    if (fileBytes(this.storePath) > 0 && !hasSoundHead(this.storePath)) await removeStore(this.storePath);
    const db = await Database.open(this.storePath);
    await syncDirectory(this.dir);
    return this.storeOn(db);
  }

  async wipe(also: () => Promise<void>, mayRefuse?: () => Promise<void>): Promise<void> {
    const format = this.format();
    if (format === undefined) return;
    const path = format === 1 ? this.oldStorePath : this.storePath;
    await this.assertFree(path);
    await mayRefuse?.();
    const holder = newHolder(this.dir);
    try {
      await this.assertFree(path, holder);
      await also();
      await rm(this.recordsPath, { force: true });
      for (const path of [this.storePath, this.oldStorePath, ...unfinishedStores(this.dir)]) await removeStore(path);
    } catch (error) {
      throw diskError(this.dir, error);
    } finally {
      letGo(holder);
    }
  }

  /** The files are found by their paths, where a new round puts its own. */
  private storeOn(db: Database): Store {
    const opened = identify(this.storePath);
    const assertInPlace = (): void => {
      if (identify(this.storePath) === opened) return;
      const what = `${this.dir} has begun a new round, or was moved, since it was opened`;
      throw new DraglineError('unavailable', `${what}. Open it again.`);
    };
    return new EmbeddedStore(db, new RecordFile(this.recordsPath, assertInPlace));
  }

  private format(): number | undefined {
    return readJobFile(this.dir)?.format;
  }

  /** Takes a store of any format for `holder`, if given. It closes it again, since Windows cannot delete a mapped file. */
  private async assertFree(path: string, holder?: Holder): Promise<void> {
    if (fileBytes(path) === 0) return;
    try {
      const db = await Database.open(path);
      try {
        // On a full disk the write fails before it has looked.
        db.refresh();
        assertFree(readHead(db).holder, this.dir);
        if (!holder) return;
        await db.write(() => {
          const head = readHead(db);
          assertFree(head.holder, this.dir);
          db.put(HEAD, JSON.stringify({ ...head, holder }));
        });
      } finally {
        await db.close();
      }
    } catch (error) {
      // Starting over must work even if the store is damaged or the disk is full.
      if (!(error instanceof DraglineError) || error.kind === 'busy') throw error;
    }
  }

  private async removeOldStore(): Promise<void> {
    if (!existsSync(this.oldStorePath) && !existsSync(`${this.oldStorePath}-lock`)) return;
    // A migration may have been killed before the new job.json was sure to outlive a power cut.
    await syncDirectory(this.dir);
    for (const path of [...unfinishedStores(this.dir), this.oldStorePath]) await removeStore(path);
  }
}
