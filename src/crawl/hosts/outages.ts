// Whether a host is down. An outage never costs a page its record: the host is parked, and its URLs stay pending. A host
// outside the scope is not waited for: it is closed, and its URLs are recorded as such.
import type { Clock } from '../../base/clock.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { type Answer, faultIn, freeBodies } from '../../load/answer.js';
import type { Request } from '../../load/requester.js';
import type { Session } from '../../load/session/login-session.js';
import type { Settings } from '../../options/settings.js';
import type { Failure } from '../../policy/failure.js';
import { originOf, withoutRoute } from '../../policy/identity.js';
import { isGatewayError, isOverloaded, retryWaitMs } from '../../policy/retry.js';
import { LOGGED_OUT, isDenial } from '../../policy/verdict.js';
import { isSuccess } from '../../record.js';
import type { HostKind } from './host-kinds.js';
import type { NetworkProbe } from './network-probe.js';
import type { RobotsAnswer, RobotsFiles } from './robots/robots-file.js';
import type { TimedAnswer, Traffic } from './traffic.js';
import { Watch, type Witness, isRefused, isSilence, mayBeOutage, mayPass, showsForm } from './watch.js';

/** After a run this long an outside host is given up, or its back-off would hold the crawl for hours. */
const HOPELESS_RUN = { requests: 8, urls: 3 };
const CLOSED_MS = 600_000;
/** So that a host is not parked for one stray error or a rate limit. */
const MAX_RETRIES_OF_TEST = 2;

interface Fault {
  /** For people. */
  cause: string;
  /** A new session may mend it. */
  isOfSession: boolean;
}

/** Whether a session that has ended could have caused this answer. */
export function isSessionSign({ answer, verdict, session }: TimedAnswer): boolean {
  if (session === undefined || answer.kind === 'failure') return false;
  return verdict.kind === 'refusal' ? verdict.sign !== 'status' || isDenial(answer.status) : verdict === LOGGED_OUT;
}

function faultOf(tried: TimedAnswer): Fault {
  const { answer, verdict } = tried;
  if (!isSessionSign(tried)) {
    const fault = verdict.kind === 'stand-in' ? verdict.message : faultIn(answer);
    return { cause: `it now refuses a page that it gave before: ${fault}`, isOfSession: false };
  }
  const sign = showsForm(tried) ? 'a password form' : verdict === LOGGED_OUT ? 'what strangers get' : faultIn(answer);
  const cure = 'If the session has ended, continue with new --cookies, --header or --login-field';
  return { cause: `a page that it gave before now gives ${sign}. ${cure}`, isOfSession: true };
}

/** A page may always have had a password form, or have led on to the log-in page. */
const mayBeAsItWas = ({ answer, verdict }: TimedAnswer): boolean =>
  verdict.kind === 'refusal' && answer.kind === 'response' && isSuccess(answer.status);

const statusRequest = (url: string): Request => ({
  url: withoutRoute(url),
  headers: [['Cache-Control', 'no-cache']],
  bodyUse: () => 'skip',
});

export class Outages {
  private readonly watches = new WeakMap<HostQueue, Map<string, Watch>>();
  private readonly obeysRobots: boolean;

  constructor(
    private readonly frontier: Pick<Frontier, 'park' | 'paceChanged'>,
    private readonly traffic: Traffic,
    private readonly robots: RobotsFiles,
    private readonly network: NetworkProbe,
    private readonly session: Session | undefined,
    private readonly settings: Pick<Settings, 'ignoreRobots' | 'retries'>,
    private readonly clock: Clock,
  ) {
    this.obeysRobots = !settings.ignoreRobots;
  }

  watchOf(queue: HostQueue, url: string): Watch {
    const origin = originOf(url);
    let watches = this.watches.get(queue);
    if (!watches) this.watches.set(queue, (watches = new Map<string, Watch>()));
    if (!watches.has(origin)) watches.set(origin, new Watch(queue, origin));
    return watches.get(origin)!;
  }

