// Whether a silence is one URL's fault or an outage. An outage never costs a URL its record: its host is parked instead.
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import type { Failure } from '../../policy/failure.js';
import { isNetworkError } from '../../policy/retry.js';
import type { NetworkCheck } from './network-check.js';
import type { RobotsAnswer, RobotsFiles } from './robots-file.js';
import { SharedCalls } from './shared-calls.js';
import type { Traffic } from './traffic.js';

/** A captive portal shows itself as a bad certificate, so that too may be an outage. */
export const mayBeOutage = ({ code }: Failure): boolean => isNetworkError(code) || code === 'tls';

export class Outages {
  /** Many URLs fail together, and one probe of their origin serves them all. */
  private readonly probes = new SharedCalls<boolean>();

  constructor(
    private readonly frontier: Pick<Frontier, 'park'>,
    private readonly traffic: Traffic,
    private readonly robots: RobotsFiles,
    private readonly network: NetworkCheck,
    private readonly obeysRobots: boolean,
  ) {}

  /** For a URL whose last try has ended in silence. Returns true if its host is down, and so is now parked. */
  async isOutage(queue: HostQueue, origin: string, failure: Failure, startedAt: number): Promise<boolean> {
    if (queue.pace.isParked) return true;
    if (!queue.answered.includes(origin))
      return this.parkIfDown(queue, origin, { kind: 'failure', failure, attempts: 1, startedAt });
    return this.probes.run(origin, () =>
      this.traffic.check(queue, async () => this.parkIfDown(queue, origin, await this.robots.get(queue, origin, 0))),
    );
  }

  /** Judges by what the origin's robots.txt answered, and returns true if the host is now parked. */
  async parkIfDown(queue: HostQueue, origin: string, answer: RobotsAnswer): Promise<boolean> {
    const cause = await this.causeToPark(queue, origin, answer);
    if (cause !== undefined) this.frontier.park(queue, cause);
    return cause !== undefined;
  }

  private async causeToPark(queue: HostQueue, origin: string, answer: RobotsAnswer): Promise<string | undefined> {
    const { obeysRobots } = this;
    if (answer.kind === 'rules') return undefined;
    if (answer.kind === 'refusal') return obeysRobots ? `${origin}/robots.txt answers ${answer.status}` : undefined;
    const { failure, startedAt } = answer;
    const hasAnswered = queue.answered.includes(origin);
    if (!mayBeOutage(failure))
      return obeysRobots && hasAnswered ? `${origin}/robots.txt cannot be read: ${failure.message}` : undefined;
    if (hasAnswered) return `it stopped answering: ${failure.message}`;
    return (await this.network.isDown(queue, startedAt)) ? `no host answers: ${failure.message}` : undefined;
  }
}
