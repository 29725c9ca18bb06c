// One queue's row: its counts and its status, stored as a MessagePack array.
import { type QueueStatus, withAllowance } from '../queue.js';

export interface QueueRow {
  pending: number;
  spent: number;
  status: QueueStatus;
}

type PackedQueue = [
  number,
  number,
  number,
  number,
  number,
  number,
  boolean,
  QueueStatus['hold'],
  string,
  string[],
  unknown?,
  Pick<QueueStatus, 'lastPage' | 'downSince'>?,
];

export function packQueue({ pending, spent, status }: QueueRow): PackedQueue {
  const { dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered } = status;
  const packed: PackedQueue = [pending, spent, dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered];
  const { allowance, lastPage, downSince } = status;
  if (lastPage || downSince)
    packed.push(allowance ?? null, { ...(lastPage && { lastPage }), ...(downSince && { downSince }) });
  else if (allowance) packed.push(allowance);
  return packed;
}

export function unpackQueue(row: unknown): QueueRow {
  const [pending, spent, dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered, allowance, health] =
    row as PackedQueue;
  const status = { dueAt, pausedUntil, backoffMs, delayMs, slowed, hold, reason, answered, ...health };
  return { pending, spent, status: withAllowance(status, allowance) };
}
