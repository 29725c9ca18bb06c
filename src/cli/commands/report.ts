import type { Command } from 'commander';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { type ReportFlags, readReportFlags, withReportFlags } from '../input/report-flags.js';
import { writeReport } from '../output/report-forms.js';

async function run(dir: string | undefined, flags: JobFlags & ReportFlags & { failOnBroken?: boolean }): Promise<void> {
  const request = readReportFlags(flags, { filesSuffice: true });
  await withJob(dir, flags, async (job) => {
    const { hasFailed, hasBrokenLinks } = await writeReport(job, request, { isBrief: false });
    if (hasFailed || (flags.failOnBroken && hasBrokenLinks)) process.exitCode = 1;
  });
}

export function define(program: Command): void {
  const command = program
    .command('report')
    .description('Report broken links, redirects, SEO faults and what has changed');
  withReportFlags(takingJob(command))
    .optionsGroup('What counts:')
    .option('--fail-on-broken', 'exit with 1 if a link is known to be broken, whether or not the crawl has finished')
    .action(run);
}
