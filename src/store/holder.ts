// Who holds a job directory. Node has no flock, so a holder is a process id with that process's start time: a kill
// frees the job, and a later process with the same id is not taken for the holder.
import { statSync } from 'node:fs';
import { DraglineError } from '../base/errors.js';
import { isStillRunning, ownStart } from './process-start.js';

export interface Holder {
  pid: number;
  started: string;
  /** The directory's device and inode, which a move keeps and a copy does not. */
  directory: string;
  /** Tells apart the crawls of one process. */
  serial: number;
}

/** The holders that this process has released. The store may still name one, if a full disk prevented the update. */
const released = new Set<number>();
let serial = 0;

function identifyDirectory(dir: string): string {
  const { dev, ino } = statSync(dir, { bigint: true });
  return `${dev}:${ino}`;
}

export const newHolder = (dir: string): Holder => ({
  pid: process.pid,
  started: ownStart(),
  directory: identifyDirectory(dir),
  serial: ++serial,
});

export function letGo(holder: Holder): void {
  released.add(holder.serial);
}

export const isSameHolder = (a: Holder, b: Holder | null): boolean =>
  a.pid === b?.pid && a.started === b.started && a.serial === b.serial;

export function stillHolds(holder: Holder | null, dir: string): boolean {
  if (!holder || holder.directory !== identifyDirectory(dir)) return false;
  if (holder.pid === process.pid) return holder.started === ownStart() && !released.has(holder.serial);
  return isStillRunning(holder.pid, holder.started);
}

export function assertFree(holder: Holder | null, dir: string): void {
  if (!stillHolds(holder, dir)) return;
  throw new DraglineError('busy', `${dir} is being crawled by process ${holder!.pid}. Stop it, or wait for it to end.`);
}
