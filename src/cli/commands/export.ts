import { fstatSync } from 'node:fs';
import type { Command } from 'commander';
import { counted } from '../../base/units.js';
import type { ExportPlan, ExportRequest } from '../../job/export/export.js';
import type { Exported } from '../../job/export/format.js';
import { FORMATS } from '../../job/export/formats.js';
import type { JobHandle } from '../../job/job.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { isDevice, isStdout, toDevice } from '../output/device.js';
import { plain, print, tell } from '../output/terminal.js';
import { onStopSignal } from '../signals.js';

async function exportJob(job: JobHandle, plan: ExportPlan, out: string | undefined): Promise<Exported> {
  if (out === undefined) return job.exportToStream(plan, print, fstatSync(process.stdout.fd).isFile());
  if (plan.row.makes !== 'folder' && isDevice(out))
    return toDevice(out, (write) => job.exportToStream(plan, write, false));

  const stopped = new AbortController();
  onStopSignal((exitCode) => {
    stopped.abort();
    process.exit(exitCode);
  });
  const exported = await job.exportToPath(plan, out, stopped.signal);
  const replacing = exported.replaced > 0 ? `, replacing ${counted(exported.replaced, 'file')}` : '';
  tell(plain(`Wrote ${exported.what} to ${out}${replacing}.`));
  return exported;
}

async function run(dir: string | undefined, { store, name, ...request }: JobFlags & ExportRequest): Promise<void> {
  const out = isStdout(request.out) ? undefined : request.out;
  await withJob(dir, { store, name }, async (job) => {
    const plan = await job.planExport({ ...request, out });
    const { warnings } = await exportJob(job, plan, out);
    for (const warning of warnings) tell(plain(warning));
  });
}

export function define(program: Command): void {
  takingJob(program.command('export').description("Write out a job's records, pages or archive"))
    .option(
      '--format <format>',
      `${Object.keys(FORMATS).join(', ')} (default: by the ending of --out; jsonl if it has none)`,
    )
    .option('-o, --out <path>', 'the file to write, or the directory for a format of many files (default: stdout)')
    .option('--rows', "jsonl, csv: write the rows that --select or onPage took, not the pages' records")
    .option('--hosts', 'jsonl, csv: write a row for each host, which says how complete it is')
    .option('--changed', 'jsonl, csv, markdown, chunks: write only what a recrawl found new, changed or gone')
    .option('--all', 'markdown, llms, chunks: also write the pages whose content other pages have')
    .option('--chunk-size <n>', 'chunks: cut a section that is longer than n characters (default: 2000)')
    .option('--type <types>', 'files: write only these types, such as pdf,image/*')
    .option('--match <regex>', 'files: write only the URLs that match')
    .option('--base-url <url>', "sitemap: where the parts of a split sitemap will be served (default: the site's root)")
    .action(run);
}
