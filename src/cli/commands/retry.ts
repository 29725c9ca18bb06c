import type { Command } from 'commander';
import { counted } from '../../base/units.js';
import type { OpenedJob } from '../../job/opened-job.js';
import { limitsReached } from '../../job/queues/frontier-limits.js';
import { type RetryOptions, retryUrls } from '../../job/queues/frontier.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { commandLine, jsonLine, print } from '../output/terminal.js';

async function howToFetch(job: OpenedJob): Promise<string> {
  const summary = await job.store.summary();
  if (job.dir === undefined || summary.state === 'running') return '';
  return ` To fetch: ${commandLine('resume', job.dir, ...(await limitsReached(job, summary)).flags)}`;
}

const run = (dir: string | undefined, flags: JobFlags & RetryOptions & { json?: boolean }): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const result = await retryUrls(job, flags);
    if (flags.json) return print(jsonLine(result));
    const advice = result.queued > 0 ? await howToFetch(job) : '';
    return print(`Queued ${counted(result.queued, flags.all ? 'URL' : 'problem page')}.${advice}\n`);
  });

export function define(program: Command): void {
  takingJob(
    program
      .command('retry')
      .description('Queue the problem pages again: those that failed, or ended on 408, 429 or 5xx'),
  )
    .option('--match <regex>', 'only URLs that match')
    .option('--all', 'with --match, queue every matching URL again, whatever its record says')
    .option('--json', 'print the count as JSON')
    .action(run);
}
