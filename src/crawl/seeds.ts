// A run's seeds, a batch at a time, however many there are. Passwords are taken off here and stay in memory.
import { usageError } from '../errors.js';
import { targetOf } from '../policy/candidate.js';
import { hostOf, originOf } from '../policy/identity.js';
import { rulesOfSeeds, seedCandidate } from '../policy/scope.js';
import type { Passwords } from '../policy/secrets.js';
import { parseSeed } from '../policy/seed.js';
import type { Settings } from '../policy/settings.js';
import type { Store } from '../store/store.js';
import type { CrawlOptions } from './options.js';

const BATCH = 10_000;

export type SeedBatches = AsyncIterable<readonly (string | URL)[]> | Iterable<readonly (string | URL)[]>;

/** An array is one batch, so that a bad seed anywhere in it is refused before anything is created. */
export async function* inBatches(seeds: CrawlOptions['seeds']): SeedBatches {
  if (seeds === undefined) return;
  if (typeof seeds === 'string' || seeds instanceof URL || Array.isArray(seeds))
    return yield [seeds].flat() as string[];
  let batch: (string | URL)[] = [];
  for await (const seed of seeds) {
    if (batch.push(seed) < BATCH) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

export class SeedSource {
  readonly passwords: Passwords = new Map();
  first: string | undefined;
  /** Every seed has been read, though not yet stored. */
  isRead = false;
  /** The store has been told that no more follow. */
  isFinished = false;
  private unstored: string[] = [];
  private readonly batches: AsyncGenerator<readonly (string | URL)[]>;

  constructor(batches: SeedBatches) {
    this.batches = (async function* () {
      yield* batches;
    })();
  }

  async readAhead(): Promise<void> {
    while (!this.isRead && this.unstored.length <= BATCH) {
      const next = await this.batches.next();
      if (next.done) this.isRead = true;
      else for (const seed of next.value) this.take(String(seed));
    }
  }

  /** Stores the next batch, and counts the seeds that were new. */
  async storeBatch(store: Store, { ignoreParam, scope }: Settings): Promise<number> {
    const targets = this.unstored.splice(0, BATCH).map((url) => targetOf(url, ignoreParam));
    this.isFinished = this.isRead && this.unstored.length === 0;
    const outcomes = await store.add({
      seeds: targets.map((target) => seedCandidate(target, 'normal')),
      seedRules: rulesOfSeeds(targets, scope, { trusted: true }),
      move: false,
      unread: !this.isFinished,
    });
    return outcomes.filter((outcome) => outcome === 'added').length;
  }

  private take(text: string): void {
    const seed = parseSeed(text);
    if ('problem' in seed) throw usageError(seed.problem);
    if (seed.credentials !== undefined) {
      const host = hostOf(seed.url);
      this.passwords.set(host, { ...this.passwords.get(host), [originOf(seed.url)]: seed.credentials });
    }
    this.first ??= seed.url;
    this.unstored.push(seed.url);
  }
}
