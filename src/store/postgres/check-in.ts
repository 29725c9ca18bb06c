// A worker checks in at the end of every commit, and an empty commit does nothing else. One statement renews the lease,
// updates the worker's row, reserves pages under the page limit and reads the state of the cluster.
//
// The limit is exact because a worker starts only the pages that it has reserved, and all workers' records and
// reservations together never pass it. Reserving locks the job's row, so each worker sees what the one before it took.
import { LeaseLost } from '../lease.js';
import type { StoredTotals } from '../summary.js';
import { CLUSTER_STATE, type ClusterState } from './cluster-state.js';
import type { Sql } from './connection.js';
import { type LeaseId, RENEWED } from './workers.js';

/** What a commit that wrote a group changes in the worker's row. */
export interface WorkerProgress {
  commit: string;
  totals: StoredTotals;
  newRecords: number;
  lastRecord: number | undefined;
  reachableOrigins: string[];
}

export interface WorkerState {
  /** How many queues the worker holds after the commit. */
  held: number;
  isSeeding: boolean;
  /** The job has a page limit, as far as the worker has heard. */
  isLimited: boolean;
  wanted: number;
  /** What was left of its allowance before the commit. */
  left: number;
}

export interface CheckInReply extends ClusterState {
  recorded: number;
  reserved: number;
  ownEdits: number;
  ownSeedsPending: number;
  gains: [queue: string, rank: number][][] | null;
}

const CHECK_IN = `
  with cluster as (${CLUSTER_STATE}),
  me as (
    update dragline.workers w
    set ${RENEWED}, queues = $5, seeding = case when $6 then seeding end, recorded = recorded + $7,
      reserved = $8::bigint + greatest(0, least($9::bigint, ceil(
        (coalesce("maxPages", 0) - "othersRecorded" - "othersReserved" - recorded - $7 - $8) / (cardinality(peers) + 1)))),
      last_commit = coalesce($10, last_commit), totals = coalesce($11, totals),
      last_record = coalesce($12, last_record), reachable_origins = coalesce($13, reachable_origins),
      seeds_pending = coalesce($14, seeds_pending)
    from cluster where w.id = $2 and epoch = $4
    returning recorded, reserved, own_edits as "ownEdits", seeds_pending as "ownSeedsPending"
  ),
  taken as (delete from dragline.gains where worker = $2 and exists (select from me) returning ranks)
  select cluster.*, me.*, (select json_agg(ranks) from taken) as gains from cluster, me`;

/** Sends its statements at once, so that COMMIT can follow them. */
export async function checkIn(
  sql: Sql,
  me: LeaseId,
  state: WorkerState,
  progress?: WorkerProgress,
): Promise<CheckInReply> {
  const { held, isSeeding, isLimited, wanted, left } = state;
  const newRecords = progress?.newRecords ?? 0;
  const kept = Math.min(wanted, Math.max(0, left - newRecords));
  const [, [row]] = await Promise.all([
    isLimited && sql('select from dragline.jobs where id = $1 for no key update', [me.job]),
    sql<CheckInReply>(CHECK_IN, [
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
      progress?.reachableOrigins,
      progress?.totals.seedsPending,
    ]),
  ]);
  if (!row) throw new LeaseLost();
  return row;
}
