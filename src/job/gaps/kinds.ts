// The kinds of gap: what a job can lack although its user probably wanted it. A new kind is one row of `KINDS`, and
// every summary, reader and `--fail-on` then has it. A row reads totals, so it costs the same on a job of any size.
import { draglineCommand } from '../../base/shell.js';
import { counted } from '../../base/units.js';
import { readsPdfs, wantsText } from '../../options/settings.js';
import { nameOf } from '../../policy/check.js';
import { FLAW_PREFIX, type Flaw, flawOf } from '../../store/rules/flaws.js';
import type { Summary } from '../../store/summary.js';
import { inheritedTotals } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { limitsReached } from '../queues/frontier-limits.js';
import { asideFor } from './aside.js';
import { unmatchedSelectors } from './selectors.js';

/** A part of a page that only some readers use: its words, or what `select` took from it. */
export type PagePart = 'text' | 'data';

/** What one cause keeps from a job. No URL counts in two of these. */
export interface Lack {
  count: number;
  example?: string | undefined;
  /** What is missing, as a sentence without its full stop. */
  missing: string;
  /** How to get it, as a sentence. */
  cure: string;
  /** Present if only this part of the pages is missing. */
  part?: PagePart | undefined;
}

/** Gives a lack for each cause. Those with a count of 0 are dropped. */
type Finder = (job: OpenedJob, summary: Summary) => Promise<Lack[]>;

/** An example is looked for among this many of the latest records. A running job, which is polled, gives none. */
const RECORDS_SAMPLED = 200;

const command = ({ dir, label }: OpenedJob, name: string, ...flags: string[]): string =>
  draglineCommand(
    ...name.split(' '),
    ...(dir === undefined ? ['--store', 'DATABASE_URL', '--name', label] : [label]),
    ...flags,
  );

const retryCommand = (job: OpenedJob): string => `${command(job, 'retry')} && ${command(job, 'resume')}`;

/** A job cannot go on under an option that changes what its results mean. */
const startOverWith = (flag: string): string => `repeat the crawl's command with --fresh ${flag}`;

function suchAs(example: string | undefined, cause?: string): string {
  if (example === undefined) return '';
  return ` (such as ${nameOf(example)}${cause === undefined ? '' : `, since ${cause}`})`;
}

async function flawed(
  { store }: OpenedJob,
  { counts, state }: Summary,
  flaw: Flaw,
  words: (count: number) => string,
  cure: string,
): Promise<Lack> {
  const count = counts[FLAW_PREFIX + flaw] ?? 0;
  const sample = count > 0 && state !== 'running' ? await store.recent(RECORDS_SAMPLED) : [];
  const { url: example, error, unread } = sample.findLast((record) => flawOf(record) === flaw) ?? {};
  // Only the first sentence gives the cause, such as the rule in robots.txt. An archive's lack of a URL needs none.
  const cause =
    flaw === 'not-archived'
      ? undefined
      : (flaw === 'stream' ? unread?.replace(/^The (.*), so .*/, 'the $1') : error?.message)?.replace(
          /\.(?: .*)?$/,
          '',
        );
  return { count, example, missing: words(count) + suchAs(example, cause), cure };
}

async function howToGoOn(job: OpenedJob, summary: Summary): Promise<string> {
  // A worker that has been stopped often ends before the others do.
  if (summary.state === 'running' && summary.workers)
    return `Some workers are still running. To go on: ${command(job, 'resume')}`;
  if (summary.state === 'running') return 'It is still running.';
  if (summary.seedsUnread) return 'To go on, run the same command again.';
  const { flags } = await limitsReached(job, summary);
  const secrets = (await job.store.saved())?.secrets.slice(0, 3) ?? [];
  const again = secrets.length > 0 ? `, giving ${secrets.join(' and ')} again` : '';
  return `To go on: ${command(job, 'resume', ...flags)}${again}`;
}

const pending: Finder = async (job, summary) => {
  const { seedsUnread, parked } = summary;
  if (summary.pending === 0 && !seedsUnread) return [];
  const [first] = summary.state === 'running' ? [] : await job.store.pending({ limit: 1 });
  const seeds = seedsUnread ? ', and some seeds are not yet read' : '';
  const hosts = parked.length > 0 ? `, with ${parked.slice(0, 3).join(', ')} parked` : '';
  const missing = `The crawl has not finished: ${counted(summary.pending, 'URL is', 'URLs are')} pending${seeds}${hosts}`;
  // Nobody knows how many seeds are unread.
  return [{ count: summary.pending || 1, example: first?.url, missing, cure: await howToGoOn(job, summary) }];
};

const problems: Finder = async (job, summary) => {
  const { sitemap = 0 } = summary.skipped;
  const shells = await flawed(
    job,
    summary,
    'needs-browser',
    (count) => `Chromium is needed for ${counted(count, 'page')} that scripts build`,
    `Install it (Debian: apt install chromium), then: ${retryCommand(job)}`,
  );
  const count = summary.problems - shells.count;
  const hasExample = count > 0 && shells.count === 0 && summary.state !== 'running';
  const [first] = hasExample ? await job.store.problems({ limit: 1 }) : [];
  return [
    {
      count,
      example: first?.url,
      missing: `${counted(count, 'URL')} could not be fetched${suchAs(first?.url)}`,
      cure: `To try again: ${retryCommand(job)}`,
    },
    shells,
    {
      count: sitemap,
      missing: `${counted(sitemap, 'sitemap')} could not be read, so pages that nothing else leads to are missing`,
      cure: `To try again: ${retryCommand(job)}`,
    },
  ];
};

