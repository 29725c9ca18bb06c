// Getting one origin's robots.txt, through redirects and retries, at its host's pace (RFC 9309 §2.3.1).
import type { Response } from '../../fetch/exchange.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { isSuccess } from '../../record.js';
import type { Failure } from '../../policy/failure.js';
import { isNetworkError, retryWaitMs } from '../../policy/retry.js';
import { ALLOW_ALL, ROBOTS_MAX_BYTES, type RobotsRules, parseRobots } from '../../policy/robots.js';
import { redirectIn } from '../visit/outcome.js';
import type { Request } from './requester.js';
import { type Traffic, freeBodies } from './traffic.js';

/** The RFC asks for at least five. */
const MAX_HOPS = 10;

export type RobotsAnswer =
  | { kind: 'rules'; rules: RobotsRules; url: string }
  | { kind: 'refusal'; status: number }
  | { kind: 'failure'; failure: Failure; attempts: number; startedAt: number };

export interface RobotsErrand {
  traffic: Traffic;
  agent: string;
  /** Absent unless the crawl keeps an archive. */
  archive: ((url: string, startedAt: number, response: Response) => Promise<void>) | undefined;
}

/** One byte more than is read lets the parser see that the last line was cut. */
export const robotsRequest = (url: string, keepWire = false): Request => ({
  url,
  bodyUse: () => ({ prefixBytes: ROBOTS_MAX_BYTES + 1 }),
  maxBytes: Infinity,
  keepWire,
});

export async function askForRobots(
  errand: RobotsErrand,
  queue: HostQueue,
  origin: string,
  retries: number,
): Promise<RobotsAnswer> {
  const { traffic, agent, archive } = errand;
  let url = `${origin}/robots.txt`;
  for (let hops = 0, failedTries = 0, notBefore = 0; ;) {
    const { result, startedAt } = await traffic.request(queue, robotsRequest(url, archive !== undefined), notBefore);
    try {
      const isPassing =
        result.kind === 'failure' ? isNetworkError(result.code) : result.status === 429 || result.status >= 500;
      if (isPassing && failedTries < retries) {
        notBefore = Date.now() + retryWaitMs(++failedTries);
        continue;
      }
      if (result.kind === 'failure') {
        // A redirect that may not be followed is like one too many: the file is unavailable, not unreachable.
        if (hops > 0 && result.code === 'private-address') return { kind: 'rules', rules: ALLOW_ALL, url };
        const { code, message } = result;
        return { kind: 'failure', failure: { code, message }, attempts: failedTries + 1, startedAt };
      }
      const { status, body } = result;
      await archive?.(url, startedAt, result);
      if (isPassing) return { kind: 'refusal', status };
      if (isSuccess(status) && body) return { kind: 'rules', rules: parseRobots(await body.read(), agent), url };
      const next = redirectIn(result, url);
      if (next === undefined || ++hops > MAX_HOPS) return { kind: 'rules', rules: ALLOW_ALL, url };
      url = next;
    } finally {
      freeBodies(result);
    }
  }
}
