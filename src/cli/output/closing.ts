// The end of a crawl: how it ended, the summary, why it was short if it was, and how to go on.
import { counted, formatDuration } from '../../base/units.js';
import type { RunEnd } from '../../crawl/run.js';
import type { GapKind } from '../../job/gaps/gaps.js';
import type { JobHandle } from '../../job/job.js';
import { type PageRecord, isProblem, isSuccess } from '../../record.js';
import { type Summary, recordCount } from '../../store/summary.js';
import { summaryLines } from './summary-text.js';
import { coloursFor, commandLine, plain, tell } from './terminal.js';

/** A crawl of no more pages than this, redirects aside, is probably not what the user hoped for. */
const FEW_PAGES = 2;
const FEW_RECORDS = 50;

interface Ending {
  headline: string;
  advice: string[];
  exitCode: 0 | 1;
}

function refusalOf({ url, status, redirect }: PageRecord): string {
  if (redirect !== undefined)
    return `${plain(url)} redirects to ${plain(redirect)}, which leads to no page. It may want new --cookies or --header.`;
  const cure = status === 401 || status === 403 ? ' It may want --header, --cookies or another --user-agent.' : '';
  return `${plain(url)} answered ${status}, so it gave no links.${cure}`;
}

function hintsFor(
  { summary }: RunEnd,
  { settings, label }: JobHandle,
  records: PageRecord[],
  hasNoPage: boolean,
): string[] {
  const { scope = 0, pattern = 0, depth = 0, follow = 0 } = summary.skipped;
  const refused = records.find(({ depth: at, status = 0, error }) => at === 0 && !error && status >= 400);
  const wider = { prefix: '--scope host', host: '--scope domain or --scope any', domain: '--scope any', any: '' }[
    settings.scope
  ];
  const misspelt = records.find(({ depth: at, error }) => at === 0 && error?.message.includes('only http://'));
  const hints = [
    misspelt &&
      `To start over by http: ${commandLine('crawl', misspelt.url.replace('https:', 'http:'), '--dir', label, '--fresh')}`,
    refused && !hasNoPage && refusalOf(refused),
    follow > 0 && `${counted(follow, 'link was', 'links were')} not chosen by --follow.`,
    pattern > 0 && `${counted(pattern, 'link')} did not pass --include or --exclude.`,
    scope > 0 && `${counted(scope, 'link')} led out of scope. ${wider} follows more of them.`,
  ].filter((hint) => typeof hint === 'string');
  const namesOption = hints.some((hint) => /--(?:scope|render|follow|ignore-robots)/.test(hint));
  // A job that holds no fetched page takes new options as it is.
  if (hints.length > 0)
    return namesOption && summary.fetched > 0 ? [...hints, 'To start over with such an option, add --fresh.'] : hints;
  const untried = [!settings.sitemaps && '--sitemaps', settings.render !== true && '--render']
    .filter(Boolean)
    .join(' or ');
  const hasAside = Object.keys(summary.counts).some((name) => name.startsWith('aside '));
  // The line of the gap says why such a crawl was short.
  if (depth > 0 || hasNoPage || summary.fetched === 0 || summary.blocked > 0 || hasAside) return [];
  return [`No further links were found.${untried && ` With --fresh, ${untried} may find more pages.`}`];
}

async function whyShort(end: RunEnd, job: JobHandle, hasNoPage: boolean): Promise<string[]> {
  // A later round is short because of the site, and the hints' --fresh would delete its last good copies.
  if (job.settings.since !== undefined) return [];
  if (recordCount(end.summary) > FEW_RECORDS && end.summary.fetched > 0) return [];
  const records = await job.recent(FEW_RECORDS);
  const pages = records.filter(({ outcome, redirect, role }) => outcome === 'fetched' && !redirect && !role);
  return pages.length > FEW_PAGES ? [] : hintsFor(end, job, records.reverse(), hasNoPage);
}

/**
 * If no seed led to a page: the first refusal or failure, or else the last redirect, unless a gap tells where that ended.
 * Most jobs' first record is a page.
 */
