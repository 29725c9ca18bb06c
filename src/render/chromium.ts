// One Chromium process and its profile directory. Neither outlives the crawler, even after a kill -9: Chromium quits
// when its pipe closes, and a watchdog shell, which waits on a pipe of its own, kills what is left and deletes the profile.
import { type ChildProcess, spawn } from 'node:child_process';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { readFile, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { DraglineError, codeOf, fileProblem } from '../base/errors.js';
import { DevTools, ignoreRefusal } from './devtools.js';
import { type Privileges, environmentFor, profilesDirFor } from './privileges.js';
import { switchesFor } from './switches.js';

export interface LaunchSettings {
  path: string;
  userAgent: string;
  insecure: boolean;
}

const START_LIMIT_MS = 60_000;
const MEMORY_CHECK_MS = 1000;
/** Chromium's own limit on the JavaScript heap does not cover buffers or the DOM. */
const MAX_RENDERER_KB = 2_000_000;
const KEPT_STDERR_LENGTH = 4000;
/** Chromium makes a Unix socket two folders below TMPDIR, and such a path may have only 104 bytes. */
const MAX_TMPDIR_LENGTH = 55;
const PROFILE_NAME = /^dragline-(\d+)-\w{6}$/;
/** `read` returns when the crawler's end of the pipe closes. $0 is Chromium's process group and $1 its profile. */
const WATCHDOG_SCRIPT = 'read _; kill -9 "-$0"; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';
const HAS_PROCESS_GROUPS = process.platform !== 'win32';

/** Returns false if there is no such process. */
function signal(pid: number, name: 'SIGKILL' | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

const remove = (dir: string): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});

/** Deletes the profiles of crawlers that no longer run, which a power cut leaves behind. */
async function removeOrphanedProfiles(dir: string): Promise<void> {
  for (const name of await readdir(dir).catch(() => [])) {
    const owner = PROFILE_NAME.exec(name)?.[1];
    if (owner !== undefined && !signal(Number(owner), 0)) await remove(join(dir, name));
  }
}

function newProfile(privileges: Privileges): string {
  try {
    return mkdtempSync(join(profilesDirFor(privileges), `dragline-${process.pid}-`));
  } catch (error) {
    const message = `Cannot make Chromium's profile in ${tmpdir()}: ${fileProblem(error)}. Set TMPDIR to another directory.`;
    throw new DraglineError('unavailable', message);
  }
}

function start(
  { path, userAgent, insecure }: LaunchSettings,
  privileges: Privileges,
  profileDir: string,
): ChildProcess {
  const { user, sandbox } = privileges;
  const TMPDIR = profileDir.length <= MAX_TMPDIR_LENGTH ? profileDir : '/tmp';
  try {
    if (user) chownSync(profileDir, user.uid, user.gid);
    // Chromium gets its own process group. Otherwise Ctrl-C would end it too, and that would look like a crash.
    return spawn(path, switchesFor(profileDir, userAgent, insecure, sandbox), {
      ...(user && { ...user, cwd: profileDir }),
      detached: HAS_PROCESS_GROUPS,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
      env: { ...environmentFor(privileges, profileDir), TMPDIR, BREAKPAD_DUMP_LOCATION: profileDir },
    });
  } catch (error) {
    rmSync(profileDir, { recursive: true, force: true });
    throw new DraglineError('unavailable', `${path} could not be started (${fileProblem(error)}).`);
  }
}

export class Chromium {
  readonly devTools: DevTools;
  private readonly profileDir: string;
  private readonly child: ChildProcess;
  private readonly watchdog: ChildProcess | undefined;
  private readonly exited: Promise<unknown>;
  private readonly memoryCheck: NodeJS.Timeout;
  private stderr = '';
  private killed: Promise<void> | undefined;

  constructor(
    private readonly settings: LaunchSettings,
    privileges: Privileges,
  ) {
    const profileDir = newProfile(privileges);
    const child = start(settings, privileges, profileDir);
    this.profileDir = profileDir;
    this.child = child;
    this.memoryCheck = setInterval(() => void this.killOversizedRenderers(), MEMORY_CHECK_MS).unref();
    if (HAS_PROCESS_GROUPS && child.pid !== undefined) {
      const args = ['-c', WATCHDOG_SCRIPT, String(child.pid), profileDir];
      this.watchdog = spawn('/bin/sh', args, { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
      this.watchdog.on('error', () => {});
    }
    child.stderr!.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR_LENGTH);
    });
    this.devTools = new DevTools(child.stdio[3] as Writable, child.stdio[4] as Readable);
    this.exited = new Promise<void>((resolve) => {
      child.once('exit', () => resolve());
      child.on('error', (error) => {
        this.stderr += `\n${fileProblem(error)}`;
        resolve();
      });
    }).then(() => this.devTools.close());
    this.devTools.browser.onClose(() => queueMicrotask(() => void this.kill()));
    void removeOrphanedProfiles(dirname(profileDir));
  }

  get isGone(): boolean {
    return this.devTools.browser.isClosed;
  }

  /** Rejects if the program ends, or stays silent, instead of answering as Chromium does. */
  async started(): Promise<void> {
    const timer = setTimeout(() => void this.kill(), START_LIMIT_MS);
    const version = await this.devTools.browser.send('Browser.getVersion').catch(ignoreRefusal);
    clearTimeout(timer);
    if (version) return;
    await this.kill();
    const lines = this.stderr.trim().split('\n');
    const said = (lines.find((line) => /FATAL|sandbox/.test(line)) ?? lines.at(-1)!).replace(/^\[.*?] /, '');
    throw new DraglineError(
      'unavailable',
      `${this.settings.path} did not start as Chromium${said && ` (${said.slice(0, 300)})`}.`,
    );
  }

  /** Chromium has nothing to save, and an orderly exit would wait for scripts that never end. */
  kill(): Promise<void> {
    this.killed ??= this.end();
    return this.killed;
  }

  private async end(): Promise<void> {
    const { child } = this;
    clearInterval(this.memoryCheck);
    if (child.pid !== undefined) signal(HAS_PROCESS_GROUPS ? -child.pid : child.pid, 'SIGKILL');
    await this.exited;
    await remove(this.profileDir);
    for (const stream of child.stdio) stream?.destroy();
    this.watchdog?.kill('SIGKILL');
  }

  /** Works only on Linux, where /proc gives a process's memory. The page is then reported as crashed. */
  private async killOversizedRenderers(): Promise<void> {
    if (process.platform !== 'linux') return;
    const found = await this.devTools.browser.send('SystemInfo.getProcessInfo').catch(ignoreRefusal);
    for (const { type, id } of found?.processInfo ?? []) {
      if (type !== 'renderer') continue;
      const status = await readFile(`/proc/${id}/status`, 'latin1').catch(() => '');
      // A Chromium in a container reports the container's process ids, which may be other programs' out here.
      const isOurs = Number(/^NSpgid:\s*(\d+)/m.exec(status)?.[1]) === this.child.pid;
      if (isOurs && Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1]) > MAX_RENDERER_KB) signal(id, 'SIGKILL');
    }
  }
}