const blocked: Finder = async (job, summary) => [
  await flawed(
    job,
    summary,
    'robots',
    (count) => `robots.txt keeps out ${counted(count, 'URL')}`,
    `If the site's owner allows it, ${startOverWith('--ignore-robots')}`,
  ),
  await flawed(
    job,
    summary,
    'private-address',
    (count) => `${counted(count, 'URL is', 'URLs are')} at a private address`,
    `If you trust the site, ${startOverWith('--allow-private')}`,
  ),
  await flawed(
    job,
    summary,
    'not-archived',
    (count) => `${counted(count, 'URL is', 'URLs are')} not in the archive`,
    'Only a crawl without --from can fetch more.',
  ),
];

const endless: Finder = async (job, summary) => [
  {
    ...(await asideFor('endless', job, summary)),
    cure: `To fetch them, perhaps without end: ${command(job, 'resume', '--exhaustive')}`,
  },
];

const nofollow: Finder = async (job, summary) => [
  {
    ...(await asideFor('nofollow', job, summary)),
    cure: `If the site's owner allows it: ${command(job, 'resume', '--ignore-nofollow')}`,
  },
];

const unsafe: Finder = async (job, summary) => [
  {
    ...(await asideFor('unsafe', job, summary)),
    cure: `List them with ${command(job, 'frontier ls', '--aside')}, and queue those that are harmless with ${command(job, 'frontier add', '--aside', '--match', 'PATTERN')}`,
  },
];

export const leavesPdfsUnread = ({ settings }: OpenedJob): boolean => wantsText(settings) && !readsPdfs(settings);

const unread: Finder = async (job, summary) => {
  const pdfs = (count: number): string => `${counted(count, 'PDF was', 'PDFs were')} not read`;
  const others = (count: number): string => `The text of ${counted(count, 'document')} is missing`;
  const streams = (count: number): string =>
    `${counted(count, 'video or audio stream is', 'video or audio streams are')} not whole`;
  const why = 'A record\'s "unread" says why.';
  const lacks = wantsText(job.settings) ? [await flawed(job, summary, 'unread', others, why)] : [];
  if (leavesPdfsUnread(job))
    lacks.unshift(await flawed(job, summary, 'pdf', pdfs, `To read PDFs, ${startOverWith('--pdf')}`));
  return [
    ...lacks.map((lack): Lack => ({ ...lack, part: 'text' })),
    await flawed(job, summary, 'stream', streams, why),
  ];
};

function howToRender(job: OpenedJob): string {
  const { render, oldDefaults } = job.settings;
  if (oldDefaults.includes('render')) return `The next round renders them: ${command(job, 'recrawl')}`;
  if (render === false) return "To render them, repeat the crawl's command with --fresh and without --no-render";
  if (render === 'some')
    return 'The function that was given as "render" must choose them, and their scripts must load.';
  return `Their scripts or data, perhaps on another site or at a private address, did not load. To try again: ${command(job, 'recrawl')}`;
}

const unrendered: Finder = async (job, summary) => [
  await flawed(
    job,
    summary,
    'unrendered',
    (count) => `${counted(count, 'page that scripts build was', 'pages that scripts build were')} not rendered`,
    howToRender(job),
  ),
];

const truncated: Finder = async (job, summary) => [
  await flawed(
    job,
    summary,
    'truncated',
    (count) => `${counted(count, 'page')} passed a limit and ${count === 1 ? 'was' : 'were'} cut short`,
    'A record\'s "truncated" names the fields that are incomplete.',
  ),
];

const undecided: Finder = async (job, summary) => {
  const { displaced: count = 0, example } = (await inheritedTotals(job, summary)) ?? {};
  const missing = `${counted(count, 'URL')} gave a refusal, a blank or a notice where a page had been${suchAs(example)}`;
  return [{ count, example, missing, cure: 'Each later round asks again.' }];
};

/** Of a round that inherits pages although none of its URLs is in a gap. */
export const behindMissingSeed = (count: number): Lack => ({
  count,
  missing: `The way to ${counted(count, 'page')} is missing, as when a home page or a sitemap has gone`,
  cure: 'Each later round looks again.',
});

const selector: Finder = async (job, summary) =>
  (await unmatchedSelectors(job, summary)).map(({ name, css, part }) => ({
    count: 1,
    example: css,
    missing: `${name} matched nothing on any page`,
    cure: `Mend it, and repeat the crawl's command with --fresh`,
    part,
  }));

/** In the order in which they are told. */
export const KINDS = {
  pending,
  problems,
  blocked,
  endless,
  nofollow,
  unsafe,
  unrendered,
  unread,
  truncated,
  undecided,
  selector,
} satisfies Record<string, Finder>;

export type GapKind = keyof typeof KINDS;
