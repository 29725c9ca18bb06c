// Whether an origin may be crawled: its robots.txt, and whether a silence is one URL's fault or an outage.
// An outage never costs a URL its record: the host is parked instead.
import { BoundedCache } from '../bounded-cache.js';
import type { Frontier } from '../frontier/frontier.js';
import type { HostQueue } from '../frontier/host-queue.js';
import type { Failure } from '../policy/failure.js';
import { crawlableUrl, hostOf } from '../policy/identity.js';
import { isNetworkError } from '../policy/retry.js';
import { ALLOW_ALL, type RobotsRules } from '../policy/robots.js';
import type { Settings } from '../policy/settings.js';
import type { Requester } from './requester.js';
import { type RobotsAnswer, type RobotsErrand, askForRobots, robotsRequest } from './robots-file.js';
import { type Traffic, freeBodies, unlessAborted } from './traffic.js';

/** RFC 9309 §2.4. */
const RULES_LAST_MS = 24 * 3_600_000;
const FAILURE_LASTS_MS = 600_000;
const CACHE_BYTES = 32_000_000;
const ENTRY_BYTES = 800;

/** How an origin stands: open under some rules, or so unreachable that its URLs fail without a request. */
export type Standing =
  | { rules: RobotsRules; expiresAt: number; /** Those not yet handed to the store. */ sitemaps: string[] }
  | { failure: Failure; attempts: number; expiresAt: number };

const ALWAYS_OPEN: Standing = { rules: ALLOW_ALL, expiresAt: Infinity, sitemaps: [] };

/** A captive portal shows itself as a bad certificate, so that too may be an outage. */
export const mayBeOutage = ({ code }: Failure): boolean => isNetworkError(code) || code === 'tls';

export class Gate {
  private readonly standings = new BoundedCache<Standing>(
    CACHE_BYTES,
    (standing) => ENTRY_BYTES + ('rules' in standing ? standing.rules.weightBytes : 0),
  );
  private readonly probes = new Map<string, Promise<boolean>>();
  private readonly traffic: Traffic;

  constructor(
    private readonly settings: Settings,
    private readonly errand: RobotsErrand,
    private readonly frontier: Frontier,
    private readonly requester: Requester,
  ) {
    this.traffic = errand.traffic;
  }

  /** Nothing if `learn` must come first. */
  standingOf(queue: HostQueue, origin: string, now: number): Standing | undefined {
    if (queue.pace.parkedFor !== undefined) return undefined;
    if (this.settings.ignoreRobots && !this.settings.sitemaps) return ALWAYS_OPEN;
    const standing = this.standings.get(origin);
    return standing && standing.expiresAt > now ? standing : undefined;
  }

  /** Ends with a standing for the origin, or with its host parked. A host that is parked already gets one try. */
  learn(queue: HostQueue, origin: string): Promise<void> {
    return this.traffic.errand(queue, async () => {
      const retries = queue.pace.parkedFor === undefined ? this.settings.retries : 0;
      const answer = await askForRobots(this.errand, queue, origin, retries);
      if (await this.parksFor(answer, queue, origin)) return;
      queue.pace.unpark();
      const standing = this.standingFrom(answer, origin);
      this.standings.set(origin, standing);
      if ('rules' in standing) queue.pace.crawlDelayMs = standing.rules.crawlDelayMs;
    });
  }

  /** After a URL's last try has ended in silence: whether its host is down, and now parked. */
  async isOutage(queue: HostQueue, origin: string, failure: Failure, startedAt: number): Promise<boolean> {
    if (queue.pace.parkedFor !== undefined) return true;
    if (!queue.answered.includes(origin))
      return this.parksFor({ kind: 'failure', failure, attempts: 1, startedAt }, queue, origin);
    return this.shared(`outage ${origin}`, () =>
      this.traffic.errand(queue, async () =>
        this.parksFor(await askForRobots(this.errand, queue, origin, 0), queue, origin),
      ),
    );
  }

  private async parksFor(answer: RobotsAnswer, queue: HostQueue, origin: string): Promise<boolean> {
    let cause: string | undefined;
    if (answer.kind === 'refusal' && !this.settings.ignoreRobots) cause = `robots.txt answers ${answer.status}`;
    if (answer.kind === 'failure' && mayBeOutage(answer.failure)) {
      if (queue.answered.includes(origin)) cause = `it stopped answering: ${answer.failure.message}`;
      else if (await this.othersAreDown(queue, answer.startedAt)) cause = `no host answers: ${answer.failure.message}`;
    }
    if (cause !== undefined) this.traffic.park(queue, cause);
    return cause !== undefined;
  }

  private standingFrom(answer: RobotsAnswer, origin: string): Standing {
    const { ignoreRobots, sitemaps } = this.settings;
    if (answer.kind === 'failure' && !ignoreRobots) {
      return { failure: answer.failure, attempts: answer.attempts, expiresAt: Date.now() + FAILURE_LASTS_MS };
    }
    const found = answer.kind === 'rules' ? answer : { rules: ALLOW_ALL, url: origin };
    const named = sitemaps ? found.rules.sitemaps.flatMap((text) => crawlableUrl(text, found.url) ?? []) : [];
    return {
      rules: ignoreRobots ? ALLOW_ALL : found.rules,
      expiresAt: Date.now() + RULES_LAST_MS,
      sitemaps: sitemaps && named.length === 0 ? [`${origin}/sitemap.xml`] : named,
    };
  }

  /** Whether some origins have answered before and none does now, as when the user's own network is down. */
  private async othersAreDown(queue: HostQueue, since: number): Promise<boolean> {
    const witnesses = [...new Set([...queue.answered.slice(0, 1), ...this.traffic.witnesses])];
    for (const origin of witnesses) {
      if (this.traffic.lastAnswerAt > since || (await this.shared(`answers ${origin}`, () => this.answers(origin))))
        return false;
    }
    return witnesses.length > 0;
  }

  private async answers(origin: string): Promise<boolean> {
    const request = robotsRequest(`${origin}/robots.txt`);
    const queue = this.frontier.queues.get(hostOf(request.url));
    const result = queue
      ? (await this.traffic.errand(queue, () => this.traffic.request(queue, request))).result
      : await this.requester.send(request).then(unlessAborted);
    freeBodies(result);
    if (result.kind === 'response') this.traffic.lastAnswerAt = Date.now();
    return result.kind === 'response';
  }

  /** Many URLs fail together, and one probe serves them all. */
  private shared(name: string, probe: () => Promise<boolean>): Promise<boolean> {
    let running = this.probes.get(name);
    if (!running) this.probes.set(name, (running = probe().finally(() => this.probes.delete(name))));
    return running;
  }
}
