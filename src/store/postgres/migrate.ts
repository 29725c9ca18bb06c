// Creating the schema, and bringing an older one up to date. Either is one transaction, so a kill or a full disk leaves
// the database as it was. A format that has been released is never changed: add another to `migrations/`.
import { setTimeout as sleep } from 'node:timers/promises';
import { DraglineError } from '../../base/errors.js';
import type { MigrationWatcher } from '../store.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';
import { LOCK_SPACE } from './job-row.js';
import { FORMAT_1 } from './migrations/format-1.js';
import { FORMAT_2 } from './migrations/format-2.js';
import { FORMAT_3 } from './migrations/format-3.js';

/** For each format, the steps that make it from the one before. */
const MIGRATIONS = [FORMAT_1, FORMAT_2, FORMAT_3];
const LOOK_AGAIN_MS = 250;

/** 0 if the database has never held a job. */
export async function schemaVersion(sql: Sql, server: string): Promise<number> {
  // Unlike to_regclass, a query of the catalogue sees a table that was created while this connection waited for a lock.
  const [table] = await sql(`select from pg_tables where schemaname = 'dragline' and tablename = 'migrations'`);
  if (!table) return 0;
  const [row] = await sql<{ version: number }>('select max(version) as version from dragline.migrations');
  if (row!.version <= MIGRATIONS.length) return row!.version;
  throw new DraglineError(
    'damaged',
    `The schema "dragline" at ${server} has format ${row!.version}, from a newer Dragline; this one reads up to format ${MIGRATIONS.length}. Upgrade Dragline to open it.`,
  );
}

export const isCurrent = (version: number): boolean => version === MIGRATIONS.length;

async function assertSuitable(sql: Sql, server: string): Promise<void> {
  const [row] = await sql<{ version: number; encoding: string }>(
    `select current_setting('server_version_num')::integer / 10000 as version, getdatabaseencoding() as encoding`,
  );
  const { version, encoding } = row!;
  if (version < 15) {
    throw new DraglineError('unavailable', `The server at ${server} is PostgreSQL ${version}. Use 15 or later.`);
  }
  if (encoding === 'UTF8' || encoding === 'SQL_ASCII') return;
  throw new DraglineError(
    'unavailable',
    `The database at ${server} is in ${encoding}, which cannot hold every page's text. Make one with: createdb -E UTF8 -T template0 NAME`,
  );
}

/** Inside a transaction, which then holds the lock on the list of jobs. Workers may all call this at once. */
export async function migrateSchema(sql: Sql, server: string, watcher: MigrationWatcher = {}): Promise<void> {
  await sql('select pg_advisory_xact_lock($1, 0)', [LOCK_SPACE]);
  const version = await schemaVersion(sql, server);
  if (version === 0) {
    await assertSuitable(sql, server);
    // "if not exists" would ask for the right to create schemas even where an administrator has made this one.
    const [schema] = await sql(`select from pg_namespace where nspname = 'dragline'`);
    if (!schema) await sql('create schema dragline');
    await sql('create table dragline.migrations (version integer primary key, applied_at timestamptz default now())');
  }
  if (isCurrent(version)) return;
  const steps = MIGRATIONS.slice(version).flat();
  for (const [done, step] of steps.entries()) {
    await step(sql);
    watcher.onMigration?.((done + 1) / steps.length);
  }
  const note = 'insert into dragline.migrations (version) select generate_series($1::integer, $2)';
  await sql(note, [version + 1, MIGRATIONS.length]);
}

interface RunningWorker {
  job: string;
  worker: string;
  expiresAt: string;
}

const RUNNING = `
  select j.name as job, w.name as worker, w.expires_at::text as "expiresAt"
  from dragline.workers w join dragline.jobs j on j.id = w.job where w.expires_at > clock_timestamp() order by w.id`;

const stillCrawled = (server: string, { job, worker }: RunningWorker): DraglineError =>
  new DraglineError(
    'busy',
    `The database at ${server} has to be migrated to a newer format, but an older Dragline is crawling its job "${job}" (${worker}). Stop every worker of the older version, then run the same command again.`,
  );

/** Returns the workers of the older format that hold a lease, having changed nothing, or else migrates. */
async function migrateUnlessCrawled(sql: Sql, server: string, watcher: MigrationWatcher): Promise<RunningWorker[]> {
  // A migration reads whole tables, and another process may have begun it already.
  await sql('set local lock_timeout = 0; set local enable_seqscan = on; set local enable_sort = on');
  await sql('select pg_advisory_xact_lock($1, 0)', [LOCK_SPACE]);
  if (isCurrent(await schemaVersion(sql, server))) return [];
  const running = await sql<RunningWorker>(RUNNING);
  if (running.length > 0) return running;
  // With the table locked no lease can begin, so a second look is final.
  await sql('lock table dragline.workers in exclusive mode');
  const begun = await sql<RunningWorker>(RUNNING);
  if (begun.length === 0) await migrateSchema(sql, server, watcher);
  return begun;
}

/** Migrates a database of an older format. The lease of a killed worker is waited out; one that is renewed is a refusal. */
export async function upgrade(db: PostgresDatabase, watcher: MigrationWatcher): Promise<void> {
  const { server } = db.address;
  const { signal } = watcher;
  const stop = (): void => db.abort();
  const attempt = (): Promise<RunningWorker[]> =>
    db.transaction(({ sql, allowSilence }) => {
      allowSilence();
      return migrateUnlessCrawled(sql, server, watcher);
    });
  signal?.throwIfAborted();
  signal?.addEventListener('abort', stop);
  try {
    let running = await attempt();
    const firstExpiries = new Set(running.map(({ expiresAt }) => expiresAt));
    while (running.length > 0) {
      const renewed = running.find(({ expiresAt }) => !firstExpiries.has(expiresAt));
      if (renewed) throw stillCrawled(server, renewed);
      await sleep(LOOK_AGAIN_MS);
      running = await attempt();
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener('abort', stop);
  }
}
