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
import { existsSync, readdirSync } from 'node:fs';
import { mkdir, rename, rm, rmdir, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { syncDirectory } from '../base/append-file.js';
import { DraglineError, codeOf, diskError } from '../base/errors.js';
import { INHERITED, ROUNDS_FOLDER, belongsToRound } from '../base/job-files.js';
import { isJobDirectory, writeJobFile } from './job-file.js';

const PREPARING = '.preparing-round';
const SWITCHING = '.next-round';
const DELETING = '.deleting';
const LEAVING = 'leaving-';
const ENTERING = 'entering-';
/** Is there from a round's beginning until a run has ended it, and has deleted the old rounds. */
const UNDER_WAY = '.round-under-way';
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
    if (codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ENOTEMPTY') throw error;
  });
}

async function moveAll(names: string[], from: string, to: string): Promise<void> {
  for (const name of names) await unlessDone(rename(join(from, name), join(to, name)));
  await unlessDone(syncDirectory(to));
  await unlessDone(syncDirectory(from));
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
      const files = namesIn(home).filter(belongsToRound);
      await moveAll(files, home, join(switching, leaving));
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

/**
 * Commits to the round after `round`, whose job `create` makes in the directory that it is given. The caller must hold
 * the lease of `round`, and call `finishRoundSwitch` once it has closed that store.
 */
export async function commitNextRound(
  home: string,
  round: number,
  create: (dir: string) => Promise<void>,
): Promise<void> {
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

export const isRoundUnderWay = (home: string): boolean => existsSync(join(home, UNDER_WAY));

async function removeFiles(home: string, names: string[]): Promise<void> {
  try {
    for (const name of names) await rm(join(home, name), { force: true });
  } catch (error) {
    throw diskError(home, error);
  }
}

export async function markRoundUnderWay(dir: string): Promise<void> {
  await writeFile(join(dir, UNDER_WAY), '').catch((error: unknown) => {
    throw diskError(dir, error);
  });
}

export const markRoundEnded = (home: string): Promise<void> => removeFiles(home, [UNDER_WAY]);

/** For a job that starts over. */
export const removeInherited = (home: string): Promise<void> =>
  removeFiles(home, [INHERITED.index, INHERITED.bodies, INHERITED.copies, UNDER_WAY]);

/** A round is renamed before it is deleted, and the newest goes first, so that a kill leaves only whole rounds. */
export async function removeRounds(home: string, rounds = earlierRounds(home)): Promise<void> {
  const deleting = join(home, ROUNDS_FOLDER, DELETING);
  try {
    if (existsSync(deleting)) await rm(deleting, { recursive: true });
    for (const round of rounds.toReversed()) {
      await rename(roundDir(home, round), deleting);
      await rm(deleting, { recursive: true });
    }
  } catch (error) {
    throw diskError(home, error);
  }
}
