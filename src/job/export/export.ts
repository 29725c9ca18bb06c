// Checks what an export asks for, and runs its format into a stream or into files.
import { createReadStream, statSync } from 'node:fs';
import { extname } from 'node:path';
import { DraglineError, usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { parseArguments, parseValue } from '../../options/parse.js';
import { flag, text, texts, whole } from '../../options/values.js';
import { crawlableUrl } from '../../policy/identity.js';
import { compilePattern } from '../../policy/pattern.js';
import { Gaps } from '../gaps/gaps.js';
import type { OpenedJob } from '../opened-job.js';
import type { Choices, Exported, Output } from './format.js';
import { type Choice, FORMATS, type FormatName, type FormatRow } from './formats.js';
import { StagedOutput, type Write } from './staged-output.js';

/** What to export, and where. */
export interface ExportOptions {
  /** Default: by the ending of `out`. No ending means `'jsonl'`. */
  format?: FormatName;
  /** The file to write, or the directory for a format of many files. */
  out: string;
  /** With `jsonl` or `csv`: the rows in the records' `data`, not the records. */
  rows?: boolean;
  /** With `jsonl` or `csv`: a row for each host, which says how complete it is. */
  hosts?: boolean;
  /** Only what a recrawl found new, changed or gone. */
  changed?: boolean;
  /** With `markdown`, `llms` or `chunks`: also the pages whose content other pages have. */
  all?: boolean;
  /** With `chunks`: the most characters in one, unless it is a single block. Default: 2,000. */
  chunkSize?: number;
  /** With `files`: only these types, such as `'pdf'` or `'image/*'`. */
  type?: string | readonly string[];
  /** With `files`: only the URLs that match this RE2 pattern. */
  match?: string;
  /** With `sitemap`: where the parts of a split sitemap will be served. */
  baseUrl?: string;
}

/** As the command gives them. `out` is absent for stdout. */
export type ExportRequest = Partial<Omit<ExportOptions, 'format'>> & { format?: string };

export interface ExportPlan {
  row: FormatRow;
  choices: Choices;
}

const CHUNK_SIZES = whole(1);

const ROWS = new Map<string, FormatRow>(Object.entries(FORMATS));

export const FORMAT_NAMES: string = [...ROWS.keys()].join(', ');

const CHOICES: Record<Choice, string> = {
  rows: '--rows',
  hosts: '--hosts',
  changed: '--changed',
  all: '--all',
  chunkSize: '--chunk-size',
  type: '--type',
  match: '--match',
  baseUrl: '--base-url',
};

function assertTaken(name: string, choice: Choice): void {
  const takers = [...ROWS].filter(([, { takes }]) => takes?.includes(choice)).map(([taker]) => taker);
  if (!takers.includes(name))
    throw usageError(`${CHOICES[choice]} does not go with --format ${name}. Use it with: ${takers.join(', ')}.`);
}

/** A file in another format than its name says would fail to open, so no format is guessed. */
function formatByExtension(out = ''): string {
  const ending = extname(out).toLowerCase();
  const name = [...ROWS].find(([, { extensions }]) => extensions?.includes(ending))?.[0];
  if (name !== undefined) return name;
  const known = [...ROWS.values()].flatMap(({ extensions = [] }) => extensions).filter(Boolean);
  throw usageError(
    `Dragline does not write ${ending} files. End --out in one of ${known.join(', ')}, or give --format (${FORMAT_NAMES}).`,
  );
}

/** Throws a usage error for a request that no job could meet. */
export function planExport(request: ExportRequest): ExportPlan {
  const { format, out, baseUrl, rows = false, hosts = false, changed = false, all = false, type = [], match } = request;
  const name = format?.toLowerCase() ?? formatByExtension(out);
  const row = ROWS.get(name);
  if (!row) throw usageError(`--format: there is no format "${format}". Choose from: ${FORMAT_NAMES}.`);
  if (out === '') throw usageError('--out is empty. Give a path.');
  if (out === undefined && row.makes === 'folder')
    throw usageError(`--format ${name} writes many files. Name a directory with --out.`);
  if (out === undefined && row.makes === 'file')
    throw usageError(`--format ${name} needs a file. Name it, as in: --out site${row.extensions?.[0] ?? ''}`);
  for (const choice of Object.keys(CHOICES) as Choice[]) if (request[choice]) assertTaken(name, choice);
  if (hosts && (rows || changed))
    throw usageError(`--hosts does not go with ${rows ? '--rows' : '--changed'}. Choose one.`);
  if (baseUrl && out === undefined)
    throw usageError('--base-url has no effect without --out, since only a sitemap in files is split.');
  const base = baseUrl && crawlableUrl(baseUrl);
  if (baseUrl !== undefined && !base) throw usageError('--base-url: give a URL that starts with http:// or https://.');
  const types = [type].flat().flatMap((list) => list.toLowerCase().match(/[^\s,]+/g) ?? []);
  const pattern = match === undefined ? undefined : compilePattern(match, '--match');
  const chunkSize =
    request.chunkSize === undefined ? undefined : parseValue(CHUNK_SIZES, request.chunkSize, '--chunk-size');
  return { row, choices: { baseUrl: base, rows, hosts, changed, all, chunkSize, type: types, match: pattern } };
}

/** Every export passes through here, so no format can forget the job's gaps. */
async function runFormat(job: OpenedJob, row: FormatRow, output: Output): Promise<Exported> {
  const gaps = await Gaps.of(job);
  const exported = await (await row.load()).format.write(job, output);
  return { ...exported, warnings: [...exported.warnings, ...gaps.lines(row.unused)] };
}

/** Whether the file at `path` has any text after its first lines. */
async function hasRows(path: string, headerLines: number): Promise<boolean> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  let line = 0;
  for await (const chunk of createReadStream(path, 'utf8')) {
    for (const character of chunk as string) {
      if (character === '\n') line++;
      else if (line >= headerLines && character.trim() !== '') return true;
    }
  }
  return false;
}

