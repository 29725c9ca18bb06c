// Checks a site or a folder: an ordinary crawl, in a job that is deleted once the caller has read its report.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DraglineError, fileProblem } from '../../base/errors.js';
import { JobHandle } from '../../job/job.js';
import { openJobAt } from '../../job/opened-job.js';
import { type CrawlTask, type Watcher, runCrawl } from '../crawl.js';
import { type CheckRequest, planCheck } from './plan.js';

export type CheckTask = CheckRequest & Pick<CrawlTask, 'hooks'>;

export interface CheckWatcher extends Watcher {
  /** The job is a temporary one. A caller that may end the process before the task ends must call `remove` then. */
  onTemporaryJob?(remove: () => void): void;
}

function temporaryDir(): string {
  try {
    return mkdtempSync(join(tmpdir(), 'dragline-check-'));
  } catch (error) {
    throw new DraglineError('disk', `Cannot work in ${tmpdir()}: ${fileProblem(error)}. Set TMPDIR, or give --dir.`);
  }
}

/** `read` is given the job once its crawl has ended or been stopped. */
export async function runCheck<Result>(
  task: CheckTask,
  watcher: CheckWatcher,
  read: (job: JobHandle) => Promise<Result>,
): Promise<Result> {
  const { seeds, given, fresh, label } = await planCheck(task);
  const dir = task.dir ?? temporaryDir();
  const remove = task.dir === undefined ? () => rmSync(dir, { recursive: true, force: true }) : undefined;
  try {
    if (remove) watcher.onTemporaryJob?.(remove);
    await runCrawl({ dir, fresh, given, seeds: [seeds], hooks: task.hooks }, watcher);
    const job = new JobHandle({ ...(await openJobAt({ dir })), label });
    return await read(job).finally(() => job.close());
  } finally {
    remove?.();
  }
}
