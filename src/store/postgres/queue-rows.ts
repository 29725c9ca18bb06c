// A row for each host: its counts, its status, and the worker that holds it (0 for none).
//
// No wake-up is lost, because adding to a queue, claiming it and releasing it all lock that row. So an adder either
// sees the holder and leaves it a row in `gains`, or leaves a row that can be claimed.
import type { Group } from '../lease.js';
import { NEW_QUEUE, type QueueStatus, withAllowance } from '../queue.js';
import type { QueueChange } from './change-set.js';
import type { Sql } from './connection.js';

export interface QueueColumns extends Omit<
  QueueStatus,
  'reason' | 'answered' | 'allowance' | 'lastPage' | 'downSince'
> {
  host: string;
  pending: number;
  spent: number;
  notes: string | null;
}

type Notes = [
  reason: string,
  answered: string[],
  allowance?: unknown,
  health?: Pick<QueueStatus, 'lastPage' | 'downSince'>,
];

export const QUEUE_COLUMNS = `host, pending, spent, due_at as "dueAt", paused_until as "pausedUntil",
  backoff_ms as "backoffMs", delay_ms as "delayMs", slowed, hold, notes`;

export function statusFrom({ dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, notes }: QueueColumns): QueueStatus {
  const [reason, answered, allowance, health]: Notes = notes === null ? ['', []] : (JSON.parse(notes) as Notes);
  return withAllowance(
    { dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered, ...health },
    allowance,
  );
}

const notesOf = ({ reason, answered, allowance, lastPage, downSince }: QueueStatus): string =>
  JSON.stringify([reason, answered, allowance, { lastPage, downSince }] satisfies Notes);

/** Only a row that brings a status has notes. */
const STATUS_IF_GIVEN = ['due_at', 'paused_until', 'backoff_ms', 'delay_ms', 'slowed', 'hold', 'notes']
  .map((column) => `${column} = case when excluded.notes is null then q.${column} else excluded.${column} end`)
  .join(', ');

const WRITE = `
  with written as (
    insert into dragline.queues as q
      (job, host, pending, spent, due_at, paused_until, backoff_ms, delay_ms, slowed, hold, notes)
    select $1, * from unnest($5::text[], $6::bigint[], $7::bigint[], $8::float8[], $9::float8[], $10::float8[],
      $11::float8[], $12::boolean[], $13::text[], $14::text[])
    on conflict (job, host) do update
    set pending = q.pending + excluded.pending, spent = q.spent + excluded.spent, ${STATUS_IF_GIVEN},
      worker = case when q.worker = $2 and q.host = any($3::text[]) then 0 else q.worker end
    returning host, worker
  )
  insert into dragline.gains (worker, ranks)
  select worker, json_agg(json_build_array(host, $4::jsonb -> host)) from written
  where worker not in (0, $2) and $4::jsonb ? host group by worker`;

/** `worker` is the one that commits, and is told nothing of its own gains; 0 for an edit. */
export async function writeQueues(
  sql: Sql,
  job: number,
  worker: number,
  changes: Map<string, QueueChange>,
  updates: Group['queues'] = [],
): Promise<void> {
  const statuses = new Map(updates.map(({ name, status }) => [name, status]));
  const names = [...new Set([...changes.keys(), ...statuses.keys()])].sort();
  if (names.length === 0) return;
  const column = (field: keyof QueueStatus): unknown[] => names.map((name) => (statuses.get(name) ?? NEW_QUEUE)[field]);
  await sql(WRITE, [
    job,
    worker,
    updates.filter(({ release }) => release).map(({ name }) => name),
    JSON.stringify(Object.fromEntries([...changes].map(([name, { gained }]) => [name, gained]))),
    names,
    names.map((name) => changes.get(name)?.pending ?? 0),
    names.map((name) => changes.get(name)?.spent ?? 0),
    ...(['dueAt', 'pausedUntil', 'backoffMs', 'delayMs', 'slowed', 'hold'] as const).map(column),
    names.map((name) => statuses.get(name)).map((status) => status && notesOf(status)),
  ]);
}

/**
 * Hands back the queues of workers whose rows the caller has locked, except those that are `kept`. Each host's delay runs
 * from `lastRequestAt`, for workers that could not say when they last asked it.
 */
export const freeQueues = (
  sql: Sql,
  job: number,
  workers: number[],
  { kept = [], lastRequestAt }: { kept?: string[]; lastRequestAt?: number },
): Promise<unknown> =>
  sql(
    `update dragline.queues set worker = 0, due_at = greatest(due_at, $4 + nullif(delay_ms, 0))
     where job = $1 and host = any(array(
       select host from dragline.queues where worker = any($2) and worker <> 0 and host <> all($3)
       order by host for no key update))`,
    [job, workers, kept, lastRequestAt],
  );

/** A new run wakes the parked queues, those whose pause is too long to wait for, and the retired ones if the budgets have changed. */
export async function wakeQueues(sql: Sql, job: number, budgetsMoved: boolean, giveUpMs?: number): Promise<void> {
  const unclaimed = 'where job = $1 and worker = 0 and stage';
  await sql(
    `update dragline.queues set hold = null, due_at = paused_until, backoff_ms = 0, slowed = false ${unclaimed} = 'parked'`,
    [job],
  );
  if (giveUpMs !== undefined)
    await sql(`update dragline.queues set due_at = 0 ${unclaimed} = 'open' and due_at > $2 and paused_until > $2`, [
      job,
      Date.now() + giveUpMs,
    ]);
  if (budgetsMoved) await sql(`update dragline.queues set hold = null ${unclaimed} = 'retired'`, [job]);
}
