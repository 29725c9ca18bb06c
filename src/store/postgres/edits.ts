// Changes to a job from outside its commits. A worker is told of URLs that were merely added as `gained`, and of any
// other change as `edited`, which makes it drop its windows. So workers can all add the same seeds at little cost.
import type { AsideReason, Target } from '../../policy/candidate.js';
import { withBlock, withoutBlock } from '../rules/blocks.js';
import * as rules from '../rules/edits.js';
import { urlKey } from '../rules/url-key.js';
import type { AddOutcome, Block, Requeue, Seeds } from '../store.js';
import { addTotals } from '../summary.js';
import { type UrlChange, changeUrls } from './change-urls.js';
import type { Sql } from './connection.js';
import type { PostgresDatabase } from './database.js';
import { type JobRow, editJob } from './job-row.js';
import { writeQueues } from './queue-rows.js';
import { writeNewSeedRules } from './seed-rules.js';
import { writeSeeds } from './seeds.js';
import { keyFrom } from './url-rows.js';

const BATCH = 5000;

async function editUrls<Value>(sql: Sql, job: JobRow, change: UrlChange<Value>): Promise<Value> {
  const { changes, value } = await changeUrls(sql, job, change);
  await Promise.all([
    writeQueues(sql, job.id, 0, changes.queues),
    writeSeeds(sql, job.id, changes.seeds),
    writeNewSeedRules(sql, job.id, 0, changes.newSeedRules),
  ]);
  if (changes.newSeedRules.size > 0) job.generation++;
  addTotals(job.totals, changes.totals);
  return value;
}

/** Inside `editJob`. */
export async function addSeedRows(sql: Sql, job: JobRow, batch: Seeds): Promise<AddOutcome[]> {
  const outcomes = await editUrls(sql, job, {
    wanted: { keys: batch.seeds.map(urlKey), newSeedRules: batch.seedRules },
    decide: (table) => rules.addSeeds(table, batch),
  });
  if (outcomes.includes('moved')) job.generation++;
  job.seedsUnread = batch.unread ?? job.seedsUnread;
  return outcomes;
}

export function removeUrlRows(
  db: PostgresDatabase,
  id: number,
  targets: readonly Target[],
  aside?: AsideReason,
): Promise<number> {
  const wanted = { keys: targets.map(urlKey) };
  return editJob(db, id, async (sql, job) => {
    const removed = await editUrls(sql, job, {
      wanted,
      decide: (table) => rules.removePendingUrls(table, targets, aside),
    });
    if (removed > 0) job.generation++;
    return removed;
  });
}

export function requeueUrlRows(
  db: PostgresDatabase,
  id: number,
  targets: readonly Target[],
  which: Requeue,
): Promise<number> {
  const wanted = { keys: targets.map(urlKey) };
  return editJob(db, id, async (sql, job) => {
    const queued = await editUrls(sql, job, { wanted, decide: (table) => rules.requeueUrls(table, targets, which) });
    const hosts = [...new Set(queued.map(({ queue }) => queue))];
    const wake = `update dragline.queues set hold = null where job = $1 and host = any($2) and hold = 'retired'`;
    await sql(wake, [id, hosts]);
    return queued.length;
  });
}

export function addBlock(db: PostgresDatabase, id: number, block: Block): Promise<void> {
  return editJob(db, id, async (_sql, job) => {
    job.blocks = withBlock(job.blocks, block);
    job.generation++;
  });
}

export function liftBlock(db: PostgresDatabase, id: number, block: Block): Promise<number | undefined> {
  return editJob(db, id, async (sql, job) => {
    const others = withoutBlock(job.blocks, block);
    if (others.length === job.blocks.length) return undefined;
    job.blocks = others;
    job.generation++;
    let queued = 0;
    for (let after = { host: '', key: '' }; ;) {
      const rows = await sql<typeof after>(
        `select host, key from dragline.urls where job = $1 and state = 'deleted' and (job, host, key) > ($1, $2, $3)
         order by host, key limit ${BATCH}`,
        [id, after.host, after.key],
      );
      if (rows.length === 0) return queued;
      after = rows.at(-1)!;
      const keys = rows.map(keyFrom);
      queued += await editUrls(sql, job, {
        wanted: { keys },
        decide: (table) => rules.unblockUrls(table, block, table.findAll(keys)),
      });
    }
  });
}

/** Queues a batch of the cut URLs that the depth limit now lets in, and returns whether there may be more. */
export function queueCut(db: PostgresDatabase, id: number): Promise<boolean> {
  return editJob(db, id, async (sql, job) => {
    const rows = await sql<{ host: string; key: string }>(
      `select host, key from dragline.urls where job = $1 and state = 'cut' and depth <= $2::bigint
       order by depth limit ${BATCH}`,
      [id, job.saved?.maxDepth ?? Number.MAX_SAFE_INTEGER],
    );
    const keys = rows.map(keyFrom);
    await editUrls(sql, job, { wanted: { keys }, decide: (table) => rules.queueCutUrls(table, table.findAll(keys)) });
    return keys.length === BATCH;
  });
}
