// Whether a URL's last failure is its own or its host's. An outage never costs a page its record: the host is parked,
// and its URLs stay pending. A host outside the scope is not waited for: it is closed, and its URLs are recorded as such.
import type { Clock } from '../../base/clock.js';
import { SharedCalls } from '../../base/shared-calls.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { type Answer, faultIn, freeBodies } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import type { Failure } from '../../policy/failure.js';
import { originOf, withoutRoute } from '../../policy/identity.js';
import { isGatewayError, isNetworkError, isRefusal } from '../../policy/retry.js';
import { isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { HostKind } from './host-kinds.js';
import type { NetworkProbe } from './network-probe.js';
import type { RobotsAnswer, RobotsFiles } from './robots/robots-file.js';
import type { TimedAnswer, Traffic } from './traffic.js';

/** A run of failures that is this long, and is not all one URL's, suggests that the whole host is failing. */
const SUSPICIOUS_RUN = { requests: 4, urls: 2 };
/** After a run this long an outside host is given up, or its back-off would hold the crawl for hours. */
const HOPELESS_RUN = { requests: 8, urls: 3 };
const CLOSED_MS = 600_000;

/** `passed` means that the host is up now, but may have been down through all the URL's tries. One more will tell. */
export type Blame = 'url' | 'host' | 'passed';

/** A host's requests that have failed in a row, and the last page that it served before them. */
interface FailureRun {
  requests: number;
  urls: Set<string>;
  lastGoodPage: string | undefined;
}

/** A captive portal shows itself as a bad certificate, so that too may be an outage. */
const isSilence = ({ code }: Failure): boolean => isNetworkError(code) || code === 'tls';

export const mayBeOutage = (answer: Answer): boolean =>
  answer.kind === 'failure' ? isSilence(answer) : isGatewayError(answer.status);

const reaches = (run: FailureRun, least: typeof SUSPICIOUS_RUN): boolean =>
  run.requests >= least.requests && run.urls.size >= least.urls;

const statusRequest = (url: string): Request => ({
  url: withoutRoute(url),
  headers: [['Cache-Control', 'no-cache']],
  bodyUse: () => 'skip',
});

export class Outages {
  /** Many URLs fail together, and one probe of their origin serves them all. */
  private readonly probes = new SharedCalls<boolean>();
  private readonly runs = new WeakMap<HostQueue, FailureRun>();

  constructor(
    private readonly frontier: Pick<Frontier, 'park' | 'paceChanged'>,
    private readonly traffic: Traffic,
    private readonly robots: RobotsFiles,
    private readonly network: NetworkProbe,
    private readonly obeysRobots: boolean,
    private readonly clock: Clock,
  ) {}

  /** For the answer to each try at a URL. */
  noteTry(queue: HostQueue, url: QueuedUrl, answer: Answer, hostKind: HostKind): void {
    const run = this.runOf(queue);
    const status = answer.kind === 'response' ? answer.status : undefined;
    if (!mayBeOutage(answer) && !(status !== undefined && isRefusal(status))) {
      run.requests = 0;
      if (run.urls.size > 0) run.urls.clear();
      if (url.role === 'page' && !url.request && isSuccess(status)) run.lastGoodPage = url.url;
      return;
    }
    run.requests++;
    if (run.urls.size < HOPELESS_RUN.urls) run.urls.add(url.id);
    // A silence may be the user's own network's, which `blame` finds out.
    if (hostKind === 'outside' && status !== undefined && reaches(run, HOPELESS_RUN))
      this.close(queue, `it answered ${status} again and again`, status);
  }

  /** For a URL whose last try `mayBeOutage`. If the host is to blame, it is parked. */
  async blame(queue: HostQueue, url: QueuedUrl, last: TimedAnswer, hostKind: HostKind): Promise<Blame> {
    if (queue.pace.isParked) return 'host';
    if (hostKind === 'outside') return this.blameOutside(queue, last);
    const { answer, startedAt } = last;
    const origin = originOf(url.url);
    if (answer.kind === 'failure' && !queue.answered.includes(origin)) {
      const silence = { kind: 'failure', failure: answer, attempts: 1, startedAt } as const;
      return (await this.parkIfDown(queue, origin, silence, hostKind)) ? 'host' : 'url';
    }
    const run = this.runOf(queue);
    const isWidespread = reaches(run, SUSPICIOUS_RUN);
    const mayHavePassed = url.tries > 0 && (isWidespread || (answer.kind === 'response' && run.requests > url.tries));
    const probe = (): Promise<boolean> => this.parkIfProbesFail(queue, url, isWidespread);
    if (await this.probes.run(origin, () => this.traffic.whileProbing(queue, probe))) return 'host';
    return mayHavePassed ? 'passed' : 'url';
  }

  /** Judges by what the origin's robots.txt answered, and returns true if the host is now parked. */
  async parkIfDown(queue: HostQueue, origin: string, answer: RobotsAnswer, hostKind: HostKind): Promise<boolean> {
    const cause = await this.causeToPark(queue, origin, answer, hostKind);
    if (cause !== undefined) this.frontier.park(queue, cause);
    return cause !== undefined;
  }

  private async blameOutside(queue: HostQueue, { answer, startedAt }: TimedAnswer): Promise<Blame> {
    if (answer.kind === 'response') return 'url';
    if (await this.network.isDown(queue, startedAt)) {
      this.frontier.park(queue, `no host answers: ${answer.message}`);
      return 'host';
    }
    if (reaches(this.runOf(queue), HOPELESS_RUN)) this.close(queue, `it stopped answering: ${answer.message}`);
    return 'url';
  }

  /**
   * Asks for robots.txt and, if that leaves a doubt, for a page that has worked. A gateway may serve robots.txt from its
   * cache while the site behind it is down.
   */
  private async parkIfProbesFail(queue: HostQueue, url: QueuedUrl, isWidespread: boolean): Promise<boolean> {
    const origin = originOf(url.url);
    const robots = await this.robots.get(queue, origin, 0, 'inside');
    if (await this.parkIfDown(queue, origin, robots, 'inside')) return true;
    let fault = robots.kind === 'refusal' && isGatewayError(robots.status) ? `status ${robots.status}` : undefined;
    const goodPage = [this.runOf(queue).lastGoodPage, url.via].find((page) => page && originOf(page) === origin);
    if (goodPage !== undefined && (isWidespread || fault !== undefined)) {
      const { answer } = await this.traffic.probe(queue, statusRequest(goodPage), 'inside');
      freeBodies(answer);
      fault = mayBeOutage(answer) ? faultIn(answer) : undefined;
    }
    if (fault !== undefined) this.frontier.park(queue, `every request fails: ${fault}`);
    return fault !== undefined;
  }

  private async causeToPark(
    queue: HostQueue,
    origin: string,
    answer: RobotsAnswer,
    hostKind: HostKind,
  ): Promise<string | undefined> {
    if (answer.kind === 'rules' || hostKind === 'local') return undefined;
    const needsRules = this.obeysRobots && hostKind === 'inside';
    if (answer.kind === 'refusal') return needsRules ? `${origin}/robots.txt answers ${answer.status}` : undefined;
    const { failure, startedAt } = answer;
    const hasAnswered = hostKind === 'inside' && queue.answered.includes(origin);
    if (!isSilence(failure))
      return needsRules && hasAnswered ? `${origin}/robots.txt cannot be read: ${failure.message}` : undefined;
    if (hasAnswered) return `it stopped answering: ${failure.message}`;
    return (await this.network.isDown(queue, startedAt)) ? `no host answers: ${failure.message}` : undefined;
  }

  private close(queue: HostQueue, cause: string, status?: number): void {
    const now = this.clock.now();
    if (queue.pace.closure(now)) return;
    queue.pace.close({ until: now + CLOSED_MS, cause, status, allowsRetries: true });
    this.frontier.paceChanged(queue);
  }

  private runOf(queue: HostQueue): FailureRun {
    let run = this.runs.get(queue);
    if (!run) {
      run = { requests: 0, urls: new Set(), lastGoodPage: undefined };
      this.runs.set(queue, run);
    }
    return run;
  }
}
