// One run of a job, from options to summary.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { abortable } from '../base/abortable.js';
import { steadyClock } from '../base/clock.js';
import { DraglineError } from '../base/errors.js';
import { queueWanted, setAsideUnsafe } from '../job/queues/aside.js';
import { versionsAfterRun } from '../kept.js';
import {
  assertSecretsGiven,
  jobToSave,
  optionsToSave,
  secretsNeeded,
  secretsOf,
  settingsFor,
} from '../options/saved.js';
import type { Settings } from '../options/settings.js';
import type { PageRecord } from '../record.js';
import { readJobFile, writeJobFile } from '../store/job-file.js';
import { type Lease, LeaseLost } from '../store/lease.js';
import { openStore } from '../store/open.js';
import { makePrivate } from '../store/private-job.js';
import type { SavedJob, Store } from '../store/store.js';
import type { Summary } from '../store/summary.js';
import { type Crawler, createCrawler } from './crawler.js';
import type { LoopEnd } from './engine/commit-loop.js';
import { RecordStream } from './engine/record-stream.js';
import type { Resources } from './resources.js';
import { type SeedBatches, SeedSource, asGiven } from './seeds.js';
import { type JobRequest, prepare } from './setup.js';
import { storeInventory } from './source-seeds.js';

export interface RunRequest extends JobRequest {
  seeds: SeedBatches;
  /** Called once the seeds are stored, and before the first request. */
  onStarted?(start: RunStart): Promise<void>;
  /** Called once the crawl can get no further, while the run still holds the job. It may reject with `stop`'s reason. */
  onCrawled?(start: RunStart, stop: AbortSignal): Promise<void>;
}

export interface RunStart {
  store: Store;
  dir: string;
  settings: Settings;
  firstSeed: string | undefined;
  continued: boolean;
  seedsAdded: number;
}

export interface RunEnd {
  summary: Summary;
  cause: LoopEnd | 'time';
}

/** The run was stopped before there was a job to sum up: while it waited for seeds, or migrated the job. */
export class StoppedEarly extends Error {}

/** The job remembers these by name, so that the command does not go on without them unasked. */
const SAVED_HOOKS = ['onPage', 'shouldFollow'] as const;
const REQUEUE_BATCH = 5000;

export class Run {
  private readonly clock = steadyClock();
  private readonly stream = new RecordStream();
  private readonly stopping = new AbortController();
  private readonly seeds: SeedSource;
  /** Where this run's records begin. */
  private start: { dir: string; mark: string } | undefined;
  private openStore: Store | undefined;
  /** The store stays open until this has settled. */
  private readingSummary: Promise<void> | undefined;
  private lease: Lease | undefined;
  private crawler: Crawler | undefined;
  private stopCause: 'stopped' | 'time' | undefined;

  constructor(private readonly request: RunRequest) {
    this.seeds = new SeedSource(request.seeds, seedsToReplay(request.given.from));
  }

  /** `after` may use the job before it is closed. */
  async run(after?: (end: RunEnd) => Promise<void>): Promise<RunEnd> {
    const { maxTime = Infinity } = this.request.given;
    const cancelTimeLimit = maxTime < Infinity ? this.clock.after(maxTime, () => this.stop('time')) : undefined;
    const closing: { close(): Promise<void> }[] = [];
    try {
      await this.readSeeds();
      if (this.seeds.first === undefined && !this.seeds.isRead) throw new StoppedEarly();
      const { store, resources, saved } = await prepare(this.request, this.seeds, this.stopping.signal, closing);
      const cause = await this.crawl(store, resources, saved).catch((error: unknown) => {
        // A stop does not wait for a slow database. What it could not commit stays pending.
        if (this.stopCause && error instanceof DraglineError && error.kind === 'unavailable') return this.stopCause;
        throw error;
      });
      this.stream.close();
      const end = {
        summary: await store.summary(),
        cause,
      };
      await after?.(end);
      return end;
    } catch (error) {
      // The stop came while the job was being migrated.
      throw this.stopCause && error === this.stopping.signal.reason ? new StoppedEarly() : error;
    } finally {
      cancelTimeLimit?.();
      this.seeds.close();
      this.stream.close();
      this.openStore = undefined;
      await this.readingSummary;
      for (const open of closing) await open.close();
    }
  }

