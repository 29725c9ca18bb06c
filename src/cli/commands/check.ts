import type { Command } from 'commander';
import { usageError } from '../../base/errors.js';
import { DEFAULT_FAIL_ON } from '../../job/report/options.js';
import { CHECK_DEFAULTS, NOT_FOR_CHECKS } from '../../tasks/check/plan.js';
import type { StartedRun } from '../../tasks/crawl.js';
import { readCrawlInput, withCrawlFlags } from '../input/crawl-flags.js';
import { type ReportFlags, readReportFlags, withReportFlags } from '../input/report-flags.js';
import { isDevice } from '../output/device.js';
import { writeReport } from '../output/report-forms.js';
import { tell } from '../output/terminal.js';

const EXAMPLES = `
It exits with 0 if the crawl finished and found nothing to fail on, 1 if not, and 2 for bad usage.

Examples:
  dragline check ./public --offline
  dragline check README.md docs --cache .linkcache
  dragline check ./public --base-url https://example.com/docs/ --markdown "$GITHUB_STEP_SUMMARY"
  dragline check example.com --ignore 'linkedin\\.com' --fail-on broken,anchors,seo --html report.html`;

type Flags = ReportFlags & { offline?: boolean; baseUrl?: string; cache?: string } & Record<string, unknown>;

const greeting = ({ job, continued }: StartedRun): string | undefined =>
  continued ? `Continuing the unfinished check in ${job.label}. --fresh would start it over.` : undefined;

/** `exit` comes however the process ends, after a second Ctrl-C or an error too. */
const onTemporaryJob = (remove: () => void): unknown => process.once('exit', remove);

async function run(args: string[], flags: Flags): Promise<void> {
  const { offline, baseUrl, cache, ignore, ignoreFile, accept, failOn, all, json, html, csv, markdown, ...crawlFlags } =
    flags;
  const reportFlags = { ignore, ignoreFile, accept, failOn, all, json, html, csv, markdown };
  const request = readReportFlags(reportFlags, { filesSuffice: false });
  const { seeds: targets = [], ...input } = readCrawlInput(args, crawlFlags);
  if (input.store !== undefined || input.name !== undefined)
    throw usageError('A check cannot be a shared job. Use "dragline crawl --check-links" and "dragline report".');
  const { runCheck } = await import('../../tasks/check/check.js');
  const { watchRun } = await import('../watch-run.js');
  const markdownReport = markdown === undefined || isDevice(markdown) ? undefined : markdown;
  const checked = {
    targets,
    markdownReport,
    offline,
    baseUrl,
    cache,
    ignore: request.rules.ignore,
    failOn: request.failOn,
  };
  await watchRun({ ...input, quiet: true }, { greeting, closing: false }, (task, watcher) =>
    runCheck({ ...task, ...checked }, { ...watcher, onTemporaryJob }, async (job) => {
      if (watcher.signal?.aborted) return tell('The check was stopped, so it has not passed.');
      const failing = { ...request, failOn: request.failOn ?? DEFAULT_FAIL_ON };
      process.exitCode = (await writeReport(job, failing, { isBrief: true })).hasFailed ? 1 : 0;
    }),
  );
}

export function define(program: Command): void {
  const command = program
    .command('check')
    .description('Check the links, assets and anchors of a site, a folder or Markdown files, and fail if any is broken')
    .argument('[url-or-path...]', 'the site, the folder that holds its HTML files, or Markdown files and folders')
    .optionsGroup('What to check:')
    .option('--offline', 'make no request to other hosts')
    .option(
      '--base-url <url>',
      'where the folder will be served; links under that URL are its own (default: what its canonical links name)',
    )
    .option('--cache <file>', 'remember the outside links that worked, and do not request them again for a day');
  withReportFlags(command, ` (default: ${DEFAULT_FAIL_ON.join(',')})`)
    .optionsGroup('The job:')
    .option('--dir <dir>', 'keep the job here; a finished check is begun again (default: a temporary one)')
    .option('--fresh', 'delete the job that is there, finished or not');
  withCrawlFlags(command, { except: [...NOT_FOR_CHECKS, 'jsonl', 'failOn'], defaults: CHECK_DEFAULTS })
    .addHelpText('after', EXAMPLES)
    .action(run);
}
