import type { AsideReason, Priority, Target } from '../policy/candidate.js';
import type { Allowance } from '../policy/endless.js';

export interface PendingUrl extends Target {
  readonly priority: Priority;
  /** Present if it is set aside, and so in no queue. */
  readonly aside?: AsideReason;
  depth: number;
  /** Sorts as the URL is served within its queue. Always `KEY_DIGITS` hex digits: priority, doubt, cost, arrival. */
  key: string;
}

export const KEY_DIGITS = 16;

/** What the store remembers of a host after a crawler hands its queue back. Times are milliseconds since 1970. */
export interface QueueStatus {
  /** The earliest that the next request, or a parked host's next probe, may start. */
  dueAt: number;
  /** From `Retry-After`. A parked queue that is woken is due then. */
  pausedUntil: number;
  /** What refusals and errors have raised the delay to; 0 when all is well. */
  backoffMs: number;
  /** The delay in force. */
  delayMs: number;
  /** That delay is above what the user set. */
  slowed: boolean;
  hold: 'parked' | 'retired' | null;
  /** Why the queue waits or is held, for people. */
  reason: string;
  /** The host's origins that have answered. */
  answered: string[];
  /** What it may still waste on doubtful URLs. Absent until one of its pages has earned or wasted any. */
  allowance?: Allowance | undefined;
  /** The latest page that worked, by which to tell whether the host refuses everything. */
  lastPage?: string | undefined;
  /** When the host was first parked or paused, unless it has served a URL since. */
  downSince?: number | undefined;
}

/** `stored` is the field of a queue's row in which format 1 kept cookies as text. */
export const withAllowance = (status: QueueStatus, stored: unknown): QueueStatus =>
  stored && typeof stored === 'object' ? { ...status, allowance: stored as Allowance } : status;

export const NEW_QUEUE: QueueStatus = {
  dueAt: 0,
  pausedUntil: 0,
  backoffMs: 0,
  delayMs: 0,
  slowed: false,
  hold: null,
  reason: '',
  answered: [],
};

/** One host's queue. */
export interface QueueInfo {
  /** The host name. */
  queue: string;
  state: 'ready' | 'waiting' | 'retired' | 'parked' | 'empty';
  pending: number;
  /** Cost spent from its budget. */
  spent: number;
  /** In ISO 8601; `null` if it is empty or retired. */
  nextFetchAt: string | null;
  /** The delay in force when it was last served. */
  delayMs: number;
  /** Why it is waiting, retired or parked. */
  reason?: string;
}

export function describeQueue(
  queue: string,
  status: QueueStatus,
  pending: number,
  spent: number,
  now: number,
): QueueInfo {
  const state = pending === 0 ? 'empty' : (status.hold ?? (status.dueAt > now ? 'waiting' : 'ready'));
  const comesDue = state !== 'empty' && state !== 'retired';
  const nextFetchAt = comesDue ? new Date(Math.max(status.dueAt, now)).toISOString() : null;
  const isHeld = state !== 'empty' && state !== 'ready';
  return {
    queue,
    state,
    pending,
    spent,
    nextFetchAt,
    delayMs: status.delayMs,
    ...(isHeld && { reason: status.reason }),
  };
}