  /** Requests pages that have worked, and returns undefined if they still do. Nothing records or archives them. */
  async faultOfPages(queue: HostQueue, witnesses: Witness[]): Promise<Fault | undefined> {
    const retries = queue.pace.isParked ? 0 : Math.min(this.settings.retries, MAX_RETRIES_OF_TEST);
    for (const { url, isKnown } of witnesses) {
      for (let tries = 0, notBefore = 0; ; notBefore = this.clock.now() + retryWaitMs(++tries)) {
        const tried = await this.traffic.probe(queue, statusRequest(url), 'inside', notBefore);
        freeBodies(tried.answer);
        if (!isRefused(tried) || (!isKnown && mayBeAsItWas(tried))) break;
        if (!mayPass(tried) || tries >= retries) return faultOf(tried);
      }
    }
    return undefined;
  }

  /** For a parked host that is due: parks it again, and returns true, if its last page is still refused. */
  async isStillRefused(queue: HostQueue, origin: string): Promise<boolean> {
    const url = queue.lastPage;
    if (url === undefined || originOf(url) !== origin) return false;
    const fault = await this.faultOfPages(queue, [{ url, isKnown: true }]);
    if (!fault) queue.pace.noteUp();
    if (!fault || (fault.isOfSession && this.session?.mayRenew)) return false;
    this.frontier.park(queue, fault.cause);
    return true;
  }

  /** For an answer that `mayBeOutage`, where robots.txt has to stand for the host's pages. */
  async parkIfSilent(queue: HostQueue, origin: string, { answer, startedAt }: TimedAnswer): Promise<void> {
    const robots: RobotsAnswer =
      answer.kind === 'failure' && !queue.answered.includes(origin)
        ? { kind: 'failure', failure: answer, attempts: 1, startedAt }
        : await this.robots.get(queue, origin, 0, 'inside');
    if (await this.parkIfDown(queue, origin, robots, 'inside')) return;
    if (robots.kind === 'refusal' && isGatewayError(robots.status))
      this.frontier.park(queue, `every request fails: status ${robots.status}`);
  }

  /** For each answer of a host outside the scope. A silence may be the user's own network's, so that does not count. */
  closeIfHopeless(watch: Watch, answer: Answer): void {
    if (answer.kind === 'failure') return;
    const { status } = answer;
    if (!isOverloaded(status) && !mayBeOutage(answer)) watch.endRun();
    else if (watch.hasRun(HOPELESS_RUN)) this.close(watch.queue, `it answered ${status} again and again`, status);
  }

  /** For the last try at a URL outside the scope. Returns true if its host is parked, because no host answers. */
  async parkIfOffline(watch: Watch, failure: Failure, startedAt: number): Promise<boolean> {
    const { queue } = watch;
    if (!isSilence(failure)) return false;
    if (queue.pace.isParked) return true;
    if (await this.network.isDown(queue, startedAt)) this.frontier.park(queue, `no host answers: ${failure.message}`);
    else if (watch.hasRun(HOPELESS_RUN)) this.close(queue, `it stopped answering: ${failure.message}`);
    return queue.pace.isParked;
  }

  /** Judges by what the origin's robots.txt answered, and returns true if the host is now parked. */
  async parkIfDown(queue: HostQueue, origin: string, answer: RobotsAnswer, hostKind: HostKind): Promise<boolean> {
    const cause = await this.causeToPark(queue, origin, answer, hostKind);
    if (cause !== undefined) this.frontier.park(queue, cause);
    return cause !== undefined;
  }

  private async causeToPark(
    queue: HostQueue,
    origin: string,
    answer: RobotsAnswer,
    hostKind: HostKind,
  ): Promise<string | undefined> {
    if (answer.kind === 'rules' || hostKind === 'local') return undefined;
    const needsRules = this.obeysRobots && hostKind === 'inside';
    if (answer.kind === 'refusal')
      return needsRules ? (answer.botCheck ?? `${origin}/robots.txt answers ${answer.status}`) : undefined;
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
}
