// Which limits a stopped job has reached. `resume` fetches nothing more unless they are raised.
import { type Summary, recordCount } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { nextBusyQueue } from './frontier.js';

const QUEUES_SAMPLED = 50;

export interface Limits {
  reached: ('--max-pages' | '--budget')[];
  /** What to add to `dragline resume` to lift them. */
  flags: string[];
}

/**
 * Returns the queues that hold URLs if all of them are retired, judging by the first few. Otherwise it returns none.
 */
async function retiredQueues({ store }: OpenedJob): Promise<string[]> {
  const retired: string[] = [];
  while (retired.length < QUEUES_SAMPLED) {
    const next = await nextBusyQueue(store, retired.at(-1));
    if (!next) break;
    if (next.state !== 'retired') return [];
    retired.push(next.queue);
  }
  return retired;
}

export async function limitsReached(job: OpenedJob, summary: Summary): Promise<Limits> {
  const limits: Limits = { reached: [], flags: [] };
  if (summary.state !== 'stopped') return limits;
  const { maxPages = null } = (await job.store.saved()) ?? {};
  if (maxPages !== null && recordCount(summary) >= maxPages) {
    limits.reached.push('--max-pages');
    limits.flags.push('--max-pages', 'none');
  }
  const retired = await retiredQueues(job);
  if (retired.length > 0) {
    const hasOwnBudget = retired.every((host) => job.settings.hosts[host]?.budget !== undefined);
    limits.reached.push('--budget');
    limits.flags.push(...(hasOwnBudget ? ['--config', 'FILE_WITH_LARGER_BUDGETS'] : ['--budget', 'none']));
  }
  return limits;
}
