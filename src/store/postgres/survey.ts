// How the job stands beyond one worker, and that worker's fair share of it. No coordinator decides: each worker reads
// the same counts and draws the same line.
import type { ClaimState } from '../lease.js';
import { OVERDUE } from './workers.js';

/** More than a worker claims at once. A share that this undercounts grows with each claim. */
const MAX_DUE_COUNTED = 2000;
/** A worker this close to its share keeps its queues, since a hand-over leaves a host idle for a moment. */
const TOLERANCE = 1.1;

export interface Survey {
  generation: number;
  stops: number;
  facts: number;
  maxPages: number | null;
  budgets: string;
  /** Unclaimed queues that are due. */
  due: number;
  openAt: number | null;
  parkedAt: number | null;
  /** How many queues each of the other workers holds, of those that are alive and past their seeds. */
  peers: number[];
  othersRecorded: number;
  othersReserved: number;
  othersAtWork: boolean;
  awaitsFirstSeeds: boolean;
  hasOverdue: boolean;
  hasGains: boolean;
}

const unclaimed = (stage: string): string =>
  `from dragline.queues where job = $1 and worker = 0 and stage = '${stage}'`;

const countDue = (stage: string): string =>
  `(select count(*) from (select ${unclaimed(stage)} and due_at <= $3 order by due_at limit ${MAX_DUE_COUNTED}) due)`;

/** $1 is the job, $2 the worker and $3 the time. One statement, so that a queue changing hands is seen on one side. */
export const SURVEY = `
  select j.generation, j.stops, j.facts, j.max_pages as "maxPages", j.budgets::json, others.*,
    exists (select from dragline.gains where worker = $2) as "hasGains",
    ${countDue('open')} + ${countDue('parked')} as due,
    (select due_at ${unclaimed('open')} order by due_at limit 1) as "openAt",
    (select due_at ${unclaimed('parked')} order by due_at limit 1) as "parkedAt"
  from dragline.jobs j, (
    select coalesce(array_agg(queues) filter (where expires_at > now() and seeding is null), '{}') as peers,
      coalesce(sum(recorded), 0) as "othersRecorded",
      coalesce(sum(reserved), 0) as "othersReserved",
      coalesce(bool_or(queues > 0 or seeding is not null), false) as "othersAtWork",
      coalesce(bool_or(seeding = 'first'), false) as "awaitsFirstSeeds",
      coalesce(bool_or(${OVERDUE}), false) as "hasOverdue"
    from dragline.workers where job = $1 and id <> $2
  ) others
  where j.id = $1`;

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

const shareOf = ({ peers }: Survey, held: number, due: number): number =>
  Math.ceil((held + sum(peers) + due) / (peers.length + 1));

/** How many more queues a worker may take. The next to come due counts, so that it knows whether to wait for it. */
export function roomFor(survey: Survey, held: number): number {
  return survey.awaitsFirstSeeds ? 0 : Math.max(0, shareOf(survey, held, Math.max(survey.due, 1)) - held);
}

/** Queues to hand back: those past the worker's share that the others could not get from the unclaimed ones. */
export function excessOf(survey: Survey, held: number): number {
  const share = shareOf(survey, held, survey.due);
  if (held <= share * TOLERANCE) return 0;
  const lacking = sum(survey.peers.map((queues) => Math.max(0, share - queues)));
  return Math.max(0, Math.min(held - share, lacking - survey.due));
}

export function outlookOf(survey: Survey, held: number): ClaimState {
  const dueAt = Math.min(survey.openAt ?? Infinity, survey.parkedAt ?? Infinity);
  return {
    claimAt: roomFor(survey, held) > 0 ? dueAt : Infinity,
    moreToCome: survey.openAt !== null || survey.othersAtWork,
  };
}
