// The summary, from the job's row and its workers'. Nothing is counted, so it costs the same at any size.
import { MAX_HOSTS_LISTED, type Summary, addTotals, publicTotals, stateOf } from '../summary.js';
import type { PostgresDatabase } from './database.js';
import { JOB_COLUMNS, type JobColumns, jobFrom, parseTotals } from './job-row.js';
import { WORKER_COLUMNS, type WorkerRow, isAlive } from './workers.js';

interface Columns extends JobColumns {
  workers: (WorkerRow & { queues: number; recorded: number; seeding: string | null; totals: string | null })[] | null;
  parked: string[];
  slowedHosts: Summary['slowedHosts'];
}

const firstHosts = (condition: string): string =>
  `from dragline.queues where job = $1 and ${condition} order by host limit ${MAX_HOSTS_LISTED}`;

export async function readSummary(db: PostgresDatabase, id: number, dir: string | undefined): Promise<Summary> {
  const [row] = await db.query<Columns>(
    `select ${JOB_COLUMNS},
       (select json_agg(w order by id)
        from (select ${WORKER_COLUMNS}, queues, recorded, seeding, totals from dragline.workers where job = $1) w) as workers,
       array(select host ${firstHosts(`stage = 'parked'`)}) as parked,
       array(select json_build_object('host', host, 'delayMs', delay_ms) ${firstHosts('slowed')}) as "slowedHosts"
     from dragline.jobs j where j.id = $1 and j.name is not null`,
    [id],
  );
  const { totals, seedsUnread } = jobFrom(row);
  const { parked, slowedHosts } = row!;
  const workers = (row!.workers ?? []).map((worker) => {
    addTotals(totals, parseTotals(worker.totals));
    const alive = isAlive(worker, dir);
    return { name: worker.name, alive, queues: alive ? worker.queues : 0, records: worker.recorded };
  });
  // Workers notice the end a moment apart, and each should report a job that has finished.
  const hasWork = totals.pending > 0 || seedsUnread;
  const isRunning = workers.some(({ alive }, n) => alive && (hasWork || row!.workers![n]!.seeding !== null));
  const state = stateOf(isRunning, totals.pending, seedsUnread);
  return { state, ...publicTotals(totals), parked, slowedHosts, ...(seedsUnread && { seedsUnread }), workers };
}
