// A dashboard that runs inside a crawl ends with it. Before it does, it sends each open page the start of every list.
import type { JobHandle } from '../job/job.js';
import type { ScanStep } from '../job/queues/scan.js';
import type { ListedRows } from './listed-rows.js';
import type { RoundChanges } from './round-changes.js';

/** As many as the page's longest list shows at once. */
const ROWS = 12;

export type LastLists = { [Name in Exclude<keyof ListedRows, 'queues'>]?: ScanStep<ListedRows[Name]> } & {
  /** By the name of their filter. */
  queues: Record<string, ScanStep<ListedRows['queues']>>;
};

export const readLastLists = async ({ steps }: JobHandle): Promise<LastLists> => ({
  queues: {
    all: await steps.queues({ filter: 'all', limit: ROWS }),
    pending: await steps.queues({ filter: 'pending', limit: ROWS }),
  },
  frontier: await steps.pending({}, ROWS),
  recent: await steps.recent(ROWS),
  problems: await steps.problems({}, ROWS),
});

/** One at a time, since the dashboard may have to close before it has them all. */
export async function* readSlowerLists({
  job: { steps },
  round,
}: {
  job: JobHandle;
  round: RoundChanges;
}): AsyncGenerator<Partial<LastLists>> {
  yield { pages: await steps.pages({}, ROWS), aside: await steps.aside({}, ROWS) };
  yield { rows: await steps.rows({}, ROWS) };
  yield { families: await steps.families({}, ROWS) };
  await round.counted;
  yield { changes: await round.list({}, ROWS) };
}
