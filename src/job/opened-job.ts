import { basename, dirname, join, resolve } from 'node:path';
import { savedSettings } from '../options/saved.js';
import type { Settings } from '../options/settings.js';
import { isJobDirectory } from '../store/job-file.js';
import { type JobLocation, openStore } from '../store/open.js';
import type { Store } from '../store/store.js';

/** A job that is open for reading and editing, whether or not it is being crawled. Whoever opens it closes its store. */
export interface OpenedJob {
  store: Store;
  /** Absent for a shared job that was opened by its name alone. */
  dir: string | undefined;
  /** For people: the directory, or the shared job's name. */
  label: string;
  settings: Settings;
  firstSeed: string | undefined;
}

export async function openJobAt(location: JobLocation): Promise<OpenedJob> {
  const store = await openStore(location);
  const { options, firstSeed } = (await store.saved())!;
  const label = location.dir ?? location.name!;
  return { store, dir: location.dir, label, settings: savedSettings(options), firstSeed: firstSeed ?? undefined };
}

/** Finds the earlier job of the recrawl in `dir`: at its saved path, or beside `dir` if both have been moved. */
export const findEarlierJob = (since: string, dir: string | undefined): string | undefined =>
  [since, ...(dir === undefined ? [] : [join(dirname(resolve(dir)), basename(since))])].find(
    (path) => isJobDirectory(path) && (dir === undefined || resolve(path) !== resolve(dir)),
  );
