import type { Command } from 'commander';
import type { Explanation } from '../../job/queues/why.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { coloursFor, jsonLine, plain, print } from '../output/terminal.js';

function linesOf({ url, state, reason, chain, record }: Explanation): string[] {
  const { bold, dim } = coloursFor(process.stdout);
  const lines = [bold(`${url}: ${state}`), `  ${plain(reason)}`];
  if (record?.title) lines.push(`  Its title is "${plain(record.title)}".`);
  if (chain.length === 1) lines.push('  It is a seed.');
  if (chain.length > 1)
    lines.push('', dim('  The way to it:'), ...chain.map((link, n) => `    ${n === 0 ? ' ' : '→'} ${link}`));
  return lines;
}

export function define(program: Command): void {
  takingJob(
    program.command('why').description('Explain what became of one URL').argument('<url>', 'any URL, fetched or not'),
  )
    .option('--json', 'print the explanation as JSON')
    .action((url: string, dir: string | undefined, flags: JobFlags & { json?: boolean }) =>
      withJob(dir, flags, async (job) => {
        const explanation = await job.why(url);
        await print(flags.json ? jsonLine(explanation) : `${linesOf(explanation).join('\n')}\n`);
      }),
    );
}
