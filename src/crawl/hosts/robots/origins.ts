// Whether an origin may be crawled. Its robots.txt is read before its first URL in a run.
import { BoundedCache } from '../../../base/bounded-cache.js';
import type { Clock } from '../../../base/clock.js';
import type { HostQueue } from '../../../frontier/host-queue.js';
import type { Settings } from '../../../options/settings.js';
import { isPageOrSitemap } from '../../../policy/candidate.js';
import type { Failure } from '../../../policy/failure.js';
import type { AnswerSource } from '../../../load/sources/source.js';
import { crawlableUrl, originOf, pathOf, withoutRoute } from '../../../policy/identity.js';
import { MAX_OUTSIDE_WAIT_MS } from '../../../policy/retry.js';
import { ALLOW_ALL, type RobotsRules } from '../../../policy/robots.js';
import type { QueuedUrl } from '../../../store/lease.js';
import type { HostKind, HostKinds } from '../host-kinds.js';
import type { Outages } from '../outages.js';
import type { SharedServers } from '../shared-servers.js';
import type { Traffic } from '../traffic.js';
import type { RobotsAnswer, RobotsFiles } from './robots-file.js';

/** RFC 9309 §2.4. */
const RULES_LAST_MS = 24 * 3_600_000;
const FAILURE_LASTS_MS = 600_000;
/** A seed or a retried URL asks an unreachable origin again, unless another URL met its failure this recently. */
const ASK_AGAIN_AFTER_MS = 1000;
const CACHE_BYTES = 48_000_000;
const ENTRY_BYTES = 800;
/** Rules up to this size stay with their queue for as long as it is in memory. */
const LIGHT_BYTES = 8000;

/** Where sites keep a sitemap that their robots.txt does not name. */
export const SITEMAP_GUESSES = ['/sitemap.xml', '/sitemap_index.xml'] as const;

/** An origin is open under the rules of its robots.txt, or so unreachable that its URLs fail without a request. */
type OriginAccess = { expiresAt: number; hostKind: HostKind } & (
  | { kind: 'open'; rules: RobotsRules; unqueuedSitemaps: string[] }
  | ({ kind: 'unreachable'; usedAt: number } & Refusal)
);

/** Why a URL gets its record without a request. */
export interface Refusal {
  /** Its `status` is that of the host's answer which is the cause. */
  failure: Failure & { status?: number };
  attempts: number;
  /** That answer was a bot check's. */
  challenge?: true;
}

/** What the origin says about one URL. `takeSitemaps` returns the origin's sitemaps the first time, and then none. */
export interface Permit {
  refusal: Refusal | undefined;
  takeSitemaps(): string[];
}

const ALWAYS_OPEN: Permit = { refusal: undefined, takeSitemaps: () => [] };

const weigh = (access: OriginAccess): number => ENTRY_BYTES + (access.kind === 'open' ? access.rules.weightBytes : 0);

const refused = (failure: Refusal['failure'], attempts = 0, challenge?: true): Permit => ({
  ...ALWAYS_OPEN,
  refusal: { failure, attempts, challenge },
});

const unavailable = (cause: string, status: number | undefined): Refusal['failure'] => ({
  code: 'unavailable',
  message: `It was not requested, because its host is outside the scope and ${cause.replace(/\.$/, '')}.`,
  status,
});

const givenUp = (cause: string): Failure => ({
  code: 'unavailable',
  message: `Its host was down for longer than --give-up allows: ${cause.replace(/\.$/, '')}.`,
});

/** The Crawl-delay to keep. An outside host's long one is not waited out: its URLs are blocked instead. */
function crawlDelayOf(access: OriginAccess): number | undefined {
  if (access.kind !== 'open' || access.hostKind === 'local') return 0;
  const { crawlDelayMs } = access.rules;
  return access.hostKind === 'outside' && crawlDelayMs > MAX_OUTSIDE_WAIT_MS ? undefined : crawlDelayMs;
}

function permitUnder(access: OriginAccess, { url, trail }: QueuedUrl): Permit {
  if (access.kind === 'unreachable') return refused(access.failure, access.attempts);
  if (crawlDelayOf(access) === undefined)
    return refused({
      code: 'robots',
      message: 'robots.txt has a Crawl-delay of over a minute, and its host is outside the scope.',
    });
  const rule = trail?.loaded ? undefined : access.rules.forbids(pathOf(withoutRoute(url)));
  const refusal: Refusal | undefined =
    rule === undefined ? undefined : { failure: { code: 'robots', message: `robots.txt has "${rule}".` }, attempts: 0 };
  return { refusal, takeSitemaps: () => access.unqueuedSitemaps.splice(0) };
}

export class Origins {
  private readonly cache = new BoundedCache<OriginAccess>(CACHE_BYTES, weigh);
  /** Each queue's last reading of robots.txt. The cache may forget it before the host's delay has passed, and then no URL would ever start. */
  private readonly lastReadings = new WeakMap<HostQueue, { origin: string; access: OriginAccess }>();
  private readonly sourcePermit: Permit;

