// From a directory, or a database and a name, to the store behind it. Each kind of store loads only when it is needed.
import { usageError } from '../base/errors.js';
import { type JobFile, readJobFile } from './job-file.js';
import { finishRoundSwitch } from './rounds.js';
import type { MigrationWatcher, Store, StoreOpener } from './store.js';

export interface JobLocation extends MigrationWatcher {
  /** May be left out only to read or edit a shared job. */
  dir?: string;
  /** A `postgres://` URL. */
  store?: string;
  name?: string;
}

const MAX_NAME_LENGTH = 200;

/** What was asked for, with what the directory remembers in place of what was left out. */
function sharedJobAt(location: JobLocation, jobFile: JobFile | undefined): { store: string; name: string } {
  const { dir, store = jobFile?.shared?.store, name = jobFile?.shared?.name } = location;
  if (name === undefined) throw usageError('--store needs --name: the name that all workers of the job give.');
  if (store === undefined) throw usageError('--name needs --store: the postgres:// URL of the database with the job.');
  if (name.trim() === '' || name.length > MAX_NAME_LENGTH || /[\p{Cc}\p{Cs}]/u.test(name)) {
    throw usageError(`--name must be 1 to ${MAX_NAME_LENGTH} characters, without control characters.`);
  }
  if (jobFile && jobFile.shared?.name !== name) {
    const held = jobFile.shared ? `belongs to the shared job "${jobFile.shared.name}"` : 'holds a job of its own';
    throw usageError(`${dir} ${held}, so it cannot be a worker of "${name}". Choose another --dir.`);
  }
  return { store, name };
}

export async function openerFor(location: JobLocation): Promise<StoreOpener> {
  if (location.dir !== undefined) await finishRoundSwitch(location.dir);
  const jobFile: JobFile | undefined = location.dir === undefined ? undefined : readJobFile(location.dir);
  if (location.store !== undefined || location.name !== undefined || jobFile?.shared) {
    const { store, name } = sharedJobAt(location, jobFile);
    const { PostgresOpener } = await import('./postgres/opener.js');
    return new PostgresOpener(store, name, location.dir, location);
  }
  const { EmbeddedOpener } = await import('./embedded/opener.js');
  return new EmbeddedOpener(location.dir!, location);
}

/** For reading and editing a job that must exist. */
export async function openStore(location: JobLocation): Promise<Store> {
  const store = await (await openerFor(location)).open();
  if (store) return store;
  const where = location.name === undefined ? `in ${location.dir}` : `named "${location.name}" in that database`;
  throw usageError(`There is no job ${where}. Start one with: dragline crawl URL`);
}
