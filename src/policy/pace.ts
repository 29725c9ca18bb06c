// How a host's delay rises under pressure and comes back down.

export interface Backoff {
  /** 0 when the host needs no more than its usual delay. */
  readonly delayMs: number;
  readonly slowedAt: number;
}

export const NO_BACKOFF: Backoff = { delayMs: 0, slowedAt: 0 };

const FIRST_BACKOFF_MS = 100;
/** About three successes undo one doubling, so a rate limit is met again only every dozen requests or so. */
const EASING = 0.8;
const NEGLIGIBLE_MS = 10;
const FIRST_PROBE_MS = 5000;
const LAST_PROBE_MS = 300_000;

/** Requests that were in flight together when the delay last rose count once, or one burst would stall the host. */
export function slowDown(
  backoff: Backoff,
  startedAt: number,
  now: number,
  limits: { usualMs: number; maxMs: number },
): Backoff {
  if (startedAt < backoff.slowedAt) return backoff;
  const doubled = Math.max(2 * Math.max(backoff.delayMs, limits.usualMs), FIRST_BACKOFF_MS);
  return { delayMs: Math.min(doubled, limits.maxMs), slowedAt: now };
}

export function easeOff(backoff: Backoff, startedAt: number, usualMs: number): Backoff {
  if (backoff.delayMs === 0 || startedAt < backoff.slowedAt) return backoff;
  const eased = Math.floor(backoff.delayMs * EASING);
  return { delayMs: eased > Math.max(usualMs, NEGLIGIBLE_MS) ? eased : 0, slowedAt: backoff.slowedAt };
}

/** The wait before a parked host's next probe, given the wait before its last. */
export const nextProbeMs = (lastMs: number): number => Math.min(Math.max(lastMs * 2, FIRST_PROBE_MS), LAST_PROBE_MS);
