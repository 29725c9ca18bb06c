// What differs on Windows and macOS, as far as it can be run here.
import { once } from 'node:events';
import { posix, win32 } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newHolder, stillHolds } from '../../../src/store/holder.ts';
import { missingDirectories } from '../../../src/store/job-file.ts';
import { byPowerShell, byPs, isStillRunning, outputOfProgram } from '../../../src/store/process-start.ts';
import { launchNode } from '../../support/command.ts';
import { tempDir } from '../../support/scratch.ts';

test.each([
  [win32, 'C:\\me\\crawls\\a', 'C:\\me', ['C:\\me\\crawls\\a', 'C:\\me\\crawls']],
  [win32, 'Z:/crawls', 'no such drive', ['Z:\\crawls']],
  [win32, '\\\\server\\share\\a', 'no such share', ['\\\\server\\share\\a']],
  [win32, '\\\\?\\C:\\me\\a', '\\\\?\\C:\\me', ['\\\\?\\C:\\me\\a']],
  [posix, '/me/a', '/me/a', []],
])('finds the directories that a new job needs, and ends at the root (%#)', (system, dir, existing, missing) => {
  expect(missingDirectories(dir, system, (path) => path === existing)).toEqual(missing);
});

describe('a process id that is used again does not hold the job', () => {
  const idle = () => launchNode(['-e', 'setInterval(() => {}, 1000)']).child;

  test('on this system, even if the id is our own', () => {
    const dir = tempDir();
    const holder = newHolder(dir);
    expect(stillHolds(holder, dir)).toBe(true);
    expect(stillHolds({ ...holder, started: '2001-01-01T00:00:00.000Z' }, dir)).toBe(false);
    expect(stillHolds({ ...holder, started: '2001-01-01T00:00:00.000Z', pid: idle().pid }, dir)).toBe(false);
  });

  test('as ps tells it', () => {
    const times = byPs(outputOfProgram);
    expect(isStillRunning(process.pid, times.own(), times)).toBe(true);
    expect(isStillRunning(process.pid, 'Mon Jan  1 00:00:00 2001\n', times)).toBe(false);
  });

  test('as PowerShell tells it', () => {
    const nodeBegan = '2026-03-01T10:00:00.050Z';
    const createdAt = (time) => byPowerShell(() => `${time}\r\n`);
    expect(isStillRunning(process.pid, nodeBegan, createdAt('2026-03-01T10:00:00.0123450Z'))).toBe(true);
    expect(isStillRunning(process.pid, nodeBegan, createdAt('2026-03-01T10:00:07.0000000Z'))).toBe(false);
  });

  test('but a process that the system will not describe holds it until it ends', async () => {
    const child = idle();
    const times = byPowerShell(outputOfProgram);
    expect(isStillRunning(child.pid, new Date().toISOString(), times)).toBe(true);
    child.kill();
    await once(child, 'close');
    expect(isStillRunning(child.pid, new Date().toISOString(), times)).toBe(false);
  });
});
