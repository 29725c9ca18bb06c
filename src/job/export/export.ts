// Checks what an export asks for, and runs its format into a stream or into files.
import { extname } from 'node:path';
import { usageError } from '../../base/errors.js';
import { parseArguments } from '../../options/parse.js';
import { flag, text, texts } from '../../options/values.js';
import { crawlableUrl } from '../../policy/identity.js';
import { compilePattern } from '../../policy/pattern.js';
import type { OpenedJob } from '../opened-job.js';
import type { Choices, Exported } from './format.js';
import { type Choice, FORMATS, type FormatName, type FormatRow } from './formats.js';
import { StagedOutput, type Write } from './staged-output.js';

/** What to export, and where. */
export interface ExportOptions {
  /** Default: by the ending of `out`, or else `'jsonl'`. */
  format?: FormatName;
  /** The file to write, or the directory for a format of many files. */
  out: string;
  /** With `jsonl` or `csv`: the rows in the records' `data`, not the records. */
  rows?: boolean;
  /** Only what a recrawl found new, changed or gone. */
  changed?: boolean;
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

const ROWS = new Map<string, FormatRow>(Object.entries(FORMATS));

export const FORMAT_NAMES: string = [...ROWS.keys()].join(', ');

/** Endings of formats that Dragline does not write. A text file under such a name would fail to open. */
const FOREIGN_ENDING = /\.(?:parquet|arrow|feather|avro|orc|sqlite3?|db|duckdb|xls[xmb]?|ods|tsv|gz|zip|zst)$/i;

function assertTaken(name: string, choice: Choice): void {
  const takers = [...ROWS].filter(([, { takes }]) => takes?.includes(choice)).map(([taker]) => taker);
  if (!takers.includes(name))
    throw usageError(`--${choice} does not go with --format ${name}. Use it with: ${takers.join(', ')}.`);
}

function formatByExtension(out = ''): string {
  const ending = extname(out).toLowerCase();
  return [...ROWS].find(([, { extension }]) => extension === ending)?.[0] ?? 'jsonl';
}

/** Throws a usage error for a request that no job could meet. */
export function planExport(request: ExportRequest): ExportPlan {
  const { format, out, baseUrl, rows = false, changed = false, type = [], match } = request;
  const name = format?.toLowerCase() ?? formatByExtension(out);
  const row = ROWS.get(name);
  if (!row) throw usageError(`--format: there is no format "${format}". Choose from: ${FORMAT_NAMES}.`);
  if (out === '') throw usageError('--out is empty. Give a path.');
  if (out === undefined && row.makes === 'folder')
    throw usageError(`--format ${name} writes many files. Name a directory with --out.`);
  if (out === undefined && row.makes === 'file')
    throw usageError(`--format ${name} needs a file. Name it, as in: --out site${row.extension}`);
  const foreign = row.makes === 'stream' && FOREIGN_ENDING.exec(out ?? '')?.[0];
  if (foreign)
    throw usageError(
      `Dragline does not write ${foreign} files. Export to a .csv or .jsonl file, which spreadsheets, DuckDB, pandas and SQLite read.`,
    );
  for (const choice of ['rows', 'changed', 'type', 'match'] as const) if (request[choice]) assertTaken(name, choice);
  const base = baseUrl && crawlableUrl(baseUrl);
  if (baseUrl !== undefined && !base) throw usageError('--base-url: give a URL that starts with http:// or https://.');
  const types = [type].flat().flatMap((list) => list.toLowerCase().match(/[^\s,]+/g) ?? []);
  const pattern = match === undefined ? undefined : compilePattern(match, '--match');
  return { row, choices: { baseUrl: base, rows, changed, type: types, match: pattern } };
}

/** `isSaved` says that the stream ends in a file. */
export async function exportToStream(
  job: OpenedJob,
  { row, choices }: ExportPlan,
  write: Write,
  isSaved: boolean,
): Promise<Exported> {
  const { format } = await row.load();
  return format.write(job, { ...choices, staged: undefined, begin: () => write, isSaved });
}

/** Nothing at `out` changes unless the export is whole. `signal` discards what was written, at once. */
export async function exportToPath(
  job: OpenedJob,
  { row, choices }: ExportPlan,
  out: string,
  signal?: AbortSignal,
): Promise<Exported & { replaced: number }> {
  const { format } = await row.load();
  const staged = new StagedOutput(out, row.makes === 'folder' ? 'folder' : 'file');
  signal?.addEventListener('abort', () => staged.discard());
  try {
    const begin = (): Write => staged.begin(staged.name);
    const exported = await format.write(job, { ...choices, staged, begin, isSaved: true });
    try {
      staged.publish(format.opening, exported.mayReplace);
    } finally {
      exported.close?.();
    }
    return { ...exported, replaced: staged.replaced };
  } finally {
    staged.discard();
  }
}

const PARSERS = { format: text, out: text, rows: flag, changed: flag, type: texts, match: text, baseUrl: text };

/** The library's `job.export`. */
export async function exportJob(job: OpenedJob, options: ExportOptions): Promise<{ warnings: string[] }> {
  const request = parseArguments<ExportOptions>('export', options, PARSERS);
  if (request.out === undefined) throw usageError('export needs out, the path to write to.');
  const { warnings } = await exportToPath(job, planExport(request), request.out);
  return { warnings };
}
