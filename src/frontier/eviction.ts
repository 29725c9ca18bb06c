// Which queues go back to the store, and how many to claim. Memory holds only hosts that will soon be served, so
// paused, parked and retired ones can never crowd out the rest.
import type { Frontier } from './frontier.js';
import type { HostQueue } from './host-queue.js';

/** Enough hosts to keep every request slot busy when hosts answer at once. */
const USUAL_QUEUES = 1024;
/** While slots stand idle because every host is waiting out its delay, more are claimed, up to this. */
const MAX_QUEUES = 10_000;
const MIN_CLAIM = 128;
const MAX_IDLE_MS = 5000;
/** When more hosts are due than memory holds, each makes way after this many URLs. */
const URLS_PER_STAY = 200;

export function queuesToClaim({ queues }: Frontier, hasIdleSlots: boolean): number {
  const room = USUAL_QUEUES - queues.size;
  if (room >= MIN_CLAIM) return room;
  return hasIdleSlots ? Math.min(MIN_CLAIM * 4, MAX_QUEUES - queues.size) : 0;
}

const isAtRest = (queue: HostQueue): boolean => queue.errands === 0 && queue.held.size === queue.waiting.length;

/** Its next URL costs more than is left, and no request under way can hand cost back. */
export function isOverBudget(queue: HostQueue): boolean {
  if (queue.leaving || queue.outranked || !isAtRest(queue)) return false;
  if (queue.waiting.some(({ reserved, url }) => reserved || queue.canAfford(url))) return false;
  const next = queue.window[0] ?? queue.waiting[0]?.url;
  return next !== undefined && !queue.canAfford(next);
}

/** `horizon` is the time up to which queues are claimed. */
export function shouldMakeWay(frontier: Frontier, queue: HostQueue, horizon: number, othersAreDue: boolean): boolean {
  if (queue.leaving || queue.hasJustLearnt) return false;
  if (isAtRest(queue) && queue.pace.dueAt > horizon + MAX_IDLE_MS) return true;
  return othersAreDue && queue.served >= URLS_PER_STAY && frontier.queues.size > USUAL_QUEUES - MIN_CLAIM;
}

export const canBeReleased = (queue: HostQueue): boolean =>
  queue.errands === 0 && queue.held.size === 0 && (queue.leaving || queue.isUsedUp);