  stop(cause: 'stopped' | 'time' = 'stopped'): void {
    this.stopCause ??= cause;
    this.lease?.hurry();
    this.stopping.abort();
  }

  /** The job as it stands. Returns undefined before it has been opened, and once it is being closed. */
  async summary(): Promise<Summary | undefined> {
    const reading = this.openStore?.summary();
    this.readingSummary = Promise.allSettled([this.readingSummary, reading]).then(() => {});
    return reading;
  }

  /** What keeps the crawl from going faster, for people. */
  holdingBack(): string | undefined {
    return this.crawler?.holdingBack();
  }

  records(): AsyncGenerator<PageRecord[]> {
    return this.stream.read((count) => this.readBack(count));
  }

  private async crawl(store: Store, resources: Resources, saved: SavedJob | undefined): Promise<RunEnd['cause']> {
    const { settings, dir } = resources;
    const claimAllDueBy = this.clock.now() + longestDelay(saved) - settings.delay;
    let lease = await this.takeLease(store, resources);
    try {
      this.start = { dir, mark: lease.mark };
      const hasMoreSeeds = !this.seeds.isRead;
      let seedsAdded = await this.storeSeeds(store, settings);
      if (this.seeds.passwords.size > 0) settings.loggedIn = true;
      if (settings.loggedIn || secretsOf(settings, []).length > 0) await makePrivate(dir, settings);
      const inventory = resources.source?.inventory;
      if (inventory) seedsAdded += await storeInventory(inventory, store, resources, this.stopping.signal);
      if (hasMoreSeeds && !this.stopCause) {
        // The seeds that came late may hold passwords, which have to be checked and named in the job.
        await lease.release();
        lease = await this.takeLease(store, resources);
      }
      this.openStore = store;
      // A higher depth limit has just queued URLs, which the job may have met before it had a session.
      if (settings.loggedIn && settings.maxDepth > (saved?.maxDepth ?? Infinity)) await setAsideUnsafe(store);
      if (saved) await queueWanted(store, settings, this.stopping.signal);
      if (saved) await tryAgainIfNeverAnswered(store, lease);
      const firstSeed = saved?.firstSeed ?? this.seeds.first ?? inventory?.baseUrl;
      const start = { store, dir, settings, firstSeed, continued: saved !== undefined, seedsAdded };
      await this.request.onStarted?.(start);
      for (;;) {
        const end = await this.work(store, lease, resources, claimAllDueBy).catch((error: unknown) => {
          if (!(error instanceof LeaseLost)) throw error;
        });
        if (end === 'stopped' || (!end && this.stopCause)) return this.stopCause ?? 'stopped';
        if (end) return await this.afterCrawl(end, start, resources);
        await lease.release();
        lease = await store.lease((current) => current!);
      }
    } finally {
      await lease.release();
    }
  }

  private async afterCrawl(end: LoopEnd, start: RunStart, { earlier }: Resources): Promise<RunEnd['cause']> {
    const { signal } = this.stopping;
    // Windows cannot delete an old round while it is open.
    await earlier?.close();
    try {
      await this.request.onCrawled?.(start, signal);
      return end;
    } catch (error) {
      if (this.stopCause && error === signal.reason) return this.stopCause;
      throw error;
    }
  }

