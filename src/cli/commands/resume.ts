import type { Command } from 'commander';
import { readJobInput, withCrawlFlags } from '../input/crawl-flags.js';
import { DIR_HELP, onlyJob } from '../input/job-argument.js';

export function define(program: Command): void {
  const command = program
    .command('resume')
    .description('Continue a job with its saved options')
    .argument('[dir]', DIR_HELP);
  withCrawlFlags(command)
    .addHelpText('after', '\nPace and limits may change. An option that would change what the results mean is refused.')
    .action(async (_, flags: Record<string, unknown>) => {
      const input = readJobInput(command, flags);
      const dir = input.dir ?? (input.name === undefined ? onlyJob() : undefined);
      await (await import('../watch-run.js')).watchCrawl({ ...input, dir, fresh: false });
    });
}
