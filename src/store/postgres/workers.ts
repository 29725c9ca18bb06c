// A row for each worker directory. It holds the one lease under which the worker has all its queues: an expiry by the
// database's clock, and an epoch that rises whenever the lease ends, so that a worker that was away commits nothing.
import { hostname } from 'node:os';
import { resolve } from 'node:path';
import { DraglineError } from '../../base/errors.js';
import { type Holder, assertFree, newHolder, stillHolds } from '../holder.js';
import type { Sql } from './connection.js';
import { type PostgresDatabase, END_FROZEN_SESSIONS } from './database.js';
import { freeQueues } from './queue-rows.js';

export const LEASE_MS = 10_000;
/** A worker starts no request for this long before its lease runs out. */
export const MARGIN_MS = 2000;
export const RENEWED = `expires_at = clock_timestamp() + interval '${LEASE_MS} ms'`;
/** After a restart every lease has run out. Their workers get time to come back. */
export const OVERDUE = `expires_at < now() and now() > pg_postmaster_start_time() + interval '3s'`;
export const ENDED = 'epoch = epoch + 1, expires_at = null, seeding = null, queues = 0, reserved = 0';
const RELEASE_PATIENCE_MS = 3000;

export interface WorkerDirectory {
  dir: string;
  /** From its job.json. */
  token: string;
}

export interface WorkerProcess extends Holder {
  machine: string;
}

/** Names one lease. A statement that checks the epoch does nothing once that lease has ended. */
export interface LeaseId {
  job: number;
  worker: number;
  epoch: number;
}

export interface WorkerRow {
  id: number;
  token: string;
  name: string;
  holder: WorkerProcess | null;
  unexpired: boolean;
}

export const WORKER_COLUMNS = 'id, token, name, holder::json, coalesce(expires_at > now(), false) as unexpired';

export const newWorkerProcess = (dir: string): WorkerProcess => ({ ...newHolder(dir), machine: hostname() });

export const readWorkers = (sql: Sql, job: number): Promise<WorkerRow[]> =>
  sql<WorkerRow>(`select ${WORKER_COLUMNS} from dragline.workers where job = $1 order by id`, [job]);

const isIn = ({ holder }: WorkerRow, here: WorkerProcess): boolean =>
  holder?.machine === here.machine && holder.directory === here.directory;

/** A lease outlives its killed worker for a while, but for the worker of `dir` we can look at the process itself. */
export function isAlive(row: WorkerRow, dir: string | undefined): boolean {
  if (!row.unexpired || dir === undefined || row.holder?.machine !== hostname()) return row.unexpired;
  return !isIn(row, newWorkerProcess(dir)) || stillHolds(row.holder, dir);
}

/** The row's worker is running in another directory, of which `dir` must be a copy. */
const runsElsewhere = (row: WorkerRow, dir: string): boolean => row.unexpired && !isIn(row, newWorkerProcess(dir));

const nameOf = (dir: string): string => `${hostname()}:${resolve(dir)}`;

/** The row's worker last ran in another directory, from which `dir` was copied or moved. */
export const comesFromElsewhere = (row: WorkerRow, dir: string): boolean =>
  row.name !== nameOf(dir) || runsElsewhere(row, dir);

export function assertVacant(rows: WorkerRow[], dir: string): void {
  for (const { holder } of rows) if (holder?.machine === hostname()) assertFree(holder, dir);
}

/** Ends the directory's last lease and begins one. `isReturning` if this process has lost one of its own. */
export async function join(
  sql: Sql,
  job: number,
  { dir, token }: WorkerDirectory,
  holder: WorkerProcess,
  isReturning: boolean,
): Promise<LeaseId & { mark: number }> {
  const rows = await readWorkers(sql, job);
  const own = rows.find((row) => row.token === token);
  const isThisProcess = own?.holder?.pid === holder.pid && own.holder.started === holder.started;
  assertVacant(rows, dir);
  if (own && (runsElsewhere(own, dir) || (isReturning && own.unexpired && !isThisProcess))) {
    throw new DraglineError(
      'busy',
      `${dir} is the same worker as ${own.name}, which is running. Give each worker an empty --dir of its own or, if that one has just died, try again in ${LEASE_MS / 1000} seconds.`,
    );
  }
  const [row] = await sql<{ worker: number; epoch: number; mark: number }>(
    `insert into dragline.workers as w (job, token, name, holder, seeding, expires_at)
     select $1, $2, $3, $4, case when exists (select from dragline.workers where job = $1 and (recorded > 0 or queues > 0))
       then 'more' else 'first' end, clock_timestamp() + interval '${LEASE_MS} ms'
     on conflict (job, token) do update
     set name = $3, holder = $4, seeding = excluded.seeding, ${RENEWED}, epoch = w.epoch + 1, queues = 0, reserved = 0
     returning id as worker, epoch, nextval('dragline.record_ids') as mark`,
    [job, token, nameOf(dir), JSON.stringify(holder)],
  );
  await vacate(sql, job, [row!.worker]);
  return { job, ...row! };
}

async function vacate(sql: Sql, job: number, workers: number[], lastRequestAt?: number): Promise<void> {
  if (workers.length === 0) return;
  await freeQueues(sql, job, workers, { lastRequestAt });
  await sql('delete from dragline.gains where worker = any($1)', [workers]);
}

export function leave(db: PostgresDatabase, { job, worker }: LeaseId, holder: WorkerProcess): Promise<void> {
  return db.transaction(async ({ sql }) => {
    const text = `update dragline.workers set ${ENDED}, holder = null where id = $1 and holder = $2 returning id`;
    if ((await sql(text, [worker, JSON.stringify(holder)])).length > 0) await vacate(sql, job, [worker]);
  }, RELEASE_PATIENCE_MS);
}

/** Ends the leases that have run out. One whose row is locked is in the middle of a commit, which will renew it. */
export function reap(db: PostgresDatabase, job: number): Promise<void> {
  return db.transaction(async ({ sql }) => {
    const ended = await sql<{ id: number }>(
      `update dragline.workers set ${ENDED} where id = any(array(
         select id from dragline.workers where job = $1 and ${OVERDUE} for no key update skip locked))
       returning id`,
      [job],
    );
    const workers = ended.map(({ id }) => id);
    await (workers.length > 0 ? vacate(sql, job, workers, Date.now() - MARGIN_MS) : sql(END_FROZEN_SESSIONS));
  });
}

/** Returns false if the lease has ended, or if a commit has locked the worker's row, which keeps the lease by itself. */
export async function renew(db: PostgresDatabase, { worker, epoch }: LeaseId): Promise<boolean> {
  const rows = await db.query(
    `update dragline.workers set ${RENEWED} where id = (
       select id from dragline.workers where id = $1 and epoch = $2 for no key update skip locked)
     returning 1`,
    [worker, epoch],
  );
  return rows.length > 0;
}
