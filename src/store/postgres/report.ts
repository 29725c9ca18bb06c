// The statement that ends every commit, and is the whole of an empty one: it renews the lease, brings the worker's row
// up to date, reserves pages under the limit and reads the news.
//
// The limit is exact because a worker starts only what it has reserved, and all workers' records and reservations
// together never pass it. Reserving takes the job's row, so each worker sees what the one before it took.
import { LeaseLost } from '../lease.js';
import type { Totals } from '../summary.js';
import type { Sql } from './connection.js';
import { SURVEY, type Survey } from './survey.js';
import { type Membership, RENEWED } from './workers.js';

/** What a commit that wrote a group changes in the worker's row. */
export interface Progress {
  commit: string;
  totals: Totals;
  newRecords: number;
  lastRecord: number | undefined;
  witnesses: string[];
}

export interface Standing {
  /** How many queues the worker holds after the commit. */
  held: number;
  isSeeding: boolean;
  /** The job has a page limit, as far as the worker has heard. */
  isLimited: boolean;
  wanted: number;
  /** What was left of its allowance before the commit. */
  left: number;
}

export interface Report extends Survey {
  recorded: number;
  reserved: number;
  ownEdits: number;
  gains: [queue: string, rank: number][][] | null;
}

const REPORT = `
  with survey as (${SURVEY}),
  me as (
    update dragline.workers w
    set ${RENEWED}, queues = $5, seeding = case when $6 then seeding end, recorded = recorded + $7,
      reserved = $8::bigint + greatest(0, least($9::bigint, ceil(
        (coalesce("maxPages", 0) - "othersRecorded" - "othersReserved" - recorded - $7 - $8) / (cardinality(peers) + 1)))),
      last_commit = coalesce($10, last_commit), totals = coalesce($11, totals),
      last_record = coalesce($12, last_record), witnesses = coalesce($13, witnesses)
    from survey where w.id = $2 and epoch = $4
    returning recorded, reserved, own_edits as "ownEdits"
  ),
  heard as (delete from dragline.gains where worker = $2 and exists (select from me) returning ranks)
  select survey.*, me.*, (select json_agg(ranks) from heard) as gains from survey, me`;

/** Sends its statements at once, so that COMMIT can follow them. A job with a limit needs a transaction. */
export async function report(sql: Sql, me: Membership, standing: Standing, progress?: Progress): Promise<Report> {
  const { held, isSeeding, isLimited, wanted, left } = standing;
  const newRecords = progress?.newRecords ?? 0;
  const kept = Math.min(wanted, Math.max(0, left - newRecords));
  const [, [row]] = await Promise.all([
    isLimited && sql('select from dragline.jobs where id = $1 for no key update', [me.job]),
    sql<Report>(REPORT, [
      me.job,
      me.worker,
      Date.now(),
      me.epoch,
      held,
      isSeeding,
      newRecords,
      kept,
      isLimited ? wanted - kept : 0,
      progress?.commit,
      progress && JSON.stringify(progress.totals),
      progress?.lastRecord,
      progress?.witnesses,
    ]),
  ]);
  if (!row) throw new LeaseLost();
  return row;
}