  private async takeLease(store: Store, { settings, dir, source }: Resources): Promise<Lease> {
    const { seeds } = this;
    const isShared = this.request.name !== undefined || readJobFile(dir)?.shared !== undefined;
    const secrets = secretsOf(settings, seeds.passwords.keys());
    const own = optionsToSave(settings, ['worker']);
    const lease = await store.lease((saved) => {
      // Another process may have begun the job since this one looked.
      if (saved) settingsFor(settings, saved, own);
      const needed = secretsNeeded(saved, settings);
      assertSecretsGiven(needed, secrets, seeds.isRead);
      const named = [...new Set([...needed, ...secrets])];
      // A limit that this worker left out is the job's, even if another worker has only just set it.
      const agreed = isShared ? settingsFor(this.request.given, saved, own) : settings;
      const hooks = SAVED_HOOKS.filter(
        (name) => this.request.hooks[name] !== undefined || saved?.hooks?.includes(name),
      );
      return jobToSave(
        { ...agreed, versions: versionsAfterRun(agreed.versions) },
        named,
        saved?.firstSeed ?? seeds.first ?? source?.inventory?.baseUrl ?? null,
        isShared,
        hooks,
      );
    });
    this.lease = lease;
    const { shared } = readJobFile(dir)!;
    if (shared) await writeJobFile(dir, { shared, options: optionsToSave(settings, ['worker']) });
    return lease;
  }

  private async readSeeds(): Promise<void> {
    const { signal } = this.stopping;
    const reading = this.seeds.readAhead();
    try {
      await abortable(reading, signal);
    } catch (error) {
      if (error !== signal.reason) throw error;
      // Seeds that are in memory already are read before a stop is heeded.
      await Promise.race([reading, nextTurn()]);
      this.seeds.close();
    }
  }

  /** A stop leaves the rest unread, which the job remembers. */
  private async storeSeeds(store: Store, settings: Settings): Promise<number> {
    let added = 0;
    if (this.seeds.first === undefined) return added;
    for (;;) {
      const isLast = this.seeds.isRead && this.seeds.isNearlyStored;
      added += await this.seeds.storeBatch(store, settings);
      if (isLast) return added;
      if (!this.stopCause) await this.readSeeds();
      const isWorthFinishing = this.seeds.unstoredCount > 0 && this.seeds.isNearlyStored;
      if (this.stopCause && !isWorthFinishing) return added;
    }
  }

  private async work(store: Store, lease: Lease, resources: Resources, claimAllDueBy: number): Promise<LoopEnd> {
    this.crawler = await createCrawler({
      resources,
      store,
      lease,
      records: this.stream,
      passwords: this.seeds.passwords,
      claimAllDueBy,
      clock: this.clock,
      stop: this.stopping.signal,
    });
    return this.crawler.run();
  }

  private async *readBack(count: number): AsyncGenerator<PageRecord[]> {
    const { dir, mark } = this.start!;
    const store = await openStore({ dir, store: this.request.store, name: this.request.name });
    try {
      for await (const batch of store.records({ from: mark })) {
        yield batch.slice(0, count).map(({ json }) => JSON.parse(json) as PageRecord);
        count -= batch.length;
        if (count <= 0) return;
      }
    } finally {
      await store.close();
    }
  }
}

/** A job that replays another has that one's seeds, unless it is given its own. */
async function* seedsToReplay(from: string | undefined): SeedBatches {
  if (from === undefined) return;
  const { seedsOfJob } = await import('../load/sources/archive.js');
  for await (const seeds of seedsOfJob(from)) yield seeds.map(asGiven);
}

function longestDelay(saved: SavedJob | undefined): number {
  if (!saved) return 0;
  const { delay, hosts } = settingsFor({}, saved);
  return Math.max(delay, ...Object.values(hosts).map((host) => host.delay ?? 0));
}

/** A job in which no host has ever answered was probably started offline. */
async function tryAgainIfNeverAnswered(store: Store, lease: Lease): Promise<void> {
  if ((await lease.reachableOrigins()).length > 0) return;
  for (;;) {
    const problems = await store.problems({ limit: REQUEUE_BATCH });
    if (problems.length === 0) return;
    await store.requeue(problems);
  }
}
