// An output path may name something that others write to as well: a pipe, a device, a descriptor that the shell has sent
// to a log, or a CI step's summary. That is added to, and never replaced.
import { type BigIntStats, closeSync, fstatSync, openSync, statSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { DraglineError, fileProblem } from '../../base/errors.js';
import type { Write } from '../../job/export/staged-output.js';

export const isStdout = (path: string | undefined): boolean => path === '-' || path === '/dev/stdout';

function statOf(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

function descriptorOf(path: string): number | undefined {
  const number = path === '/dev/stderr' ? '2' : /^\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(path)?.[1];
  return number !== undefined && statOf(path)?.isFile() ? Number(number) : undefined;
}

function isStepSummary(path: string): boolean {
  const summary = process.env.GITHUB_STEP_SUMMARY;
  if (!summary) return false;
  const [a, b] = [statOf(path), statOf(summary)];
  return a && b ? a.dev === b.dev && a.ino === b.ino : resolve(path) === resolve(summary);
}

export function isDevice(path: string): boolean {
  const stats = statOf(path);
  if (stats && !stats.isFile()) return !stats.isDirectory();
  return descriptorOf(path) !== undefined || isStepSummary(path);
}

function openToAppend(path: string): number {
  const fd = openSync(path, 'a');
  const stats = fstatSync(fd);
  // In Markdown only an empty line ends the block before.
  if (stats.isFile() && stats.size > 0) writeFileSync(fd, '\n\n');
  return fd;
}

export async function toDevice<Value>(path: string, use: (write: Write) => Value | Promise<Value>): Promise<Value> {
  const inherited = descriptorOf(path);
  let fd: number | undefined;
  try {
    return await use((data) => {
      try {
        writeFileSync(inherited ?? (fd ??= openToAppend(path)), data);
      } catch (error) {
        throw new DraglineError('disk', `Cannot write to ${path}: ${fileProblem(error)}.`);
      }
    });
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
