// Puts together what must hold before a host is asked: a slot, its pace, its robots.txt, and that it is not down.
import type { Clock } from '../../base/clock.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { Requester } from '../../load/requester.js';
import type { SeedRules } from '../../load/seed-rules.js';
import type { AnswerSource } from '../../load/sources/source.js';
import type { Settings } from '../../options/settings.js';
import type { Store } from '../../store/store.js';
import { Blame } from './blame.js';
import { HostKinds } from './host-kinds.js';
import { NetworkProbe } from './network-probe.js';
import { Outages } from './outages.js';
import { Origins } from './robots/origins.js';
import { type ArchiveRobots, RobotsFiles } from './robots/robots-file.js';
import { SharedServers } from './shared-servers.js';
import { Traffic } from './traffic.js';

export interface Hosts {
  traffic: Traffic;
  origins: Origins;
  outages: Outages;
  blame: Blame;
  kinds: HostKinds;
}

interface HostsRequest {
  settings: Settings;
  frontier: Frontier;
  requester: Requester;
  seedRules: SeedRules;
  store: Pick<Store, 'queue'>;
  reachableOrigins: string[];
  source: AnswerSource | undefined;
  archiveRobots: ArchiveRobots | undefined;
  clock: Clock;
  signal: AbortSignal;
  /** Called whenever a request may have become able to start. */
  onChange: () => void;
}

export function createHosts(request: HostsRequest): Hosts {
  const { settings, frontier, requester, clock, signal } = request;
  const traffic = new Traffic(frontier, requester, request.reachableOrigins, clock, signal, request.onChange);
  const kinds = new HostKinds(requester, request.seedRules, settings.scope);
  const robots = new RobotsFiles(traffic, clock, settings.robotsAgent, request.archiveRobots);
  const network = new NetworkProbe(traffic, frontier.queues, request.store, clock, signal);
  const outages = new Outages(frontier, traffic, robots, network, requester.session, settings, clock);
  const blame = new Blame(frontier, traffic, outages, requester.session, clock, signal);
  const servers = new SharedServers(requester);
  const origins = new Origins(settings, traffic, robots, outages, kinds, servers, request.source, clock);
  return { traffic, origins, outages, blame, kinds };
}
