// As with grep, the exit status is 0 if a page was selected, 1 if none was, and 2 if the answer cannot be trusted.
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { DraglineError, usageError } from '../../base/errors.js';
import { counted, formatCount } from '../../base/units.js';
import type { JobHandle } from '../../job/job.js';
import type { Search, SearchedPage } from '../../job/search/search.js';
import type { FindSettings } from '../../page/reading.js';
import { collect } from '../input/crawl-flags.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { coloursFor, isTerminal, jsonLine, plain, print, tell } from '../output/terminal.js';

interface Flags extends JobFlags {
  pattern?: string[];
  regex?: boolean;
  fixedStrings?: boolean;
  ignoreCase?: boolean;
  word?: boolean;
  in: FindSettings['in'];
  json?: boolean;
  filesWithMatches?: boolean;
  filesWithoutMatch?: boolean;
  count?: boolean;
  quiet?: boolean;
  maxCount?: number;
  rank?: boolean;
  all?: boolean;
}

const ONLY_FOR_PATTERNS = ['pattern', 'regex', 'fixedStrings', 'word', 'in', 'filesWithoutMatch', 'count'];

function pageCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw usageError(`--max-count: "${text}" is not a whole number above 0.`);
  return Number(text);
}

function printerFor(flags: Flags, search: Search): (page: SearchedPage) => string {
  const { bold, cyan, dim, red } = coloursFor(process.stdout);
  if (flags.json) return (page) => jsonLine(search.hitOf(page));
  if (flags.filesWithMatches || flags.filesWithoutMatch) return ({ url }) => `${url}\n`;
  if (flags.count) return ({ url, count }) => `${cyan(url)}:${count}\n`;

  function highlighted(snippet: string): string {
    let line = '';
    let shownUpTo = 0;
    for (const [start, end] of search.finder.locate(snippet)) {
      line += plain(snippet.slice(shownUpTo, start)) + bold(red(plain(snippet.slice(start, end))));
      shownUpTo = end;
    }
    return line + plain(snippet.slice(shownUpTo));
  }
  const shown = isTerminal(process.stdout) ? highlighted : plain;
  return ({ url, count, snippets, cut }) => {
    const heading = `${cyan(url)}  ${dim(`${cut ? 'at least ' : ''}${counted(count, 'match', 'matches')}`)}\n`;
    return heading + snippets.map((snippet) => `  ${shown(snippet)}\n`).join('');
  };
}

async function searchJob(job: JobHandle, find: FindSettings, flags: Flags): Promise<void> {
  const search = await job.openSearch(find);
  const gaps = (await job.readGaps()).lines(['data']);
  const printed = printerFor(flags, search);
  const limit = flags.quiet ? 1 : (flags.maxCount ?? Infinity);
  const totals = { searched: 0, selected: 0, matches: 0, cut: 0 };
  for await (const pages of search.pages()) {
    const selected = pages
      .filter(({ count }) => (flags.filesWithoutMatch ? count === 0 : count > 0))
      .slice(0, limit - totals.selected);
    totals.searched += pages.length;
    totals.selected += selected.length;
    totals.matches += selected.reduce((sum, { count }) => sum + count, 0);
    totals.cut += pages.filter(({ cut }) => cut).length;
    if (!flags.quiet && selected.length > 0) await print(selected.map(printed).join(''));
    if (totals.selected === limit) break;
  }
  if (flags.quiet && totals.selected > 0) return;

  const { lacking, caveats, unreadable } = search;
  const isForPeople = !(flags.quiet || flags.json || flags.filesWithMatches || flags.filesWithoutMatch || flags.count);
  if (isForPeople && totals.selected < limit) {
    const { text, warc } = job.settings;
    const pages = `${formatCount(totals.selected)} of ${counted(totals.searched, 'page')}`;
    tell(
      `${counted(totals.matches, 'match', 'matches')} in ${pages}${text || warc ? '' : ' (titles and main content)'}.`,
    );
  }
  if (totals.cut > 0)
    tell(`The expression ran out of time on ${counted(totals.cut, 'page')}, so the counts there are lower bounds.`);
  for (const remark of [...lacking, ...caveats, ...gaps]) tell(plain(remark));
  if (unreadable) throw usageError(`${counted(unreadable.pages, 'page')} could not be searched. ${unreadable.cause}`);
  if (totals.selected === 0) process.exitCode = lacking.length > 0 ? 2 : 1;
}

async function rankJob(job: JobHandle, question: string, flags: Flags): Promise<void> {
  const { printRanking } = await import('../output/ranking.js');
  if (!(await printRanking(job, question, { maxCount: flags.maxCount, all: flags.all }, flags))) process.exitCode = 1;
}

async function run(first: string | undefined, second: string | undefined, flags: Flags): Promise<void> {
  if (flags.all && !flags.rank) throw usageError('--all does nothing by itself. Add --rank, or leave it out.');
  if (flags.rank && second !== undefined && !existsSync(second))
    throw usageError(`There is no job in ${second}. If that is a word of the question, put the question in quotes.`);
  if (flags.pattern && second !== undefined)
    throw usageError('With -e the only argument is DIR. Give each pattern an -e of its own.');
  if (!flags.pattern && first === undefined) throw usageError('Say what to search for: dragline search PATTERN [DIR]');
  const { pattern: patterns = [first!], ignoreCase = false, word = false, regex = false } = flags;
  try {
    const find = { patterns, regex: regex && !flags.fixedStrings, ignoreCase, word, in: flags.in };
    await withJob(flags.pattern ? first : second, flags, (job) =>
      flags.rank ? rankJob(job, first!, flags) : searchJob(job, find, flags),
    );
  } catch (error) {
    // Any other kind would end with 1, and be taken for "no match".
    throw error instanceof DraglineError ? usageError(error.message.replace(/^--find:/, 'PATTERN:')) : error;
  }
}

export function define(program: Command): void {
  const command = program
    .command('search')
    .description('Search a job that was crawled with --text, --warc or --markdown, offline')
    .argument('[pattern]', 'the text to find, or with --rank the question; left out with -e');
  takingJob(command)
    .addOption(
      command
        .createOption('--rank', 'show the best pages for a question in plain words, each with its best part')
        .conflicts(ONLY_FOR_PATTERNS),
    )
    .option('--all', 'with --rank, also the pages whose content other pages have')
    .option('-e, --pattern <text>', 'find this; may be repeated', collect)
    .option('-E, --regex', 'the patterns are regular expressions (RE2)')
    .option('-F, --fixed-strings', 'the patterns are plain text (the default)')
    .option('-i, --ignore-case', 'match upper and lower case alike')
    .option('-w, --word', 'match whole words only')
    .addOption(
      command
        .createOption('--in <where>', "what a reader sees, or the page's source (needs --warc)")
        .choices(['text', 'source'])
        .default('text'),
    )
    .option('-l, --files-with-matches', 'print only the URLs of the pages that match')
    .option('-L, --files-without-match', 'print only the URLs of the pages that do not')
    .option('-c, --count', 'print URL:COUNT for each page that matches')
    .option('-m, --max-count <n>', 'stop after this many pages (with --rank, 10)', pageCount)
    .option('-q, --quiet', 'print nothing; only set the exit status')
    .option('--json', 'print a line {url, count, snippets} for each page; with --rank, its best chunk')
    .action(run);
}
