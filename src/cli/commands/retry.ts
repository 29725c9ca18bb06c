import type { Command } from 'commander';
import { retryProblems } from '../../job/frontier.js';
import { counted } from '../../units.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { commandLine, jsonLine, print } from '../output/terminal.js';

export function define(program: Command): void {
  takingJob(
    program
      .command('retry')
      .description('Queue the problem pages again: those that failed, or ended on 408, 429 or 5xx'),
  )
    .option('--match <regex>', 'only URLs that match')
    .option('--json', 'print the count as JSON')
    .action((dir: string | undefined, flags: JobFlags & { match?: string; json?: boolean }) =>
      withJob(dir, flags, async (job) => {
        const result = await retryProblems(job, flags.match);
        if (flags.json) return print(jsonLine(result));
        const isIdle = result.queued > 0 && job.dir !== undefined && (await job.store.summary()).state !== 'running';
        return print(
          `Queued ${counted(result.queued, 'problem page')}.${isIdle ? ` To fetch: ${commandLine('resume', job.dir!)}` : ''}\n`,
        );
      }),
    );
}
