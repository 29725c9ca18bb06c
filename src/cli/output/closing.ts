// The end of a crawl: how it ended, the summary, why it was short if it was, and how to go on.
import { counted, formatDuration } from '../../base/units.js';
import type { RunEnd } from '../../crawl/run.js';
import type { OpenedJob } from '../../job/opened-job.js';
import { selectorNames } from '../../page/selector-names.js';
import type { Settings } from '../../policy/settings.js';
import { type PageRecord, isSuccess } from '../../record.js';
import { type Summary, recordCount } from '../../store/summary.js';
import { causeOf, summaryLines } from './summary-text.js';
import { coloursFor, commandLine, plain, tell } from './terminal.js';

/** A crawl of no more pages than this, redirects aside, is probably not what the user hoped for. */
const FEW_PAGES = 2;
const FEW_RECORDS = 50;
/** The statuses with which sites turn a stranger away, and the share of all answers that they have in a sound crawl. */
const REFUSALS = [302, 303, 307, 401, 403];
const MOST_USUAL_REFUSALS = 0.1;

interface Ending {
  headline: string;
  advice: string[];
  exitCode: 0 | 1;
}

function hintsFor(
  { summary, sawScriptedPage }: RunEnd,
  { settings, label }: OpenedJob,
  records: PageRecord[],
): string[] {
  const { scope = 0, pattern = 0, nofollow = 0, depth = 0, follow = 0 } = summary.skipped;
  const robots = records.find(({ error }) => error?.code === 'robots');
  const guarded = records.find(({ error }) => error?.code === 'private-address');
  const refused = records.find(({ depth: at, status = 0, error }) => at === 0 && !error && status >= 400);
  const cure =
    refused?.status === 401 || refused?.status === 403
      ? ' It may want --header, --cookies or another --user-agent.'
      : '';
  const wider = { prefix: '--scope host', host: '--scope domain or --scope any', domain: '--scope any', any: '' }[
    settings.scope
  ];
  const misspelt = records.find(({ depth: at, error }) => at === 0 && error?.message.includes('only http://'));
  const hints = [
    misspelt &&
      `To start over by http: ${commandLine('crawl', misspelt.url.replace('https:', 'http:'), '--dir', label, '--fresh')}`,
    robots &&
      `${robots.url} was not fetched: ${causeOf(robots)} If the site's owner allows it, --ignore-robots gets past that.`,
    guarded && `${guarded.url} was not fetched: ${causeOf(guarded)}`,
    refused && `${refused.url} answered ${refused.status}, so it gave no links.${cure}`,
    sawScriptedPage && !settings.render && 'The page seems to be made by scripts. --render runs them.',
    nofollow > 0 &&
      'The site marks its links nofollow. If its owner allows it, --follow CSS or --ignore-robots follows them.',
    follow > 0 && `${counted(follow, 'link was', 'links were')} not chosen by --follow.`,
    pattern > 0 && `${counted(pattern, 'link')} did not pass --include or --exclude.`,
    scope > 0 && `${counted(scope, 'link')} led out of scope. ${wider} follows more of them.`,
  ].filter((hint) => typeof hint === 'string');
  const namesOption = hints.some((hint) => /--(?:scope|render|follow|ignore-robots|allow-private)/.test(hint));
  // A job that holds no fetched page takes new options as it is.
  if (hints.length > 0)
    return namesOption && summary.fetched > 0 ? [...hints, 'To start over with such an option, add --fresh.'] : hints;
  const untried = [!settings.sitemaps && '--sitemaps', !settings.render && '--render'].filter(Boolean).join(' or ');
  if (depth > 0 || summary.fetched === 0) return [];
  return [`No further links were found.${untried && ` With --fresh, ${untried} may find more pages.`}`];
}

async function whyShort(end: RunEnd, job: OpenedJob): Promise<string[]> {
  if (recordCount(end.summary) > FEW_RECORDS && end.summary.fetched > 0) return [];
  const records = await job.store.recent(FEW_RECORDS);
  const pages = records.filter(({ outcome, redirect, role }) => outcome === 'fetched' && !redirect && !role);
  return pages.length > FEW_PAGES ? [] : hintsFor(end, job, records.reverse());
}

/** Without `--logged-out`, a site's refusals look like any other pages. */
function sessionCaveat({ statuses, fetched }: Summary, { settings, label }: OpenedJob): string[] {
  const { cookies, login, loggedOut } = settings;
  if (loggedOut !== undefined || (cookies === undefined && login === undefined)) return [];
  const refusals = REFUSALS.reduce((sum, status) => sum + (statuses[status] ?? 0), 0);
  if (refusals <= fetched * MOST_USUAL_REFUSALS) return [];
  return [
    `${counted(refusals, 'answer was', 'answers were')} a 401, a 403 or a temporary redirect. If the session had ended, ` +
      `run ${commandLine('retry', label, '--all', '--match', '.')} and resume with --logged-out.`,
  ];
}

