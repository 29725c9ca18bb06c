// A job's summary as people read it, at the end of a crawl and from `status`.
import { counted, formatCount, formatDuration } from '../../base/units.js';
import type { Gaps } from '../../job/gaps/gaps.js';
import type { JobHandle } from '../../job/job.js';
import type { PageRecord } from '../../record.js';
import { type Summary, recordCount } from '../../store/summary.js';
import { type Colours, plain } from './terminal.js';

const SHOWN = 5;

const SKIPPED_AS: Record<string, string> = {
  scope: 'out of scope',
  depth: 'past --max-depth',
  trap: 'traps',
  pattern: 'by --include or --exclude',
  block: 'blocked',
  sitemap: 'to sitemaps that could not be read',
  nofollow: 'nofollow',
  shouldFollow: 'by shouldFollow',
  follow: 'not chosen by --follow',
  unsafe: 'that might log out or change something',
  ignored: 'by --ignore',
  offline: 'by --offline',
  cached: 'by --cache',
  context: 'whose context came after their page was fetched',
};

const withRest = (shown: string[], total: number): string[] =>
  total > shown.length ? [...shown, `and ${formatCount(total - shown.length)} more`] : shown;

const causeOf = ({ error, status }: PageRecord): string => plain(error?.message ?? `status ${status}`);

function pagesRow(summary: Summary): string {
  const byClass = new Map<string, number>();
  for (const [status, count] of Object.entries(summary.statuses))
    byClass.set(`${status[0]}xx`, (byClass.get(`${status[0]}xx`) ?? 0) + count);
  const statuses = [...byClass].map(([name, count]) => `${formatCount(count)} ${name}`).join(', ');
  const rest = (['failed', 'blocked'] as const)
    .filter((name) => summary[name] > 0)
    .map((name) => `, ${formatCount(summary[name])} ${name}`);
  const fetched = `${formatCount(summary.fetched)} fetched${statuses && ` (${statuses})`}`;
  return `${formatCount(recordCount(summary))} visited: ${fetched}${rest.join('')}`;
}

/** Tells pages from the other things that were fetched. Returns undefined if there are only pages. */
export function fetchedByRole({ fetched, counts: { assets = 0, checks = 0 } }: Summary): string | undefined {
  if (assets + checks === 0) return undefined;
  const parts = [counted(fetched - assets - checks, 'page')];
  if (assets > 0) parts.push(counted(assets, 'asset'));
  if (checks > 0) parts.push(counted(checks, 'outside link'));
  return parts.join(', ');
}

async function problemRows(job: JobHandle, summary: Summary): Promise<string[]> {
  if (summary.problems === 0) return [];
  const lines = (await job.problems(SHOWN)).map((record) => `${record.url}  ${causeOf(record)}`);
  return [counted(summary.problems, 'URL'), ...withRest(lines, summary.problems)];
}

async function parkedRows(job: JobHandle, { parked }: Summary): Promise<string[]> {
  const lines = [];
  for (const host of parked.slice(0, SHOWN)) lines.push(`${host}  ${plain((await job.queue(host))?.reason ?? '')}`);
  return withRest(lines, parked.length);
}

export async function summaryLines(job: JobHandle, gaps: Gaps, colours: Colours): Promise<string[]> {
  const { summary } = gaps;
  const { matches, skipped, slowedHosts, workers = [] } = summary;
  const skips = Object.entries(skipped).filter(([, count]) => count > 0);
  const slowed = slowedHosts
    .slice(0, SHOWN)
    .map(({ host, delayMs }) => `${host}  ${formatDuration(delayMs)} between requests`);
  const byRole = fetchedByRole(summary);
  const rows: [label: string, lines: string[]][] = [
    [byRole ? 'URLs' : 'pages', [pagesRow(summary)]],
    ['fetched', byRole ? [byRole] : []],
    ['pending', [formatCount(summary.pending)]],
    [
      'matches',
      job.settings.find.map(
        (pattern) => `${plain(pattern)}: ${formatCount(Object.hasOwn(matches, pattern) ? matches[pattern]! : 0)}`,
      ),
    ],
    ['retries', summary.retries > 0 ? [formatCount(summary.retries)] : []],
    [
      'skipped',
      skips.length > 0
        ? [`links: ${skips.map(([why, count]) => `${formatCount(count)} ${SKIPPED_AS[why] ?? why}`).join(', ')}`]
        : [],
    ],
    ['problems', await problemRows(job, summary)],
    ['slowed', withRest(slowed, slowedHosts.length)],
    ['parked', await parkedRows(job, summary)],
    [
      'workers',
      workers.map(
        ({ name, alive, queues, records }) =>
          `${plain(name)}  ${alive ? `running, ${counted(queues, 'queue')}` : 'gone'}, ${counted(records, 'record')}`,
      ),
    ],
    ['gaps', gaps.lines().map((line) => colours.yellow(plain(line)))],
  ];
  return rows.flatMap(([label, lines]) =>
    lines.map((line, n) => `  ${colours.dim((n === 0 ? label : '').padEnd(9))} ${line}`),
  );
}
