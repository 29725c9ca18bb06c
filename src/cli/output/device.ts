// An output path may name a pipe or a device, which must be written to and never replaced.
import { closeSync, openSync, statSync, writeFileSync } from 'node:fs';
import { DraglineError, fileProblem } from '../../base/errors.js';
import type { Write } from '../../job/export/staged-output.js';

export const isStdout = (path: string | undefined): boolean => path === '-' || path === '/dev/stdout';

export function isDevice(path: string): boolean {
  try {
    const stats = statSync(path);
    return !stats.isFile() && !stats.isDirectory();
  } catch {
    return false;
  }
}

export async function toDevice<Value>(path: string, use: (write: Write) => Value | Promise<Value>): Promise<Value> {
  let fd: number | undefined;
  try {
    return await use((data) => {
      try {
        writeFileSync((fd ??= openSync(path, 'w')), data);
      } catch (error) {
        throw new DraglineError('disk', `Cannot write to ${path}: ${fileProblem(error)}.`);
      }
    });
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
