// A job's report, gathered once, from which any number of forms are written.
import { StagedOutput, type Write } from '../../export/staged-output.js';
import type { OpenedJob } from '../../opened-job.js';
import type { FaultKind, ReportForm, ReportRules } from '../options.js';
import { Report } from '../report.js';
import { type Verdict, verdictOf } from '../verdict.js';
import { annotations } from './annotations.js';
import { caveatsOf } from './caveats.js';
import { reportHtml } from './html.js';
import { type SiteReport, reportJson, reportObject } from './json.js';
import { reportMarkdown } from './markdown.js';
import { type Section, matters, sectionsOf } from './sections.js';
import { type TextStyle, reportText } from './text.js';

const WRITTEN_AT_ONCE = 64 * 1024;

export interface FormChoices extends TextStyle {
  form: ReportForm;
  /** Leaves the rankings and the empty lists out of the text. */
  isBrief: boolean;
  /** The output ends in a file. */
  isSaved: boolean;
  /** The kinds of finding for which the text ends with annotations for GitHub Actions. */
  annotated?: readonly FaultKind[];
  plainJson: (json: string) => string;
}

export class ReportForms {
  /** Made on first use, since the forms that list everything need no outline. */
  private outlined: Promise<Section[]> | undefined;

  private constructor(
    readonly report: Report,
    readonly caveats: string[],
    readonly verdict: Verdict | undefined,
  ) {}

  /** There is a verdict only with `failOn`. */
  static async open(job: OpenedJob, rules: ReportRules, failOn?: readonly FaultKind[]): Promise<ReportForms> {
    const report = await Report.of(job, rules);
    try {
      return new ReportForms(report, await caveatsOf(report), failOn && (await verdictOf(report, failOn)));
    } catch (error) {
      report.close();
      throw error;
    }
  }

  async write(choices: FormChoices, write: Write): Promise<void> {
    let text = '';
    for await (const piece of this.pieces(choices)) {
      text += piece;
      if (text.length < WRITTEN_AT_ONCE) continue;
      await write(text);
      text = '';
    }
    await write(text);
  }

  /** The file appears only when it is whole. */
  async save(choices: FormChoices, path: string): Promise<void> {
    const staged = new StagedOutput(path, 'file');
    const discard = (): void => staged.discard();
    process.once('exit', discard);
    try {
      await this.write(choices, staged.begin(staged.name));
      staged.publish();
    } finally {
      process.off('exit', discard);
      discard();
    }
  }

  asObject(): Promise<SiteReport> {
    return reportObject(this.report);
  }

  close(): void {
    this.report.close();
  }

  private async *pieces({
    form,
    isBrief,
    isSaved,
    plainJson,
    annotated = [],
    ...style
  }: FormChoices): AsyncGenerator<string> {
    const { report, caveats, verdict } = this;
    const sections = (): Promise<Section[]> => (this.outlined ??= sectionsOf(report));
    switch (form) {
      case 'text':
        yield* reportText(report, isBrief ? (await sections()).filter(matters) : await sections(), caveats, style);
        return yield* annotations(report, annotated, style.plain);
      case 'html':
        return yield reportHtml(report, await sections(), caveats, verdict);
      case 'markdown':
        return yield reportMarkdown(report, await sections(), caveats, verdict?.sentence);
      case 'csv':
        return yield* (await import('./csv.js')).reportCsv(report, isSaved);
      case 'json':
        for await (const piece of reportJson(report)) yield plainJson(piece);
    }
  }
}
