import type { Command } from 'commander';
import { readCrawlInput, withCrawlFlags } from '../input/crawl-flags.js';
import { DIR_HELP, onlyJob } from '../input/job-argument.js';
import { reclaimArgument } from '../input/ui-flag.js';

export function define(program: Command): void {
  const command = program
    .command('resume')
    .description('Continue a job with its saved options')
    .argument('[dir]', DIR_HELP);
  withCrawlFlags(command)
    .addHelpText('after', '\nPace and limits may change. An option that would change what the results mean is refused.')
    .action(async (_, typed: Record<string, unknown>) => {
      const [[dir, extra], flags] = reclaimArgument(command.args, typed);
      if (extra !== undefined) command.error('error: resume takes one directory, and --ui a port number or nothing');
      const input = readCrawlInput([], flags);
      const location = dir ?? input.dir ?? (input.name === undefined ? onlyJob() : undefined);
      await (await import('../watch-run.js')).watchCrawl({ ...input, dir: location, fresh: false });
    });
}
