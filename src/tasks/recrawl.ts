// Begins the next round of a finished job, and deletes old rounds. A round is then run like any other job.
import { dirname, resolve } from 'node:path';
import { DraglineError, usageError } from '../base/errors.js';
import { archiveChainOf } from '../job/archive/archive-chain.js';
import { comparedBy } from '../job/changes/content.js';
import { type OpenedJob, openJobAt } from '../job/opened-job.js';
import type { JobOptions } from '../options/parse.js';
import { assertSecretsGiven, secretsNeeded, secretsOf, settingsFor } from '../options/saved.js';
import { rulesOfSeeds } from '../policy/scope.js';
import type { Settings } from '../policy/settings.js';
import type { PageRecord } from '../record.js';
import { readJobFile } from '../store/job-file.js';
import { openerFor } from '../store/open.js';
import {
  commitNextRound,
  earlierRounds,
  finishRoundSwitch,
  homeOf,
  removeRounds,
  roundDir,
  roundOf,
  sinceRound,
} from '../store/rounds.js';
import type { SavedJob } from '../store/store.js';
import type { Summary } from '../store/summary.js';

export interface RoundRequest {
  dir: string;
  /** The options of the run that follows. */
  given: Partial<Settings>;
  /** That run brings seeds, which may hold passwords. */
  bringsSeeds: boolean;
  signal?: AbortSignal;
  onMigration?: (fraction: number) => void;
  /** Throws if the run that follows would refuse this job. */
  check?(saved: SavedJob): void;
}

function assertRecrawlable(dir: string): void {
  if (readJobFile(dir)?.shared)
    throw usageError(`${dir} belongs to a shared job, which has no rounds. Start a new job with --since ${dir}`);
  if (homeOf(dir) !== dir) throw usageError(`${dir} is an earlier round. Recrawl ${homeOf(dir)} instead.`);
}

/** The options are checked here, so that a mistake in them does not leave a round begun. */
function nextJob({ settings }: OpenedJob, saved: SavedJob, request: RoundRequest): SavedJob {
  const { dir, given, bringsSeeds } = request;
  if (settings.from !== undefined)
    throw usageError(
      `${dir} was answered from an archive, in which nothing changes. Recrawl ${settings.from} instead.`,
    );
  const round = roundOf(settings.since);
  const byDefault = round > 1 ? settings.compare : comparedBy(settings) ? 'content' : 'body';
  const compare = given.compare ?? byDefault;
  if (compare === 'content' && !comparedBy(settings))
    throw usageError(`--compare content: ${dir} kept no content. Crawl it again with --fresh and --markdown.`);
  const { begunInFormat1: _, ...options } = saved.options;
  const next = { ...saved, options: { ...options, since: sinceRound(round), compare } };

  const nextSettings = settingsFor(given, next);
  const needed = secretsNeeded(next, nextSettings);
  assertSecretsGiven(needed, secretsOf(nextSettings, []), false);
  if (!bringsSeeds && needed.some((name) => name.startsWith('the password for ')))
    throw usageError(`A seed of ${dir} had a password, which is never stored. Give that seed again with --seeds FILE.`);
  request.check?.(next);
  return next;
}

async function createRound(
  dir: string,
  saved: SavedJob,
  { store, settings }: OpenedJob,
  stop?: AbortSignal,
): Promise<void> {
  const next = await (await openerFor({ dir })).create();
  try {
    await (await next.lease(() => saved)).release();
    for (const block of await store.blocks()) await next.block(block);
    for await (const seeds of store.seeds()) {
      stop?.throwIfAborted();
      // The hosts of seeds that `frontier add` brought get no secrets, in any round.
      const rules = rulesOfSeeds(seeds, settings.scope, { trusted: true });
      const held = await store.hasSeedRules(rules);
      await next.add({ seeds, seedRules: rules.filter((_, index) => held[index]), move: false });
    }
    await next.add({ seeds: [], seedRules: [], move: false, unread: false });
  } finally {
    await next.close();
  }
}

/** Begins a round, unless the latest one is unfinished. Returns the number of the round that is now to be run. */
export async function beginRound(request: RoundRequest): Promise<{ round: number; isNew: boolean }> {
  const { dir, signal, onMigration } = request;
  assertRecrawlable(dir);
  const job = await openJobAt({ dir, signal, onMigration });
  const round = roundOf(job.settings.since);
  try {
    if ((await job.store.summary()).state !== 'finished') return { round, isNew: false };
    const next = nextJob(job, (await job.store.saved())!, request);
    const lease = await job.store.lease((saved) => saved!);
    try {
      await commitNextRound(dir, round, (newDir) => createRound(newDir, next, job, signal));
    } finally {
      await lease.release();
    }
  } finally {
    // Windows cannot move a file that is open.
    await job.store.close();
  }
  await finishRoundSwitch(dir);
  return { round: round + 1, isNew: true };
}

/** The library's `recrawl`: `run` crawls the round, once it has begun. */
export async function runRound(
  request: JobOptions & Pick<RoundRequest, 'given' | 'bringsSeeds'> & { keep: number | undefined },
  run: () => Promise<Summary>,
): Promise<Summary> {
  const { dir, keep, store, name, fresh, given } = request;
  if (dir === undefined) throw usageError("recrawl needs dir, the job's directory.");
  const [misplaced] = Object.entries({ store, name, fresh, since: given.since }).find(([, value]) => value) ?? [];
  if (misplaced) throw usageError(`recrawl does not take ${misplaced}. Use crawl to start a job of its own.`);
  await beginRound({ ...request, dir });
  const summary = await run();
  if (keep !== undefined && summary.state === 'finished') await pruneRounds(dir, keep);
  return summary;
}

/** The directories of the jobs that hold the archived bodies of the job in `dir`. */
async function holdersOfBodies(dir: string): Promise<Set<string>> {
  const holders = new Set<string>();
  const job = await openJobAt({ dir });
  const chain = archiveChainOf(job);
  try {
    if (!job.settings.warc) return holders;
    for await (const batch of job.store.records()) {
      for (const { json } of batch) {
        const record = JSON.parse(json) as PageRecord;
        if (record.warc) holders.add(resolve(dirname(dirname((await chain.findResponse(record)).file.path))));
      }
    }
    return holders;
  } finally {
    await chain.close();
    await job.store.close();
  }
}

export interface Pruned {
  deleted: number;
  /** Rounds that are older than `keep` allows, but hold the body of a page that has not changed since. */
  inUse: number;
}

/** Deletes all but the last `keep` of the earlier rounds, except those that hold a body which a kept round needs. */
export async function pruneRounds(dir: string, keep: number): Promise<Pruned> {
  const rounds = earlierRounds(dir);
  const old = rounds.slice(0, Math.max(0, rounds.length - keep));
  if (old.length === 0) return { deleted: 0, inUse: 0 };
  // A later round reaches an old body only by way of the oldest round that is kept.
  const oldestKept = keep === 0 ? dir : roundDir(dir, rounds[old.length]!);
  const holders = await holdersOfBodies(oldestKept).catch((error: unknown) => {
    if (!(error instanceof DraglineError)) throw error;
    throw new DraglineError(
      error.kind,
      `--keep deleted no round, since it cannot tell which are in use. ${error.message}`,
    );
  });
  const unused = old.filter((round) => !holders.has(resolve(roundDir(dir, round))));
  await removeRounds(dir, unused);
  return { deleted: unused.length, inUse: old.length - unused.length };
}
