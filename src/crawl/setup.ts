// What a run needs before it can take its lease. Nothing is created or wiped until every option has been accepted.
import { basename, join } from 'node:path';
import { usageError } from '../base/errors.js';
import { setAsideUnsafe } from '../job/queues/aside.js';
import type { JobOptions } from '../options/parse.js';
import {
  assertSecretsGiven,
  jobToSave,
  savedSettings,
  secretsNeeded,
  secretsOf,
  settingsFor,
} from '../options/saved.js';
import type { Settings } from '../options/settings.js';
import { hostOf } from '../policy/identity.js';
import { JOBS_FOLDER, readJobFile } from '../store/job-file.js';
import { openerFor } from '../store/open.js';
import type { SavedJob, Store } from '../store/store.js';
import { type Resources, type Hooks, openResources } from './resources.js';
import type { SeedSource } from './seeds.js';
import { shouldStartOver, startOver } from './start-over.js';

export interface JobRequest extends JobOptions {
  given: Partial<Settings>;
  hooks: Hooks;
  /** Called now and then while a job of an older format is migrated, with the fraction that is done. */
  onMigration?: (fraction: number) => void;
  /** Called once every option has been accepted, and before anything is created. */
  onAccepted?(saved: SavedJob | undefined): Promise<void>;
}

export interface Prepared {
  store: Store;
  resources: Resources;
  /** Undefined for a job that starts with this run. */
  saved: SavedJob | undefined;
}

/** An IPv6 address has brackets and colons, which not every disk takes. */
const defaultDir = (name: string): string => join(JOBS_FOLDER, name.replace(/[^\w.-]+/g, '_').replace(/^\.+$/, '_'));

/** Whatever it opens goes into `closing`, also when it throws. */
export async function prepare(
  request: JobRequest,
  seeds: SeedSource,
  stop: AbortSignal,
  closing: { close(): Promise<void> }[],
): Promise<Prepared> {
  const named = request.name ?? (seeds.first && hostOf(seeds.first));
  if (request.dir === undefined && named === undefined)
    throw usageError('There is nothing to crawl. Give a URL, or a file of seeds.');
  const dir =
    request.dir ?? defaultDir(request.given.from === undefined ? named! : `${basename(request.given.from)}-replay`);
  const opener = await openerFor({
    dir,
    store: request.store,
    name: request.name,
    signal: stop,
    onMigration: request.onMigration,
  });
  let store = request.fresh ? undefined : await opener.open();
  if (store) closing.push(store);
  const saved = await store?.saved();
  const namesOwnSeeds = (request.given.check ?? (saved && savedSettings(saved.options).check))?.folder !== undefined;
  if (seeds.first === undefined && !namesOwnSeeds) await assertSeeded({ ...request, dir }, saved && store);

  const startsOver = saved !== undefined && (await shouldStartOver(store!, saved, request.given, seeds.toHttp));
  const settings = settingsFor(request.given, saved, request.fresh ? undefined : readJobFile(dir)?.options, startsOver);
  assertSecretsGiven(secretsNeeded(saved, settings), secretsOf(settings, seeds.passwords.keys()), seeds.isRead);
  if (seeds.passwords.size > 0) settings.loggedIn = true;
  const resources = await openResources(settings, request.hooks, dir, saved !== undefined);
  closing.push(resources);
  await resources.rendering?.start(stop);
  await request.onAccepted?.(saved);

  if (request.fresh) await (await import('./fresh.js')).deleteJob(opener, resources, seeds, stop);
  if (!store) {
    store = await opener.create();
    closing.push(store);
  }
  if (startsOver) {
    const isShared = request.name !== undefined || readJobFile(dir)?.shared !== undefined;
    const job = jobToSave(settings, secretsNeeded(saved, settings), saved.firstSeed, isShared, saved.hooks);
    await startOver(store, job, settings, seeds.toHttp);
  }
  // This comes before the lease, which saves that the job is logged in.
  if (saved && settings.loggedIn && !savedSettings(saved.options).loggedIn) await setAsideUnsafe(store);
  return { store, resources, saved };
}

/** For a run that brings no seeds of its own. */
async function assertSeeded({ dir, name, fresh }: JobOptions, store: Store | undefined): Promise<void> {
  if (fresh) throw usageError('--fresh starts over, so it needs a URL or a file of seeds.');
  const where = name === undefined ? `in ${dir}` : `named "${name}" in that database`;
  if (!store) throw usageError(`There is no job ${where} to continue. To start one, give a URL or a file of seeds.`);
  const { seedsUnread, state } = await store.summary();
  if (!seedsUnread || state === 'running') return;
  throw usageError(
    `${dir} was stopped before all of its seeds were read. Run the "dragline crawl" command that started it again.`,
  );
}
