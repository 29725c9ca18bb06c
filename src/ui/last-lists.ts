// A dashboard that runs inside a crawl ends with it. Before it does, it sends each open page the start of every list.
import type { JobHandle } from '../job/job.js';
import type { FrontierEntry } from '../job/queues/frontier.js';
import type { ScanStep } from '../job/queues/scan.js';
import type { PageRow } from '../job/queues/steps.js';
import type { QueueInfo } from '../store/queue.js';

/** As many as the page's longest list shows at once. */
const ROWS = 12;

export interface LastLists {
  /** By the name of their filter. */
  queues: Record<string, ScanStep<QueueInfo>>;
  frontier: ScanStep<FrontierEntry>;
  recent: ScanStep<PageRow>;
  problems: ScanStep<PageRow>;
}

export const readLastLists = async ({ steps }: JobHandle): Promise<LastLists> => ({
  queues: {
    all: await steps.queues({ filter: 'all', limit: ROWS }),
    pending: await steps.queues({ filter: 'pending', limit: ROWS }),
  },
  frontier: await steps.pending({}, ROWS),
  recent: await steps.recent(ROWS),
  problems: await steps.problems({}, ROWS),
});
