// Starting a job over. For `--fresh` it loses its name in one transaction, which ends its workers' leases. Its rows then
// go in batches, and the next wipe finishes what an interrupted one left.
import { DraglineError } from '../../base/errors.js';
import type { SavedJob, Seeds } from '../store.js';
import { addTotals, noStoredTotals } from '../summary.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';
import { addSeedRows } from './edits.js';
import { editJob, lockAlone, parseTotals } from './job-row.js';
import { ENDED, LEASE_MS, assertVacant, isAlive, readWorkers } from './workers.js';

const BATCH = 50_000;
const CRAWL_TABLES = ['urls', 'edges', 'records', 'queues', 'seeds', 'seed_rules', 'awaiting', 'cookies', 'shown'];

/** Under the job's lock. Refuses if a worker is alive, and ends the leases of those that only seem to be. */
async function endLeases(sql: Sql, job: number, dir: string | undefined, purpose: string): Promise<void> {
  const workers = await readWorkers(sql, job);
  if (dir !== undefined) assertVacant(workers, dir);
  const alive = workers.filter((worker) => isAlive(worker, dir)).map(({ name }) => name);
  if (alive.length > 0) {
    const [row] = await sql<{ name: string }>('select name from dragline.jobs where id = $1', [job]);
    throw new DraglineError(
      'busy',
      `The shared job "${row!.name}" is being crawled by ${alive.join(', ')}. Stop every worker before ${purpose} (a killed one counts for ${LEASE_MS / 1000} seconds), or choose another --name.`,
    );
  }
  await sql('delete from dragline.gains where worker = any($1)', [workers.map(({ id }) => id)]);
  await sql(`update dragline.workers set ${ENDED} where job = $1`, [job]);
}

/** See `Store.startOver`. */
export function wipeAndSeed(
  db: PostgresDatabase,
  id: number,
  dir: string | undefined,
  saved: SavedJob,
  seeds: Pick<Seeds, 'seeds' | 'seedRules'>,
): Promise<boolean> {
  return editJob(db, id, async (sql, job) => {
    const workers = await sql<{ totals: string | null }>('select totals from dragline.workers where job = $1', [id]);
    const totals = workers.reduce((sum, worker) => addTotals(sum, parseTotals(worker.totals)), noStoredTotals());
    if (totals.fetched > 0) return false;
    await endLeases(sql, id, dir, 'changing its options');
    for (const table of CRAWL_TABLES) await sql(`delete from dragline.${table} where job = $1`, [id]);
    const uncounted = `totals = null, recorded = 0, seeds_pending = 0, reachable_origins = '{}'`;
    await sql(`update dragline.workers set ${uncounted} where job = $1`, [id]);
    Object.assign(job, { saved, totals: noStoredTotals(), generation: job.generation + 1 });
    await addSeedRows(sql, job, { ...seeds, move: false });
    return true;
  });
}

export const assertUnused = (db: PostgresDatabase, job: number, dir: string | undefined): Promise<void> =>
  db.transaction(async ({ sql }) => {
    await lockAlone(sql, job);
    await endLeases(sql, job, dir, '--fresh');
  });

export async function wipeJob(
  db: PostgresDatabase,
  job: number,
  dir: string | undefined,
  also: () => Promise<void>,
): Promise<void> {
  await db.transaction(async ({ sql }) => {
    await lockAlone(sql, job);
    await endLeases(sql, job, dir, '--fresh');
    await sql('set local idle_in_transaction_session_timeout = 0');
    await also();
    await sql('update dragline.jobs set name = null where id = $1', [job]);
  });
  for (const { id } of await db.query<{ id: number }>('select id from dragline.jobs where name is null')) {
    for (const table of [...CRAWL_TABLES, 'archives', 'workers']) {
      const text = `
        with gone as (delete from dragline.${table} where ctid = any(array(
          select ctid from dragline.${table} where job = $1 limit ${BATCH})) returning 1)
        select from gone limit 1`;
      while ((await db.query(text, [id])).length > 0);
    }
    await db.query('delete from dragline.jobs where id = $1', [id]);
  }
}
