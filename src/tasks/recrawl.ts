// Recrawls a job: begins its next round unless the last one can get further, runs that like any other job, and deletes
// old rounds.
import { usageError } from '../base/errors.js';
import { comparedBy } from '../job/changes/content.js';
import { makeWhole, saveInherited } from '../job/inheritance/save.js';
import { type Progress, progressOf } from '../job/rounds.js';
import { tryParkedHosts } from './parked-round.js';
import { type OpenedJob, openJobAt } from '../job/opened-job.js';
import { optionsAnew } from '../options/old-defaults.js';
import { assertSecretsGiven, secretsNeeded, secretsOf, settingsFor } from '../options/saved.js';
import { rulesOfSeeds } from '../policy/scope.js';
import { readJobFile } from '../store/job-file.js';
import { openerFor } from '../store/open.js';
import {
  commitNextRound,
  earlierRounds,
  finishRoundSwitch,
  homeOf,
  isRoundUnderWay,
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
  /** Once the round has ended, delete all but this many of the earlier ones. */
  keep?: number;
}

type RoundRequest = RecrawlTask & { dir: string };

export interface RecrawlWatcher extends Watcher {
  /** The round that is about to be run. Unless it is new, an earlier run left it unfinished. */
  onRound?(round: number, isNew: boolean): void;
}

export interface RecrawlEnd extends RunEnd {
  round: number;
  /** How many old rounds were deleted. It is absent if the run was stopped before the round had ended. */
  deleted?: number;
}

export async function runRecrawl(task: RecrawlTask, watcher: RecrawlWatcher): Promise<RecrawlEnd> {
  const { dir, keep, store, name, fresh, given } = task;
  if (dir === undefined) throw usageError("recrawl needs dir, the job's directory.");
  const [misplaced] = Object.entries({ store, name, fresh, since: given.since }).find(([, value]) => value) ?? [];
  if (misplaced) throw usageError(`recrawl does not take ${misplaced}. Use crawl to start a job of its own.`);
  const unlessStopped = (error: unknown): never => {
    throw watcher.signal?.aborted && error === watcher.signal.reason ? new StoppedEarly() : error;
  };
  const begin = (due: Progress[]): Promise<Round> => beginRound({ ...task, dir }, due, watcher).catch(unlessStopped);
  let deleted: number | undefined;
  const endRound: CrawlTask['endRound'] = async (job, stop) => {
    deleted = keep === undefined ? 0 : await pruneRounds(job, keep, stop);
  };

  let next = { task: { ...task, endRound } as CrawlTask, watcher: watcher as Watcher };
  let { round, progress } = await begin(['ended']);
  if (progress === 'parked') {
    watcher.onRound?.(round, false);
    const tried = await tryParkedHosts(next.task, watcher);
    if ('cause' in tried) return { ...tried, round, deleted };
    next = tried;
    deleted = undefined;
    ({ round, progress } = await begin(['ended', 'parked']));
  }
  watcher.onRound?.(round, progress === 'new');
  const end = await runCrawl(next.task, next.watcher);
  return { ...end, round, deleted };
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

/** The round that is now to be run. */
interface Round {
  round: number;
  progress: Progress | 'new';
}

/** Closes the latest round and begins the next, if the latest one's progress is among `due`. */
async function beginRound(request: RoundRequest, due: Progress[], { signal, onMigration }: Watcher): Promise<Round> {
  const { dir } = request;
  assertRecrawlable(dir);
  const job = await openJobAt({ dir, signal, onMigration });
  const round = roundOf(job.settings.since);
  try {
    // Nobody has seen the changes of a round whose last run was killed, even if it had no page left to fetch.
    const progress = isRoundUnderWay(dir) ? 'open' : await progressOf(job, await job.store.summary());
    if (!due.includes(progress)) return { round, progress };
    const next = nextJob(job, (await job.store.saved())!, request);
    const lease = await job.store.lease((saved) => saved!);
    try {
      await saveInherited(job, signal);
      await commitNextRound(dir, round, (newDir) => createRound(newDir, next, job, signal));
    } finally {
      await lease.release();
    }
  } finally {
    // Windows cannot move a file that is open.
    await job.store.close();
  }
  await finishRoundSwitch(dir);
  return { round: round + 1, progress: 'new' };
}

/** Deletes all but the last `keep` of the earlier rounds, and returns how many that were. */
async function pruneRounds(latest: OpenedJob, keep: number, stop: AbortSignal): Promise<number> {
  const dir = latest.dir!;
  const rounds = earlierRounds(dir);
  const old = rounds.slice(0, Math.max(0, rounds.length - keep));
  if (old.length > 0) {
    // The later rounds reach the old ones only by way of the oldest that is kept.
    const oldestKept = keep === 0 ? latest : await openJobAt({ dir: roundDir(dir, rounds[old.length]!), signal: stop });
    try {
      await makeWhole(oldestKept, stop);
    } finally {
      if (oldestKept !== latest) await oldestKept.store.close();
    }
  }
  // Even with no old round, this finishes a deletion that was killed.
  await removeRounds(dir, old);
  return old.length;
}
