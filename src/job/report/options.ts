// The options that decide what a report holds against a site. They change no job, so each report can have its own.
import { fileProblem, usageError } from '../../base/errors.js';
import { readUserFile } from '../../base/user-file.js';
import { parseValue } from '../../options/parse.js';
import { type Parser, Unfit, isPlainObject, patterns, texts } from '../../options/values.js';
import { compileIgnore } from '../../policy/check.js';
import { compilePattern } from '../../policy/pattern.js';
import { StagedOutput } from '../export/staged-output.js';

export const FAULT_KINDS = ['broken', 'anchors', 'unverified', 'redirects', 'seo'] as const;

/** What a check can fail on. */
export type FaultKind = (typeof FAULT_KINDS)[number];

export const DEFAULT_FAIL_ON: FaultKind[] = ['broken', 'anchors'];

export interface ReportOptions {
  /** RE2 patterns for targets that are not reported. */
  ignore?: string | RegExp | readonly (string | RegExp)[];
  /** Files that hold such a pattern on each line, and `#` comments. */
  ignoreFile?: string | readonly string[];
  /** Statuses that are not broken, such as `'403,500-599'` or `[403, 410]`. */
  accept?: string | number | readonly (string | number)[];
}

export type ReportForm = 'text' | 'json' | 'html' | 'csv' | 'markdown';

/** Refuses a path that no report could be saved to, so that a long check does not end in that. */
export const assertWritable = (path: string): void => new StagedOutput(path, 'file').discard();

export type StatusRange = [least: number, most: number];

/** `ReportOptions` once they have been checked. */
export interface ReportRules {
  ignore?: string[];
  accept?: StatusRange[];
}

/** A list may be an array, text with commas, or both. */
const itemsOf = (value: unknown): string[] =>
  [value]
    .flat()
    .flatMap((item) => String(item).split(','))
    .map((item) => item.trim());

const statusRanges: Parser<StatusRange[]> = (value) =>
  itemsOf(value).map((item) => {
    const [, least, most = least] = /^([1-9]\d\d)(?:\s*[-–]\s*(\d{3}))?$/.exec(item) ?? [];
    if (Number(least) <= Number(most)) return [Number(least), Number(most)];
    throw new Unfit('statuses or ranges of them, such as 403,500-599');
  });

export const faultKinds: Parser<FaultKind[]> = (value) => {
  const items = itemsOf(value);
  const kinds = FAULT_KINDS.filter((kind) => items.includes(kind));
  if (kinds.length > 0 && kinds.length === new Set(items).size) return kinds;
  throw new Unfit(`one or more of ${FAULT_KINDS.join(', ')}, with commas between`);
};

function linesOf(path: string): string[] {
  try {
    return readUserFile(path).split(/\r\n|\r|\n/);
  } catch (error) {
    throw usageError(`--ignore-file: cannot read ${path}: ${fileProblem(error)}.`);
  }
}

/** A comment starts a line or follows a blank. No URL holds a blank, and a `#` inside a pattern is for a fragment. */
function patternsIn(path: string): string[] {
  return linesOf(path).flatMap((line, n) => {
    const source = line.replace(/(?:^|\s)#.*/, '').trim();
    return source === '' ? [] : compilePattern(source, `${path}, line ${n + 1}`).source;
  });
}

/** `prefix` goes before an option's name in an error: `--` for the command. */
export function parseReportOptions(options: ReportOptions, prefix = ''): ReportRules {
  if (!isPlainObject(options)) throw usageError('report needs its options as an object.');
  const { ignore, ignoreFile, accept, ...others } = options;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined)
    throw usageError(`${unknown} is not an option of a report, which takes ignore, ignoreFile and accept.`);
  const files = parseValue(texts, ignoreFile ?? [], prefix ? `${prefix}ignore-file` : 'ignoreFile');
  const rules = {
    ignore: [...parseValue(patterns, ignore ?? [], `${prefix}ignore`), ...files.flatMap(patternsIn)],
    accept: parseValue(statusRanges, accept ?? [], `${prefix}accept`),
  };
  // A bad pattern is refused now, before any crawl.
  compileIgnore(rules.ignore);
  return rules;
}
