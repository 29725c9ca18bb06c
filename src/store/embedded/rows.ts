// The values of the keyspace, as MessagePack. Those that exist for every URL are arrays, to keep them small.
import { type Candidate, PRIORITIES, type Role, type Trail } from '../../policy/candidate.js';
import type { Holder } from '../holder.js';
import type { QueueStatus } from '../queue.js';
import type { UrlState } from '../store.js';
import { withHost, withoutHost } from '../rules/url-key.js';

const STATES = ['pending', 'done', 'deleted', 'cut'] as const satisfies UrlState['state'][];
const ROLES = ['page', 'asset', 'check', 'sitemap', 'outside'] as const satisfies Role[];

export interface Seen {
  state: UrlState['state'];
  depth: number;
  /** A number in the `v` table; 0 for none. */
  via: number;
  /** With `ordinal`, its sort key while it is pending. */
  rank: number;
  ordinal: number;
  /** The offset of its latest record in pages.jsonl; -1 for none. */
  recordAt: number;
}

type SeenRow = [state: number, depth: number, via: number, rank: number, ordinal: number, recordAt: number];

export const packSeen = (seen: Seen): SeenRow => [
  STATES.indexOf(seen.state),
  seen.depth,
  seen.via,
  seen.rank,
  seen.ordinal,
  seen.recordAt,
];

export function unpackSeen(row: unknown): Seen {
  const [state, depth, via, rank, ordinal, recordAt] = row as SeenRow;
  return { state: STATES[state]!, depth, via, rank, ordinal, recordAt };
}

/** A URL as it waits in a queue, at the depth limit, or among the problems. */
export interface Waiting extends Candidate {
  tries: number;
  retryAt: number;
}

interface RareFields {
  id?: string;
  trail?: Trail;
  tries?: number;
  retryAt?: number;
}

type WaitingRow = [url: string, role: number, priority: number, rareFields?: string];

export function packWaiting({ url, id, queue, role, priority, trail }: Candidate, tries = 0, retryAt = 0): WaitingRow {
  const row: WaitingRow = [withoutHost(url, queue), ROLES.indexOf(role), PRIORITIES.indexOf(priority)];
  if (id === url && !trail && tries === 0) return row;
  row.push(
    JSON.stringify({ ...(id !== url && { id }), trail, ...(tries > 0 && { tries, retryAt }) } satisfies RareFields),
  );
  return row;
}

export function unpackWaiting(row: unknown, queue: string): Waiting {
  const [rest, role, priority, rareFields] = row as WaitingRow;
  const url = withHost(rest, queue);
  const {
    id = url,
    trail,
    tries = 0,
    retryAt = 0,
  } = rareFields === undefined ? {} : (JSON.parse(rareFields) as RareFields);
  return { url, id, queue, role: ROLES[role]!, priority: PRIORITIES[priority]!, trail, tries, retryAt };
}

export interface QueueRow {
  pending: number;
  spent: number;
  status: QueueStatus;
}

type PackedQueue = [number, number, number, number, number, number, boolean, QueueStatus['hold'], string, string[]];

export function packQueue({ pending, spent, status }: QueueRow): PackedQueue {
  const { dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered } = status;
  return [pending, spent, dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered];
}

export function unpackQueue(row: unknown): QueueRow {
  const [pending, spent, dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered] = row as PackedQueue;
  return { pending, spent, status: { dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered } };
}

/** The job's own state, which every transaction reads and writes. */
export interface Head {
  holder: Holder | null;
  /** Raised by every edit. */
  generation: number;
  /** Raised by every request to stop. */
  stops: number;
  /** The last number given out as an ordinal or a `via`. */
  serial: number;
  recordsBytes: number;
  /** The last committed bytes of pages.jsonl, which show whether the file is still the one that was written. */
  recordsTail: string;
  maxDepth: number | null;
  /** The budgets under which the retired queues were retired. */
  budgets: string;
  /** Origins that have answered, the latest first. */
  witnesses: string[];
  seedsUnread: boolean;
}

export const NEW_HEAD: Head = {
  holder: null,
  generation: 0,
  stops: 0,
  serial: 0,
  recordsBytes: 0,
  recordsTail: '',
  maxDepth: null,
  budgets: '',
  witnesses: [],
  seedsUnread: true,
};
