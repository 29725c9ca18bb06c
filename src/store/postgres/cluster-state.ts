// The job as one worker sees it, and that worker's fair share of the queues. There is no coordinator: every worker reads
// the same counts and works out its share by the same formula.
import type { ClaimState } from '../lease.js';
import { OVERDUE } from './workers.js';

/** Counting stops here, above what a worker claims at once. If that makes a share too small, the next claim corrects it. */
const MAX_DUE_COUNTED = 2000;
/** A worker this close to its share keeps its queues, since a hand-over leaves a host idle for a moment. */
const TOLERANCE = 1.1;

export interface ClusterState {
  generation: number;
  stops: number;
  seedRuleCount: number;
  /** Like all the totals, the count of pending seeds is the sum of the job's part and each worker's. */
  othersSeedsPending: number;
  seedsUnread: boolean;
  maxPages: number | null;
  budgets: string;
  /** Unclaimed queues that are due. */
  due: number;
  /** When the first unclaimed queue is due, among the open ones and among the parked ones. */
  openAt: number | null;
  parkedAt: number | null;
  /** How many queues each of the other workers holds, of those that are alive and past their seeds. */
  peers: number[];
  othersRecorded: number;
  othersReserved: number;
  /** Another worker holds a queue or is adding seeds. */
  othersAtWork: boolean;
  /** Another worker is adding a new job's seeds. No queue is claimed until it has, so that scope is settled first. */
  awaitsFirstSeeds: boolean;
  /** Another worker's lease has run out. */
  hasOverdue: boolean;
  /** Others have added to this worker's queues since its last commit. */
  hasGains: boolean;
}

const unclaimed = (stage: string): string =>
  `from dragline.queues where job = $1 and worker = 0 and stage = '${stage}'`;

const countDue = (stage: string): string =>
  `(select count(*) from (select ${unclaimed(stage)} and due_at <= $3 order by due_at limit ${MAX_DUE_COUNTED}) due)`;

/** $1 is the job, $2 the worker and $3 the time. One statement, so that a queue changing hands is seen on one side. */
export const CLUSTER_STATE = `
  select j.generation, j.stops, j.seed_rules as "seedRuleCount", j.max_pages as "maxPages", j.budgets::json, others.*,
    j.seeds_pending + others."workersSeedsPending" as "othersSeedsPending", j.seeds_unread as "seedsUnread",
    exists (select from dragline.gains where worker = $2) as "hasGains",
    ${countDue('open')} + ${countDue('parked')} as due,
    (select due_at ${unclaimed('open')} order by due_at limit 1) as "openAt",
    (select due_at ${unclaimed('parked')} order by due_at limit 1) as "parkedAt"
  from dragline.jobs j, (
    select coalesce(array_agg(queues) filter (where expires_at > now() and seeding is null), '{}') as peers,
      coalesce(sum(recorded), 0) as "othersRecorded",
      coalesce(sum(seeds_pending), 0) as "workersSeedsPending",
      coalesce(sum(reserved), 0) as "othersReserved",
      coalesce(bool_or(queues > 0 or seeding is not null), false) as "othersAtWork",
      coalesce(bool_or(seeding = 'first'), false) as "awaitsFirstSeeds",
      coalesce(bool_or(${OVERDUE}), false) as "hasOverdue"
    from dragline.workers where job = $1 and id <> $2
  ) others
  where j.id = $1`;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

const shareOf = ({ peers }: ClusterState, held: number, due: number): number =>
  Math.ceil((held + sum(peers) + due) / (peers.length + 1));

/** How many more queues a worker may take. One queue counts as due even if none is, so that the worker knows to wait for it. */
export function roomFor(cluster: ClusterState, held: number): number {
  return cluster.awaitsFirstSeeds ? 0 : Math.max(0, shareOf(cluster, held, Math.max(cluster.due, 1)) - held);
}

/** Queues to hand back: those past the worker's share that the others could not get from the unclaimed ones. */
export function excessOf(cluster: ClusterState, held: number): number {
  const share = shareOf(cluster, held, cluster.due);
  if (held <= share * TOLERANCE) return 0;
  const lacking = sum(cluster.peers.map((queues) => Math.max(0, share - queues)));
  return Math.max(0, Math.min(held - share, lacking - cluster.due));
}

export function claimStateOf(cluster: ClusterState, held: number): ClaimState {
  const dueAt = Math.min(cluster.openAt ?? Infinity, cluster.parkedAt ?? Infinity);
  return {
    claimAt: roomFor(cluster, held) > 0 ? dueAt : Infinity,
    moreToCome: cluster.openAt !== null || cluster.othersAtWork,
    hasParked: cluster.parkedAt !== null,
  };
}
