// job.json makes a directory a job. It carries the format's version, and for a shared job says where the store is.
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import paths, { dirname, join, resolve } from 'node:path';
import { syncDirectory } from '../base/append-file.js';
import { DraglineError, codeOf, diskError, fileProblem, usageError } from '../base/errors.js';
import { JOB_FILE } from '../base/job-files.js';

export const FORMAT = 3;
/** Where jobs go unless a directory is named. */
export const JOBS_FOLDER = 'crawls';

export interface SharedJob {
  /** The database's URL, without the password. */
  store: string;
  name: string;
  /** Tokens for the job, and for this directory as one of its workers. */
  job: string;
  worker: string;
}

export interface JobFile {
  format: number;
  shared?: SharedJob;
  /** The options that a shared job leaves to each worker. */
  options?: Record<string, unknown>;
}

export const isJobDirectory = (dir: string): boolean => existsSync(join(dir, JOB_FILE));

function assertKnownFormat(format: number, what: string): void {
  if (format <= FORMAT) return;
  const message = `${what} has format ${format}, from a newer Dragline; this one reads up to format ${FORMAT}. Upgrade Dragline to open it.`;
  throw new DraglineError('damaged', message);
}

/** Returns undefined if `dir` holds no job. */
export function readJobFile(dir: string): JobFile | undefined {
  const path = join(dir, JOB_FILE);
  let content: Partial<JobFile & { application: string }> = {};
  try {
    content = (JSON.parse(readFileSync(path, 'utf8').trim()) as typeof content | null) ?? {};
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    if (codeOf(error) === 'ENOTDIR') throw usageError(`${dir} is not a directory. Name a job's directory.`);
    if (codeOf(error)) throw new DraglineError('disk', `Cannot read ${path}: ${fileProblem(error)}.`);
  }
  const { application, format, shared, options } = content;
  if (application !== 'dragline' || typeof format !== 'number') {
    throw new DraglineError(
      'damaged',
      `${path} is damaged, or is not Dragline's. Put it back, or choose another --dir.`,
    );
  }
  assertKnownFormat(format, path);
  return { format, shared, options };
}

/** `dir` and those above it that do not exist, innermost first. What `mkdir` returns is spelt differently on Windows. */
export function missingDirectories(dir: string, system = paths, exists = existsSync): string[] {
  const missing = [];
  for (let path = system.resolve(dir); path !== system.dirname(path) && !exists(path); path = system.dirname(path)) {
    missing.push(path);
  }
  return missing;
}

let temporaryFiles = 0;

/** Creates the directory if need be. The file appears whole or not at all, and outlives a power cut. */
export async function writeJobFile(dir: string, content: Partial<JobFile>): Promise<void> {
  const temporaryPath = join(dir, `.${JOB_FILE}.${process.pid}-${++temporaryFiles}`);
  try {
    const missing = missingDirectories(dir);
    await mkdir(resolve(dir), { recursive: true });
    const file = await open(temporaryPath, 'w');
    try {
      await file.writeFile(`${JSON.stringify({ application: 'dragline', format: FORMAT, ...content }, null, 2)}\n`);
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(temporaryPath, join(dir, JOB_FILE));
    for (const path of missing.length > 0 ? missing : [dir]) await syncDirectory(path);
    // A parent that may be entered but not read cannot be synced, and need not stop the crawl.
    await syncDirectory(dirname(missing.at(-1) ?? resolve(dir))).catch(() => {});
  } catch (error) {
    await rm(temporaryPath, { force: true }).catch(() => {});
    throw diskError(dir, error);
  }
}
