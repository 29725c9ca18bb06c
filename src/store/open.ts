// From a directory, or a database and a name, to the store behind it. Each kind of store loads only when it is needed.
import { DraglineError, usageError } from '../errors.js';
import { type JobFile, readJobFile } from './job-file.js';
import type { Store } from './store.js';

export interface JobLocation {
  /** May be left out only to read or edit a shared job. */
  dir?: string;
  /** A `postgres://` URL. */
  store?: string;
  name?: string;
}

/** How to get at one job, which need not exist yet. */
export interface StoreOpener {
  /** Creates nothing. */
  open(): Promise<Store | undefined>;
  /** Opens the job, after creating whatever it lacks. */
  create(): Promise<Store>;
  /** Deletes what the store holds of the job, even a damaged one, unless it is being crawled. `also` runs first, under the lock. */
  wipe(also: () => Promise<void>): Promise<void>;
}

export async function openerFor(location: JobLocation): Promise<StoreOpener> {
  const jobFile: JobFile | undefined = location.dir === undefined ? undefined : readJobFile(location.dir);
  if (location.store !== undefined || location.name !== undefined || jobFile?.shared) {
    throw new DraglineError('unavailable', 'This build has no PostgreSQL store.');
  }
  const { embeddedOpener } = await import('./embedded/opener.js');
  return embeddedOpener(location.dir!, jobFile !== undefined);
}

/** For reading and editing a job that must exist. */
export async function openStore(location: JobLocation): Promise<Store> {
  const store = await (await openerFor(location)).open();
  if (store) return store;
  const place = location.name === undefined ? `in ${location.dir}` : `named "${location.name}" in that database`;
  throw usageError(`There is no job ${place}. Start one with: dragline crawl URL`);
}
