// Starts whatever can start, and files what each visit comes to. `dispatch` runs after every change, so a slot waits on
// a timer only when a delay says so. Every ticket that is taken here ends in the batch or goes back to the frontier.
import assert from 'node:assert/strict';
import type { Clock } from '../../base/clock.js';
import { hasAddress } from '../../policy/check.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue, Ticket } from '../../frontier/host-queue.js';
import type { Origins, Permit } from '../hosts/robots/origins.js';
import type { Slot, Traffic } from '../hosts/traffic.js';
import type { LinkJudge } from '../visit/links/link-judge.js';
import type { VisitEnd } from '../visit/result.js';
import type { Visitor } from '../visit/visit.js';
import type { BackPressure } from './back-pressure.js';
import type { Batch } from './batch.js';
import type { Doubts } from './doubts.js';

export interface EngineListener {
  /** Called after each dispatch. */
  changed(): void;
  /** Called with an error that the crawl cannot go on from. */
  failed(error: unknown): void;
}

/** A folder with no `--base-url` has no host that users would know. */
const isNamed = ({ name }: HostQueue): boolean => hasAddress(`https://${name}/`);

export class Engine {
  private listener: EngineListener | undefined;
  private visitsUnderWay = 0;
  private isDispatching = false;
  private soon: NodeJS.Immediate | undefined;
  private timer: { at: number; cancel(): void } | undefined;

  constructor(
    private readonly frontier: Frontier,
    private readonly origins: Origins,
    private readonly traffic: Pick<Traffic, 'takeSlot'>,
    private readonly visitor: Pick<Visitor, 'visit'>,
    private readonly judge: Pick<LinkJudge, 'withoutKnown'>,
    private readonly doubts: Doubts | undefined,
    private readonly batch: Batch,
    private readonly backPressure: BackPressure,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {
    signal.addEventListener('abort', () => this.timer?.cancel());
  }

  get visits(): number {
    return this.visitsUnderWay;
  }

  /** Slots stand free, and only the lack of a due host keeps them so. */
  get hasIdleSlots(): boolean {
    return !this.soon && this.obstacle(this.clock.now()) === undefined && !this.frontier.isShortOfQuota;
  }

  listen(listener: EngineListener): void {
    this.listener = listener;
  }

  /** Dispatches once this turn's responses have been read. Requests that leave together cost the system less. */
  dispatchSoon(): void {
    this.soon ??= setImmediate(() => {
      this.soon = undefined;
      this.dispatch();
    });
  }

  dispatch(): void {
    if (this.isDispatching || this.signal.aborted) return;
    this.isDispatching = true;
    const now = this.clock.now();
    while (this.obstacle(now) === undefined) {
      const queue = this.frontier.next(now);
      if (!queue) break;
      this.start(queue, now);
    }
    this.isDispatching = false;
    const dueAt = this.frontier.nextDue?.at ?? Infinity;
    if (dueAt > now && dueAt < (this.timer?.at ?? Infinity)) this.wakeAt(dueAt, now);
    this.listener?.changed();
  }

  /** What keeps the crawl from going faster, for people. */
  holdingBack(): string | undefined {
    const obstacle = this.obstacle(this.clock.now());
    if (obstacle !== undefined) return obstacle;
    const { nextDue, queues } = this.frontier;
    if (nextDue && isNamed(nextDue.queue)) {
      const { pace, name } = nextDue.queue;
      const wait = pace.startsAt < nextDue.at ? 'a wait to retry' : pace.isParked ? 'an outage' : pace.reason;
      return `${wait} on ${name}${pace.fault ? ` (${pace.fault})` : ''}`;
    }
    for (const queue of queues.values()) {
      if (queue.isHeld) return `robots.txt on ${queue.name}`;
      if (isNamed(queue) && queue.inFlight >= queue.pace.limits.perHost) return `--per-host on ${queue.name}`;
    }
    return undefined;
  }

  private obstacle(now: number): string | undefined {
    return this.backPressure.obstacle(this.visitsUnderWay, now);
  }

  private start(queue: HostQueue, now: number): void {
    const probe = queue.takeProbe();
    if (probe) return probe.begin();
    const url = queue.peek(now);
    if (this.doubts?.givesUp(queue, url)) return this.frontier.setAside(this.frontier.take(queue, now));
    const permit = this.origins.permitFor(queue, url, now);
    if (!permit) {
      this.origins.readRobots(queue, url).catch((error: unknown) => this.fail(error));
      return;
    }
    const ticket = this.frontier.take(queue, now);
    assert(ticket.url === url, 'A queue gave another URL than the one that was permitted.');
    const slot = permit.refusal ? undefined : this.traffic.takeSlot(queue, now);
    void this.visit(ticket, permit, slot);
  }

  private async visit(ticket: Ticket, permit: Permit, slot: Slot | undefined): Promise<void> {
    this.visitsUnderWay++;
    try {
      this.file(ticket, await this.visitor.visit(ticket.url, permit, slot));
    } catch (error) {
      this.fail(error);
    } finally {
      this.visitsUnderWay--;
      slot?.free();
      this.dispatchSoon();
    }
  }

  private file(ticket: Ticket, end: VisitEnd): void {
    if (end.kind === 'result') {
      const { result } = end.step;
      this.doubts?.weigh(ticket, end.step);
      result.links = this.judge.withoutKnown(result.links, ticket.url.depth + 1);
      this.batch.add(end.step, ticket);
    } else if (this.signal.aborted) return;
    else if (end.kind === 'retry') this.frontier.retryLater(ticket);
    else this.frontier.releaseUntried([ticket]);
  }

  /** A stop makes every visit reject, which is no failure. */
  private fail(error: unknown): void {
    if (!this.signal.aborted) this.listener?.failed(error);
  }

  private wakeAt(at: number, now: number): void {
    this.timer?.cancel();
    const cancel = this.clock.after(at - now, () => {
      this.timer = undefined;
      this.dispatch();
    });
    this.timer = { at, cancel };
  }
}
