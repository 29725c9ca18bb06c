// Where the rounds of a recrawl are kept, and how one gives way to the next.
//
// The latest round is the job's directory itself. Earlier ones are whole jobs inside it: `rounds/1`, `rounds/2`, …
// A new round is prepared in a hidden folder, and begins with one rename of that folder to `.next-round`:
//
//   .next-round/leaving-3    takes the files of round 3, and is then renamed to rounds/3
//   .next-round/entering-4   holds the files of round 4, which move up once `leaving-3` is gone
//
// Whoever opens the job next completes these moves, so a kill loses neither round. They need no lock: each rename names
// a folder that exists only while that rename is due, so a process that comes late can only fail to find it.
import { existsSync, lstatSync, readdirSync, statSync } from 'node:fs';
import { mkdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { syncDirectory } from '../base/append-file.js';
import { DraglineError, codeOf, diskError } from '../base/errors.js';
import {
  JOB_FILE,
  ROUNDS_FOLDER,
  ROUND_FOLDERS,
  ROUND_UNDER_WAY,
  isRoundFile,
  isStoreFile,
} from '../base/job-files.js';
import { removeIfEmpty, removeOutputs, removeOwnFiles } from '../base/own-files.js';
import { isJobDirectory, writeJobFile } from './job-file.js';

const PREPARING = '.preparing-round';
const SWITCHING = '.next-round';
/** The start of the name of a round that is being deleted. Its number follows. */
const DELETING = '.deleting';
const LEAVING = 'leaving-';
const ENTERING = 'entering-';
const ROUND_NUMBER = /^[1-9]\d*$/;

export const roundDir = (home: string, round: number): string => join(home, ROUNDS_FOLDER, String(round));

/** What the round after this one saves as its `since`. It is relative, so that the job can be moved. */
export const sinceRound = (round: number): string => `${ROUNDS_FOLDER}/${round}`;

/** Which round a job is, given its `since`. A job that `recrawl` did not begin is round 1. */
export const roundOf = (since: string | undefined): number => Number(/^rounds\/(\d+)$/.exec(since ?? '')?.[1] ?? 0) + 1;

/** The directory of the latest round, given that of any round. */
export function homeOf(dir: string): string {
  const path = resolve(dir);
  const home = dirname(dirname(path));
  const isEarlierRound = ROUND_NUMBER.test(basename(path)) && basename(dirname(path)) === ROUNDS_FOLDER;
  return isEarlierRound && isJobDirectory(home) ? home : dir;
}

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return [];
    throw error;
  }
}

/** The numbers of the earlier rounds that are still kept, oldest first. */
export const earlierRounds = (home: string): number[] =>
  namesIn(join(home, ROUNDS_FOLDER))
    .filter((name) => ROUND_NUMBER.test(name) && isJobDirectory(join(home, ROUNDS_FOLDER, name)))
    .map(Number)
    .sort((a, b) => a - b);

/** Ignores the errors that mean another process has taken this step, or a later one. */
async function unlessDone(step: Promise<void>): Promise<void> {
  await step.catch((error: unknown) => {
    if (!['ENOENT', 'ENOTEMPTY', 'EEXIST'].includes(codeOf(error) ?? '')) throw error;
  });
}

async function moveAll(names: string[], from: string, to: string): Promise<void> {
  for (const name of names) await unlessDone(rename(join(from, name), join(to, name)));
  await unlessDone(syncDirectory(to));
  await unlessDone(syncDirectory(from));
}

/** A folder that also holds files of the user's stays with them, and only the round's own files leave it. */
async function moveRound(home: string, to: string): Promise<void> {
  const names = namesIn(home).filter(isRoundFile);
  for (const [folder, ownName] of Object.entries(ROUND_FOLDERS)) {
    const [source, target] = [join(home, folder), join(to, folder)];
    const stats = statSync(source, { throwIfNoEntry: false });
    if (!stats?.isDirectory()) continue;
    const all = namesIn(source);
    const own = all.filter((name) => ownName.test(name));
    if (own.length === all.length && !existsSync(target)) names.push(folder);
    else if (own.length > 0) {
      await unlessDone(mkdir(target, stats.mode));
      await moveAll(own, source, target);
    }
  }
  await moveAll(names, home, to);
}

