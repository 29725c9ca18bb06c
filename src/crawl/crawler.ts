// Puts the engine, the visit and the hosts together, for the length of one lease. Each part gets only what it uses.
import { setMaxListeners } from 'node:events';
import type { Clock } from '../clock.js';
import type { Response } from '../fetch/exchange.js';
import { Frontier } from '../frontier/frontier.js';
import { withSavedPace } from '../options/saved.js';
import type { Passwords } from '../policy/secrets.js';
import type { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import type { Archive } from './engine/archive.js';
import { BackPressure } from './engine/back-pressure.js';
import { Batch } from './engine/batch.js';
import { CommitLoop, type LoopEnd } from './engine/commit-loop.js';
import { Engine } from './engine/engine.js';
import type { RecordStream } from './engine/record-stream.js';
import { StoreLink, type StoreUsers } from './engine/store-link.js';
import { NetworkCheck } from './hosts/network-check.js';
import { Origins } from './hosts/origins.js';
import { Outages } from './hosts/outages.js';
import { Requester } from './hosts/requester.js';
import { RobotsFiles } from './hosts/robots-file.js';
import { SeedRules } from './hosts/seed-rules.js';
import { Traffic } from './hosts/traffic.js';
import type { Resources } from './resources.js';
import { ContentReader } from './visit/content.js';
import { FetchStep } from './visit/fetch-step.js';
import { Handler } from './visit/handler.js';
import { LinkJudge } from './visit/link-judge.js';
import { LinkFollower } from './visit/links.js';
import type { BodyNeeds } from './visit/request.js';
import type { Pack } from './visit/result.js';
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
  holdingBack(): string | undefined;
  sawScriptedPage(): boolean;
}

export async function createCrawler(request: CrawlerRequest): Promise<Crawler> {
  const { resources, store, lease, records, passwords, claimAllDueBy, clock, stop } = request;
  const { settings, hooks, dir, reader, earlier, rendering } = resources;
  const reachableOrigins = await lease.reachableOrigins();
  // If you log in with `--cookies`, the cookies that the site sets are as good as your password, so they are not stored.
  const storesCookies = lease.sharesHosts === true && (await store.saved())!.secrets.length === 0;
  const Sitemaps = settings.sitemaps ? (await import('./visit/sitemaps.js')).Sitemaps : undefined;
  const archive = settings.warc ? await openArchive(store, dir) : undefined;

  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const fetcher = resources.newFetcher();
  signal.addEventListener('abort', () => fetcher.close());
  const frontier = new Frontier(settings, clock);
  const batch = new Batch(clock, signal);
  const pack: Pack | undefined = archive?.pack.bind(archive);

  // Hosts: what must hold before a host is asked.
  const seedRules = new SeedRules(store);
  const requester = await Requester.open({
    fetcher,
    seedRules,
    store,
    settings,
    passwords,
    source: resources.source,
    loginFunction: hooks.login,
    clock,
    signal,
  });
  const traffic = new Traffic(frontier, requester, reachableOrigins, clock, signal, () => engine.dispatch());
  const archiveRobots = async (url: string, startedAt: number, response: Response): Promise<void> =>
    batch.add({ exchange: await pack!(url, startedAt, response) });
  const robots = new RobotsFiles(traffic, clock, settings.robotsAgent, pack && archiveRobots);
  const network = new NetworkCheck(traffic, frontier.queues, store, clock, signal);
  const outages = new Outages(frontier, traffic, robots, network, !settings.ignoreRobots);
  const origins = new Origins(settings, traffic, robots, outages, clock);

  // The visit: one try at one URL.
  const judge = new LinkJudge(settings, resources.rules, seedRules);
  const fetch = new FetchStep(traffic, outages, settings.retries);
  const content = new ContentReader(
    settings,
    reader,
    rendering?.forLease({ settings, requester, pack, outbox: batch }),
  );
  const handler = hooks.onPage && new Handler(hooks.onPage, signal);
  const links = new LinkFollower(judge, settings, hooks.shouldFollow, signal);
  const sitemaps = Sitemaps && new Sitemaps(fetch, judge, links, batch);
  // A handler is shown every 2xx body, whatever its type.
  const needs: BodyNeeds = {
    isRead: (type) => handler !== undefined || reader.needsBody(type),
    archives: settings.warc,
  };
  const visitor = new Visitor({ earlier, needs, fetch, content, handler, links, pack, sitemaps }, judge, batch, clock);

  // The engine, which starts visits, and the loop that commits them.
  const { concurrency } = settings;
  const gauges = { traffic, batch, records, lease, reader: handler ? undefined : reader, rendering };
  const backPressure = new BackPressure(concurrency, gauges, clock);
  const engine: Engine = new Engine(frontier, origins, traffic, visitor, judge, batch, backPressure, clock, signal);
  records.whenRoomIsMade(() => engine.dispatch());
  const users: StoreUsers = {
    fillGroup(group) {
      group.seedRules = seedRules.takeUnsaved();
      if (storesCookies) for (const { name, status } of group.queues) status.cookies = fetcher.cookies.packFor(name);
    },
    async claimed(queues) {
      await requester.prepare(queues.map(({ name }) => name));
      for (const { status } of queues) if (status.cookies !== undefined) fetcher.cookies.adopt(status.cookies);
    },
    scopeChanged: () => judge.forgetScope(),
    edited: async () => frontier.setLimits(withSavedPace(settings, (await store.saved())!)),
  };
  const link = new StoreLink(lease, frontier, batch, archive, records, backPressure, users, clock);
  const loop = new CommitLoop(
    engine,
    frontier,
    batch,
    link,
    backPressure,
    { concurrency, claimAllDueBy },
    clock,
    ending,
  );

  return {
    async run() {
      if (stop.aborted) ending.abort();
      else stop.addEventListener('abort', () => ending.abort(), { signal });
      try {
        return await loop.run();
      } finally {
        await archive?.close();
      }
    },
    holdingBack: () => engine.holdingBack(),
    sawScriptedPage: () => visitor.sawScriptedPage,
  };
}

async function openArchive(store: Store, dir: string): Promise<Archive> {
  const { Archive } = await import('./engine/archive.js');
  return Archive.open(store, dir);
}
