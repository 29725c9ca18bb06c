// Getting one origin's robots.txt, through redirects and retries, at its host's pace (RFC 9309 §2.3.1).
import type { Clock } from '../../../base/clock.js';
import type { Response } from '../../../fetch/exchange.js';
import type { HostQueue } from '../../../frontier/host-queue.js';
import { type Answer, freeBodies, redirectIn } from '../../../load/answer.js';
import type { Request } from '../../../load/requester.js';
import type { Failure } from '../../../policy/failure.js';
import { isNetworkError, retryWaitMs } from '../../../policy/retry.js';
import { ALLOW_ALL, ROBOTS_MAX_BYTES, type RobotsRules, parseRobots } from '../../../policy/robots.js';
import { isSuccess } from '../../../record.js';
import type { HostKind } from '../host-kinds.js';
import type { Traffic } from '../traffic.js';

/** The RFC asks for at least five. */
const MAX_HOPS = 10;

export type RobotsAnswer =
  | { kind: 'rules'; rules: RobotsRules; url: string }
  | { kind: 'refusal'; status: number; botCheck: string | undefined; attempts: number }
  | { kind: 'failure'; failure: Failure; attempts: number; startedAt: number };

export type ArchiveRobots = (url: string, startedAt: number, response: Response) => Promise<void>;

/** One byte more than is read lets the parser see that the last line was cut. */
export const robotsRequest = (url: string, keepWire = false): Request => ({
  url,
  bodyUse: () => ({ prefixBytes: ROBOTS_MAX_BYTES + 1 }),
  maxBytes: Infinity,
  keepWire,
});

const isWorthRetrying = (answer: Answer): boolean =>
  answer.kind === 'failure' ? isNetworkError(answer.code) : answer.status === 429 || answer.status >= 500;

export class RobotsFiles {
  /** `archive` is absent unless the crawl keeps an archive. */
  constructor(
    private readonly traffic: Traffic,
    private readonly clock: Clock,
    private readonly agent: string,
    private readonly archive: ArchiveRobots | undefined,
  ) {}

  async get(queue: HostQueue, origin: string, retries: number, hostKind: HostKind): Promise<RobotsAnswer> {
    let url = `${origin}/robots.txt`;
    let hops = 0;
    let failedTries = 0;
    let notBefore = 0;
    for (;;) {
      const request = robotsRequest(url, this.archive !== undefined);
      const { answer, verdict, startedAt } = await this.traffic.probe(queue, request, hostKind, notBefore);
      try {
        // A bot check's 503 is no outage. It hides the file, as the 403 of the same check does (RFC 9309 §2.3.1.3).
        const botCheck = verdict.kind === 'stand-in' ? verdict.message : undefined;
        if (botCheck !== undefined && hostKind === 'outside' && answer.kind === 'response' && answer.status === 503)
          return { kind: 'rules', rules: ALLOW_ALL, url };
        const mayRetry = failedTries < retries && hostKind !== 'local' && !queue.pace.closure(startedAt);
        if (isWorthRetrying(answer) && mayRetry) {
          failedTries++;
          notBefore = this.clock.now() + retryWaitMs(failedTries);
          continue;
        }
        if (answer.kind === 'failure') {
          // A redirect that may not be followed is like one too many: the file is unavailable, not unreachable.
          const isUnavailable = answer.code === 'not-archived' || (hops > 0 && answer.code === 'private-address');
          if (isUnavailable) return { kind: 'rules', rules: ALLOW_ALL, url };
          const { code, message } = answer;
          return { kind: 'failure', failure: { code, message }, attempts: failedTries + 1, startedAt };
        }
        const { status, body } = answer;
        await this.archive?.(url, startedAt, answer);
        if (isWorthRetrying(answer)) return { kind: 'refusal', status, botCheck, attempts: failedTries + 1 };
        if (isSuccess(status) && body) return { kind: 'rules', rules: parseRobots(await body.read(), this.agent), url };
        const next = redirectIn(answer, url);
        hops++;
        if (next === undefined || hops > MAX_HOPS) return { kind: 'rules', rules: ALLOW_ALL, url };
        url = next;
      } finally {
        freeBodies(answer);
      }
    }
  }
}
