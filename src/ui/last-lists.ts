// A dashboard that runs inside a crawl ends with it. Before it does, it sends each open page the start of every list.
import type { OpenedJob } from '../job/opened-job.js';
import type { FrontierEntry } from '../job/queues/frontier.js';
import type { QueueInfo } from '../store/queue.js';
import { listQueues } from './queues.js';
import type { ScanStep } from './scan.js';
import { type PageRow, listPending, listProblems, listRecent } from './urls.js';

/** As many as the page's longest list shows at once. */
const ROWS = 12;

export interface LastLists {
  /** By the name of their filter. */
  queues: Record<string, ScanStep<QueueInfo>>;
  frontier: ScanStep<FrontierEntry>;
  recent: ScanStep<PageRow>;
  problems: ScanStep<PageRow>;
}

export const readLastLists = async (job: OpenedJob): Promise<LastLists> => ({
  queues: {
    all: await listQueues(job, { filter: 'all', limit: ROWS }),
    pending: await listQueues(job, { filter: 'pending', limit: ROWS }),
  },
  frontier: await listPending(job, {}, ROWS),
  recent: await listRecent(job, ROWS),
  problems: await listProblems(job, {}, ROWS),
});
