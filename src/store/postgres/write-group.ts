// One commit. URLs, the bulk of it, are written side by side with other workers' commits. The queues' rows, which
// many commits need, come last and go out together with COMMIT, so they are locked only while the server works.
import { isProblem } from '../../record.js';
import { costOf } from '../../policy/candidate.js';
import { Intake } from '../rules/intake.js';
import { type Group, LeaseLost } from '../lease.js';
import type { ArchiveFile } from '../store.js';
import { addCounts, addTotals, recordCount, tally } from '../summary.js';
import { urlKey } from '../rules/url-key.js';
import { changeUrls } from './change-urls.js';
import type { Sql } from './connection.js';
import type { Transaction } from './database.js';
import type { Draft } from './draft.js';
import { writeFacts } from './seed-rules.js';
import { JOB_COLUMNS, type JobColumns, jobFrom, lockForCommit, parseTotals } from './job-row.js';
import { writeQueues } from './queue-rows.js';
import { type NewRecord, writeRecords } from './records.js';
import { type Report, type Standing, report } from './report.js';
import type { Membership } from './workers.js';

export const MAX_REACHABLE_ORIGINS = 4;

export interface Commit {
  /** Unique among the worker's commits. */
  name: string;
  group: Group;
  /** Origins that have answered for the first time. */
  witnesses: string[];
  standing: Standing;
  /** The budgets under which the worker claimed a queue. */
  budgetsOf(queue: string): string | undefined;
  /** Set by an attempt that got as far as COMMIT, for the next one to use should it find that it need not run. */
  outcome?: { gained: [string, number][]; newRecords: number };
}

interface Fence extends JobColumns {
  epoch: number;
  lastCommit: string | null;
  totals: string | null;
  witnesses: string[];
  recordIds: number[];
}

const FENCE = `
  select ${JOB_COLUMNS}, w.epoch, w.last_commit as "lastCommit", w.totals, w.witnesses,
    array(select nextval('dragline.record_ids')::float8 from generate_series(1, $3)) as "recordIds"
  from dragline.workers w, dragline.jobs j where w.id = $2 and j.id = $1 for no key update of w`;

function* keysIn({ found, results, tries }: Group): Generator<string> {
  for (const { target } of [...tries, ...results]) yield urlKey(target);
  for (const { links } of [...found, ...results]) for (const link of links) yield urlKey(link);
}

function applyGroup(draft: Draft, group: Group, recordIds: number[]): NewRecord[] {
  const intake = new Intake(draft);
  const records: NewRecord[] = [];
  for (const { target, tries, retryAt } of group.tries) {
    const row = draft.read(urlKey(target));
    if (row?.state === 'pending') draft.save(urlKey(target), Object.assign(row, { tries, retryAt }));
  }
  for (const { via, links } of group.found) for (const link of links) intake.admit(link, 0, via);
  for (const { target, record, notes, links } of group.results) {
    const key = urlKey(target);
    const row = draft.read(key)!;
    if (record) {
      if (row.depth < record.depth) Object.assign(record, { depth: row.depth, via: row.via });
      const replaces = row.record;
      const earlier = replaces && (records.find(({ id }) => id === replaces)?.record ?? draft.recordOf(replaces));
      if (earlier) tally(draft.totals, earlier, -1);
      tally(draft.totals, record, 1);
      row.record = recordIds[records.length]!;
      row.problem = isProblem(record);
      records.push({ id: row.record, host: target.queue, record, notes, replaces });
      if (!replaces) draft.queue(target.queue).spent += costOf(target.url);
    }
    draft.settle(key, row, 'done');
    intake.follow(key, target.url, row.depth, links);
  }
  draft.totals.retries += group.retries;
  addCounts(draft.totals.skipped, group.skipped);
  return records;
}

async function writeArchives(sql: Sql, { job, worker }: Membership, archives: ArchiveFile[]): Promise<void> {
  if (archives.length === 0) return;
  const lengths = new Map(archives.map(({ file, committedBytes }) => [file, committedBytes]));
  await sql(
    `insert into dragline.archives (job, worker, file, committed_bytes) select $1, $2, * from unnest($3::text[], $4::bigint[])
     on conflict (job, worker, file) do update set committed_bytes = excluded.committed_bytes`,
    [job, worker, [...lengths.keys()], [...lengths.values()]],
  );
}

/** Nothing if an earlier attempt turns out to have committed. */
export async function writeGroup(
  transaction: Transaction,
  me: Membership,
  commit: Commit,
): Promise<Report | undefined> {
  const { sql } = transaction;
  const { group } = commit;
  const recordsIn = group.results.filter(({ record }) => record).length;
  const [, [fence]] = await Promise.all([
    lockForCommit(sql, me.job),
    sql<Fence>(FENCE, [me.job, me.worker, recordsIn]),
  ]);
  if (fence?.lastCommit === commit.name) return undefined;
  if (fence?.epoch !== me.epoch) throw new LeaseLost();
  const job = jobFrom(fence);
  const { draft, value: records } = await changeUrls(sql, job, keysIn(group), (next) =>
    applyGroup(next, group, fence.recordIds),
  );

  // New budgets woke only the queues that nobody held.
  const queues = group.queues.map((queue) =>
    queue.status.hold === 'retired' && commit.budgetsOf(queue.name) !== job.saved!.budgets
      ? { ...queue, status: { ...queue.status, hold: null } }
      : queue,
  );
  const newRecords = recordCount(draft.totals);
  commit.outcome = {
    gained: [...draft.queues].flatMap(([name, { gained }]) => (gained === undefined ? [] : [[name, gained]])),
    newRecords,
  };
  const statements = Promise.all([
    writeRecords(sql, me.job, me.worker, records),
    writeArchives(sql, me, group.archives),
    writeQueues(sql, me.job, me.worker, draft.queues, queues),
    writeFacts(sql, me.job, me.worker, group.seedRules),
    report(sql, me, commit.standing, {
      commit: commit.name,
      totals: addTotals(parseTotals(fence.totals), draft.totals),
      newRecords,
      lastRecord: records.at(-1)?.id,
      witnesses: [...commit.witnesses, ...fence.witnesses].slice(0, MAX_REACHABLE_ORIGINS),
    }),
  ]);
  return (await transaction.commitAfter(statements))[4];
}
