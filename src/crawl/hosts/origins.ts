// Whether an origin may be crawled. Each is checked before its first URL in a run, by a request for its robots.txt.
import { BoundedCache } from '../../bounded-cache.js';
import type { Clock } from '../../clock.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import type { Failure } from '../../policy/failure.js';
import { crawlableUrl, originOf, pathOf } from '../../policy/identity.js';
import { ALLOW_ALL, type RobotsRules } from '../../policy/robots.js';
import type { Settings } from '../../policy/settings.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Outages } from './outages.js';
import type { RobotsAnswer, RobotsFiles } from './robots-file.js';
import type { Traffic } from './traffic.js';

/** RFC 9309 §2.4. */
const RULES_LAST_MS = 24 * 3_600_000;
const FAILURE_LASTS_MS = 600_000;
/** A seed or a retried URL checks an unreachable origin again, unless another URL met its failure this recently. */
const RECHECK_AFTER_MS = 1000;
const CACHE_BYTES = 48_000_000;
const ENTRY_BYTES = 800;
/** Rules up to this size stay with their queue for as long as it is in memory. */
const LIGHT_BYTES = 8000;

/** An origin is open under the rules of its robots.txt, or so unreachable that its URLs fail without a request. */
type OriginAccess =
  | { kind: 'open'; rules: RobotsRules; expiresAt: number; unqueuedSitemaps: string[] }
  | { kind: 'unreachable'; failure: Failure; attempts: number; expiresAt: number; usedAt: number };

/** Why a URL gets its record without a request. */
export interface Refusal {
  failure: Failure;
  attempts: number;
}

/** What the origin says about one URL. `takeSitemaps` returns the origin's sitemaps the first time, and then none. */
export interface Permit {
  refusal: Refusal | undefined;
  takeSitemaps(): string[];
}

const ALWAYS_OPEN: Permit = { refusal: undefined, takeSitemaps: () => [] };

const weigh = (access: OriginAccess): number => ENTRY_BYTES + (access.kind === 'open' ? access.rules.weightBytes : 0);

function permitUnder(access: OriginAccess, url: string): Permit {
  if (access.kind === 'unreachable') return { ...ALWAYS_OPEN, refusal: access };
  const rule = access.rules.forbids(pathOf(url));
  const refusal: Refusal | undefined =
    rule === undefined ? undefined : { failure: { code: 'robots', message: `robots.txt has "${rule}".` }, attempts: 0 };
  return { refusal, takeSitemaps: () => access.unqueuedSitemaps.splice(0) };
}

export class Origins {
  private readonly cache = new BoundedCache<OriginAccess>(CACHE_BYTES, weigh);
  /** Each queue's last check. The cache may forget it before the host's delay has passed, and then no URL would ever start. */
  private readonly lastChecks = new WeakMap<HostQueue, { origin: string; access: OriginAccess }>();

  constructor(
    private readonly settings: Pick<Settings, 'ignoreRobots' | 'sitemaps' | 'retries'>,
    private readonly traffic: Traffic,
    private readonly robots: RobotsFiles,
    private readonly outages: Outages,
    private readonly clock: Clock,
  ) {}

  /** For a URL that is about to start. Returns undefined if its origin has to be checked first. */
  permitFor(queue: HostQueue, url: QueuedUrl, now: number): Permit | undefined {
    if (queue.pace.isParked) return undefined;
    if (this.settings.ignoreRobots && !this.settings.sitemaps) return ALWAYS_OPEN;
    const origin = originOf(url.url);
    const last = this.lastChecks.get(queue);
    const isFresh = queue.isFreshlyChecked && last?.origin === origin;
    const access = last?.origin === origin ? last.access : this.cache.get(origin);
    if (!access || (!isFresh && access.expiresAt <= now)) return undefined;
    if (access.kind === 'open') queue.pace.setCrawlDelay(access.rules.crawlDelayMs);
    else {
      const isAskedFor = url.replaces || url.trail?.seed;
      if (!isFresh && isAskedFor && now - access.usedAt > RECHECK_AFTER_MS) return undefined;
      access.usedAt = now;
    }
    if (isFresh && weigh(access) > LIGHT_BYTES) this.lastChecks.delete(queue);
    return permitUnder(access, url.url);
  }

  /** Afterwards `permitFor` has an answer for the URL, or its host is parked. A host that is parked already gets one try. */
  check(queue: HostQueue, url: QueuedUrl): Promise<void> {
    const origin = originOf(url.url);
    return this.traffic.check(queue, async () => {
      const answer = await this.robots.get(queue, origin, queue.pace.isParked ? 0 : this.settings.retries);
      if (await this.outages.parkIfDown(queue, origin, answer)) return;
      queue.pace.unpark();
      const access = this.accessFrom(answer, origin);
      this.cache.set(origin, access);
      this.lastChecks.set(queue, { origin, access });
      queue.markFreshlyChecked();
      if (access.kind === 'open') queue.pace.setCrawlDelay(access.rules.crawlDelayMs);
    });
  }

  private accessFrom(answer: RobotsAnswer, origin: string): OriginAccess {
    const { ignoreRobots, sitemaps } = this.settings;
    const now = this.clock.now();
    if (answer.kind === 'failure' && !ignoreRobots) {
      const { code, message } = answer.failure;
      const failure = { code, message: code === 'protocol' ? `Its robots.txt cannot be read: ${message}` : message };
      return {
        kind: 'unreachable',
        failure,
        attempts: answer.attempts,
        expiresAt: now + FAILURE_LASTS_MS,
        usedAt: now,
      };
    }
    const found = answer.kind === 'rules' ? answer : { rules: ALLOW_ALL, url: origin };
    const named = sitemaps ? found.rules.sitemaps.flatMap((text) => crawlableUrl(text, found.url) ?? []) : [];
    return {
      kind: 'open',
      rules: ignoreRobots ? ALLOW_ALL : found.rules,
      expiresAt: now + RULES_LAST_MS,
      unqueuedSitemaps: sitemaps && named.length === 0 ? [`${origin}/sitemap.xml`] : named,
    };
  }
}
