// A job's row, and its lock. Commits share the lock and run side by side. Edits take it alone, and so do the few
// commits that add a seed rule, are huge, or have met another in a way that `change-urls.ts` cannot settle.
//
// Within that, locks are taken in one order: the worker's row, URLs by key, awaited rules, queues by name,
// cookies by site, the job's row.
import { randomUUID } from 'node:crypto';
import { DraglineError } from '../../base/errors.js';
import type { Block, SavedJob } from '../store.js';
import { type StoredTotals, noStoredTotals } from '../summary.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';

/** The first key of every advisory lock ("drag"). The second is a job's id, or 0 for the schema and the list of jobs. */
export const LOCK_SPACE = 0x64_72_61_67;

/** How many edits a job remembers, so that one whose answer was lost is not made twice. */
const EDITS_KEPT = 32;

export interface JobRow {
  readonly id: number;
  saved: SavedJob | undefined;
  blocks: Block[];
  /** What edits have added. Each worker's row has what its commits have. */
  totals: StoredTotals;
  seedsUnread: boolean;
  /** Raised by what workers must hear of as `edited`. */
  generation: number;
  readonly lastEdits: string[];
}

export const parseTotals = (json: string | null): StoredTotals =>
  json === null ? noStoredTotals() : (JSON.parse(json) as StoredTotals);

const jobGone = (): DraglineError =>
  new DraglineError('unavailable', 'The shared job was deleted, or started over with --fresh. Run the command again.');

export const JOB_COLUMNS = `j.id, j.saved::json, j.blocks::json, j.totals as "jobTotals",
  j.seeds_unread as "seedsUnread", j.generation, j.latest_edits as "lastEdits"`;

export type JobColumns = Omit<JobRow, 'saved' | 'totals'> & { saved: SavedJob | null; jobTotals: string | null };

export function jobFrom(row: JobColumns | undefined): JobRow {
  if (!row) throw jobGone();
  const { id, saved, blocks, jobTotals, seedsUnread, generation, lastEdits } = row;
  return { id, saved: saved ?? undefined, blocks, totals: parseTotals(jobTotals), seedsUnread, generation, lastEdits };
}

export async function readJob(sql: Sql, id: number): Promise<JobRow> {
  const text = `select ${JOB_COLUMNS} from dragline.jobs j where id = $1 and name is not null`;
  return jobFrom((await sql<JobColumns>(text, [id]))[0]);
}

/** How often the job's workers have been asked to stop. */
export async function readStops(db: PostgresDatabase, id: number): Promise<number> {
  const [row] = await db.query<{ stops: number }>('select stops from dragline.jobs where id = $1', [id]);
  if (!row) throw jobGone();
  return row.stops;
}

export const lockAlone = (sql: Sql, id: number): Promise<unknown> =>
  sql('select pg_advisory_xact_lock($1, $2)', [LOCK_SPACE, id]);

export const lockShared = (sql: Sql, id: number): Promise<unknown> =>
  sql('select pg_advisory_xact_lock_shared($1, $2)', [LOCK_SPACE, id]);

/** Runs `change` under the job's exclusive lock, and saves what it does to the row. A retry never applies it twice. */
export function editJob<Value>(
  db: PostgresDatabase,
  id: number,
  change: (sql: Sql, job: JobRow) => Promise<Value>,
): Promise<Value> {
  const token = randomUUID();
  let value: Value;
  return db.transaction(async ({ sql, commitAfter }) => {
    const [, job] = await Promise.all([lockAlone(sql, id), readJob(sql, id)]);
    if (job.lastEdits.includes(token)) return value;
    value = await change(sql, job);
    const { saved, blocks, totals, seedsUnread, generation, lastEdits } = job;
    const saving = sql(
      `update dragline.jobs set saved = $2, max_depth = $3, max_pages = $4, budgets = $5, blocks = $6, totals = $7,
         seeds_unread = $8, generation = $9, latest_edits = $10, seeds_pending = $11
       where id = $1`,
      [
        id,
        JSON.stringify(saved),
        saved?.maxDepth,
        saved?.maxPages,
        JSON.stringify(saved?.budgets ?? ''),
        JSON.stringify(blocks),
        JSON.stringify(totals),
        seedsUnread,
        generation,
        [token, ...lastEdits].slice(0, EDITS_KEPT),
        totals.seedsPending,
      ],
    );
    await commitAfter(saving);
    return value;
  });
}
