// The request slots, and what each answer or silence means for its host's pace.
import type { FetchResult } from '../../fetch/exchange.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostQueue, Ticket } from '../../frontier/host-queue.js';
import { originOf } from '../../policy/identity.js';
import { isNetworkError, isTransientStatus, isRefusal, pauseAskedMs, retryWaitMs } from '../../policy/retry.js';
import { MAX_REACHABLE_ORIGINS } from '../../store/lease.js';
import type { Batch } from '../engine/batch.js';
import type { Request, Requester } from './requester.js';

export type Answer = Exclude<FetchResult, { kind: 'aborted' }>;

/** Work that the stop cut off goes no further, so it cannot take the stop for a fault of its host. */
export const unlessAborted = (result: FetchResult): Answer | Promise<never> =>
  result.kind === 'aborted' ? new Promise<never>(() => {}) : result;

export function freeBodies(result: FetchResult): void {
  if (result.kind !== 'response') return;
  result.body?.free();
  result.wire?.body.free();
}

/** Whether another try might end differently. */
export const isTransient = (result: FetchResult): boolean =>
  result.kind === 'response'
    ? isTransientStatus(result.status)
    : result.kind === 'failure' && isNetworkError(result.code);

const faultIn = (result: FetchResult): string | undefined =>
  result.kind === 'response' ? `status ${result.status}` : result.kind === 'failure' ? result.message : undefined;

export class Traffic {
  /** Slots in use. A page keeps its slot until it has been read and handled, so a slow handler slows the crawl. */
  busy = 0;
  /** Requests among those. */
  inFlight = 0;
  lastAnswerAt = 0;
  /** Origins that have answered, the latest newcomer first. */
  witnesses: string[] = [];

  constructor(
    private readonly frontier: Frontier,
    private readonly batch: Batch,
    private readonly requester: Requester,
    /** Something may be able to start. */
    private readonly onChange: () => void,
  ) {}

  start(queue: HostQueue, now: number): void {
    this.busy++;
    this.inFlight++;
    queue.inFlight++;
    queue.pace.started(now);
    this.frontier.changed.add(queue);
    this.frontier.schedule(queue, now);
  }

  /** The request is over, and its host may be asked again. The slot is still held. */
  finish(queue: HostQueue, url: string, result: FetchResult, startedAt: number): void {
    const now = Date.now();
    const { pace } = queue;
    this.inFlight--;
    queue.inFlight--;
    pace.fault = isTransient(result) ? faultIn(result) : undefined;
    if (result.kind === 'response') {
      this.heardFrom(queue, originOf(url), now);
      if (isRefusal(result.status)) pace.refused(startedAt, now);
      if (!isTransientStatus(result.status)) pace.succeeded(startedAt);
      else if (result.headers['retry-after']) pace.pause(now + pauseAskedMs(result.headers, now));
    } else if (result.kind === 'failure' && isNetworkError(result.code)) pace.refused(startedAt, now);
    this.frontier.changed.add(queue);
    this.frontier.schedule(queue, now);
    this.onChange();
  }

  freeSlot(): void {
    this.busy--;
    this.onChange();
  }

  /** Runs work that makes requests through `request`. The queue starts no URL meanwhile, and stays in memory. */
  async errand<Value>(queue: HostQueue, work: () => Promise<Value>): Promise<Value> {
    queue.errands++;
    try {
      return await work();
    } finally {
      queue.errands--;
      this.frontier.schedule(queue, Date.now(), true);
      this.onChange();
    }
  }

  /** Waits for a slot and for the host's pace, holding nothing meanwhile. If the run stops first, it never returns. */
  async request(queue: HostQueue, request: Request, notBefore = 0): Promise<{ result: Answer; startedAt: number }> {
    await new Promise<void>((begin) => {
      queue.turns.push({ notBefore, begin });
      queue.turns.sort((a, b) => a.notBefore - b.notBefore);
      this.frontier.schedule(queue, Date.now(), true);
      this.onChange();
    });
    const startedAt = Date.now();
    const result = await this.requester.send(request).then(unlessAborted);
    this.finish(queue, request.url, result, startedAt);
    this.freeSlot();
    return { result, startedAt };
  }

  retryLater(ticket: Ticket): void {
    if (ticket.queue.pace.parkedFor !== undefined) return this.spare([ticket]);
    ticket.url.retryAt = Date.now() + retryWaitMs(++ticket.url.tries);
    this.batch.noteTries(ticket, true);
    if (!this.frontier.defer(ticket)) this.batch.release([ticket]);
  }

  park(queue: HostQueue, cause: string): void {
    queue.pace.park(cause, Date.now());
    this.frontier.changed.add(queue);
    this.spare(this.frontier.leave(queue));
  }

  /** An outage is not the URLs' fault: they stay pending, and get all their tries back. */
  spare(tickets: Ticket[]): void {
    for (const ticket of tickets) {
      ticket.url.tries = ticket.url.retryAt = 0;
      this.batch.noteTries(ticket, false);
    }
    this.batch.release(tickets);
  }

  private heardFrom(queue: HostQueue, origin: string, now: number): void {
    this.lastAnswerAt = now;
    if (queue.noteAnswer(origin)) this.witnesses = [origin, ...this.witnesses].slice(0, MAX_REACHABLE_ORIGINS);
  }
}