/** Completes the beginning of a round, if one is under way or was interrupted. */
export async function finishRoundSwitch(home: string): Promise<void> {
  const switching = join(home, SWITCHING);
  if (!existsSync(switching)) return;
  try {
    const names = namesIn(switching);
    const leaving = names.find((name) => name.startsWith(LEAVING));
    const entering = names.find((name) => name.startsWith(ENTERING));
    if (leaving) {
      await moveRound(home, join(switching, leaving));
      await rename(join(switching, leaving), join(home, ROUNDS_FOLDER, leaving.slice(LEAVING.length))).catch(
        (error: unknown) => {
          if (existsSync(join(switching, leaving))) throw error;
        },
      );
      await syncDirectory(join(home, ROUNDS_FOLDER));
      await unlessDone(syncDirectory(switching));
    }
    if (entering) {
      await moveAll(namesIn(join(switching, entering)), join(switching, entering), home);
      await unlessDone(rmdir(join(switching, entering)));
    }
    await unlessDone(rmdir(switching));
  } catch (error) {
    throw diskError(home, error);
  }
}

function freeNameFor(path: string): string {
  for (let number = 1; ; number++) if (!existsSync(`${path}-yours-${number}`)) return `${path}-yours-${number}`;
}

/** After `--fresh` a round's number comes again, and its folder may still hold files of the user's. */
async function makeRoomFor(dir: string): Promise<void> {
  if (!existsSync(dir) || isJobDirectory(dir)) return;
  const moved = freeNameFor(dir);
  await rename(dir, moved).catch((error: unknown) => {
    throw diskError(dir, error);
  });
  process.emitWarning(`A new round needs ${dir}, so your files from there are now in ${moved}.`, 'DraglineWarning');
}

/**
 * Commits to the round after `round`, whose job `create` makes in the directory that it is given. The caller must hold
 * the lease of `round`, and call `finishRoundSwitch` once it has closed that store.
 */
export async function commitNextRound(
  home: string,
  round: number,
  create: (dir: string) => Promise<void>,
): Promise<void> {
  await makeRoomFor(roundDir(home, round));
  if (existsSync(join(home, SWITCHING)) || existsSync(roundDir(home, round))) {
    const cure = 'If another recrawl has just begun, wait for it. Otherwise move that folder away.';
    throw new DraglineError('busy', `${roundDir(home, round)} is in the way of a new round. ${cure}`);
  }
  const preparing = join(home, PREPARING);
  try {
    await rm(preparing, { recursive: true, force: true });
    await mkdir(join(home, ROUNDS_FOLDER), { recursive: true });
    await writeJobFile(join(preparing, LEAVING + round), {});
    await create(join(preparing, ENTERING + (round + 1)));
    await markRoundUnderWay(join(preparing, ENTERING + (round + 1)));
    await rename(preparing, join(home, SWITCHING));
    await syncDirectory(home);
  } catch (error) {
    await rm(preparing, { recursive: true, force: true }).catch(() => {});
    throw error instanceof DraglineError || codeOf(error) === undefined ? error : diskError(home, error);
  }
}

export const isRoundUnderWay = (home: string): boolean => existsSync(join(home, ROUND_UNDER_WAY));

export async function markRoundUnderWay(dir: string): Promise<void> {
  await writeFile(join(dir, ROUND_UNDER_WAY), '').catch((error: unknown) => {
    throw diskError(dir, error);
  });
}

export async function markRoundEnded(home: string): Promise<void> {
  await rm(join(home, ROUND_UNDER_WAY), { force: true }).catch((error: unknown) => {
    throw diskError(home, error);
  });
}

/** Whatever the user has put in the round stays where it was. */
async function finishDeleting(rounds: string, name: string): Promise<void> {
  const dir = join(rounds, name);
  // The user has moved this round elsewhere, to keep it.
  if (lstatSync(dir).isSymbolicLink()) return rm(dir);
  await removeOutputs(dir);
  await removeOwnFiles(dir, (file) => isStoreFile(file) || file === JOB_FILE);
  await removeIfEmpty(dir);
  if (!existsSync(dir)) return;
  const former = join(rounds, name.slice(DELETING.length + 1) || 'old');
  await rename(dir, existsSync(former) ? freeNameFor(former) : former);
}

/** A round is renamed before it is deleted, and the newest goes first, so that a kill leaves only whole rounds. */
export async function removeRounds(home: string, rounds = earlierRounds(home)): Promise<void> {
  const folder = join(home, ROUNDS_FOLDER);
  try {
    for (const name of namesIn(folder)) if (/^\.deleting(?:-\d+)?$/.test(name)) await finishDeleting(folder, name);
    for (const round of rounds.toReversed()) {
      await rename(roundDir(home, round), join(folder, `${DELETING}-${round}`));
      await finishDeleting(folder, `${DELETING}-${round}`);
    }
  } catch (error) {
    throw diskError(home, error);
  }
}
