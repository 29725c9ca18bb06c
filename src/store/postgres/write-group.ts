// One commit. URLs, the bulk of it, are written side by side with other workers' commits. The queues' rows, which
// many commits need, come last and go out together with COMMIT, so they are locked only while the server works.
import { type ArchiveFile, type Group, LeaseLost, MAX_REACHABLE_ORIGINS } from '../lease.js';
import { applyGroup } from '../rules/apply-group.js';
import { urlKey } from '../rules/url-key.js';
import { addTotals, recordCount } from '../summary.js';
import { type UrlChange, changeUrls } from './change-urls.js';
import { type CheckInReply, type WorkerState, checkIn } from './check-in.js';
import type { Sql } from './connection.js';
import { writeCookies } from './cookies.js';
import type { SqlTransaction } from './database.js';
import { JOB_COLUMNS, type JobColumns, jobFrom, lockAlone, lockShared, parseTotals } from './job-row.js';
import { writeQueues } from './queue-rows.js';
import { writeRecords } from './records.js';
import { writeNewSeedRules } from './seed-rules.js';
import { writeShown } from './shown.js';
import type { LeaseId } from './workers.js';

export interface Commit {
  /** Unique among the worker's commits. */
  name: string;
  group: Group;
  wanted: UrlChange<void>['wanted'];
  /** It takes the job's lock for itself. */
  isAlone: boolean;
  /** Origins that have answered for the first time. */
  reachableOrigins: string[];
  state: WorkerState;
  /** The budgets under which the worker claimed a queue. */
  budgetsOf(queue: string): string | undefined;
  /** Set just before COMMIT is sent. If the answer is lost, the next attempt finds the commit made and uses this. */
  outcome?: { gained: [string, number][]; newRecords: number; sentAt: number };
}

/** The job's row and the worker's. The worker's stays locked, so that its lease cannot end during the commit. */
interface Fence extends JobColumns {
  epoch: number;
  lastCommit: string | null;
  totals: string | null;
  reachableOrigins: string[];
  recordIds: number[];
}

const FENCE = `
  select ${JOB_COLUMNS}, w.epoch, w.last_commit as "lastCommit", w.totals, w.reachable_origins as "reachableOrigins",
    array(select nextval('dragline.record_ids')::float8 from generate_series(1, $3)) as "recordIds"
  from dragline.workers w, dragline.jobs j where w.id = $2 and j.id = $1 for no key update of w`;

/** Several times the links of a full group, which only a page with a huge list of them can bring. */
const HUGE_GROUP_LINKS = 100_000;

export const isHuge = ({ found, results }: Group): boolean =>
  [...found, ...results].reduce((sum, { links }) => sum + links.length, 0) > HUGE_GROUP_LINKS;

/** The rows that a group is sure to need. */
export function rowsWantedBy({ found, results, tries, endless, seedRules: newSeedRules }: Group): Commit['wanted'] {
  const keys = new Set([...tries, ...results].map(({ target }) => urlKey(target)));
  for (const target of endless) keys.add(urlKey(target));
  const seedRules = new Set<string>();
  for (const { links } of [...found, ...results]) {
    for (const link of links) {
      keys.add(urlKey(link));
      if (link.pageIf) for (const rule of link.pageIf) seedRules.add(rule);
    }
  }
  return { keys, seedRules, newSeedRules };
}

async function writeArchives(sql: Sql, { job, worker }: LeaseId, archives: ArchiveFile[]): Promise<void> {
  if (archives.length === 0) return;
  const lengths = new Map(archives.map(({ file, committedBytes }) => [file, committedBytes]));
  await sql(
    `insert into dragline.archives (job, worker, file, committed_bytes) select $1, $2, * from unnest($3::text[], $4::bigint[])
     on conflict (job, worker, file) do update set committed_bytes = excluded.committed_bytes`,
    [job, worker, [...lengths.keys()], [...lengths.values()]],
  );
}

/** Returns undefined if an earlier attempt turns out to have committed. */
export async function writeGroupRows(
  transaction: SqlTransaction,
  me: LeaseId,
  commit: Commit,
): Promise<CheckInReply | undefined> {
  const { sql } = transaction;
  const { group } = commit;
  const recordsIn = group.results.filter(({ record }) => record).length;
  const [, [fence]] = await Promise.all([
    commit.isAlone ? lockAlone(sql, me.job) : lockShared(sql, me.job),
    sql<Fence>(FENCE, [me.job, me.worker, recordsIn]),
  ]);
  if (fence?.lastCommit === commit.name) return undefined;
  if (fence?.epoch !== me.epoch) throw new LeaseLost();
  const job = jobFrom(fence);
  const { changes } = await changeUrls(sql, job, {
    wanted: commit.wanted,
    decide: (table) => applyGroup(table, group),
    recordIds: fence.recordIds,
    isShared: !commit.isAlone,
  });
  const records = [...changes.records.values()];

  // A change of budgets wakes only unclaimed queues, so one that was retired under the old budgets is woken here.
  const queues = group.queues.map((queue) =>
    queue.status.hold === 'retired' && commit.budgetsOf(queue.name) !== job.saved!.budgets
      ? { ...queue, status: { ...queue.status, hold: null } }
      : queue,
  );
  const newRecords = recordCount(changes.totals);
  commit.outcome = {
    gained: [...changes.queues].flatMap(([name, { gained }]) => (gained === undefined ? [] : [[name, gained]])),
    newRecords,
    sentAt: Date.now(),
  };
  const writing = Promise.all([
    writeRecords(sql, me.job, me.worker, records),
    writeArchives(sql, me, group.archives),
    writeQueues(sql, me.job, me.worker, changes.queues, queues),
    writeShown(sql, me, group.shown),
    writeCookies(sql, me.job, group.cookies),
    writeNewSeedRules(sql, me.job, me.worker, changes.newSeedRules),
  ]);
  const checkingIn = checkIn(sql, me, commit.state, {
    commit: commit.name,
    totals: addTotals(parseTotals(fence.totals), changes.totals),
    newRecords,
    lastRecord: records.at(-1)?.id,
    reachableOrigins: [...commit.reachableOrigins, ...fence.reachableOrigins].slice(0, MAX_REACHABLE_ORIGINS),
  });
  const [, reply] = await transaction.commitAfter(Promise.all([writing, checkingIn]));
  return reply;
}
