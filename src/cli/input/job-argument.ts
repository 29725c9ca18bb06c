// How a command names its job: by DIR, by --store and --name, or by being the only one under crawls/.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { usageError } from '../../base/errors.js';
import { JOBS_FOLDER, JobHandle, isJobDirectory } from '../../job/job.js';
import { migrationTeller } from '../output/migration.js';

export interface JobFlags {
  store?: string;
  name?: string;
}

export const DIR_HELP = `the job's directory; may be left out when ${JOBS_FOLDER}/ holds just one job`;

/** Adds the `[dir]` argument, and the options that name a shared job instead. */
export const takingJob = (command: Command): Command =>
  command
    .argument('[dir]', DIR_HELP)
    .option('--store <url>', 'the PostgreSQL database of a shared job, in place of DIR')
    .option('--name <name>', 'the name of the shared job');

export function onlyJob(): string {
  const names = existsSync(JOBS_FOLDER) ? readdirSync(JOBS_FOLDER) : [];
  const jobs = names.map((name) => join(JOBS_FOLDER, name)).filter(isJobDirectory);
  if (jobs.length === 1) return jobs[0]!;
  if (jobs.length === 0)
    throw usageError(
      `There is no job under ${JOBS_FOLDER}/. Name a job's directory, or start one with: dragline crawl URL`,
    );
  throw usageError(
    `${JOBS_FOLDER}/ holds ${jobs.length} jobs. Name one: ${jobs.slice(0, 10).join(', ')}${jobs.length > 10 ? ', …' : ''}`,
  );
}

export async function withJob(
  dir: string | undefined,
  { store, name }: JobFlags,
  use: (job: JobHandle) => Promise<void>,
): Promise<void> {
  const job = await JobHandle.open({
    dir: dir ?? (store === undefined && name === undefined ? onlyJob() : undefined),
    store,
    name,
    onMigration: migrationTeller(dir ?? name),
  });
  try {
    await use(job);
  } finally {
    await job.close();
  }
}
