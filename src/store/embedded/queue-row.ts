// One queue's row: its counts and its status, stored as a MessagePack array.
import type { QueueStatus } from '../queue.js';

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
