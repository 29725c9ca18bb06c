// Runs a crawl for `crawl` and `resume`: prints its pages and progress, and turns signals into a stop.
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { DraglineError, usageError } from '../base/errors.js';
import { counted } from '../base/units.js';
import { Run, type RunEnd, type RunStart, StoppedEarly } from '../crawl/run.js';
import type { SeedBatches } from '../crawl/seeds.js';
import type { SavedJob } from '../store/store.js';
import type { Dashboard } from '../ui/dashboard.js';
import type { CrawlInput } from './input/crawl-flags.js';
import { onlyJob } from './input/job-argument.js';
import { tellEnding } from './output/closing.js';
import { migrationTeller } from './output/migration.js';
import { pageLines } from './output/page-lines.js';
import { Progress } from './output/progress.js';
import { commandLine, plain, print, tell } from './output/terminal.js';
import { tuneV8 } from './tune-v8.js';

/** One Ctrl-C often arrives twice, from the terminal and from npm, so only a later signal means "now". */
const SECOND_SIGNAL_MS = 1000;
/** How long a stop waits for a reader of stdout, or a writer of stdin, that has stalled. */
const GRACE_MS = 150;
const MAX_BAD_LINES_SHOWN = 20;

async function* seedsOf({ seeds = [], seedFiles }: CrawlInput, ended: AbortSignal): SeedBatches {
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
    if (good === 0) throw usageError(`--seeds: ${name} holds no URL. Put one on each line, or in a column of a CSV.`);
  }
}

function onSignal(stop: (exitCode: number) => void): void {
  let firstAt: number | undefined;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => {
      const exitCode = 128 + constants.signals[signal];
      firstAt ??= Date.now();
      if (Date.now() - firstAt > SECOND_SIGNAL_MS) process.exit(exitCode);
      stop(exitCode);
    });
  }
}

function jobWithoutSeeds(): string {
  try {
    return onlyJob();
  } catch {
    throw usageError('There is nothing to crawl. Give a URL, or a file of them with --seeds.');
  }
}

/** Pages that were fetched without a program's hooks would lack their data, and never be fetched again. */
function assertNoHooks(saved: SavedJob | undefined): void {
  if (!saved?.hooks?.length) return;
  throw usageError(
    `A program crawled this job with ${saved.hooks.join(' and ')}, which the command cannot run. ` +
      'Run that program again to go on, or add --without-hooks to crawl the rest as a plain crawl would.',
  );
}

export interface WatchOptions {
  /** False if the caller says how the run went. Then only progress is told, and only a signal sets the exit status. */
  closing?: boolean;
  /** Told when the run starts, in place of the line about continuing a job. */
  greeting?: string;
}

/** Returns how the run ended, or undefined if it never began. */
export async function watchRun(
  input: CrawlInput,
  { closing = true, greeting }: WatchOptions = {},
): Promise<RunEnd | undefined> {
  const { given, store, name, fresh, quiet, jsonl = false } = input;
  const namesNothing =
    !input.seeds?.length && input.seedFiles.length === 0 && name === undefined && given.from === undefined;
  const dir = input.dir ?? (namesNothing ? jobWithoutSeeds() : undefined);
  tuneV8();
  const beganAt = Date.now();
  const progress = new Progress();
  const signalled = new AbortController();
  const ended = new AbortController();
  let start: RunStart;
  let printing: Promise<unknown> = Promise.resolve();
  let runEnd: RunEnd | undefined;
  let outputError: unknown;
  let dashboard: Dashboard | undefined;

  async function printPages(): Promise<void> {
    const linesFor = pageLines(jsonl, start.settings.find.length > 0);
    for await (const records of run.records()) await progress.above(() => print(records.map(linesFor).join('')));
  }

  async function onChecked(saved?: SavedJob): Promise<void> {
    if (!input.withoutHooks) assertNoHooks(saved);
    const { ui = false } = input;
    if (ui === false) return;
    dashboard = await (await import('../ui/dashboard.js')).Dashboard.listen(ui === true ? undefined : ui);
    tell(`The dashboard is at ${dashboard.url}`);
  }

  async function onStarted(started: RunStart): Promise<void> {
    start = started;
    if (greeting !== undefined) tell(greeting);
    else if (start.continued && closing) {
      const added = start.seedsAdded > 0 ? `, with ${counted(start.seedsAdded, 'new seed')}` : '';
      tell(`Continuing the job in ${plain(start.dir)}${added}.${namesNothing ? '' : ' --fresh would start it over.'}`);
    }
    const holdingBack = (): string | undefined => run.holdingBack();
    await dashboard?.show({ ...start, label: start.dir, holdingBack, command: (verb) => commandLine(verb, start.dir) });
    await progress.start(start.store, holdingBack);
    if (quiet) return;
    printing = printPages().catch((error: unknown) => {
      outputError = error;
      run.stop();
    });
  }

  const run = new Run({
    given,
    dir,
    store,
    name,
    fresh,
    seeds: seedsOf(input, ended.signal),
    hooks: {},
    onMigration: migrationTeller(dir ?? name),
    onChecked,
    onStarted,
  });
  const graceOver = new Promise((resolve) =>
    signalled.signal.addEventListener('abort', () => resolve(sleep(GRACE_MS, 0, { ref: false }))),
  );
  onSignal((exitCode) => {
    signalled.abort(exitCode);
    run.stop();
  });

  try {
    runEnd = await run.run(async (end) => {
      await Promise.all([Promise.race([printing, graceOver]), dashboard?.close(end.summary)]);
      progress.stop();
      if (outputError) throw outputError;
      if (closing) process.exitCode = await tellEnding(end, { ...start, label: start.dir }, Date.now() - beganAt);
    });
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
  return runEnd;
}

/** Ends the process even if a stalled pipe keeps it alive. Normally it has ended by then. */
function leaveSoon(): void {
  setTimeout(() => process.exit(), GRACE_MS).unref();
}
