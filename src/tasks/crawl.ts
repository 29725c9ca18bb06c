// Starts a job or continues it. The other tasks are this one with steps before and after. A task never prints or handles
// the process's signals: whoever calls it does, and follows it through a `Watcher`.
import type { Server } from 'node:http';
import { usageError } from '../base/errors.js';
import { Run, type RunEnd, type RunRequest, type RunStart } from '../crawl/run.js';
import { JobHandle } from '../job/job.js';
import type { OpenedJob } from '../job/opened-job.js';
import { markRoundEnded, markRoundUnderWay } from '../store/rounds.js';
import type { SavedJob } from '../store/store.js';

export { type RunEnd, StoppedEarly } from '../crawl/run.js';
export type { SeedBatches } from '../crawl/seeds.js';

/** A run that has stored its seeds, and is about to make its first request. */
export interface StartedRun
  extends Pick<RunStart, 'continued' | 'seedsAdded'>, Pick<Run, 'records' | 'summary' | 'holdingBack'> {
  /** The run closes it. */
  job: JobHandle;
}

/** How the caller of a task stops it and follows it. The task waits for each call. */
export interface Watcher extends Pick<RunRequest, 'onMigration'> {
  /** Aborting stops the task. If it has no job yet to sum up, it rejects with `StoppedEarly`. */
  signal?: AbortSignal;
  /** Every option has been accepted, and the run has created nothing yet. */
  onAccepted?(): Promise<void>;
  onStarted?(run: StartedRun): Promise<void> | void;
  /** The job stays open until this has returned. */
  onEnded?(end: RunEnd): Promise<void>;
}

export interface CrawlTask extends Omit<RunRequest, 'onMigration' | 'onAccepted' | 'onStarted' | 'onCrawled'> {
  /** Refuse a job that a program began with its own functions, which this caller cannot run. */
  refusesHooks?: boolean;
  /** The last step of a round, once it has saved what it inherits. A run that is killed in it leaves the round under way. */
  endRound?(job: OpenedJob, stop: AbortSignal): Promise<void>;
}

/** Pages that were fetched without a program's hooks would lack their data, and never be fetched again. */
export function assertNoHooks(saved: SavedJob | undefined, cure: string): void {
  if (!saved?.hooks?.length) return;
  throw usageError(
    `A program crawled this job with ${saved.hooks.join(' and ')}, which the command cannot run. ` +
      `${cure}, or add --without-hooks to go on as a plain crawl would.`,
  );
}

export async function runCrawl(task: CrawlTask, watcher: Watcher): Promise<RunEnd> {
  const { signal, onMigration } = watcher;
  let hasStarted = false;
  let metrics: Server | undefined;
  const run: Run = new Run({
    ...task,
    onMigration,
    async onAccepted(saved) {
      if (task.refusesHooks) assertNoHooks(saved, 'Run that program again');
      if (task.given.metrics)
        metrics ??= await (
          await import('./metrics.js')
        ).serveMetrics(task.given.metrics, () => (hasStarted ? run : undefined));
      await watcher.onAccepted?.();
    },
    async onStarted({ continued, seedsAdded, ...opened }) {
      hasStarted = true;
      await watcher.onStarted?.({
        job: new JobHandle({ ...opened, label: opened.dir }),
        continued,
        seedsAdded,
        records: () => run.records(),
        summary: () => run.summary(),
        holdingBack: () => run.holdingBack(),
      });
    },
    async onCrawled({ store, dir, settings, firstSeed }, stopping) {
      if (settings.since === undefined) return;
      const job = { store, dir, label: dir, settings, firstSeed };
      // A round that had ended once, and has now got further, has changes that nobody has seen.
      if (task.endRound) await markRoundUnderWay(dir);
      await (await import('../job/inheritance/save.js')).saveInherited(job, stopping);
      await task.endRound?.(job, stopping);
      await markRoundEnded(dir);
    },
  });
  const stop = (): void => run.stop();
  signal?.addEventListener('abort', stop);
  if (signal?.aborted) stop();
  try {
    return await run.run(async (end) => watcher.onEnded?.(end));
  } finally {
    signal?.removeEventListener('abort', stop);
    metrics?.close().closeAllConnections();
  }
}
