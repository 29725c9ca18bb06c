// Watches a task for a command: prints its pages and progress, and turns signals into a stop.
import { existsSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { DraglineError, usageError } from '../base/errors.js';
import { counted } from '../base/units.js';
import {
  type CrawlTask,
  type RunEnd,
  type SeedBatches,
  type StartedRun,
  StoppedEarly,
  type Watcher,
  runCrawl,
} from '../tasks/crawl.js';
import type { Dashboard } from '../ui/dashboard.js';
import type { CrawlInput } from './input/crawl-flags.js';
import { onlyJob } from './input/job-argument.js';
import { tellEnding } from './output/closing.js';
import { migrationTeller } from './output/migration.js';
import { pageLines } from './output/page-lines.js';
import { ProgressLine } from './output/progress.js';
import { commandLine, plain, print, tell } from './output/terminal.js';
import { onStopSignal } from './signals.js';
import { tuneV8 } from './tune-v8.js';

/** One Ctrl-C often arrives twice, from the terminal and from npm, so only a later signal means "now". */
const SECOND_SIGNAL_MS = 1000;
/** How long a stop waits for a reader of stdout, or a writer of stdin, that has stalled. */
const GRACE_MS = 150;
const MAX_BAD_LINES_SHOWN = 20;

const noSeedsIn = (name: string): Error =>
  usageError(`--seeds: ${name} holds no URL. Put one on each line, or in a column of a CSV.`);

/** A later file is read only when the job has begun, and with `--fresh` the old one is gone by then. */
async function assertHoldsSeeds(path: string, ended: AbortSignal): Promise<void> {
  // A pipe can be read only once.
  if (path === '-' || (existsSync(path) && !statSync(path).isFile() && !statSync(path).isDirectory())) return;
  const { readSeedFile } = await import('./input/seed-file.js');
  for await (const batch of readSeedFile(path, () => {}, ended)) if (batch.length > 0) return;
  throw noSeedsIn(plain(path));
}

async function* seedsOf({ seeds = [], seedFiles, fresh }: CrawlInput, ended: AbortSignal): SeedBatches {
  if (fresh) for (const path of seedFiles.slice(seeds.length > 0 ? 0 : 1)) await assertHoldsSeeds(path, ended);
  yield seeds;
  for (const path of seedFiles) {
    const name = path === '-' ? 'stdin' : plain(path);
    let [good, bad] = [0, 0];
    const onBadLine = (line: number, problem: string): void => {
      if (++bad <= MAX_BAD_LINES_SHOWN) tell(`${name}, line ${line} is skipped: ${plain(problem)}`);
    };
    for await (const batch of (await import('./input/seed-file.js')).readSeedFile(path, onBadLine, ended)) {
      good += batch.length;
      yield batch;
    }
    if (bad > MAX_BAD_LINES_SHOWN) tell(`${name}: ${counted(bad, 'line')} skipped in all.`);
    if (good === 0) throw noSeedsIn(name);
  }
}

function jobWithoutSeeds(): string {
  try {
    return onlyJob();
  } catch {
    throw usageError('There is nothing to crawl. Give a URL, or a file of them with --seeds.');
  }
}

export interface WatchOptions {
  /** What to tell when the run starts, if anything. */
  greeting(run: StartedRun): string | undefined;
  /** False if the caller says how the run went. Then only progress is told, and only a signal sets the exit status. */
  closing?: boolean;
}

/** For `crawl` and `resume`. */
export async function watchCrawl(input: CrawlInput): Promise<void> {
  const { given, name } = input;
  const namesNothing =
    !input.seeds?.length && input.seedFiles.length === 0 && name === undefined && given.from === undefined;
  const dir = input.dir ?? (namesNothing ? jobWithoutSeeds() : undefined);
  function greeting({ job, continued, seedsAdded }: StartedRun): string | undefined {
    if (!continued) return undefined;
    const added = seedsAdded > 0 ? `, with ${counted(seedsAdded, 'new seed')}` : '';
    return `Continuing the job in ${job.label}${added}.${namesNothing ? '' : ' --fresh would start it over.'}`;
  }
  await watchRun({ ...input, dir }, { greeting }, runCrawl);
}

/** Returns what `runTask` does, or undefined if it was stopped before it had a result. */
export async function watchRun<Result>(
  input: CrawlInput,
  options: WatchOptions,
  runTask: (task: CrawlTask, watcher: Watcher) => Promise<Result>,
): Promise<Result | undefined> {
  const { given, dir, store, name, fresh, quiet, jsonl = false, ui = false } = input;
  const { closing = true } = options;
  tuneV8();
  const beganAt = Date.now();
  const progress = new ProgressLine();
  const signalled = new AbortController();
  const stopping = new AbortController();
  const ended = new AbortController();
  let run: StartedRun;
  let printing: Promise<unknown> = Promise.resolve();
  let result: Result | undefined;
  let outputError: unknown;
  let dashboard: Dashboard | undefined;

  async function printPages(): Promise<void> {
    const linesFor = pageLines(jsonl, run.job.settings.find.length > 0);
    for await (const records of run.records()) await progress.above(() => print(records.map(linesFor).join('')));
  }

  async function onAccepted(): Promise<void> {
    if (ui === false) return;
    dashboard = await (await import('../ui/dashboard.js')).Dashboard.listen(ui === true ? undefined : ui);
    tell(`The dashboard is at ${dashboard.url}`);
  }

  async function onStarted(started: StartedRun): Promise<void> {
    run = started;
    const { job, holdingBack } = run;
    const greeting = options.greeting(run);
    if (greeting !== undefined) tell(plain(greeting));
    await dashboard?.show({ job, holdingBack, command: (verb) => commandLine(verb, job.label) });
    await progress.start(job, holdingBack);
    if (quiet) return;
    printing = printPages().catch((error: unknown) => {
      outputError = error;
      stopping.abort();
    });
  }

  async function onEnded(end: RunEnd): Promise<void> {
    await Promise.all([Promise.race([printing, graceOver]), dashboard?.close(end.summary)]);
    progress.stop();
    if (outputError) throw outputError;
    if (closing) process.exitCode = await tellEnding(end, run.job, Date.now() - beganAt, input.failOn);
  }

  const graceOver = new Promise((resolve) =>
    signalled.signal.addEventListener('abort', () => resolve(sleep(GRACE_MS, 0, { ref: false }))),
  );
  let signalledAt: number | undefined;
  onStopSignal((exitCode) => {
    signalledAt ??= Date.now();
    if (Date.now() - signalledAt > SECOND_SIGNAL_MS) process.exit(exitCode);
    signalled.abort(exitCode);
    stopping.abort();
  });

  try {
    const seeds = seedsOf(input, ended.signal);
    result = await runTask(
      { given, dir, store, name, fresh, seeds, hooks: {}, refusesHooks: !input.withoutHooks },
      { signal: stopping.signal, onMigration: migrationTeller(dir ?? name), onAccepted, onStarted, onEnded },
    );
  } catch (error) {
    leaveSoon();
    const isUnavailable = error instanceof DraglineError && error.kind === 'unavailable';
    if (isUnavailable && signalled.signal.aborted) tell(plain(error.message));
    else if (error instanceof StoppedEarly)
      tell('Stopped before the crawl began. To go on, run the same command again.');
    else throw error;
  } finally {
    ended.abort();
    progress.stop();
    await dashboard?.close();
  }
  if (signalled.signal.aborted) {
    process.exitCode = signalled.signal.reason as number;
    leaveSoon();
  }
  return result;
}

/** Ends the process even if a stalled pipe keeps it alive. Normally it has ended by then. */
function leaveSoon(): void {
  setTimeout(() => process.exit(), GRACE_MS).unref();
}
