import { fstatSync } from 'node:fs';
import { extname } from 'node:path';
import type { Command } from 'commander';
import { usageError } from '../../errors.js';
import { Draft, type Write } from '../../job/export/staged-output.js';
import type { Exported, Format } from '../../job/export/format.js';
import type { OpenedJob } from '../../job/opened-job.js';
import { crawlableUrl } from '../../policy/identity.js';
import { counted } from '../../units.js';
import { isDevice, isStdout, toDevice } from '../output/device.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { plain, print, tell } from '../output/terminal.js';

interface Flags extends JobFlags {
  format?: string;
  out?: string;
  baseUrl?: string;
}

const FORMATS = new Map<string, () => Promise<{ format: Format }>>([
  ['jsonl', () => import('../../job/export/jsonl.js')],
  ['csv', () => import('../../job/export/csv.js')],
  ['markdown', () => import('../../job/export/markdown.js')],
  ['sitemap', () => import('../../job/export/sitemap.js')],
  ['wacz', () => import('../../job/export/wacz.js')],
]);
const FORMAT_NAMES = [...FORMATS.keys()].join(', ');
const BY_EXTENSION: Record<string, string> = { '.csv': 'csv', '.xml': 'sitemap', '.wacz': 'wacz' };
const EXIT_STATUS = { SIGHUP: 129, SIGINT: 130, SIGTERM: 143 };

async function exportJob(job: OpenedJob, name: string, { out, baseUrl }: Flags): Promise<Exported> {
  const { format } = await FORMATS.get(name)!();
  const toStream = (write: Write, isSaved = false): Promise<Exported> =>
    format.write(job, { draft: undefined, begin: () => write, isSaved, baseUrl });
  if (out === undefined) return toStream(print, fstatSync(process.stdout.fd).isFile());
  if (name !== 'markdown' && isDevice(out)) return toDevice(out, toStream);

  let draft: Draft | undefined;
  for (const [signal, status] of Object.entries(EXIT_STATUS))
    process.on(signal, () => {
      draft?.discard();
      process.exit(status);
    });
  try {
    const files = (draft = new Draft(out, name === 'markdown' ? 'folder' : 'file'));
    const exported = await format.write(job, { draft, begin: () => files.begin(files.name), isSaved: true, baseUrl });
    draft.publish(format.opening);
    const replacing = draft.replaced > 0 ? `, replacing ${counted(draft.replaced, 'file')}` : '';
    tell(plain(`Wrote ${exported.what} to ${out}${replacing}.`));
    return exported;
  } finally {
    draft?.discard();
  }
}

async function run(dir: string | undefined, flags: Flags): Promise<void> {
  const out = isStdout(flags.out) ? undefined : flags.out;
  const name = flags.format?.toLowerCase() ?? BY_EXTENSION[extname(out ?? '').toLowerCase()] ?? 'jsonl';
  if (!FORMATS.has(name))
    throw usageError(`--format: there is no format "${flags.format}". Choose from: ${FORMAT_NAMES}.`);
  if (out === '') throw usageError('--out is empty. Give a path.');
  if (out === undefined && name === 'markdown')
    throw usageError('Markdown is a file for each page. Name a directory with --out.');
  if (out === undefined && name === 'wacz') throw usageError('A WACZ is a ZIP file. Name it, as in: --out site.wacz');
  const baseUrl = flags.baseUrl && crawlableUrl(flags.baseUrl);
  if (flags.baseUrl !== undefined && !baseUrl)
    throw usageError('--base-url: give a URL that starts with http:// or https://.');
  await withJob(dir, flags, async (job) => {
    const { warnings } = await exportJob(job, name, { out, baseUrl });
    for (const warning of warnings) tell(plain(warning));
  });
}

export function define(program: Command): void {
  takingJob(program.command('export').description("Write out a job's records, pages or archive"))
    .option('--format <format>', `${FORMAT_NAMES} (default: by the ending of --out, else jsonl)`)
    .option('-o, --out <path>', 'the file to write, or the directory for markdown (default: stdout)')
    .option('--base-url <url>', "where the parts of a split sitemap will be served (default: the site's root)")
    .action(run);
}
