// The request slots, and what each answer means for its host's pace.
import assert from 'node:assert/strict';
import { abortable } from '../../base/abortable.js';
import type { Clock } from '../../base/clock.js';
import type { Frontier } from '../../frontier/frontier.js';
import type { HostPace } from '../../frontier/host-pace.js';
import type { HostQueue } from '../../frontier/host-queue.js';
import { type Answer, faultIn, freeBodies, isTransient } from '../../load/answer.js';
import type { Judged } from '../../load/judge.js';
import type { Request, Requester } from '../../load/requester.js';
import { originOf } from '../../policy/identity.js';
import {
  MAX_OUTSIDE_BACKOFF_MS,
  MAX_OUTSIDE_WAIT_MS,
  isGatewayError,
  isOverloaded,
  pauseAskedMs,
} from '../../policy/retry.js';
import { THE_PAGE, type Verdict } from '../../policy/verdict.js';
import { MAX_REACHABLE_ORIGINS } from '../../store/lease.js';
import type { HostKind } from './host-kinds.js';

/** The right to make one request to a host. A page keeps its slot until it is handled, so a slow handler slows the crawl. */
export interface Slot {
  readonly queue: HostQueue;
  /** May be called more than once. */
  free(): void;
}

export interface TimedAnswer {
  answer: Answer;
  verdict: Verdict;
  session: Judged['session'];
  startedAt: number;
}

/** A host that has been given up may be in a pause, so it gets no probe. */
const NOT_ASKED: Omit<TimedAnswer, 'startedAt'> = {
  answer: { kind: 'failure', code: 'protocol', message: 'Its host has been given up.' },
  verdict: THE_PAGE,
  session: undefined,
};

/** Only a host inside the scope has pages by which the crawl can test its session. */
const menderFor = (hostKind: HostKind): 'caller' | 'session' => (hostKind === 'inside' ? 'caller' : 'session');

export class Traffic {
  private slotsTaken = 0;
  /** The slots whose request has not ended. */
  private readonly requesting = new Set<Slot>();
  private answeredAt = 0;

  /** `onChange` is called whenever something may have become able to start. */
  constructor(
    private readonly frontier: Frontier,
    private readonly requester: Pick<Requester, 'ask' | 'isLocal'>,
    private reachable: string[],
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
    private readonly onChange: () => void,
  ) {}

  get busySlots(): number {
    return this.slotsTaken;
  }

  get inFlight(): number {
    return this.requesting.size;
  }

  /** When any host last answered. */
  get lastAnswerAt(): number {
    return this.answeredAt;
  }

  /** A few origins that have answered in this job, the latest newcomer first. */
  get reachableOrigins(): readonly string[] {
    return this.reachable;
  }

  /** For a queue that is due. The caller may `send` one request with the slot, and must free it. */
  takeSlot(queue: HostQueue, now: number): Slot {
    this.slotsTaken++;
    this.frontier.requestStarted(queue, now);
    let isFree = false;
    const free = (): void => {
      if (isFree) return;
      isFree = true;
      this.slotsTaken--;
      if (this.requesting.has(slot)) this.endRequest(slot);
      this.onChange();
    };
    const slot: Slot = { queue, free };
    this.requesting.add(slot);
    return slot;
  }

  /** Rejects at a stop, so that the stop is never taken for a fault of the host. */
  async send(slot: Slot, request: Request, hostKind: HostKind): Promise<TimedAnswer> {
    const { queue } = slot;
    const startedAt = this.clock.now();
    const tried = this.timed(request, startedAt, await this.requester.ask(request, menderFor(hostKind)));
    const { answer, verdict } = tried;
    const now = this.clock.now();
    if (hostKind === 'outside') queue.pace.noteChallenge(verdict.kind === 'stand-in');
    if (hostKind !== 'local') {
      adjustPace(queue.pace, tried, now, hostKind);
      const origin = originOf(request.url);
      if (answer.kind === 'response' && queue.noteAnswer(origin))
        this.reachable = [origin, ...this.reachable].slice(0, MAX_REACHABLE_ORIGINS);
    }
    this.endRequest(slot);
    this.onChange();
    return tried;
  }

  /** For a host that has no queue in memory, and so no pace to keep. */
  async sendUnpaced(request: Request, hostKind: HostKind): Promise<TimedAnswer> {
    return this.timed(request, this.clock.now(), await this.requester.ask(request, menderFor(hostKind)));
  }

  /** Runs work on a host that makes its requests through `probe`. The host's queue starts no URL meanwhile. */
  async whileProbing<Value>(queue: HostQueue, work: () => Promise<Value>): Promise<Value> {
    try {
      return await this.frontier.whileHeld(queue, work);
    } finally {
      this.onChange();
    }
  }

  /** Sends a request that is for no URL of the queue, once there is a slot and the host's pace allows it. */
  async probe(queue: HostQueue, request: Request, hostKind: HostKind, notBefore = 0): Promise<TimedAnswer> {
    const turn = new Promise<Slot>((resolve) => {
      this.frontier.addProbe(queue, { notBefore, begin: () => resolve(this.takeSlot(queue, this.clock.now())) });
      this.onChange();
    });
    const slot = await abortable(turn, this.signal);
    try {
      const now = this.clock.now();
      if (queue.pace.closure(now)?.isGivenUp) return { ...NOT_ASKED, startedAt: now };
      return await this.send(slot, request, hostKind);
    } finally {
      slot.free();
    }
  }

  private timed({ url }: Request, startedAt: number, { result, verdict, session }: Judged): TimedAnswer {
    if (result.kind === 'aborted' || this.signal.aborted) {
      freeBodies(result);
      throw this.signal.reason;
    }
    if (result.kind === 'response' && !this.requester.isLocal(url)) this.answeredAt = this.clock.now();
    return { answer: result, verdict, session, startedAt };
  }

  private endRequest(slot: Slot): void {
    const wasRequesting = this.requesting.delete(slot);
    assert(wasRequesting, 'A slot was used for two requests.');
    this.frontier.requestEnded(slot.queue, this.clock.now());
  }
}

function adjustPace(pace: HostPace, { answer, startedAt }: TimedAnswer, now: number, hostKind: HostKind): void {
  if (!isTransient(answer)) {
    pace.noteFault(undefined);
    if (answer.kind === 'response') pace.succeeded(startedAt);
    return;
  }
  const isOutside = hostKind === 'outside';
  pace.noteFault(faultIn(answer));
  if (answer.kind === 'failure' || isOverloaded(answer.status) || isGatewayError(answer.status))
    pace.refused(startedAt, now, isOutside ? MAX_OUTSIDE_BACKOFF_MS : Infinity);
  if (answer.kind === 'failure' || !answer.headers['retry-after']) return;
  const { status, headers } = answer;
  const pauseMs = pauseAskedMs(headers, now);
  const cause = `it answered ${status} with a Retry-After of ${Math.round(pauseMs / 1000)} s`;
  if (isOutside && pauseMs > MAX_OUTSIDE_WAIT_MS) pace.close({ until: now + pauseMs, cause, status });
  else pace.pause(now + pauseMs, now, isOutside ? pauseMs : pauseAskedMs(headers, now, Infinity));
}
