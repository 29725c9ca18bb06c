// From an address and a name to a shared job, and from a directory to one of its workers.
//
// The database is reached before anything is written, so a wrong address leaves no directory behind. A directory's WARC
// files are accounted for under its worker's token: it gets another token only while it has none.
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { DraglineError, usageError } from '../../base/errors.js';
import { WARC_FOLDER, WARC_NAME } from '../../base/job-files.js';
import { type SharedJob, isJobDirectory, readJobFile, writeJobFile } from '../job-file.js';
import type { MigrationWatcher, Store, StoreOpener } from '../store.js';
import { type Address, parseAddress } from './address.js';
import type { Sql } from './connection.js';
import { PostgresDatabase } from './database.js';
import { isCurrent, migrateSchema, schemaVersion, upgrade } from './migrate.js';
import { PostgresStore } from './postgres-store.js';
import { assertUnused, wipeJob } from './wipe.js';
import { type WorkerDirectory, readWorkers, comesFromElsewhere } from './workers.js';

interface FoundJob {
  id: number;
  /** Tells this job from one of the same name in another database, or before --fresh. */
  token: string;
  isBegun: boolean;
}

const archiveFolder = (dir: string): string => join(dir, WARC_FOLDER);

const hasArchives = (dir: string): boolean =>
  existsSync(archiveFolder(dir)) && readdirSync(archiveFolder(dir)).some((name) => WARC_NAME.test(name));

function assertNoArchives(dir: string): void {
  if (!hasArchives(dir)) return;
  const origin = isJobDirectory(dir) ? 'are from before the job was deleted or started over' : 'are in the way';
  throw usageError(`The files in ${archiveFolder(dir)} ${origin}. Move them, or choose another --dir.`);
}

export class PostgresOpener implements StoreOpener {
  private readonly address: Address;

  constructor(
    store: string,
    private readonly name: string,
    private readonly dir: string | undefined,
    private readonly watcher: MigrationWatcher,
  ) {
    this.address = parseAddress(store);
  }

  open(): Promise<Store | undefined> {
    return this.connected(async (db) => {
      const job = await this.find(db);
      return job?.isBegun ? this.storeFor(db, job) : undefined;
    });
  }

  create(): Promise<Store> {
    return this.connected(async (db) => {
      const job = (await this.find(db)) ?? (await this.insert(db));
      if (this.dir !== undefined) await this.enrol(db, job, this.dir);
      return this.storeFor(db, job);
    });
  }

  wipe(also: () => Promise<void>, mayRefuse?: () => Promise<void>): Promise<void> {
    return this.connected(async (db) => {
      const job = await this.find(db);
      const dir = this.membership() && this.dir;
      if (dir === undefined && this.dir !== undefined) assertNoArchives(this.dir);
      if (job) await assertUnused(db, job.id, dir);
      if (job?.isBegun || dir !== undefined) await mayRefuse?.();
      // The files in a directory that is no worker's are not the job's to delete.
      const alsoIfOwn = dir === undefined ? async (): Promise<void> => {} : also;
      await (job ? wipeJob(db, job.id, dir, alsoIfOwn) : alsoIfOwn());
    });
  }

  /** The connection stays open only for a store to use. */
  private async connected<Value>(use: (db: PostgresDatabase) => Promise<Value>): Promise<Value> {
    const { signal } = this.watcher;
    const db = new PostgresDatabase(this.address, signal);
    try {
      const value = await use(db);
      if (!value) db.close();
      return value;
    } catch (error) {
      db.close();
      if (error instanceof DraglineError && error.kind === 'unavailable') signal?.throwIfAborted();
      throw error;
    }
  }

  private membership(): SharedJob | undefined {
    return this.dir === undefined ? undefined : readJobFile(this.dir)?.shared;
  }

  private async select(sql: Sql): Promise<FoundJob | undefined> {
    const text = 'select id, token, saved is not null as "isBegun" from dragline.jobs where name = $1';
    return (await sql<FoundJob>(text, [this.name]))[0];
  }

  private async find(db: PostgresDatabase): Promise<FoundJob | undefined> {
    const { server, url } = this.address;
    const version = await db.transaction(({ sql }) => schemaVersion(sql, server));
    if (version > 0 && !isCurrent(version)) await upgrade(db, this.watcher);
    const job = version > 0 ? await db.send((sql) => this.select(sql)) : undefined;
    const shared = this.membership();
    if (!shared || shared.store === url || shared.job === job?.token) return job;
    throw usageError(
      `${this.dir} belongs to the shared job "${shared.name}" at ${shared.store}, which is not the one at ${url}. Choose another --dir, or leave out --store.`,
    );
  }

  private insert(db: PostgresDatabase): Promise<FoundJob> {
    return db.transaction(async ({ sql }) => {
      await migrateSchema(sql, this.address.server);
      await sql('insert into dragline.jobs (name) values ($1) on conflict do nothing', [this.name]);
      return (await this.select(sql))!;
    });
  }

  /** Under the lock on the list of jobs, so that two processes that start in one new directory agree on its token. */
  private enrol(db: PostgresDatabase, job: FoundJob, dir: string): Promise<WorkerDirectory> {
    return db.transaction(async ({ sql }) => {
      await migrateSchema(sql, this.address.server);
      const shared = this.membership();
      const isMember = shared?.job === job.token;
      if (!isMember) assertNoArchives(dir);
      const own = isMember && (await readWorkers(sql, job.id)).find(({ token }) => token === shared.worker);
      const isSpareCopy = own && comesFromElsewhere(own, dir) && !hasArchives(dir);
      const worker = isMember && !isSpareCopy ? shared.worker : randomUUID();
      const store = this.address.url;
      if (worker !== shared?.worker || store !== shared.store) {
        await writeJobFile(dir, { shared: { store, name: this.name, job: job.token, worker } });
      }
      return { dir, token: worker };
    });
  }

  private storeFor(db: PostgresDatabase, job: FoundJob): Store {
    const { dir } = this;
    const shared = this.membership();
    return new PostgresStore(db, job.id, shared && { dir: dir!, token: shared.worker }, () => {
      if (dir === undefined) throw usageError('A worker needs a directory of its own. Name one with --dir.');
      return this.enrol(db, job, dir);
    });
  }
}
