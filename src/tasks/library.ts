// The library's `crawl` and `recrawl`: they parse a program's options, and give it a handle on the task.
import { setTimeout as sleep } from 'node:timers/promises';
import { usageError } from '../base/errors.js';
import type { CrawlOptions } from '../crawl/options.js';
import { inBatches } from '../crawl/seeds.js';
import type { JobSummary } from '../job/gaps/gaps.js';
import { JOB_OPTIONS, type JobOptions, parseOptions } from '../options/parse.js';
import { type Parser, Unfit, whole } from '../options/values.js';
import type { PageRecord } from '../record.js';
import { noTotals } from '../store/summary.js';
import { type RunEnd, type StartedRun, StoppedEarly, runCrawl } from './crawl.js';

/**
 * A crawl that is under way. Iterating gives this run's records as they are committed; a slow reader slows the crawl,
 * and leaving the loop stops it.
 */
export interface Crawl<Data = unknown> extends AsyncIterable<PageRecord<Data>> {
  /** The job's summary once this run has ended, iterated or not. Rejects with a `DraglineError` if it could not go on. */
  readonly done: Promise<JobSummary>;
  /** Ends the run within a second, keeping what is unfinished. Resolves as `done` does. */
  stop(): Promise<JobSummary>;
  /** The job as it stands, at any moment. While the run is under way, `heldBackBy` says what keeps it from going faster. */
  summary(): Promise<JobSummary & { heldBackBy?: string }>;
}

const only =
  (wanted: string, fits: (value: unknown) => boolean): Parser<unknown> =>
  (value) => {
    if (fits(value)) return value;
    throw new Unfit(wanted);
  };

const aFunction = only('a function', (value) => typeof value === 'function');

const OWN_OPTIONS = {
  ...JOB_OPTIONS,
  seeds: only(
    'a URL or a request, or a list of them',
    (value) =>
      value instanceof URL || [Symbol.iterator, Symbol.asyncIterator, 'url'].some((key) => key in Object(value)),
  ),
  signal: only('an AbortSignal', (value) => value instanceof AbortSignal),
  shouldFollow: aFunction,
  onPage: aFunction,
};

const RECRAWL_OPTIONS = { ...OWN_OPTIONS, keep: whole(0) };

type OwnOptions = JobOptions & Pick<CrawlOptions, 'seeds' | 'signal' | 'shouldFollow' | 'onPage'>;

/** How long `summary` waits for the job to open. Seeds may come from an iterable that is slow, or that asks for the summary. */
const START_PATIENCE_MS = 500;

const NOT_BEGUN: JobSummary = {
  state: 'stopped',
  ...noTotals(),
  parked: [],
  slowedHosts: [],
  seedsUnread: true,
  gaps: [{ kind: 'pending', count: 1 }],
};

/**
 * Starts a crawl, or continues the job that `dir` holds. It never prints, exits or handles signals. Errors, bad options
 * among them, reject `done` and are thrown by iteration.
 *
 * @example
 * for await (const record of crawl({ seeds: ['https://example.com/'], maxDepth: 2 })) console.log(record.url);
 */
export function crawl<Data = unknown, Context = unknown>(options: CrawlOptions<Data, Context>): Crawl<Data> {
  return start(options, false);
}

export type RecrawlOptions<Data = unknown, Context = unknown> = Omit<
  CrawlOptions<Data, Context>,
  'dir' | 'fresh' | 'since' | 'from' | 'store' | 'name'
> & {
  /** The job's directory. */
  dir: string;
  /** Once the round has ended, delete all but this many of the earlier ones. */
  keep?: number;
};

/**
 * Crawls the job in `dir` again, with its seeds and options, and marks each record's `change`. A round that
 * can still get further is continued instead. Handlers and secrets must be given again.
 */
export function recrawl<Data = unknown, Context = unknown>(options: RecrawlOptions<Data, Context>): Crawl<Data> {
  return start<Data, Context>(options, true);
}

/** Returns undefined once the run is closing its job. */
async function summaryNow(run: StartedRun): Promise<JobSummary | undefined> {
  const stored = await run.summary();
  try {
    return stored && (await run.job.readGaps(stored)).summary;
  } catch (error) {
    if (await run.summary()) throw error;
    return undefined;
  }
}

function start<Data, Context>(options: CrawlOptions<Data, Context>, isRecrawl: boolean): Crawl<Data> {
  let run: StartedRun | undefined;
  let hasEnded = false;
  let markStarted: () => void;
  const started = new Promise<void>((resolve) => (markStarted = resolve));
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  const done = (async () => {
    if (typeof options !== 'object' || options === null)
      throw usageError('crawl needs its options, such as { seeds: [url] }.');
    const parsers = isRecrawl ? RECRAWL_OPTIONS : OWN_OPTIONS;
    const { settings, others } = parseOptions<OwnOptions>({ ...options }, parsers, (name) => name);
    const { seeds, signal, shouldFollow, onPage, keep, ...job }: OwnOptions & { keep?: number } = others;
    const shouldRender = typeof options.render === 'function' ? options.render : undefined;
    const login = typeof options.login === 'function' ? options.login : undefined;
    const hooks = { shouldFollow, onPage, shouldRender, login };
    const task = { ...job, given: settings, seeds: inBatches(seeds), hooks };
    let last: JobSummary;
    const watcher = {
      signal: stopping.signal,
      onStarted(startedRun: StartedRun) {
        run = startedRun;
        markStarted();
      },
      async onEnded({ summary }: RunEnd) {
        last = (await run!.job.readGaps(summary)).summary;
      },
    };
    signal?.addEventListener('abort', stop);
    if (signal?.aborted) stop();
    try {
      if (isRecrawl) {
        const { runRecrawl } = await import('./recrawl.js');
        await runRecrawl({ ...task, keep, bringsSeeds: seeds !== undefined }, watcher);
      } else await runCrawl(task, watcher);
      return last!;
    } catch (error) {
      if (error instanceof StoppedEarly) return structuredClone(NOT_BEGUN);
      throw error;
    } finally {
      hasEnded = true;
      signal?.removeEventListener('abort', stop);
    }
  })();
  // A program that only iterates gets the error from its loop.
  done.catch(() => {});

  return {
    done,
    stop() {
      stop();
      return done;
    },
    async summary() {
      await Promise.race([started, done, sleep(START_PATIENCE_MS, undefined, { ref: false })]);
      const summary = run && (await summaryNow(run));
      if (!summary) return run || hasEnded ? done : { ...structuredClone(NOT_BEGUN), state: 'running' };
      const heldBackBy = run?.holdingBack();
      return heldBackBy === undefined ? summary : { ...summary, heldBackBy };
    },
    async *[Symbol.asyncIterator]() {
      try {
        await Promise.race([started, done]);
        for await (const records of run?.records() ?? []) yield* records as PageRecord<Data>[];
      } finally {
        stop();
        await done;
      }
    },
  };
}
