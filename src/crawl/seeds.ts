// A run's seeds, a batch at a time, however many there are. Passwords are taken off here and stay in memory.
import { usageError } from '../base/errors.js';
import { type Settings, keepsRoutes } from '../options/settings.js';
import { type Candidate, targetOfRequest } from '../policy/candidate.js';
import { hostOf, originOf } from '../policy/identity.js';
import { type CrawlRequest, type ParsedRequest, parseRequest } from '../policy/request.js';
import { rulesOfSeeds, seedCandidate } from '../policy/scope.js';
import { type Passwords, credentialIn } from '../policy/secrets.js';
import { parseSeed, routeOfSeed } from '../policy/seed.js';
import type { Store } from '../store/store.js';

const BATCH = 10_000;
/** A synchronous iterable is read this many at a time. */
const SYNC_BATCH = 1000;

export type GivenSeed = string | URL | CrawlRequest;

export type SeedBatches = AsyncIterable<readonly GivenSeed[]> | Iterable<readonly GivenSeed[]>;

/** `route` counts only if the job renders its pages, which is not known when a seed is read. */
type ReadSeed = { url: string; route: string } & Partial<ParsedRequest>;

/** An array is one batch, so that a bad seed anywhere in it is refused before anything is created. */
export async function* inBatches(
  seeds: GivenSeed | Iterable<GivenSeed> | AsyncIterable<GivenSeed> | undefined,
): SeedBatches {
  if (seeds === undefined) return;
  if (Array.isArray(seeds)) return yield seeds as GivenSeed[];
  if (typeof seeds === 'object' && Symbol.asyncIterator in seeds) {
    // Each is handed on at once, or a stop would lose those that wait for their batch to fill.
    for await (const seed of seeds) yield [seed];
  } else if (typeof seeds === 'object' && Symbol.iterator in seeds) {
    let batch: GivenSeed[] = [];
    for await (const seed of seeds as Iterable<GivenSeed | Promise<GivenSeed>> | AsyncIterable<GivenSeed>) {
      if (batch.push(seed) < SYNC_BATCH) continue;
      yield batch;
      batch = [];
    }
    yield batch;
  } else yield [seeds];
}

/** A stored seed, as a program would give it. */
export function asGiven({ url, request, trail }: Candidate): CrawlRequest {
  return {
    url,
    ...(request && { method: request.method, body: request.body, headers: Object.fromEntries(request.headers ?? []) }),
    ...(trail?.context !== undefined && { context: JSON.parse(trail.context) as unknown }),
  };
}

function candidateOf({ url, route, request, context, priority = 'normal' }: ReadSeed, settings: Settings): Candidate {
  const target = targetOfRequest(keepsRoutes(settings) ? url + route : url, request, settings.ignoreParam);
  const seed = seedCandidate(target, priority);
  return context === undefined ? seed : { ...seed, trail: { ...seed.trail, context } };
}

/** A URL is a page's name, so a credential in it cannot be kept out of the job. Returns true if it has warned. */
function warnOfCredential(url: string): boolean {
  const name = url.includes('?') ? credentialIn(url) : undefined;
  if (name === undefined) return false;
  process.emitWarning(
    `A seed on ${hostOf(url)} has "${name}" in its query. If that is a secret token, know that URLs are stored, and appear in ` +
      'every export and in file names. If the site allows it, give it by --header or --cookies instead.',
    'DraglineWarning',
  );
  return true;
}

export class SeedSource {
  readonly passwords: Passwords = new Map();
  private firstUrl: string | undefined;
  private hasEnded = false;
  private isClosed = false;
  private hasWarned = false;
  private unstored: ReadSeed[] = [];
  /** The https origins of local seeds that had no scheme: those that were tried, and those that turned out to be http. */
  private readonly triedOrigins = new Set<string>();
  private readonly originsWithoutTls = new Set<string>();
  private readonly batches: AsyncGenerator<readonly GivenSeed[]>;

