import type { ChangeRow } from '../job/listings/change-list.js';
import type { PageRow, ShownRow } from '../job/listings/pages.js';
import type { AsideFamily } from '../job/queues/aside.js';
import type { FrontierEntry } from '../job/queues/frontier.js';
import type { ProblemRow } from '../job/queues/steps.js';
import type { QueueInfo } from '../store/queue.js';

/** What a row is in each of the dashboard's lists, by the list's path under `api/`. */
export interface ListedRows {
  queues: QueueInfo;
  frontier: FrontierEntry;
  recent: PageRow;
  pages: PageRow;
  problems: ProblemRow;
  rows: ShownRow;
  changes: ChangeRow;
  aside: FrontierEntry;
  families: AsideFamily;
}
