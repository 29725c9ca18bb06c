// The flags that `report` and `check` share. All of them are checked before any work is done.
import type { Command } from 'commander';
import { usageError } from '../../base/errors.js';
import {
  FAULT_KINDS,
  type FaultKind,
  type ReportForm,
  type ReportRules,
  assertWritable,
  faultKinds,
  parseReportOptions,
} from '../../job/report/options.js';
import { parseValue } from '../../options/parse.js';
import { isDevice, isStdout } from '../output/device.js';
import { collect } from './crawl-flags.js';

const FILE_FORMS = ['html', 'csv', 'markdown'] as const;

export interface ReportFlags extends Partial<Record<(typeof FILE_FORMS)[number], string>> {
  json?: boolean;
  all?: boolean;
  ignore?: string[];
  ignoreFile?: string[];
  accept?: string[];
  failOn?: string[];
}

export interface ReportOutput {
  form: ReportForm;
  /** Absent for stdout. */
  path?: string;
}

export interface ReportRequest {
  rules: ReportRules;
  /** Absent if no finding is to change the exit status. */
  failOn?: FaultKind[];
  outputs: ReportOutput[];
  all: boolean;
}

export const withReportFlags = (command: Command, failsByDefault = ''): Command =>
  command
    .optionsGroup('What counts:')
    .option('--ignore <regex>', 'leave out the targets that match (repeatable)', collect)
    .option('--ignore-file <file>', 'the same, with a pattern on each line and # for comments', collect)
    .option('--accept <codes>', 'statuses that are not broken, such as 403,500-599', collect)
    .option('--fail-on <kinds>', `exit with 1 on any of: ${FAULT_KINDS.join(', ')}${failsByDefault}`, collect)
    .optionsGroup('The report:')
    .option('--all', 'list every finding and every page, without grouping')
    .option('--json', 'print the whole report as JSON')
    .option('--html <file>', 'write it as one page, for the screen or for paper; - is stdout')
    .option('--csv <file>', 'write a row for each finding and page')
    .option('--markdown <file>', "write it as Markdown, for a CI job's summary");

function outputOf(form: ReportOutput['form'], path: string): ReportOutput {
  if (path === '') throw usageError(`--${form} is empty. Give a path.`);
  if (path.startsWith('--'))
    throw usageError(
      `--${form} needs a file's name before ${path}, as in: --${form} report.${form.replace('markdown', 'md')}`,
    );
  if (isStdout(path)) return { form };
  if (!isDevice(path)) assertWritable(path);
  return { form, path };
}

function outputsOf(flags: ReportFlags): ReportOutput[] {
  const outputs = FILE_FORMS.flatMap((form) => (flags[form] === undefined ? [] : outputOf(form, flags[form])));
  if (flags.json) outputs.push({ form: 'json' });
  for (const { form, path } of outputs) {
    const other = outputs.find((output) => output.form !== form && output.path === path);
    if (other && path !== '/dev/null')
      throw usageError(
        `--${form} and --${other.form} cannot both go to ${path ?? 'stdout'}. Give each a file of its own.`,
      );
  }
  return outputs;
}

/** The outline is printed unless another form goes to stdout. With `filesSuffice`, a file stands in for it too. */
export function readReportFlags(flags: ReportFlags, { filesSuffice }: { filesSuffice: boolean }): ReportRequest {
  const { ignore, ignoreFile, accept, failOn, all = false } = flags;
  const outputs = outputsOf(flags);
  const isServed = outputs.some(({ path }) => path === undefined || (filesSuffice && !all));
  return {
    rules: parseReportOptions({ ignore, ignoreFile, accept }, '--'),
    failOn: failOn && parseValue(faultKinds, failOn, '--fail-on'),
    outputs: isServed ? outputs : [...outputs, { form: 'text' }],
    all,
  };
}
