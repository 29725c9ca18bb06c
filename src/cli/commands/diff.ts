import type { Command } from 'commander';
import { DraglineError, messageOf, usageError } from '../../base/errors.js';
import type { JobHandle } from '../../job/job.js';
import { collect } from '../input/crawl-flags.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { diffText } from '../output/diff-text.js';
import { OutputClosed, coloursFor, jsonLine, plain, print, tell } from '../output/terminal.js';

interface Flags extends JobFlags {
  ignore?: string[];
  json?: true;
}

async function printDiff(job: JobHandle, { ignore = [], json }: Flags): Promise<void> {
  const lacking = (await job.readGaps()).lines();
  const diff = await job.openDiff(ignore);
  const colours = coloursFor(process.stdout);
  const counts = { new: 0, changed: 0, gone: 0 };
  try {
    for await (const page of diff) {
      counts[page.change]++;
      process.exitCode = 1;
      await print(json ? jsonLine(diff.asPageDiff(page)) : diffText(page, colours));
    }
  } finally {
    await diff.close();
  }
  const totals = Object.entries(counts).map(([change, count]) => `${count.toLocaleString('en')} ${change}`);
  const warnings = [...diff.warnings, ...lacking];
  const none = warnings.length > 0 ? 'No page is known to have changed.' : 'No page has changed.';
  if (!json) tell(process.exitCode ? `${totals.join(', ')}.` : none);
  for (const warning of warnings) tell(plain(warning));
}

/** Status 1 means that something has changed, so every kind of error must end with 2, as a usage error does. */
async function run(dir: string | undefined, flags: Flags): Promise<void> {
  try {
    await withJob(dir, flags, (job) => printDiff(job, flags));
  } catch (error) {
    if (error instanceof OutputClosed) return;
    const message = error instanceof DraglineError ? error.message : `unexpected error: ${messageOf(error)}`;
    throw Object.assign(usageError(message), { cause: error });
  }
}

export function define(program: Command): void {
  takingJob(program.command('diff').description('Show the pages that a recrawl found new, changed or gone'))
    .option('--ignore <regex>', 'text that matches is no change (repeatable)', collect)
    .option('--json', 'print a line of JSON for each page')
    .addHelpText(
      'after',
      '\nExits 0 if nothing has changed, 1 if something has, and 2 for an error or a round that can still get further.',
    )
    .action(run);
}
