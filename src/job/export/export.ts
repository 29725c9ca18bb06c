// Checks what an export asks for, and runs its format into a stream or into files.
import { extname } from 'node:path';
import { usageError } from '../../errors.js';
import { crawlableUrl } from '../../policy/identity.js';
import type { OpenedJob } from '../opened-job.js';
import type { Choices, Exported } from './format.js';
import { FORMATS, type FormatRow } from './formats.js';
import { StagedOutput, type Write } from './staged-output.js';

export interface ExportRequest {
  format?: string;
  /** Absent for stdout. */
  out?: string;
  baseUrl?: string;
}

export interface ExportPlan {
  row: FormatRow;
  choices: Choices;
}

const ROWS = new Map<string, FormatRow>(Object.entries(FORMATS));

export const FORMAT_NAMES: string = [...ROWS.keys()].join(', ');

function formatByExtension(out = ''): string {
  const ending = extname(out).toLowerCase();
  return [...ROWS].find(([, { extension }]) => extension === ending)?.[0] ?? 'jsonl';
}

/** Throws a usage error for a request that no job could meet. */
export function planExport({ format, out, baseUrl }: ExportRequest): ExportPlan {
  const name = format?.toLowerCase() ?? formatByExtension(out);
  const row = ROWS.get(name);
  if (!row) throw usageError(`--format: there is no format "${format}". Choose from: ${FORMAT_NAMES}.`);
  if (out === '') throw usageError('--out is empty. Give a path.');
  if (out === undefined && row.makes === 'folder')
    throw usageError(`--format ${name} writes many files. Name a directory with --out.`);
  if (out === undefined && row.makes === 'file')
    throw usageError(`--format ${name} needs a file. Name it, as in: --out site${row.extension}`);
  const base = baseUrl && crawlableUrl(baseUrl);
  if (baseUrl !== undefined && !base) throw usageError('--base-url: give a URL that starts with http:// or https://.');
  return { row, choices: { baseUrl: base } };
}

/** `isSaved` says that the stream ends in a file. */
export async function exportToStream(
  job: OpenedJob,
  { row, choices }: ExportPlan,
  write: Write,
  isSaved: boolean,
): Promise<Exported> {
  const { format } = await row.load();
  return format.write(job, { ...choices, staged: undefined, draft: undefined, begin: () => write, isSaved });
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
    const exported = await format.write(job, { ...choices, staged, draft: staged, begin, isSaved: true });
    staged.publish(format.opening);
    return { ...exported, replaced: staged.replaced };
  } finally {
    staged.discard();
  }
}
