// Changes to a job from outside its commits. A worker is told of URLs that were merely added as `gained`, and of any
// other change as `edited`, which makes it drop its windows. So workers can all add the same seeds at little cost.
import type { Target } from '../../policy/candidate.js';
import { withBlock } from '../rules/blocks.js';
import * as rules from '../rules/edits.js';
import type { AddOutcome, Block, Seeds } from '../store.js';
import { addTotals } from '../summary.js';
import { urlKey } from '../rules/url-key.js';
import { changeUrls } from './change-urls.js';
import type { Sql } from './connection.js';
import type { Database } from './database.js';
import type { ChangeSet } from './change-set.js';
import { writeSeedRules } from './seed-rules.js';
import { type JobRow, editJob } from './job-row.js';
import { writeQueues } from './queue-rows.js';

const CUT_BATCH = 5000;

async function editUrls<Value>(
  sql: Sql,
  job: JobRow,
  keys: string[],
  decide: (changes: ChangeSet) => Value,
): Promise<Value> {
  const { changes, value } = await changeUrls(sql, job, keys, decide);
  await writeQueues(sql, job.id, 0, changes.queues);
  addTotals(job.totals, changes.totals);
  return value;
}

export function addSeeds(db: Database, id: number, batch: Seeds): Promise<AddOutcome[]> {
  const { seeds, seedRules, unread } = batch;
  return editJob(db, id, async (sql, job) => {
    const outcomes = await editUrls(sql, job, seeds.map(urlKey), (table) => rules.addSeeds(table, batch));
    const hasNewSeedRules = await writeSeedRules(sql, id, 0, seedRules);
    if (hasNewSeedRules || outcomes.includes('moved')) job.generation++;
    job.seedsUnread = unread ?? job.seedsUnread;
    return outcomes;
  });
}

export function removeUrls(db: Database, id: number, targets: readonly Target[]): Promise<number> {
  const keys = targets.map(urlKey);
  return editJob(db, id, async (sql, job) => {
    const removed = await editUrls(sql, job, keys, (table) => rules.removeUrls(table, targets));
    if (removed > 0) job.generation++;
    return removed;
  });
}

export function requeueUrls(db: Database, id: number, targets: readonly Target[]): Promise<number> {
  const keys = targets.map(urlKey);
  return editJob(db, id, async (sql, job) => {
    const queued = await editUrls(sql, job, keys, (table) => rules.requeueUrls(table, targets));
    const hosts = [...new Set(queued.map(({ queue }) => queue))];
    await sql(`update dragline.queues set hold = null where job = $1 and host = any($2) and hold = 'retired'`, [
      id,
      hosts,
    ]);
    return queued.length;
  });
}

export function addBlock(db: Database, id: number, block: Block): Promise<void> {
  return editJob(db, id, async (_sql, job) => {
    job.blocks = withBlock(job.blocks, block);
    job.generation++;
  });
}

/** Queues a batch of the cut URLs that the depth limit now lets in, and says whether there may be more. */
export function queueCut(db: Database, id: number): Promise<boolean> {
  return editJob(db, id, async (sql, job) => {
    const rows = await sql<{ host: string; key: string }>(
      `select host, key from dragline.urls where job = $1 and state = 'cut' and depth <= $2::bigint
       order by depth limit ${CUT_BATCH}`,
      [id, job.saved?.maxDepth ?? Number.MAX_SAFE_INTEGER],
    );
    const keys = rows.map(({ host, key }) => `${host}\0${key}`);
    await editUrls(sql, job, keys, (table) =>
      rules.queueCutUrls(
        table,
        keys.map((key) => table.findByKey(key)!),
      ),
    );
    return keys.length === CUT_BATCH;
  });
}
