// Taking queues, and reading their heads.
import { type ClaimedQueue, type Lease, LeaseLost, type QueuedUrl } from '../lease.js';
import { CLUSTER_STATE, type ClusterState, roomFor } from './cluster-state.js';
import type { Sql } from './connection.js';
import type { SqlTransaction } from './database.js';
import { QUEUE_COLUMNS, type QueueColumns, freeQueues, statusFrom } from './queue-rows.js';
import { URL_COLUMNS, type UrlColumns, pendingUrlOf, parseSortKey, urlFrom } from './url-rows.js';
import { type LeaseId, RENEWED } from './workers.js';

/** Also returns how many seed rules the job has, since a URL may have been committed together with a new rule. */
export async function readHeads(
  sql: Sql,
  job: number,
  requests: Parameters<Lease['heads']>[0],
): Promise<{ heads: QueuedUrl[][]; seedRuleCount: number | undefined }> {
  const heads: QueuedUrl[][] = requests.map(() => []);
  if (requests.length === 0) return { heads, seedRuleCount: undefined };
  const rows = await sql<UrlColumns & { n: number; seedRuleCount: number }>(
    `select wanted.n, head.*, (select seed_rules from dragline.jobs where id = $1) as "seedRuleCount"
     from unnest($2::text[], $3::bigint[], $4::text[]) with ordinality wanted (host, most, known, n),
     lateral (select ${URL_COLUMNS} from dragline.urls u
              where u.job = $1 and u.host = wanted.host and u.state = 'pending'
                and u.ordinal <> all((select wanted.known::bigint[])::bigint[])
              order by u.rank, u.ordinal limit wanted.most) head`,
    [
      job,
      requests.map(({ queue }) => queue),
      requests.map(({ limit }) => limit),
      requests.map(({ except }) => `{${except.map((key) => parseSortKey(key)[1]).join(',')}}`),
    ],
  );
  for (const columns of rows) {
    const row = urlFrom(columns);
    const { candidate, via, tries, retryAt, record } = row;
    heads[columns.n - 1]!.push({ ...candidate, ...pendingUrlOf(row), via, tries, retryAt, replaces: record !== null });
  }
  return { heads, seedRuleCount: rows[0]?.seedRuleCount };
}

const dueHosts = (stage: string): string => `array(
  select host from dragline.queues where job = $1 and worker = 0 and stage = '${stage}' and due_at <= $3
  order by due_at limit $4 for no key update skip locked)`;

const TAKE = `
  with taken as (
    update dragline.queues set worker = $2
    where job = $1 and host = any((${dueHosts('open')} || ${dueHosts('parked')})[:$4::integer])
    returning ${QUEUE_COLUMNS}
  ), counted as (update dragline.workers set queues = queues + (select count(*) from taken) where id = $2)
  select * from taken order by hold is not null, "dueAt", host`;

export async function claimQueues(
  { sql, isRepeat, commitAfter }: SqlTransaction,
  me: LeaseId,
  held: string[],
  { count, urlsEach, now }: Parameters<Lease['claim']>[0],
): Promise<{ queues: ClaimedQueue[]; cluster: ClusterState }> {
  const here = [me.job, me.worker, now];
  const [before] = await sql<ClusterState>(
    `with me as (update dragline.workers set ${RENEWED}, queues = $5 where id = $2 and epoch = $4 returning 1)
     ${CLUSTER_STATE} and exists (select from me)`,
    [...here, me.epoch, held.length],
  );
  if (!before) throw new LeaseLost();
  // An attempt whose answer was lost may have taken queues that this worker never heard of.
  if (isRepeat) await freeQueues(sql, me.job, [me.worker], { kept: held });
  const taken = await sql<QueueColumns>(TAKE, [...here, Math.min(count, roomFor(before, held.length))]);
  // A statement of its own, which sees every URL that was committed before the queues were locked.
  const requests = taken.map(({ host }) => ({ queue: host, limit: urlsEach, except: [] }));
  const [{ heads }, [cluster]] = await commitAfter(
    Promise.all([readHeads(sql, me.job, requests), sql<ClusterState>(CLUSTER_STATE, here)]),
  );
  const queues = taken.map((row, n) => ({
    name: row.host,
    status: statusFrom(row),
    spent: row.spent,
    urls: heads[n]!,
  }));
  return { queues, cluster: cluster! };
}
