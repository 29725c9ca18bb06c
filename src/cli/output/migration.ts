import { plain, tell } from './terminal.js';

/** Most jobs are migrated sooner than this, and then nothing is said. */
const QUIET_MS = 1000;
const EVERY_MS = 5000;

/** Makes the `onMigration` for opening a job, which now and then tells how far its migration has come. */
export function migrationTeller(label = 'the job'): (fraction: number) => void {
  let dueAt: number | undefined;
  return (fraction) => {
    dueAt ??= performance.now() + QUIET_MS;
    if (performance.now() < dueAt) return;
    dueAt = performance.now() + EVERY_MS;
    tell(`Upgrading ${plain(label)} to this version's format: ${Math.floor(fraction * 100)}%. It is safe to stop.`);
  };
}
