import { setFlagsFromString } from 'node:v8';
import type { Command } from 'commander';
import { usageError } from '../../errors.js';
import { Draft } from '../../job/export/staged-output.js';
import { reportHtml } from '../../job/report/html.js';
import { reportJson } from '../../job/report/json.js';
import { Report } from '../../job/report/report.js';
import { sectionsOf } from '../../job/report/sections.js';
import { counted } from '../../units.js';
import { isDevice, isStdout, toDevice } from '../output/device.js';
import { type JobFlags, takingJob, withJob } from '../input/job-argument.js';
import { reportText } from '../output/report-text.js';
import { OutputClosed, coloursFor, plain, plainJson, print, tell } from '../output/terminal.js';

interface Flags extends JobFlags {
  json?: boolean;
  html?: string;
  all?: boolean;
  failOnBroken?: boolean;
}

const PRINTED_AT_ONCE = 64 * 1024;

async function printAll(pieces: AsyncIterable<string>, escape = (text: string): string => text): Promise<void> {
  let text = '';
  for await (const piece of pieces) {
    text += piece;
    if (text.length < PRINTED_AT_ONCE) continue;
    await print(escape(text));
    text = '';
  }
  await print(escape(text));
}

/** Refuses a path that cannot be written, and gives the function that writes it. */
function htmlWriter(path: string): (html: string) => void | Promise<void> {
  if (path === '') throw usageError('--html is empty. Give a path.');
  if (isStdout(path)) return print;
  if (isDevice(path)) return (html) => toDevice(path, (write) => write(html));
  // No draft is held while the job is read, so a signal then leaves nothing behind.
  new Draft(path, 'file').discard();
  return async (html) => {
    const draft = new Draft(path, 'file');
    try {
      await draft.begin(draft.name)(html);
      draft.publish();
    } finally {
      draft.discard();
    }
  };
}

async function run(dir: string | undefined, flags: Flags): Promise<void> {
  const { html, json, all = false } = flags;
  if (html?.startsWith('--')) throw usageError(`--html needs a file's name before ${html}, as in: --html report.html`);
  if (html !== undefined && (json || all))
    throw usageError(`--html cannot be combined with ${json ? '--json' : '--all'}. Run the report once for each.`);
  const writeHtml = html === undefined ? undefined : htmlWriter(html);
  // Sorted lines live just long enough to reach the old heap, which V8 would let grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=50');
  await withJob(dir, flags, async (job) => {
    const report = await Report.of(job);
    try {
      if (json) await printAll(reportJson(report), plainJson);
      else {
        const sections = await sectionsOf(report);
        if (writeHtml) {
          await writeHtml(reportHtml(report, sections));
          const broken = sections.find(({ id }) => id === 'broken')!.total;
          if (writeHtml !== print) tell(plain(`Wrote the report to ${html}: ${counted(broken, 'broken link')}.`));
        } else await printAll(reportText(report, sections, coloursFor(process.stdout), all));
      }
    } catch (error) {
      // `report --fail-on-broken | head` must still fail.
      if (!(error instanceof OutputClosed)) throw error;
    } finally {
      report.close();
    }
    if (flags.failOnBroken && report.hasBrokenLinks) process.exitCode = 1;
  });
}

export function define(program: Command): void {
  takingJob(program.command('report').description('Report broken links, redirects, duplicates and what has gone'))
    .option('--all', 'list every finding and every page, without grouping')
    .option('--json', 'print the whole report as JSON')
    .option('--html <file>', 'write the report as one self-contained page, with charts')
    .option('--fail-on-broken', 'exit with 1 if there is a broken link')
    .action(run);
}
