import type { Command } from 'commander';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { type ReportFlags, readReportFlags, withReportFlags } from '../input/report-flags.js';
import { writeReport } from '../output/report-forms.js';

async function run(dir: string | undefined, flags: JobFlags & ReportFlags): Promise<void> {
  const request = readReportFlags(flags, { filesSuffice: true });
  await withJob(dir, flags, async (job) => {
    const { hasFailed } = await writeReport(job, request, { isBrief: false });
    if (hasFailed) process.exitCode = 1;
  });
}

export function define(program: Command): void {
  const command = program
    .command('report')
    .description('Report broken links, redirects, SEO faults and what has changed');
  withReportFlags(takingJob(command)).action(run);
}
