// When a process started, which tells it from a later process that is given the same id. Each system has its own way to
// ask. If a process exists and the system will not say when it started, it is taken to be the same one.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { win32 } from 'node:path';
import { codeOf } from '../base/errors.js';

/** The ways that differ by system. Both may throw. */
interface StartTimes {
  own(): string;
  isSame(pid: number, started: string): boolean;
}

/** Runs a program, and returns what it printed. */
type Run = (program: string, args: string[], env?: NodeJS.ProcessEnv) => string;

const PROGRAM_TIMEOUT_MS = 10_000;
/** Asking can take a program half a second, and a dashboard asks all the time. */
const ANSWER_LASTS_MS = 30_000;

/** Returns undefined for a process that has ended, but whose parent has not yet noticed. */
function startOnLinux(pid: number): string | undefined {
  // proc(5): the state is field 3 and the start time field 22, after a name that may itself hold spaces.
  const fields = readFileSync(`/proc/${pid}/stat`, 'latin1')
    .replace(/^.*\) /s, '')
    .split(' ');
  if (fields[0] === 'Z' || fields[0] === 'X') return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim()} ${fields[19]}`;
}

const linux: StartTimes = {
  own: () => startOnLinux(process.pid)!,
  isSame: (pid, started) => startOnLinux(pid) === started,
};

/** For macOS and the BSDs. */
export function byPs(run: Run): StartTimes {
  const startOf = (pid: number): string =>
    run('ps', ['-o', 'lstart=', '-p', String(pid)], { PATH: '/bin:/usr/bin', TZ: 'UTC' });
  return { own: () => startOf(process.pid), isSame: (pid, started) => startOf(pid) === started };
}

/**
 * For Windows. PowerShell is slow to start, so a process gives as its own start the moment when Node began, which is a
 * little after its creation. A process that reuses the id is created later than that.
 */
export function byPowerShell(run: Run): StartTimes {
  const program = win32.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32/WindowsPowerShell/v1.0/powershell.exe');
  return {
    own: () => new Date(Math.ceil(performance.timeOrigin)).toISOString(),
    isSame(pid, started) {
      // Unlike Get-Process, this may also be asked about other users' processes.
      const query = `(Get-CimInstance Win32_Process -Filter 'ProcessId=${pid}').CreationDate.ToUniversalTime().ToString('o')`;
      const created = run(program, ['-NoProfile', '-NonInteractive', '-Command', query]);
      const isLater = Date.parse(created.trim()) > Date.parse(started);
      return !isLater;
    },
  };
}

export const outputOfProgram: Run = (program, args, env) =>
  execFileSync(program, args, { env, encoding: 'utf8', stdio: 'pipe', timeout: PROGRAM_TIMEOUT_MS, windowsHide: true });

/** Keeps the last answer for a while. A process that ends meanwhile is noticed without asking. */
function remembering(times: StartTimes): StartTimes {
  let last = { question: '', isSame: false, until: 0 };
  return {
    ...times,
    isSame(pid, started) {
      const question = `${pid} ${started}`;
      if (question !== last.question || performance.now() > last.until) {
        last = { question, isSame: times.isSame(pid, started), until: performance.now() + ANSWER_LASTS_MS };
      }
      return last.isSame;
    },
  };
}

const askByProgram = process.platform === 'win32' ? byPowerShell : byPs;
const system = process.platform === 'linux' ? linux : remembering(askByProgram(outputOfProgram));
let own: string | undefined;

/** Empty if the system will not say. */
export function ownStart(): string {
  try {
    own ??= system.own();
  } catch {
    own = '';
  }
  return own;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** `started` is what `ownStart` gave in that process. */
export function isStillRunning(pid: number, started: string, times = system): boolean {
  if (!exists(pid)) return false;
  try {
    return started === '' || times.isSame(pid, started);
  } catch {
    return exists(pid);
  }
}
