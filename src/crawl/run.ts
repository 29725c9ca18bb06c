// One run of a job, from options to summary.
import { DraglineError } from '../errors.js';
import type { PageRecord } from '../record.js';
import type { Settings } from '../policy/settings.js';
import { readJobFile, writeJobFile } from '../store/job-file.js';
import { type Lease, LeaseLost } from '../store/lease.js';
import { openStore } from '../store/open.js';
import type { SavedJob, Store } from '../store/store.js';
import type { Summary } from '../store/summary.js';
import { CommitLoop, type LoopEnd } from './engine/commit-loop.js';
import {
  assertSecretsGiven,
  jobToSave,
  optionsToSave,
  secretsNeeded,
  secretsOf,
  settingsFor,
} from '../options/saved.js';
import { Engine, type EngineParts } from './engine/engine.js';
import type { Equipment } from './equipment.js';
import { RecordStream } from './engine/record-stream.js';
import { type JobRequest, prepare } from './setup.js';
import { type SeedBatches, SeedSource } from './seeds.js';

export interface RunRequest extends JobRequest {
  seeds: SeedBatches;
  /** Called once the seeds are stored, and before the first request. */
  onStarted?(start: RunStart): Promise<void>;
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
  sawScriptedPage: boolean;
}

/** The run was stopped while it waited for seeds, before there was a job to sum up. */
export class StoppedEarly extends Error {}

const REQUEUE_BATCH = 5000;

export class Run {
  readonly feed = new RecordStream();
  engine: Engine | undefined;
  private readonly seeds: SeedSource;
  /** Where this run's records begin. */
  private start: { dir: string; mark: string } | undefined;
  private lease: Lease | undefined;
  private loop: CommitLoop | undefined;
  private stopCause: 'stopped' | 'time' | undefined;
  private readonly stopped: Promise<void>;
  private onStop!: () => void;

  constructor(private readonly request: RunRequest) {
    this.seeds = new SeedSource(request.seeds);
    this.stopped = new Promise((resolve) => (this.onStop = resolve));
  }

  /** `after` may use the job before it is closed. */
  async run(after?: (end: RunEnd) => Promise<void>): Promise<RunEnd> {
    const { maxTime = Infinity } = this.request.given;
    const timer = maxTime < Infinity ? setTimeout(() => this.stop('time'), maxTime) : undefined;
    const closing: { close(): Promise<void> }[] = [];
    try {
      await this.readSeeds();
      if (this.seeds.first === undefined && !this.seeds.isRead) throw new StoppedEarly();
      const { store, equipment, saved } = await prepare(this.request, this.seeds, this.stopped, closing);
      const cause = await this.crawl(store, equipment, saved).catch((error: unknown) => {
        // A stop does not wait for a slow database. What it could not commit stays pending.
        if (this.stopCause && error instanceof DraglineError && error.kind === 'unavailable') return this.stopCause;
        throw error;
      });
      this.feed.close();
      const end = {
        summary: await store.summary(),
        cause,
        sawScriptedPage: this.engine?.outcomes.sawScriptedPage === true,
      };
      await after?.(end);
      return end;
    } finally {
      clearTimeout(timer);
      this.feed.close();
      for (const open of closing) await open.close();
    }
  }

  stop(cause: 'stopped' | 'time' = 'stopped'): void {
    this.stopCause ??= cause;
    this.onStop();
    this.lease?.hurry();
    this.loop?.stop();
  }

  records(): AsyncGenerator<PageRecord[]> {
    return this.feed.read((count) => this.replay(count));
  }

  private async crawl(store: Store, equipment: Equipment, saved: SavedJob | undefined): Promise<RunEnd['cause']> {
    const { settings, dir } = equipment;
    const horizon = Date.now() + longestDelay(saved) - settings.delay;
    let lease = await this.takeLease(store, equipment);
    try {
      this.start = { dir, mark: lease.mark };
      const hasMoreSeeds = !this.seeds.isRead;
      const seedsAdded = await this.storeSeeds(store, settings);
      if (hasMoreSeeds && !this.stopCause) {
        // The seeds that came late may hold passwords, which have to be checked and named in the job.
        await lease.release();
        lease = await this.takeLease(store, equipment);
      }
      if (saved) await tryAgainIfNeverAnswered(store, lease);
      const firstSeed = saved?.firstSeed ?? this.seeds.first;
      await this.request.onStarted?.({ store, dir, settings, firstSeed, continued: saved !== undefined, seedsAdded });
      for (;;) {
        const end = await this.work(store, lease, equipment, horizon).catch((error: unknown) => {
          if (!(error instanceof LeaseLost)) throw error;
        });
        if (end === 'stopped' || (!end && this.stopCause)) return this.stopCause ?? 'stopped';
        if (end) return end;
        await lease.release();
        lease = await store.lease((current) => current!);
      }
    } finally {
      await lease.release();
    }
  }

