// The jobs that came before a recrawl: its own earlier rounds, or the job that `--since` named.
import { usageError } from '../base/errors.js';
import { isJobDirectory } from '../store/job-file.js';
import { earlierRounds, homeOf, roundDir, roundOf } from '../store/rounds.js';
import { type Summary, recordCount } from '../store/summary.js';
import { type OpenedJob, findEarlierJob, openJobAt } from './opened-job.js';

/** Each job on the way to a body stays open, so a recrawl stores the body again rather than refer further back than this. */
export const MAX_JOBS_BACK = 32;
const QUEUES_AT_ONCE = 1000;

/** The directory that a job's `since` means. Returns undefined if no job is there. */
export function dirOfSince(since: string, ownDir: string | undefined): string | undefined {
  const round = roundOf(since);
  if (round === 1) return findEarlierJob(since, ownDir);
  const dir = roundDir(homeOf(ownDir!), round - 1);
  return isJobDirectory(dir) ? dir : undefined;
}

const endOf = async ({ store }: OpenedJob): Promise<string> => (await store.recent(1))[0]?.fetchedAt ?? '';

/** Opens the job that `job` was compared with. Returns undefined if there is none, or if it is gone. */
export async function openJobBefore(job: OpenedJob): Promise<OpenedJob | undefined> {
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

/** Like `openJobBefore`, but passes over deleted rounds. In format 2, `--keep` left such holes. */
export async function openJobBehind(job: OpenedJob): Promise<OpenedJob | undefined> {
  const round = roundOf(job.settings.since);
  if (round === 1) return openJobBefore(job);
  const home = homeOf(job.dir!);
  const kept = earlierRounds(home).findLast((earlier) => earlier < round);
  return kept === undefined ? undefined : openJobAt({ dir: roundDir(home, kept) });
}

/** Like `openJobBefore`, but says what is missing in a usage error. */
export async function requireJobBefore(job: OpenedJob): Promise<OpenedJob> {
  const { since } = job.settings;
  if (since === undefined)
    throw usageError(
      `${job.label} has been crawled only once, so nothing has changed yet. Run "dragline recrawl" first.`,
    );
  const before = await openJobBefore(job);
  if (before) return before;
  const cure = roundOf(since) === 1 ? 'Put it back' : 'Recrawl with --keep 1 or more to keep it';
  throw usageError(`${job.label} was compared with ${since}, which is no longer there. ${cure}.`);
}

/**
 * - `open`: a run is under way, or could get further.
 * - `parked`: it could get further only if a parked host has come back.
 * - `ended`: it is finished, has reached its limits, or has given way to a later round.
 */
export type Progress = 'open' | 'parked' | 'ended';

export async function progressOf({ store, dir, settings }: OpenedJob, summary: Summary): Promise<Progress> {
  if (summary.state === 'finished' || (dir !== undefined && homeOf(dir) !== dir)) return 'ended';
  if (summary.state === 'running' || summary.seedsUnread) return 'open';
  if (recordCount(summary) >= settings.maxPages) return 'ended';
  let queues = await store.queues({ limit: QUEUES_AT_ONCE });
  let isAnyParked = false;
  for (; queues.length > 0; queues = await store.queues({ after: queues.at(-1)!.queue, limit: QUEUES_AT_ONCE })) {
    if (queues.some(({ state }) => state === 'ready' || state === 'waiting')) return 'open';
    isAnyParked ||= queues.some(({ state }) => state === 'parked');
  }
  return isAnyParked ? 'parked' : 'ended';
}
