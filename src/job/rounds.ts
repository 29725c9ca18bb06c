// The jobs that came before a recrawl: its own earlier rounds, or the job that `--since` named.
import { usageError } from '../base/errors.js';
import type { PageRecord } from '../record.js';
import { isJobDirectory } from '../store/job-file.js';
import { earlierRounds, homeOf, roundDir, roundOf } from '../store/rounds.js';
import { type OpenedJob, findEarlierJob, openJobAt } from './opened-job.js';
import { type RecordKey, recordsIn } from './records.js';

/** Each job in a history stays open. */
const MAX_HISTORY = 32;

/** The directory that a job's `since` means. Returns undefined if no job is there. */
export function dirOfSince(since: string, ownDir: string | undefined): string | undefined {
  const round = roundOf(since);
  if (round === 1) return findEarlierJob(since, ownDir);
  const dir = roundDir(homeOf(ownDir!), round - 1);
  return isJobDirectory(dir) ? dir : undefined;
}

const endOf = async ({ store }: OpenedJob): Promise<string> => (await store.recent(1))[0]?.fetchedAt ?? '';

/** Opens the job that `job` was compared with. Returns undefined if there is none, or if it is gone. */
async function openJobBefore(job: OpenedJob): Promise<OpenedJob | undefined> {
  const { since } = job.settings;
  const dir = since && dirOfSince(since, job.dir);
  if (!dir) return undefined;
  const before = await openJobAt({ dir });
  return roundOf(since) === 1 ? roundAsOf(before, await endOf(job)) : before;
}

/** A job that `--since` named may have had further rounds since then. Closes `job` unless it returns it. */
async function roundAsOf(job: OpenedJob, time: string): Promise<OpenedJob | undefined> {
  if (roundOf(job.settings.since) === 1 || time === '' || (await endOf(job)) <= time) return job;
  try {
    const before = await openJobBefore(job);
    return before && (await roundAsOf(before, time));
  } finally {
    await job.store.close();
  }
}

/** Like `openJobBefore`, but passes over the rounds that `--keep` has deleted. */
export async function openJobBehind(job: OpenedJob): Promise<OpenedJob | undefined> {
  const round = roundOf(job.settings.since);
  if (round === 1) return openJobBefore(job);
  const home = homeOf(job.dir!);
  const kept = earlierRounds(home).findLast((earlier) => earlier < round);
  return kept === undefined ? undefined : openJobAt({ dir: roundDir(home, kept) });
}

/** A record, and the job that holds it. */
export interface Held {
  job: OpenedJob;
  record: PageRecord;
}

/** The job that a recrawl was compared with, and the ones before that, which are opened when they are needed. */
export class History {
  private readonly jobs: (OpenedJob | undefined)[];

  private constructor(readonly before: OpenedJob) {
    this.jobs = [before];
  }

  /** Returns undefined if `job` is no recrawl, or if the job before it is gone. */
  static async open(job: OpenedJob): Promise<History | undefined> {
    const before = await openJobBefore(job);
    return before && new History(before);
  }

  /** The same, but says what is missing in a usage error. */
  static async require(job: OpenedJob): Promise<History> {
    const { since } = job.settings;
    if (since === undefined)
      throw usageError(
        `${job.label} has been crawled only once, so nothing has changed yet. Run "dragline recrawl" first.`,
      );
    const history = await History.open(job);
    if (history) return history;
    const cure = roundOf(since) === 1 ? 'Put it back' : 'Recrawl with --keep 1 or more to keep it';
    throw usageError(`${job.label} was compared with ${since}, which is no longer there. ${cure}.`);
  }

  /** The newest record of a request that passes a test. Calls must not overlap. */
  async latest(request: RecordKey, test: (record: PageRecord) => boolean): Promise<Held | undefined> {
    for (let index = 0; index < MAX_HISTORY; index++) {
      if (index === this.jobs.length) this.jobs.push(await openJobBehind(this.jobs[index - 1]!));
      const job = this.jobs[index];
      if (!job) break;
      const [record] = await recordsIn(job, [request]);
      if (record && test(record)) return { job, record };
    }
    return undefined;
  }

  /** The jobs that came after one which `latest` gave, newest first. */
  jobsAfter(job: OpenedJob): OpenedJob[] {
    return this.jobs.slice(0, this.jobs.indexOf(job)) as OpenedJob[];
  }

  /** The job before the recrawl itself, or before one that `jobsAfter` gave. */
  jobBefore(job: OpenedJob): OpenedJob {
    return this.jobs[this.jobs.indexOf(job) + 1]!;
  }

  async close(): Promise<void> {
    for (const job of this.jobs) await job?.store.close();
  }
}
