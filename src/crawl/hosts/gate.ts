// Whether an origin may be crawled: its robots.txt, and whether a silence is one URL's fault or an outage.
// An outage never costs a URL its record: the host is parked instead.
import { BoundedCache } from '../../bounded-cache.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import type { Failure } from '../../policy/failure.js';
import { crawlableUrl, pathOf } from '../../policy/identity.js';
import { isNetworkError } from '../../policy/retry.js';
import { ALLOW_ALL, type RobotsRules } from '../../policy/robots.js';
import type { Settings } from '../../policy/settings.js';
import type { QueuedUrl } from '../../store/lease.js';
import { type RobotsAnswer, type RobotsErrand, askForRobots } from './robots-file.js';
import { SharedProbes, type Witnesses } from './network-check.js';

/** RFC 9309 §2.4. */
const RULES_LAST_MS = 24 * 3_600_000;
const FAILURE_LASTS_MS = 600_000;
/** URLs that the user asks for again share a failure only with those that came with them. */
const SAME_RUSH_MS = 1000;
const CACHE_BYTES = 48_000_000;
const ENTRY_BYTES = 800;
/** Rules up to this size stay with their queue for as long as it is in memory. */
const LIGHT_BYTES = 8000;

/** How an origin stands: open under some rules, or so unreachable that its URLs fail without a request. */
export type Standing =
  | { rules: RobotsRules; expiresAt: number; /** Those not yet handed to the store. */ sitemaps: string[] }
  | { failure: Failure; attempts: number; expiresAt: number; usedAt: number };

const ALWAYS_OPEN: Standing = { rules: ALLOW_ALL, expiresAt: Infinity, sitemaps: [] };

const weigh = (standing: Standing): number => ENTRY_BYTES + ('rules' in standing ? standing.rules.weightBytes : 0);

/** Why the URL gets its record without a request, if it does. */
export function refusalOf(standing: Standing, url: string): Failure | undefined {
  if ('failure' in standing) return standing.failure;
  const rule = standing.rules.forbids(pathOf(url));
  return rule === undefined ? undefined : { code: 'robots', message: `robots.txt has "${rule}".` };
}

/** A captive portal shows itself as a bad certificate, so that too may be an outage. */
export const mayBeOutage = ({ code }: Failure): boolean => isNetworkError(code) || code === 'tls';

export class Gate {
  private readonly standings = new BoundedCache<Standing>(CACHE_BYTES, weigh);
  /** What a queue learnt last. The cache may forget that before the host's delay has passed, and then no URL would ever start. */
  private readonly pinned = new WeakMap<HostQueue, { origin: string; standing: Standing }>();
  private readonly probes = new SharedProbes();

  constructor(
    private readonly settings: Settings,
    private readonly errand: RobotsErrand,
    private readonly witnesses: Witnesses,
  ) {}

  /** For a URL that is about to start. Nothing if `learn` must come first. */
  standingFor(queue: HostQueue, url: QueuedUrl, origin: string, now: number): Standing | undefined {
    if (queue.pace.parkedFor !== undefined) return undefined;
    if (this.settings.ignoreRobots && !this.settings.sitemaps) return ALWAYS_OPEN;
    const pin = this.pinned.get(queue);
    const isFresh = queue.hasJustLearnt && pin?.origin === origin;
    const standing = pin?.origin === origin ? pin.standing : this.standings.get(origin);
    if (!standing || (!isFresh && standing.expiresAt <= now)) return undefined;
    if ('failure' in standing) {
      if (!isFresh && (url.replaces || url.trail?.seed) && now - standing.usedAt > SAME_RUSH_MS) return undefined;
      standing.usedAt = now;
    }
    if (isFresh && weigh(standing) > LIGHT_BYTES) this.pinned.delete(queue);
    queue.hasJustLearnt = false;
    return standing;
  }

  /** Ends with a standing for the origin, or with its host parked. A host that is parked already gets one try. */
  learn(queue: HostQueue, origin: string): Promise<void> {
    return this.errand.traffic.errand(queue, async () => {
      const retries = queue.pace.parkedFor === undefined ? this.settings.retries : 0;
      const answer = await askForRobots(this.errand, queue, origin, retries);
      if (await this.parksFor(answer, queue, origin)) return;
      queue.pace.unpark();
      const standing = this.standingFrom(answer, origin);
      this.standings.set(origin, standing);
      this.pinned.set(queue, { origin, standing });
      queue.hasJustLearnt = true;
      if ('rules' in standing) queue.pace.crawlDelayMs = standing.rules.crawlDelayMs;
    });
  }

  /** After a URL's last try has ended in silence: whether its host is down, and now parked. */
  async isOutage(queue: HostQueue, origin: string, failure: Failure, startedAt: number): Promise<boolean> {
    if (queue.pace.parkedFor !== undefined) return true;
    if (!queue.answered.includes(origin))
      return this.parksFor({ kind: 'failure', failure, attempts: 1, startedAt }, queue, origin);
    return this.probes.run(origin, () =>
      this.errand.traffic.errand(queue, async () =>
        this.parksFor(await askForRobots(this.errand, queue, origin, 0), queue, origin),
      ),
    );
  }

  private async parksFor(answer: RobotsAnswer, queue: HostQueue, origin: string): Promise<boolean> {
    const cause = await this.causeToPark(answer, queue, origin);
    if (cause !== undefined) this.errand.traffic.park(queue, cause);
    return cause !== undefined;
  }

  private async causeToPark(answer: RobotsAnswer, queue: HostQueue, origin: string): Promise<string | undefined> {
    const obeys = !this.settings.ignoreRobots;
    if (answer.kind === 'rules') return undefined;
    if (answer.kind === 'refusal') return obeys ? `${origin}/robots.txt answers ${answer.status}` : undefined;
    const { failure, startedAt } = answer;
    const hasAnswered = queue.answered.includes(origin);
    if (!mayBeOutage(failure))
      return obeys && hasAnswered ? `${origin}/robots.txt cannot be read: ${failure.message}` : undefined;
    if (hasAnswered) return `it stopped answering: ${failure.message}`;
    return (await this.witnesses.areAllDown(queue, startedAt)) ? `no host answers: ${failure.message}` : undefined;
  }

  private standingFrom(answer: RobotsAnswer, origin: string): Standing {
    const { ignoreRobots, sitemaps } = this.settings;
    const now = Date.now();
    if (answer.kind === 'failure' && !ignoreRobots) {
      const { code, message } = answer.failure;
      const failure = { code, message: code === 'protocol' ? `Its robots.txt cannot be read: ${message}` : message };
      return { failure, attempts: answer.attempts, expiresAt: now + FAILURE_LASTS_MS, usedAt: now };
    }
    const found = answer.kind === 'rules' ? answer : { rules: ALLOW_ALL, url: origin };
    const named = sitemaps ? found.rules.sitemaps.flatMap((text) => crawlableUrl(text, found.url) ?? []) : [];
    return {
      rules: ignoreRobots ? ALLOW_ALL : found.rules,
      expiresAt: now + RULES_LAST_MS,
      sitemaps: sitemaps && named.length === 0 ? [`${origin}/sitemap.xml`] : named,
    };
  }
}