/** What the job lacks although it was probably wanted. */
function caveatsOf({ counts, statuses, blocked, skipped }: Summary, settings: Settings): string[] {
  const { pdfs = 0, modules = 0, notModified = 0 } = counts;
  const caveats: string[] = [];
  // A page that answered 304 was not read, so nothing is known of its matches.
  const hasReadAll = notModified === 0 && Object.keys(statuses).some((status) => isSuccess(Number(status)));
  const unmatched = selectorNames(settings).filter((name) => !Object.hasOwn(counts, `matched ${name}`));
  if (hasReadAll) caveats.push(...unmatched.map((name) => `${plain(name)} matched nothing on any page.`));
  if (settings.from !== undefined && blocked > 0)
    caveats.push(`${counted(blocked, 'URL is', 'URLs are')} not in the archive, or forbidden by its robots.txt.`);
  if (skipped.sitemap) caveats.push('Pages that only an unread sitemap lists are missing.');
  const wantsText = settings.text || settings.markdown || settings.find.length > 0;
  if (pdfs > 0 && wantsText && !settings.pdf)
    caveats.push(`${counted(pdfs, 'PDF was', 'PDFs were')} not read. With --fresh, --pdf reads them as pages.`);
  if (modules > 0 && (settings.warc || settings.assets) && !settings.render)
    caveats.push(
      `${counted(modules, 'page loads', 'pages load')} JavaScript modules, which may ask for files that only a browser ` +
        'can find. For a complete copy, crawl again with --fresh and --render.',
    );
  return caveats;
}

async function endingOf(end: RunEnd, job: OpenedJob): Promise<Ending> {
  const { summary, cause } = end;
  const { secrets } = (await job.store.saved())!;
  const resume = (...flags: string[]): string =>
    `To go on: ${commandLine('resume', job.label, ...flags)}${secrets.length > 0 ? `, giving ${plain(secrets.slice(0, 3).join(' and '))} again` : ''}`;
  const stopped = (headline: string, ...advice: string[]): Ending => ({ headline, advice, exitCode: 0 });

  if (summary.seedsUnread) return stopped('Stopped while reading seeds', 'To go on, run the same command again.');
  if (summary.pending > 0) {
    if (cause === 'stopped') return stopped('Stopped', resume());
    if (cause === 'time') return stopped('Reached --max-time', resume());
    if (cause === 'full') return stopped('Reached --max-pages', resume('--max-pages', 'none'));
    if (summary.parked.length === 0) {
      const hasOwn = Object.values(job.settings.hosts).some(({ budget = Infinity }) => budget < Infinity);
      const advice = hasOwn
        ? `${resume('--config', 'FILE')}, with larger budgets under "hosts" in FILE`
        : resume('--budget', 'none');
      return stopped('Reached --budget', advice);
    }
    return {
      headline: 'Only parked hosts are left',
      advice: [`Their URLs are kept until they answer again. ${resume()}`],
      exitCode: 1,
    };
  }
  const advice = await whyShort(end, job);
  const { checkLinks, since } = job.settings;
  if (checkLinks && summary.fetched > 0) {
    const broken = await (await import('../../job/report/report.js')).countBrokenLinks(job);
    advice.push(
      broken === 0 ? 'None of the links that were checked is broken.' : `Found ${counted(broken, 'broken link')}.`,
    );
  }
  if (checkLinks || since !== undefined) advice.push(`For the findings: ${commandLine('report', job.label)}`);
  if (summary.problems > 0 && summary.fetched > 0)
    advice.push(`To try the problem pages again: ${commandLine('retry', job.label)}`);
  const fetchedNothing = summary.fetched === 0 && cause === 'idle' && recordCount(summary) > 0;
  const headline = summary.fetched === 0 && cause === 'full' ? 'Reached --max-pages' : 'Finished';
  return {
    headline: fetchedNothing ? 'Not one page could be fetched' : headline,
    advice,
    exitCode: fetchedNothing ? 1 : 0,
  };
}

/** Returns the exit status. */
export async function tellEnding(end: RunEnd, job: OpenedJob, elapsedMs: number): Promise<number> {
  const colours = coloursFor(process.stderr);
  const { headline, advice, exitCode } = await endingOf(end, job);
  const title = (exitCode === 0 ? colours.bold : colours.red)(`${headline} after ${formatDuration(elapsedMs)}`);
  tell(
    [
      `${title}: ${plain(job.label)}`,
      ...(await summaryLines(job, end.summary, colours)),
      ...caveatsOf(end.summary, job.settings),
      ...sessionCaveat(end.summary, job),
      ...advice,
    ].join('\n'),
  );
  return exitCode;
}
