// One Chromium and its profile directory. Neither outlives this process, however it ends: Chromium quits when its pipe
// closes, and a shell that waits on another pipe then kills what is left and deletes the profile.
import { type ChildProcess, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { readFile, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { DraglineError, codeOf, fileProblem } from '../errors.js';
import { DevTools, ignoreRefusal } from './devtools.js';
import { switchesFor } from './switches.js';

export interface LaunchSettings {
  path: string;
  userAgent: string;
  insecure: boolean;
}

const START_LIMIT_MS = 60_000;
const MEMORY_CHECK_MS = 1000;
/** The limit on a script's heap does not cover buffers or the DOM. */
const MAX_RENDERER_KB = 2_000_000;
const KEPT_STDERR_LENGTH = 4000;
/** Chromium makes a socket two levels below TMPDIR, and a socket's path ends at 104 bytes. */
const MAX_TMPDIR_LENGTH = 55;
const PROFILE_NAME = /^dragline-(\d+)-\w{6}$/;
const UNDERTAKER = 'read _; kill -9 "-$0"; rm -rf "$1" || { sleep 1; rm -rf "$1"; }';
const HAS_GROUPS = process.platform !== 'win32';

/** Whether there was such a process. */
function signal(pid: number, name: 'SIGKILL' | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}

const remove = (dir: string): Promise<void> => rm(dir, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});

/** A power cut leaves a profile behind. */
async function removeOrphanedProfiles(): Promise<void> {
  for (const name of await readdir(tmpdir()).catch(() => [])) {
    const owner = PROFILE_NAME.exec(name)?.[1];
    if (owner !== undefined && !signal(Number(owner), 0)) await remove(join(tmpdir(), name));
  }
}

function newProfile(): string {
  try {
    return mkdtempSync(join(tmpdir(), `dragline-${process.pid}-`));
  } catch (error) {
    const message = `Cannot make Chromium's profile in ${tmpdir()}: ${fileProblem(error)}. Set TMPDIR to another directory.`;
    throw new DraglineError('unavailable', message);
  }
}

export class Chromium {
  readonly devTools: DevTools;
  private readonly profileDir = newProfile();
  private readonly child: ChildProcess;
  private readonly undertaker: ChildProcess | undefined;
  private readonly exited: Promise<unknown>;
  private readonly memoryCheck = setInterval(() => void this.killSwollenRenderers(), MEMORY_CHECK_MS).unref();
  private stderr = '';
  private killed: Promise<void> | undefined;

  constructor(private readonly settings: LaunchSettings) {
    const { profileDir } = this;
    const TMPDIR = profileDir.length <= MAX_TMPDIR_LENGTH ? profileDir : '/tmp';
    // In a group of its own, so that Ctrl-C reaches only the crawler and cannot look like a crash.
    const child = (this.child = spawn(settings.path, switchesFor(profileDir, settings.userAgent, settings.insecure), {
      detached: HAS_GROUPS,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
      env: { ...process.env, TMPDIR, BREAKPAD_DUMP_LOCATION: profileDir },
    }));
    if (HAS_GROUPS && child.pid !== undefined) {
      const args = ['-c', UNDERTAKER, String(child.pid), profileDir];
      this.undertaker = spawn('/bin/sh', args, { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
      this.undertaker.on('error', () => {});
    }
    child.stderr!.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR_LENGTH);
    });
    this.devTools = new DevTools(child.stdio[3] as Writable, child.stdio[4] as Readable);
    this.exited = new Promise((resolve) => {
      child.once('exit', resolve).on('error', (error) => resolve((this.stderr += `\n${fileProblem(error)}`)));
    }).then(() => this.devTools.close());
    this.devTools.browser.onClose(() => queueMicrotask(() => void this.kill()));
    void removeOrphanedProfiles();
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
      `${this.settings.path} did not start as Chromium${said && ` (${said.slice(0, 300)})`}. Name one that works with --browser.`,
    );
  }

  /** There is nothing to save, and an orderly exit would wait for pages that spin. */
  kill(): Promise<void> {
    return (this.killed ??= this.end());
  }

  private async end(): Promise<void> {
    const { child } = this;
    clearInterval(this.memoryCheck);
    if (child.pid !== undefined) signal(HAS_GROUPS ? -child.pid : child.pid, 'SIGKILL');
    await this.exited;
    await remove(this.profileDir);
    for (const stream of child.stdio) stream?.destroy();
    this.undertaker?.kill('SIGKILL');
  }

  /** Only Linux tells. The page sees a crash. */
  private async killSwollenRenderers(): Promise<void> {
    if (process.platform !== 'linux') return;
    const found = await this.devTools.browser.send('SystemInfo.getProcessInfo').catch(ignoreRefusal);
    for (const { type, id } of found?.processInfo ?? []) {
      if (type !== 'renderer') continue;
      const status = await readFile(`/proc/${id}/status`, 'latin1').catch(() => '');
      // A Chromium in a container numbers its processes in its own way.
      const isOurs = Number(/^NSpgid:\s*(\d+)/m.exec(status)?.[1]) === this.child.pid;
      if (isOurs && Number(/^RssAnon:\s*(\d+)/m.exec(status)?.[1]) > MAX_RENDERER_KB) signal(id, 'SIGKILL');
    }
  }
}
