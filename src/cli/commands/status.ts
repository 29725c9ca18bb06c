import type { Command } from 'commander';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { summaryLines } from '../output/summary-text.js';
import { coloursFor, jsonLine, plain, print } from '../output/terminal.js';

export function define(program: Command): void {
  takingJob(program.command('status').description('Show how a job stands'))
    .option('--json', 'print the summary as JSON')
    .action((dir: string | undefined, flags: JobFlags & { json?: boolean }) =>
      withJob(dir, flags, async (job) => {
        const gaps = await job.readGaps();
        const { summary } = gaps;
        if (flags.json) return print(jsonLine(summary));
        const colours = coloursFor(process.stdout);
        const lines = await summaryLines(job, gaps, colours);
        const state = summary.state === 'finished' && summary.gaps.length > 0 ? 'finished with gaps' : summary.state;
        return print(`${[colours.bold(`${plain(job.label)}: ${state}`), ...lines].join('\n')}\n`);
      }),
    );
}
