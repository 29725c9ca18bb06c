// Who holds a job directory. Node has no flock, so a holder is a process id with that process's start time: a kill
// frees the job, and a later process with the same id is not taken for the holder.
import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { DraglineError, codeOf } from '../errors.js';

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

function startOnLinux(pid: number): string | undefined {
  try {
    // proc(5): the state is field 3 and the start time field 22, after a name that may itself hold spaces.
    const fields = readFileSync(`/proc/${pid}/stat`, 'latin1')
      .replace(/^.*\) /s, '')
      .split(' ');
    if (fields[0] === 'Z' || fields[0] === 'X') return undefined;
    return `${readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()} ${fields[19]}`;
  } catch {
    return undefined;
  }
}

/** Returns undefined if there is no such process. */
function startOf(pid: number): string | undefined {
  if (process.platform === 'linux') return startOnLinux(pid);
  try {
    process.kill(pid, 0);
    if (process.platform === 'win32') return '';
    return execFileSync('ps', ['-o', 'lstart=', '-p', String(pid)], {
      env: { PATH: '/bin:/usr/bin', TZ: 'UTC' },
    }).toString();
  } catch (error) {
    return codeOf(error) === 'EPERM' ? '' : undefined;
  }
}

function identifyDirectory(dir: string): string {
  const { dev, ino } = statSync(dir, { bigint: true });
  return `${dev}:${ino}`;
}

export const newHolder = (dir: string): Holder => ({
  pid: process.pid,
  started: startOf(process.pid) ?? '',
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
  if (holder.pid === process.pid && released.has(holder.serial)) return false;
  const started = startOf(holder.pid);
  return started === holder.started || started === '';
}

export function assertFree(holder: Holder | null, dir: string): void {
  if (!stillHolds(holder, dir)) return;
  throw new DraglineError('busy', `${dir} is being crawled by process ${holder!.pid}. Stop it, or wait for it to end.`);
}