  private async takeLease(store: Store, { settings, dir }: Equipment): Promise<Lease> {
    const { seeds } = this;
    const isShared = this.request.name !== undefined || readJobFile(dir)?.shared !== undefined;
    const secrets = secretsOf(settings, seeds.passwords.keys());
    const lease = await store.lease((saved) => {
      // Another process may have begun the job since this one looked.
      settingsFor(settings, saved);
      const needed = secretsNeeded(saved, settings);
      assertSecretsGiven(needed, secrets, seeds.isRead);
      const named = [...new Set([...needed, ...secrets])];
      // A limit that this worker left out is the job's, even if another worker has only just set it.
      const agreed = isShared ? settingsFor(this.request.given, saved) : settings;
      return jobToSave(agreed, named, saved?.firstSeed ?? seeds.first ?? null, isShared);
    });
    this.lease = lease;
    const { shared } = readJobFile(dir)!;
    if (shared) await writeJobFile(dir, { shared, options: optionsToSave(settings, ['worker']) });
    return lease;
  }

  private readSeeds(): Promise<void> {
    return Promise.race([this.seeds.readAhead(), this.stopped.then(() => nextTurn())]);
  }

  /** A stop leaves the rest unread, which the job remembers. */
  private async storeSeeds(store: Store, settings: Settings): Promise<number> {
    let added = 0;
    if (this.seeds.first === undefined) return added;
    do {
      added += await this.seeds.storeBatch(store, settings);
      if (!this.stopCause) await this.readSeeds();
    } while (!this.seeds.isFinished && !this.stopCause);
    return added;
  }

  private async work(store: Store, lease: Lease, equipment: Equipment, horizon: number): Promise<LoopEnd> {
    const { settings, dir } = equipment;
    const Sitemaps = settings.sitemaps ? (await import('./visit/sitemaps.js')).Sitemaps : undefined;
    const witnesses = await lease.reachableOrigins();
    const archive = settings.warc ? await (await import('./engine/archive.js')).Archive.open(store, dir) : undefined;
    try {
      const parts: EngineParts = {
        equipment,
        store,
        lease,
        feed: this.feed,
        passwords: this.seeds.passwords,
        handsOnCookies: lease.sharesHosts === true && (await store.saved())!.secrets.length === 0,
        archive,
        Sitemaps,
      };
      this.engine = new Engine(parts);
      this.engine.traffic.witnesses = witnesses;
      this.loop = new CommitLoop(this.engine, parts, horizon);
      if (this.stopCause) this.loop.stop();
      return await this.loop.run();
    } finally {
      await archive?.close();
    }
  }

  private async *replay(count: number): AsyncGenerator<PageRecord[]> {
    const { dir, mark } = this.start!;
    const store = await openStore({ dir, store: this.request.store, name: this.request.name });
    try {
      for await (const batch of store.records({ from: mark })) {
        yield batch.slice(0, count).map(({ json }) => JSON.parse(json) as PageRecord);
        if ((count -= batch.length) <= 0) return;
      }
    } finally {
      await store.close();
    }
  }
}

/** Seeds that are in memory already are read before a stop is heeded. */
const nextTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

function longestDelay(saved: SavedJob | undefined): number {
  if (!saved) return 0;
  const { delay, hosts } = settingsFor({}, saved);
  return Math.max(delay, ...Object.values(hosts).map((host) => host.delay ?? 0));
}

/** A job in which no host has ever answered was probably started offline. */
async function tryAgainIfNeverAnswered(store: Store, lease: Lease): Promise<void> {
  if ((await lease.reachableOrigins()).length > 0) return;
  for (let problems; (problems = await store.problems({ limit: REQUEUE_BATCH })).length > 0;)
    await store.requeue(problems);
}
