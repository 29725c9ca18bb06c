// Changes to a job from outside its commits. Workers hear of URLs that were only added as gains, and of all else as
// `edited`, which costs them their windows: so any number of them can add the same seeds without disturbing the rest.
import type { Target } from '../../policy/candidate.js';
import { withBlock } from '../rules/blocks.js';
import { Intake } from '../rules/intake.js';
import type { AddOutcome, Block, Seeds } from '../store.js';
import { addTotals } from '../summary.js';
import { urlKey } from '../rules/url-key.js';
import { changeUrls } from './change-urls.js';
import type { Sql } from './connection.js';
import type { Database } from './database.js';
import type { Draft } from './draft.js';
import { writeFacts } from './seed-rules.js';
import { type JobRow, editJob } from './job-row.js';
import { writeQueues } from './queue-rows.js';

const CUT_BATCH = 5000;

async function editUrls<Value>(sql: Sql, job: JobRow, keys: string[], decide: (draft: Draft) => Value): Promise<Value> {
  const { draft, value } = await changeUrls(sql, job, keys, decide);
  await writeQueues(sql, job.id, 0, draft.queues);
  addTotals(job.totals, draft.totals);
  return value;
}

export function addSeeds(db: Database, id: number, { seeds, seedRules, move, unread }: Seeds): Promise<AddOutcome[]> {
  return editJob(db, id, async (sql, job) => {
    const outcomes = await editUrls(sql, job, seeds.map(urlKey), (draft) => {
      const intake = new Intake(draft);
      return seeds.map((seed) => intake.addSeed(seed, move));
    });
    const hasNewSeedRules = await writeFacts(sql, id, 0, seedRules);
    if (hasNewSeedRules || outcomes.includes('moved')) job.generation++;
    job.seedsUnread = unread ?? job.seedsUnread;
    return outcomes;
  });
}

export function removeUrls(db: Database, id: number, targets: readonly Target[]): Promise<number> {
  const keys = targets.map(urlKey);
  return editJob(db, id, async (sql, job) => {
    const removed = await editUrls(sql, job, keys, (draft) => {
      for (const key of keys) {
        const row = draft.read(key);
        if (row?.state === 'pending') draft.settle(key, row, 'deleted');
      }
      return draft.changed.size;
    });
    if (removed > 0) job.generation++;
    return removed;
  });
}

export function requeueUrls(db: Database, id: number, targets: readonly Target[]): Promise<number> {
  const keys = targets.map(urlKey);
  return editJob(db, id, async (sql, job) => {
    const queued = await editUrls(sql, job, keys, (draft) => {
      for (const key of keys) {
        const row = draft.read(key);
        if (row?.problem) draft.enqueue(key, row, { ...row.candidate, priority: 'soon' });
      }
      return draft.changed.size;
    });
    const hosts = [...new Set(targets.map(({ queue }) => queue))];
    await sql(`update dragline.queues set hold = null where job = $1 and host = any($2) and hold = 'retired'`, [
      id,
      hosts,
    ]);
    return queued;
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
    await editUrls(sql, job, keys, (draft) => new Intake(draft).queueCut(keys));
    return keys.length === CUT_BATCH;
  });
}
