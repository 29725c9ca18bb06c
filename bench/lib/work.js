// Where benchmarks keep what they install and generate: bench/.work, on the same disk as the project.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const WORK = fileURLToPath(new URL('../.work', import.meta.url));

/** Gives `use` an empty directory, which is deleted afterwards. */
export async function inScratch(use) {
  mkdirSync(WORK, { recursive: true });
  const dir = mkdtempSync(join(WORK, 'run-'));
  const remove = () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  process.on('exit', remove);
  try {
    return await use(dir);
  } finally {
    process.off('exit', remove);
    remove();
  }
}

/** Blocks in use, so a sparse file counts for what it takes. */
export const diskBytes = (dir) =>
  readdirSync(dir, { recursive: true }).reduce((sum, name) => sum + statSync(join(dir, name)).blocks * 512, 0);
