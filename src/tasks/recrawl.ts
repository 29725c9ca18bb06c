// Recrawls a job: begins its next round if the last one is finished, runs that like any other job, and deletes old rounds.
import { dirname, resolve } from 'node:path';
import { DraglineError, usageError } from '../base/errors.js';
import { ArchiveChain } from '../job/archive/archive-chain.js';
import { comparedBy } from '../job/changes/content.js';
import { type OpenedJob, openJobAt } from '../job/opened-job.js';
import { optionsAnew } from '../options/old-defaults.js';
import { assertSecretsGiven, secretsNeeded, secretsOf, settingsFor } from '../options/saved.js';
import { rulesOfSeeds } from '../policy/scope.js';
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
import { type CrawlTask, type RunEnd, StoppedEarly, type Watcher, assertNoHooks, runCrawl } from './crawl.js';

export interface RecrawlTask extends CrawlTask {
  /** `seeds` is not empty, and so may hold passwords. */
  bringsSeeds: boolean;
  /** Once the round has finished, delete all but this many of the earlier ones. */
  keep?: number;
}

type RoundRequest = RecrawlTask & { dir: string };

export interface RecrawlWatcher extends Watcher {
  /** The round that is about to be run. Unless it is new, an earlier run left it unfinished. */
  onRound?(round: number, isNew: boolean): void;
}

export interface RecrawlEnd extends RunEnd {
  round: number;
  /** Present if the round finished, and `keep` was given. */
  pruned?: Pruned;
}

export async function runRecrawl(task: RecrawlTask, watcher: RecrawlWatcher): Promise<RecrawlEnd> {
  const { dir, keep, store, name, fresh, given } = task;
  if (dir === undefined) throw usageError("recrawl needs dir, the job's directory.");
  const [misplaced] = Object.entries({ store, name, fresh, since: given.since }).find(([, value]) => value) ?? [];
  if (misplaced) throw usageError(`recrawl does not take ${misplaced}. Use crawl to start a job of its own.`);
  const { round, isNew } = await beginRound({ ...task, dir }, watcher).catch((error: unknown) => {
    throw watcher.signal?.aborted && error === watcher.signal.reason ? new StoppedEarly() : error;
  });
  watcher.onRound?.(round, isNew);
  const end = await runCrawl(task, watcher);
  const pruned = keep !== undefined && end.summary.state === 'finished' ? await pruneRounds(dir, keep) : undefined;
  return { ...end, round, pruned };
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
  const next = { ...saved, options: { ...optionsAnew(saved.options), since: sinceRound(round), compare } };

  const nextSettings = settingsFor(given, next);
  const needed = secretsNeeded(next, nextSettings);
  assertSecretsGiven(needed, secretsOf(nextSettings, []), false);
  if (!bringsSeeds && needed.some((name) => name.startsWith('the password for ')))
    throw usageError(`A seed of ${dir} had a password, which is never stored. Give that seed again with --seeds FILE.`);
  if (request.refusesHooks) assertNoHooks(next, 'Call recrawl() from that program');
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
    // A folder names its pages again when the round is run. Until then, the round's seeds are unread.
    if (settings.check?.folder) return;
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
async function beginRound(
  request: RoundRequest,
  { signal, onMigration }: Watcher,
): Promise<{ round: number; isNew: boolean }> {
  const { dir } = request;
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

/** The directories of the jobs that hold the archived bodies of the job in `dir`. */
async function holdersOfBodies(dir: string): Promise<Set<string>> {
  const holders = new Set<string>();
  const job = await openJobAt({ dir });
  const chain = new ArchiveChain(job);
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
async function pruneRounds(dir: string, keep: number): Promise<Pruned> {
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
