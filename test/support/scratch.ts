// Things that last as long as one test.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';

export function tempDir() {
  const dir = mkdtempSync(join(tmpdir(), 'dragline-test-'));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  return dir;
}

/** A path where no job is yet. */
export const jobPath = () => join(tempDir(), 'job');

export async function waitFor(what, isDone) {
  const giveUpAt = Date.now() + 60_000;
  while (!(await isDone())) {
    if (Date.now() > giveUpAt) throw new Error(`gave up waiting for ${what}`);
    await sleep(10);
  }
}

export async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

/** Property tests and kill schedules repeat unless TEST_SEED asks for others. */
export const SEED = Number(process.env.TEST_SEED ?? 1);
