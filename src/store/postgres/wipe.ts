// Starting over. A job loses its name in one transaction, which fences its workers; its rows then go in batches, and
// the next wipe finishes what an interrupted one left.
import { DraglineError } from '../../errors.js';
import type { Database } from './database.js';
import { lockAlone } from './job-row.js';
import { LEASE_MS, assertVacant, isAlive, readWorkers } from './workers.js';

const BATCH = 50_000;
const TABLES = ['urls', 'edges', 'records', 'queues', 'facts', 'archives', 'workers'];

export async function wipeJob(
  db: Database,
  job: { id: number; name: string },
  dir: string | undefined,
  also: () => Promise<void>,
): Promise<void> {
  await db.transaction(async ({ sql }) => {
    await lockAlone(sql, job.id);
    const workers = await readWorkers(sql, job.id);
    if (dir !== undefined) assertVacant(workers, dir);
    const alive = workers.filter((worker) => isAlive(worker, dir)).map(({ name }) => name);
    if (alive.length > 0) {
      throw new DraglineError(
        'busy',
        `The shared job "${job.name}" is being crawled by ${alive.join(', ')}. Stop every worker before --fresh (a killed one counts for ${LEASE_MS / 1000} seconds), or choose another --name.`,
      );
    }
    await sql('set local idle_in_transaction_session_timeout = 0');
    await also();
    await sql('delete from dragline.gains where worker = any($1)', [workers.map(({ id }) => id)]);
    await sql('update dragline.workers set epoch = epoch + 1 where job = $1', [job.id]);
    await sql('update dragline.jobs set name = null where id = $1', [job.id]);
  });
  for (const { id } of await db.query<{ id: number }>('select id from dragline.jobs where name is null')) {
    for (const table of TABLES) {
      const text = `
        with gone as (delete from dragline.${table} where ctid = any(array(
          select ctid from dragline.${table} where job = $1 limit ${BATCH})) returning 1)
        select from gone limit 1`;
      while ((await db.query(text, [id])).length > 0);
    }
    await db.query('delete from dragline.jobs where id = $1', [id]);
  }
}