/** A site that has changed its markup, or was down, must not cost its user the last good rows. */
async function assertKeepsRows(out: string, { onlyHeaderLines, warnings }: Exported): Promise<void> {
  if (onlyHeaderLines === undefined || !(await hasRows(out, onlyHeaderLines))) return;
  const refusal = `The export has no rows, so ${out} was left as it is. Delete it first if that is what you want.`;
  throw new DraglineError('empty', [refusal, ...warnings].join(' '));
}

/** `isSaved` says that the stream ends in a file. */
export async function exportToStream(
  job: OpenedJob,
  { row, choices }: ExportPlan,
  write: Write,
  isSaved: boolean,
): Promise<Exported> {
  return runFormat(job, row, { ...choices, staged: undefined, begin: () => write, isSaved });
}

/** Nothing at `out` changes unless the export is whole. `signal` discards what was written, at once. */
export async function exportToPath(
  job: OpenedJob,
  { row, choices }: ExportPlan,
  out: string,
  signal?: AbortSignal,
): Promise<Exported & { replaced: number }> {
  const { format } = await row.load();
  const staged = new StagedOutput(out, row.makes === 'folder' ? 'folder' : 'file', job.settings.loggedIn);
  signal?.addEventListener('abort', () => staged.discard());
  try {
    if (format.listing) await staged.readList(format.listing, job.dir);
    const begin = (): Write => staged.begin(staged.name);
    const exported = await runFormat(job, row, { ...choices, staged, begin, isSaved: true });
    if (!choices.changed) await assertKeepsRows(out, exported);
    staged.publish();
    if (!choices.changed && staged.leftOver > 0)
      exported.warnings.push(
        `Kept ${counted(staged.leftOver, 'file')} of an earlier export that this one does not have.`,
      );
    return { ...exported, replaced: staged.replaced };
  } finally {
    staged.discard();
  }
}

const PARSERS = {
  format: text,
  out: text,
  rows: flag,
  hosts: flag,
  changed: flag,
  all: flag,
  chunkSize: CHUNK_SIZES,
  type: texts,
  match: text,
  baseUrl: text,
};

/** The library's `job.export`. */
export async function exportJob(job: OpenedJob, options: ExportOptions): Promise<{ warnings: string[] }> {
  const request = parseArguments<ExportOptions>('export', options, PARSERS);
  if (request.out === undefined) throw usageError('export needs out, the path to write to.');
  const { warnings } = await exportToPath(job, planExport(request), request.out);
  return { warnings };
}
