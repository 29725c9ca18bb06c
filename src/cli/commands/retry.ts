import type { Command } from 'commander';
import { counted } from '../../base/units.js';
import type { JobHandle } from '../../job/job.js';
import type { RetryOptions } from '../../job/queues/frontier.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { commandLine, jsonLine, print } from '../output/terminal.js';

async function howToFetch(job: JobHandle): Promise<string> {
  const summary = await job.summary();
  if (job.dir === undefined || summary.state === 'running') return '';
  return ` To fetch: ${commandLine('resume', job.dir, ...(await job.limits(summary)).flags)}`;
}

const run = (dir: string | undefined, flags: JobFlags & RetryOptions & { json?: boolean }): Promise<void> =>
  withJob(dir, flags, async (job) => {
    const result = await job.retry(flags);
    if (flags.json) return print(jsonLine(result));
    const advice = result.queued > 0 ? await howToFetch(job) : '';
    const left = result.unsafe
      ? `Left ${counted(result.unsafe, 'URL')} that may change something on the site. To request one, name it with --all --match.\n`
      : '';
    return print(`Queued ${counted(result.queued, flags.all ? 'URL' : 'problem page')}.${advice}\n${left}`);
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
