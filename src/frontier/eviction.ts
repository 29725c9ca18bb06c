// How many queues to claim, and which to hand back to the store. Memory holds only hosts that will soon be served, so
// paused, parked and retired ones can never crowd out the rest.
import type { Frontier } from './frontier.js';
import type { HostQueue } from './host-queue.js';

/** Enough hosts to keep every request slot busy when hosts answer at once. */
const USUAL_QUEUES = 1024;
/** While slots stand idle because every host is waiting out its delay, more are claimed, up to this. */
const MAX_QUEUES = 10_000;
const MIN_CLAIM = 128;
const MAX_IDLE_MS = 5000;
/** When more hosts are due than memory holds, each is evicted after this many URLs. */
const URLS_PER_STAY = 200;

export function queuesToClaim({ queues }: Frontier, hasIdleSlots: boolean): number {
  const room = USUAL_QUEUES - queues.size;
  if (room >= MIN_CLAIM) return room;
  return hasIdleSlots ? Math.min(MIN_CLAIM * 4, MAX_QUEUES - queues.size) : 0;
}

/** Retires the queues whose budget is spent, and evicts those that must wait long or have had their turn. */
export function evictIdleQueues(frontier: Frontier, now: number, othersAreDue: boolean): void {
  const isCrowded = othersAreDue && frontier.queues.size > USUAL_QUEUES - MIN_CLAIM;
  for (const queue of frontier.queues.values()) {
    if (queue.isOverBudget) frontier.evict(queue, 'retired');
    else if (shouldEvict(queue, now, isCrowded)) frontier.evict(queue);
  }
}

/** Evicts queues until `count` are on their way back to the store, so that other workers get their share. */
export function shedQueues(frontier: Frontier, count: number): void {
  const active = [...frontier.queues.values()].filter(({ isActive }) => isActive);
  const leaving = frontier.queues.size - active.length;
  for (const queue of active.slice(0, Math.max(count - leaving, 0))) frontier.evict(queue);
}

function shouldEvict(queue: HostQueue, now: number, isCrowded: boolean): boolean {
  if (!queue.isActive || queue.isFreshlyProbed) return false;
  if (queue.isAtRest && queue.pace.dueAt > now + MAX_IDLE_MS) return true;
  return isCrowded && queue.served >= URLS_PER_STAY;
}
