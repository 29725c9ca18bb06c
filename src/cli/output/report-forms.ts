// Sends a job's report, in each form that was asked for, to stdout, a device or a file.
import { fstatSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { counted } from '../../base/units.js';
import type { JobHandle } from '../../job/job.js';
import type { FormChoices, ReportForms } from '../../job/report/forms/forms.js';
import { DEFAULT_FAIL_ON } from '../../job/report/options.js';
import type { ReportOutput, ReportRequest } from '../input/report-flags.js';
import { onStopSignal } from '../signals.js';
import { isDevice, toDevice } from './device.js';
import { OutputClosed, coloursFor, plain, plainJson, print, tell } from './terminal.js';

async function send(
  forms: ReportForms,
  { form, path }: ReportOutput,
  extent: Pick<FormChoices, 'all' | 'isBrief' | 'annotated'>,
): Promise<void> {
  const isSaved = path === undefined ? fstatSync(process.stdout.fd).isFile() : !isDevice(path);
  const choices = { form, isSaved, colours: coloursFor(process.stdout), plain, plainJson, ...extent };
  if (path === undefined) {
    // `report --fail-on broken | head` must still fail.
    return forms.write(choices, print).catch((error: unknown) => {
      if (!(error instanceof OutputClosed)) throw error;
    });
  }
  await (isSaved ? forms.save(choices, path) : toDevice(path, (write) => forms.write(choices, write)));
  const broken = counted(await forms.report.links.broken.count(), 'broken link');
  tell(plain(`Wrote the report to ${path}${forms.verdict ? '' : `: ${broken}`}.`));
}

/** `isBrief` leaves the rankings and the empty lists out of the outline. */
export async function writeReport(
  job: JobHandle,
  { rules, failOn, outputs, all }: ReportRequest,
  { isBrief }: { isBrief: boolean },
): Promise<{ hasFailed: boolean }> {
  // Sorted lines live just long enough to reach the old heap, which V8 would let grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=50');
  // A signal would end the process without its `exit` event, on which unfinished files are deleted.
  onStopSignal((exitCode) => process.exit(exitCode));
  const forms = await job.openReport(rules, failOn);
  try {
    const { caveats, verdict } = forms;
    const annotated = process.env.GITHUB_ACTIONS ? (failOn ?? DEFAULT_FAIL_ON) : [];
    for (const output of outputs) await send(forms, output, { all, isBrief, annotated });

    const { red, green, yellow } = coloursFor(process.stderr);
    // A table has no place for them.
    if (outputs.every(({ form }) => form === 'csv')) for (const caveat of caveats) tell(yellow(plain(caveat)));
    const hasFailed = verdict !== undefined && verdict.failures.length > 0;
    const gap = outputs.some(({ form }) => form === 'text') ? '\n' : '';
    if (verdict) tell(gap + (hasFailed ? red : green)(verdict.sentence));
    return { hasFailed };
  } finally {
    forms.close();
  }
}