  constructor(
    private readonly settings: Pick<Settings, 'ignoreRobots' | 'sitemaps' | 'retries'>,
    private readonly traffic: Traffic,
    private readonly robots: RobotsFiles,
    private readonly outages: Outages,
    private readonly kinds: HostKinds,
    private readonly servers: SharedServers,
    private readonly source: AnswerSource | undefined,
    private readonly clock: Clock,
  ) {
    const sitemaps = source?.inventory && settings.sitemaps ? [source.inventory.sitemapUrl] : [];
    this.sourcePermit = { refusal: undefined, takeSitemaps: () => sitemaps.splice(0) };
  }

  /** For a URL that is about to start. Returns undefined if `readRobots` has to come first. */
  permitFor(queue: HostQueue, url: QueuedUrl, now: number): Permit | undefined {
    if (this.source?.inventory && this.source.holds(url.url)) return this.sourcePermit;
    const closure = queue.pace.closure(now);
    if (closure?.isGivenUp) return refused(givenUp(closure.cause), url.tries);
    if (closure && !(closure.allowsRetries && url.tries > 0))
      return refused(unavailable(closure.cause, closure.status), url.tries, closure.challenge);
    if (queue.pace.isParked || this.servers.mustJoin(queue)) return undefined;
    if (!this.needsRobots) return ALWAYS_OPEN;
    const origin = originOf(url.url);
    const last = this.lastReadings.get(queue);
    const isFresh = queue.isFreshlyProbed && last?.origin === origin;
    const access = last?.origin === origin ? last.access : this.cache.get(origin);
    if (!access || (!isFresh && access.expiresAt <= now)) return undefined;
    // The origin has joined the scope since it was asked, and is now worth waiting for.
    if (access.hostKind === 'outside' && isPageOrSitemap(url)) {
      if (access.kind === 'unreachable') return undefined;
      access.hostKind = 'inside';
    }
    if (access.kind === 'open') queue.pace.setCrawlDelay(crawlDelayOf(access) ?? 0);
    else {
      const isAskedFor = url.replaces || url.trail?.seed;
      if (!isFresh && isAskedFor && now - access.usedAt > ASK_AGAIN_AFTER_MS) return undefined;
      access.usedAt = now;
    }
    if (isFresh && weigh(access) > LIGHT_BYTES) this.lastReadings.delete(queue);
    return permitUnder(access, url);
  }

  /** Does what `permitFor` is waiting for, or parks the URL's host. */
  readRobots(queue: HostQueue, url: QueuedUrl): Promise<void> {
    return this.traffic.whileProbing(queue, () =>
      this.servers.mustJoin(queue) ? this.servers.join(queue, url.url) : this.fetchRobots(queue, url),
    );
  }

  private get needsRobots(): boolean {
    return !this.settings.ignoreRobots || this.settings.sitemaps;
  }

  /** A host that is parked already gets one try. */
  private async fetchRobots(queue: HostQueue, url: QueuedUrl): Promise<void> {
    const origin = originOf(url.url);
    const hostKind = await this.kinds.of(url);
    if (queue.pace.isParked && (await this.outages.isStillRefused(queue, origin))) return;
    const answer = await this.robots.get(queue, origin, queue.pace.isParked ? 0 : this.settings.retries, hostKind);
    if (await this.outages.parkIfDown(queue, origin, answer, hostKind)) return;
    if (queue.pace.closure(this.clock.now())?.isGivenUp) return;
    queue.pace.unpark();
    const access = this.accessFrom(answer, origin, hostKind);
    this.cache.set(origin, access);
    this.lastReadings.set(queue, { origin, access });
    queue.markFreshlyProbed();
    queue.pace.setCrawlDelay(crawlDelayOf(access) ?? 0);
  }

  private accessFrom(answer: RobotsAnswer, origin: string, hostKind: HostKind): OriginAccess {
    const { ignoreRobots, sitemaps } = this.settings;
    const now = this.clock.now();
    const failure = ignoreRobots ? undefined : failureAfter(answer, hostKind);
    if (failure && answer.kind !== 'rules') {
      const { attempts } = answer;
      return { kind: 'unreachable', hostKind, failure, attempts, expiresAt: now + FAILURE_LASTS_MS, usedAt: now };
    }
    const found = answer.kind === 'rules' ? answer : { rules: ALLOW_ALL, url: origin };
    const named = sitemaps ? found.rules.sitemaps.flatMap((text) => crawlableUrl(text, found.url) ?? []) : [];
    return {
      kind: 'open',
      hostKind,
      rules: ignoreRobots ? ALLOW_ALL : found.rules,
      expiresAt: now + RULES_LAST_MS,
      unqueuedSitemaps: sitemaps && named.length === 0 ? [origin + SITEMAP_GUESSES[0]] : named,
    };
  }
}

/** What an origin's URLs fail with if its robots.txt gave no rules. An archive's pages were allowed when it was made. */
function failureAfter(answer: RobotsAnswer, hostKind: HostKind): Refusal['failure'] | undefined {
  if (answer.kind === 'rules' || hostKind === 'local') return undefined;
  if (answer.kind === 'refusal') return unavailable(`its robots.txt answered ${answer.status}`, answer.status);
  const { code, message } = answer.failure;
  return { code, message: code === 'protocol' ? `Its robots.txt cannot be read: ${message}` : message };
}
