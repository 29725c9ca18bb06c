// Which of a crawl's options make sense for one page.
import { OPTION_GROUPS, PUBLIC_OPTIONS } from '../../options/table.js';

const GROUPS = ['Requests', 'Logging in', 'Rendering', 'Scraping'];
const OTHERS = ['content', 'drop', 'text', 'links', 'pdf', 'ignoreRobots', 'delay', 'retries', 'maxDelay', 'giveUp'];

const TAKEN = new Set([...GROUPS.flatMap((group) => Object.keys(OPTION_GROUPS[group]!)), ...OTHERS]);
// A screenshot would be deleted with the job.
TAKEN.delete('screenshot');

export const NOT_FOR_GET: string[] = Object.keys(PUBLIC_OPTIONS).filter((name) => !TAKEN.has(name));

/** Lower than a crawl's, since somebody is waiting for the answer. */
export const GET_DEFAULTS = { delay: 0, retries: 1, maxDelay: '2s', giveUp: '5s' };