async function refusalOfSeeds(job: JobHandle, hasGaps: boolean): Promise<PageRecord | undefined> {
  let refused: PageRecord | undefined;
  let last: PageRecord | undefined;
  for await (const record of job.records()) {
    const { outcome, status = 0, role } = record;
    if (role !== undefined) continue;
    if (outcome === 'fetched' && (isSuccess(status) || record.rendered)) return undefined;
    if (outcome === 'failed' || status >= 400) refused ??= record;
    last = record;
  }
  return refused ?? (hasGaps ? undefined : last);
}

function modulesCaveat({ counts: { modules = 0 } }: Summary, { settings }: JobHandle): string[] {
  if (modules === 0 || !(settings.warc || settings.assets) || settings.render === true) return [];
  return [
    `${counted(modules, 'page loads', 'pages load')} JavaScript modules, which may ask for files that only a browser ` +
      'can find. For a complete copy, crawl again with --fresh and --render.',
  ];
}

async function endingOf(end: RunEnd, job: JobHandle, hasGaps: boolean): Promise<Ending> {
  const { summary, cause } = end;
  // The line of the `pending` gap says how to go on.
  const stopped = (headline: string): Ending => ({ headline, advice: [], exitCode: 0 });
  if (summary.seedsUnread) return stopped('Stopped while reading seeds');
  if (summary.pending > 0) {
    if (cause === 'stopped') return stopped('Stopped');
    if (cause === 'time') return stopped('Reached --max-time');
    if (cause === 'full') return stopped('Reached --max-pages');
    if (summary.parked.length === 0) return stopped('Reached --budget');
    return {
      headline: 'Only parked hosts are left',
      advice: ['Their URLs are kept until they answer again. With --give-up, a run waits for them and then finishes.'],
      exitCode: 1,
    };
  }
  const noPage = cause === 'idle' ? await refusalOfSeeds(job, hasGaps) : undefined;
  const advice = await whyShort(end, job, noPage !== undefined);
  // The summary lists the problems with their causes.
  if (noPage && !isProblem(noPage)) advice.unshift(refusalOf(noPage));
  const { checkLinks, since } = job.settings;
  if (summary.counts.absentSitemaps && !summary.counts.sitemaps && !summary.skipped.sitemap)
    advice.push(
      'No sitemap was found in robots.txt, at /sitemap.xml or at /sitemap_index.xml. If the site has one, give it as a seed.',
    );
  if (checkLinks && summary.fetched > 0) {
    const broken = await job.countBrokenLinks();
    advice.push(
      broken === 0 ? 'None of the links that were checked is broken.' : `Found ${counted(broken, 'broken link')}.`,
    );
  }
  if (checkLinks || since !== undefined) advice.push(`For the findings: ${commandLine('report', job.label)}`);
  const fetchedNothing =
    noPage !== undefined || (summary.fetched === 0 && cause === 'idle' && recordCount(summary) > 0);
  const headline =
    summary.fetched === 0 && cause === 'full' ? 'Reached --max-pages' : hasGaps ? 'Finished with gaps' : 'Finished';
  return {
    headline: fetchedNothing ? 'Not one page could be fetched' : headline,
    advice,
    exitCode: fetchedNothing ? 1 : 0,
  };
}

/** Returns the exit status, which is 1 if the job has a gap of a kind in `failOn`. */
export async function tellEnding(
  end: RunEnd,
  job: JobHandle,
  elapsedMs: number,
  failOn: GapKind[] = [],
): Promise<number> {
  const colours = coloursFor(process.stderr);
  const gaps = await job.readGaps(end.summary);
  const kinds = gaps.summary.gaps.map(({ kind }) => kind);
  const failing = kinds.filter((kind) => failOn.includes(kind));
  const { headline, advice, exitCode } = await endingOf(end, job, kinds.length > 0);
  const title = (exitCode === 0 ? colours.bold : colours.red)(`${headline} after ${formatDuration(elapsedMs)}`);
  tell(
    [
      `${title}: ${plain(job.label)}`,
      ...(await summaryLines(job, gaps, colours)),
      ...modulesCaveat(end.summary, job),
      ...advice,
      ...(failing.length > 0 ? [colours.red(`Failed, because of --fail-on: ${failing.join(', ')}.`)] : []),
    ].join('\n'),
  );
  return failing.length > 0 ? 1 : exitCode;
}
