// Checks a site or a folder: an ordinary crawl, in a job that is deleted once the caller has read its report.
import { rmSync } from 'node:fs';
import { JobHandle } from '../../job/job.js';
import { LinkCache } from '../../job/link-cache.js';
import { openJobAt } from '../../job/opened-job.js';
import { type CrawlTask, runCrawl } from '../crawl.js';
import { type TemporaryJobWatcher, temporaryJobDir } from '../temporary-job.js';
import { type CheckRequest, planCheck } from './plan.js';

export type CheckTask = CheckRequest & Pick<CrawlTask, 'hooks'>;

/** `read` is given the job once its crawl has ended or been stopped. */
export async function runCheck<Result>(
  task: CheckTask,
  watcher: TemporaryJobWatcher,
  read: (job: JobHandle) => Promise<Result>,
): Promise<Result> {
  const { seeds, given, fresh, label } = await planCheck(task);
  const dir = task.dir ?? temporaryJobDir('check');
  const remove = task.dir === undefined ? () => rmSync(dir, { recursive: true, force: true }) : undefined;
  try {
    if (remove) watcher.onTemporaryJob?.(remove);
    await runCrawl({ dir, fresh, given, seeds: [seeds], hooks: task.hooks }, watcher);
    const opened = await openJobAt({ dir });
    const job = new JobHandle({ ...opened, label });
    try {
      if (given.check?.cache) await new LinkCache(given.check.cache).update(opened);
      return await read(job);
    } finally {
      await job.close();
    }
  } finally {
    remove?.();
  }
}
