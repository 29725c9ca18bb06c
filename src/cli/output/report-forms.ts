// Gathers a job's report once, and writes it in each form that was asked for.
import { fstatSync } from 'node:fs';
import { constants } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { counted } from '../../base/units.js';
import { StagedOutput, type Write } from '../../job/export/staged-output.js';
import type { OpenedJob } from '../../job/opened-job.js';
import { caveatsOf } from '../../job/report/forms/caveats.js';
import { reportHtml } from '../../job/report/forms/html.js';
import { reportJson } from '../../job/report/forms/json.js';
import { reportMarkdown } from '../../job/report/forms/markdown.js';
import { type Section, sectionsOf } from '../../job/report/forms/sections.js';
import { Report } from '../../job/report/report.js';
import { type Verdict, verdictOf } from '../../job/report/verdict.js';
import type { ReportOutput, ReportRequest } from '../input/report-flags.js';
import { isDevice, toDevice } from './device.js';
import { reportText } from './report-text.js';
import { OutputClosed, coloursFor, plain, plainJson, print, tell } from './terminal.js';

const WRITTEN_AT_ONCE = 64 * 1024;

/** What the forms are made from. */
interface Material {
  report: Report;
  caveats: string[];
  verdict: Verdict | undefined;
  /** Outlines the findings on first use, which the forms that list everything do not need. */
  sections: () => Promise<Section[]>;
  all: boolean;
  isBrief: boolean;
}

type Form = (material: Material, path: string | undefined) => AsyncIterable<string>;

const FORMS: Record<ReportOutput['form'], Form> = {
  async *text({ report, caveats, sections, all, isBrief }) {
    const matters = ({ kind, total }: Section): boolean => kind === 'fault' || (kind !== 'ranking' && total > 0);
    const shown = (await sections()).filter((section) => !isBrief || matters(section));
    yield* reportText(report, shown, caveats, { colours: coloursFor(process.stdout), all });
  },
  async *json({ report }) {
    for await (const piece of reportJson(report)) yield plainJson(piece);
  },
  async *html({ report, caveats, sections, verdict }) {
    yield reportHtml(report, await sections(), caveats, verdict);
  },
  async *markdown({ report, caveats, sections, verdict }) {
    yield reportMarkdown(report, await sections(), caveats, verdict?.sentence);
  },
  async *csv({ report }, path) {
    const isSaved = path === undefined ? fstatSync(process.stdout.fd).isFile() : !isDevice(path);
    yield* (await import('../../job/report/forms/csv.js')).reportCsv(report, isSaved);
  },
};

async function writeAll(pieces: AsyncIterable<string>, write: Write): Promise<void> {
  let text = '';
  for await (const piece of pieces) {
    text += piece;
    if (text.length < WRITTEN_AT_ONCE) continue;
    await write(text);
    text = '';
  }
  await write(text);
}

async function save(pieces: AsyncIterable<string>, path: string): Promise<void> {
  const staged = new StagedOutput(path, 'file');
  const discard = (): void => staged.discard();
  process.once('exit', discard);
  try {
    await writeAll(pieces, staged.begin(staged.name));
    staged.publish();
  } finally {
    process.off('exit', discard);
    discard();
  }
}

async function send(material: Material, { form, path }: ReportOutput): Promise<void> {
  const pieces = FORMS[form](material, path);
  if (path === undefined) {
    // `report --fail-on broken | head` must still fail.
    return writeAll(pieces, print).catch((error: unknown) => {
      if (!(error instanceof OutputClosed)) throw error;
    });
  }
  await (isDevice(path) ? toDevice(path, (write) => writeAll(pieces, write)) : save(pieces, path));
  const broken = counted(await material.report.links.broken.count(), 'broken link');
  tell(plain(`Wrote the report to ${path}${material.verdict ? '' : `: ${broken}`}.`));
}

/** `isBrief` leaves the rankings and the empty lists out of the outline. */
export async function writeReport(
  job: OpenedJob,
  { rules, failOn, outputs, all }: ReportRequest,
  { isBrief }: { isBrief: boolean },
): Promise<{ hasFailed: boolean; hasBrokenLinks: boolean }> {
  // Sorted lines live just long enough to reach the old heap, which V8 would let grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=50');
  // A signal would end the process without its `exit` event, on which unfinished files are deleted.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const)
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  const report = await Report.of(job, rules);
  try {
    const verdict = failOn && (await verdictOf(report, failOn));
    const caveats = await caveatsOf(report);
    let outlined: Promise<Section[]> | undefined;
    const sections = (): Promise<Section[]> => (outlined ??= sectionsOf(report));
    for (const output of outputs) await send({ report, caveats, verdict, sections, all, isBrief }, output);

    const { red, green, yellow } = coloursFor(process.stderr);
    // A table has no place for them.
    if (outputs.every(({ form }) => form === 'csv')) for (const caveat of caveats) tell(yellow(plain(caveat)));
    const hasFailed = verdict !== undefined && verdict.failures.length > 0;
    const gap = outputs.some(({ form }) => form === 'text') ? '\n' : '';
    if (verdict) tell(gap + (hasFailed ? red : green)(verdict.sentence));
    return { hasFailed, hasBrokenLinks: !report.links.broken.isEmpty };
  } finally {
    report.close();
  }
}
