import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DraglineError, fileProblem } from '../base/errors.js';
import type { Watcher } from './crawl.js';

export interface TemporaryJobWatcher extends Watcher {
  /** The job is a temporary one. A caller that may end the process before the task ends must call `remove` then. */
  onTemporaryJob?(remove: () => void): void;
}

/** A directory for a job that its task deletes again. Only its owner can read it. */
export function temporaryJobDir(task: string): string {
  try {
    return mkdtempSync(join(tmpdir(), `dragline-${task}-`));
  } catch (error) {
    const message = `Cannot work in ${tmpdir()}: ${fileProblem(error)}. Set TMPDIR to a folder that you can write in.`;
    throw new DraglineError('disk', message);
  }
}
