// Puts the hosts, the visit and the engine together, for the length of one lease.
import { setMaxListeners } from 'node:events';
import type { Clock } from '../base/clock.js';
import { Frontier } from '../frontier/frontier.js';
import { Requester } from '../load/requester.js';
import { SeedRules } from '../load/seed-rules.js';
import { withSavedPace } from '../options/saved.js';
import type { Passwords } from '../policy/secrets.js';
import type { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import type { Pack } from '../warc/pack.js';
import type { Archive } from './engine/archive.js';
import { BackPressure } from './engine/back-pressure.js';
import { Batch } from './engine/batch.js';
import { CommitLoop, type LoopEnd } from './engine/commit-loop.js';
import { Doubts } from './engine/doubts.js';
import { Engine } from './engine/engine.js';
import { LongWait } from './engine/long-wait.js';
import type { RecordStream } from './engine/record-stream.js';
import { StoreLink, type StoreUsers } from './engine/store-link.js';
import { createHosts } from './hosts/hosts.js';
import { PagePace } from './hosts/page-pace.js';
import type { Resources } from './resources.js';
import { LinkJudge } from './visit/links/link-judge.js';
import { createSteps } from './visit/steps.js';
import { Visitor } from './visit/visit.js';

export interface CrawlerRequest {
  resources: Resources;
  store: Store;
  lease: Lease;
  records: RecordStream;
  passwords: Passwords;
  claimAllDueBy: number;
  clock: Clock;
  stop: AbortSignal;
}

export interface Crawler {
  /** Crawls until there is nothing left to do or `stop` aborts, and then closes what it opened. */
  run(): Promise<LoopEnd>;
  /** What keeps the crawl from going faster, for people. */
  holdingBack(): string | undefined;
}

export async function createCrawler(request: CrawlerRequest): Promise<Crawler> {
  const { resources, store, lease, records, passwords, claimAllDueBy, clock, stop } = request;
  const { settings, hooks, reader, earlier, rendering, source } = resources;
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const { trial } = resources;
  resources.trial = undefined;
  const fetcher = trial?.fetcher ?? resources.newFetcher();
  signal.addEventListener('abort', () => fetcher.close());
  const frontier = new Frontier(settings, clock);
  // An earlier lease's last results may never have been committed.
  resources.knownLinks?.clear();
  const batch = new Batch(clock, signal, resources.knownLinks);
  const seedRules = new SeedRules(store);
  const judge = new LinkJudge(settings, resources.rules, seedRules);
  const common = { settings, store, clock, signal };
  const requester = await Requester.open({
    ...common,
    fetcher,
    seedRules,
    passwords,
    source,
    job: (await store.saved())!,
    loginFunction: hooks.login,
    before: trial?.requester,
  });
  const reachableOrigins = await lease.reachableOrigins();
  await sweepScreenshots(request);
  const archive = settings.warc ? await openArchive(request) : undefined;
  const pack: Pack | undefined = archive?.pack.bind(archive);

  const hosts = createHosts({
    ...common,
    frontier,
    requester,
    seedRules,
    reachableOrigins,
    source,
    archiveRobots: pack && (async (...exchange) => batch.add({ exchange: await pack(...exchange) })),
    onChange: () => engine.dispatchSoon(),
  });

  const pace = new PagePace(frontier, clock, () => engine.dispatchSoon());
  const render = rendering?.forLease({ settings, requester, pace, pack, outbox: batch });
  const hasLoaded = settings.assets ? rendering?.hasLoaded.bind(rendering) : undefined;
  const steps = await createSteps({
    ...common,
    hooks,
    hosts,
    judge,
    reader,
    earlier,
    render,
    hasLoaded,
    pack,
    outbox: batch,
  });
  const visitor = new Visitor(steps, batch, clock);

  const { concurrency } = settings;
  const { traffic, origins, blame } = hosts;
  const gauges = { traffic, blame, batch, records, lease, reader: steps.handler ? undefined : reader, rendering };
  const backPressure = new BackPressure(concurrency, gauges, clock);
  const doubts = steps.novelty && new Doubts(frontier, judge, settings.follow !== false && settings.follow.length > 0);
  const engine: Engine = new Engine(
    frontier,
    origins,
    traffic,
    visitor,
    judge,
    doubts,
    batch,
    backPressure,
    clock,
    signal,
  );
  records.whenRoomIsMade(() => engine.dispatch());

  const longWait = new LongWait(store);
  const users: StoreUsers = {
    fillGroup(group) {
      group.seedRules = seedRules.takeUnsaved();
      group.cookies = requester.takeChangedCookies();
    },
    claimed: (queues) => requester.prepare(queues.map(({ name }) => name)),
    seedsPending: (arePending) => judge.noteSeedsPending(arePending),
    scopeChanged: () => judge.forgetScope(),
    edited: async () => frontier.setLimits(withSavedPace(settings, (await store.saved())!)),
    waitingUntil: (claimAt) => longWait.lookUp(claimAt),
  };
  const link = new StoreLink(lease, frontier, batch, archive, records, backPressure, users, clock);
  const limits = { concurrency, claimAllDueBy };
  const loop = new CommitLoop(engine, frontier, batch, link, backPressure, limits, clock, ending);

  return {
    async run() {
      if (stop.aborted) ending.abort();
      else stop.addEventListener('abort', () => ending.abort(), { signal });
      try {
        const end = await loop.run();
        if (end !== 'stopped') await sweepScreenshots(request);
        return end;
      } finally {
        await archive?.close();
      }
    },
    holdingBack: () =>
      (requester.isLoggingIn ? 'logging in' : undefined) ??
      steps.handler?.slowCall ??
      (pace.isHoldingPages ? "rendered pages' own requests, at their host's pace" : undefined) ??
      engine.holdingBack() ??
      longWait.describe(link.claimState.claimAt),
  };
}

async function openArchive({ store, resources: { dir, rendering, settings } }: CrawlerRequest): Promise<Archive> {
  const { Archive } = await import('./engine/archive.js');
  return Archive.open(store, dir, () => rendering?.hasBegun === true, settings.contact);
}

/** Deletes the screenshots that no record names. No visit may be under way. */
async function sweepScreenshots({ store, resources: { dir, settings }, stop }: CrawlerRequest): Promise<void> {
  if (settings.screenshot)
    await (await import('../load/rendering/screenshots.js')).sweepScreenshots({ dir, store, settings }, stop);
}
