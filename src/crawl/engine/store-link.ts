// The three calls that a run makes on its lease, and what each reply means for the frontier. A group is first archived,
// then committed, and only then handed to the reader of the records.
import type { Clock } from '../../base/clock.js';
import { shedQueues } from '../../frontier/eviction.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { Candidate } from '../../policy/candidate.js';
import type { ClaimState, ClaimedQueue, CommitReply, Group, Lease } from '../../store/lease.js';
import type { Archive } from './archive.js';
import type { BackPressure } from './back-pressure.js';
import type { Batch } from './batch.js';
import type { RecordStream } from './record-stream.js';

const LONG_WAIT_MS = 2000;

/** What the rest of the crawl keeps in the store, or has to hear of. */
export interface StoreUsers {
  /** Adds what they have not yet saved to a group that is about to be committed. */
  fillGroup(group: Group): void;
  /** Called before the claimed queues can start a request. */
  claimed(queues: readonly ClaimedQueue[]): Promise<void>;
  /** Called after each commit. */
  seedsPending(arePending: boolean): void;
  /** An edit or another worker may have widened the scope. */
  scopeChanged(): void;
  /** An edit or another worker may have changed the saved pace and limits. */
  edited(): Promise<void>;
  /** There is nothing to do until a queue in the store comes due. */
  waitingUntil(claimAt: number): Promise<void>;
}

/** A link that may change a URL which has been read ahead, without moving it in its queue. */
const mayChangePending = ({ trail, again }: Candidate): boolean =>
  again === true || trail?.context !== undefined || trail?.seed === true;

export class StoreLink {
  private claims: ClaimState = { claimAt: 0, moreToCome: true, hasParked: false };
  private isAtPageLimit = false;

  constructor(
    private readonly lease: Lease,
    private readonly frontier: Frontier,
    private readonly batch: Batch,
    private readonly archive: Archive | undefined,
    private readonly records: Pick<RecordStream, 'push'>,
    private readonly backPressure: Pick<BackPressure, 'whileCommitting'>,
    private readonly users: StoreUsers,
    private readonly clock: Clock,
  ) {}

  /** What the store last said of the queues that this crawler has not claimed. */
  get claimState(): Readonly<ClaimState> {
    return this.claims;
  }

  /** The job holds as many records as its limit allows. */
  get isFull(): boolean {
    return this.isAtPageLimit;
  }

  /** Commits one group. `isLast` is for a run that is ending: it asks for nothing more. */
  async commit({ isLast }: { isLast: boolean }): Promise<CommitReply> {
    const { frontier } = this;
    const sealed = this.batch.seal();
    const { group, records, recorded } = sealed;
    const { tries, retries, endless, released } = frontier.takeUnsaved();
    group.tries = tries;
    group.retries = retries;
    group.endless = endless;
    group.queues = frontier
      .takeChanged(!isLast)
      .map(({ queue, release }) => ({ name: queue.name, status: queue.status, release }));
    this.users.fillGroup(group);
    const wanted = isLast ? 0 : frontier.quotaWanted(recorded);
    const reply = await this.backPressure.whileCommitting(records.length, async () => {
      await this.archive?.write(sealed);
      return this.lease.commit(group, wanted);
    });
    frontier.committed(recorded, released, reply.allowance);
    frontier.reread(group.results.flatMap(({ links }) => links.filter(mayChangePending)));
    this.records.push(records);
    if (!isLast && !reply.askedToStop) await this.act(reply);
    return reply;
  }

  /** Claims up to `count` queues that are due by `dueBy`. */
  async claim(count: number, dueBy: number): Promise<void> {
    const { frontier } = this;
    const urlsEach = frontier.share(frontier.queues.size + count);
    const { queues, ...claims } = await this.lease.claim({ count, urlsEach, now: dueBy });
    // Another worker may have been quicker. The next commit tells whether to try again.
    const wasOutrun = queues.length === 0 && claims.claimAt <= this.clock.now();
    this.claims = wasOutrun ? { ...claims, claimAt: Infinity } : claims;
    await this.users.claimed(queues);
    for (const claimed of queues) frontier.claim(claimed, urlsEach);
  }

  async refill(): Promise<void> {
    const requests = this.frontier.refills();
    if (requests.length > 0) {
      const heads = await this.lease.heads(requests);
      requests.forEach(({ queue, limit }, n) => this.frontier.load(queue, heads[n]!, limit));
    }
    if (this.lease.hasNewSeedRules) this.users.scopeChanged();
    const { claimAt } = this.claims;
    const isWaiting =
      this.frontier.queues.size === 0 && claimAt < Infinity && claimAt > this.clock.now() + LONG_WAIT_MS;
    if (isWaiting) await this.users.waitingUntil(claimAt);
  }

  private async act(reply: CommitReply): Promise<void> {
    const { frontier } = this;
    this.claims = reply;
    this.isAtPageLimit = reply.full;
    this.users.seedsPending(reply.seedsPending);
    for (const [name, rank] of reply.gained) frontier.gained(name, rank);
    if (reply.shed > 0) shedQueues(frontier, reply.shed);
    if (!reply.edited) return;
    this.users.scopeChanged();
    frontier.dropWindows();
    await this.users.edited();
  }
}