  /** `fallback` is read if `batches` holds no seed. */
  constructor(batches: SeedBatches, fallback: SeedBatches = []) {
    this.batches = this.chain(batches, fallback);
  }

  get first(): string | undefined {
    return this.firstUrl;
  }

  /** Every seed has been read, though perhaps not yet stored. */
  get isRead(): boolean {
    return this.hasEnded;
  }

  get unstoredCount(): number {
    return this.unstored.length;
  }

  /** The seeds that a stop still stores: all that were taken from an iterable, but not all of a long array. */
  get isNearlyStored(): boolean {
    return this.unstored.length <= BATCH;
  }

  /** Absent unless a seed has fallen back to http. It does the same to another URL of such an origin. */
  get toHttp(): ((url: string) => string) | undefined {
    return this.originsWithoutTls.size > 0 ? (url) => this.withKnownScheme(url) : undefined;
  }

  async readAhead(): Promise<void> {
    while (!this.hasEnded && !this.isClosed && this.unstored.length <= BATCH) {
      const next = await this.batches.next();
      if (this.isClosed) return;
      if (next.done) this.hasEnded = true;
      else for (const seed of next.value) this.unstored.push(await this.read(seed));
    }
  }

  /** Takes no more seeds, and lets their iterable run its `finally`. That may be waiting for a seed, so this does not wait. */
  close(): void {
    this.isClosed = true;
    this.batches.return(undefined).catch(() => {});
  }

  /** The next batch, which stays unstored. */
  peek(settings: Settings): Candidate[] {
    return this.unstored.slice(0, BATCH).map((seed) => candidateOf(seed, settings));
  }

  /** Stores the next batch, and counts the seeds that were new. */
  async storeBatch(store: Store, settings: Settings): Promise<number> {
    const seeds = this.unstored.splice(0, BATCH).map((seed) => candidateOf(seed, settings));
    const outcomes = await store.add({
      seeds,
      seedRules: rulesOfSeeds(seeds, settings.scope, { trusted: true }),
      move: false,
      unread: !this.hasEnded || this.unstored.length > 0,
    });
    return outcomes.filter((outcome) => outcome === 'added').length;
  }

  private async *chain(batches: SeedBatches, fallback: SeedBatches): AsyncGenerator<readonly GivenSeed[]> {
    yield* batches;
    if (this.firstUrl === undefined) yield* fallback;
  }

  private async read(given: GivenSeed): Promise<ReadSeed> {
    const isRequest = typeof given === 'object' && given !== null && !(given instanceof URL);
    const { url: givenUrl, ...options } = isRequest ? given : { url: given };
    if (isRequest && givenUrl === undefined) throw usageError('A seed that is an object needs a url.');
    const text = String(givenUrl);
    const seed = parseSeed(text);
    if ('problem' in seed) throw usageError(seed.problem);
    const url = seed.mayBeHttp ? await this.withWorkingScheme(seed.url) : seed.url;
    if (seed.credentials !== undefined) {
      const host = hostOf(url);
      this.passwords.set(host, { ...this.passwords.get(host), [originOf(url)]: seed.credentials });
    }
    this.firstUrl ??= url;
    if (!this.hasWarned) this.hasWarned = warnOfCredential(url);
    return { url, route: routeOfSeed(text), ...(isRequest && parseRequest(options, `The seed ${url}`)) };
  }

  private async withWorkingScheme(url: string): Promise<string> {
    const origin = originOf(url);
    if (!this.triedOrigins.has(origin)) {
      this.triedOrigins.add(origin);
      const { needsHttp } = await import('./local-scheme.js');
      if (await needsHttp(new URL(origin))) this.originsWithoutTls.add(origin);
    }
    return this.withKnownScheme(url);
  }

  private withKnownScheme(url: string): string {
    return this.originsWithoutTls.has(originOf(url)) ? new URL(url.replace('https', 'http')).href : url;
  }
}
