// How a host's delay rises under pressure and comes back down.

export interface Backoff {
  /** 0 when the host needs no more than its usual delay. */
  readonly delayMs: number;
  readonly slowedAt: number;
}

export const NO_BACKOFF: Backoff = { delayMs: 0, slowedAt: 0 };

const FIRST_BACKOFF_MS = 100;
/** Two successes undo a doubling of a long delay. A short one takes seven, so a rate limit is seldom met again. */
const easingOf = (delayMs: number): number => (delayMs > 1000 ? 0.7 : 0.9);
const NEGLIGIBLE_MS = 2;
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
  const eased = Math.floor(backoff.delayMs * easingOf(backoff.delayMs));
  return { delayMs: eased > Math.max(usualMs, NEGLIGIBLE_MS) ? eased : 0, slowedAt: backoff.slowedAt };
}

/** The wait before a parked host's next probe, given the wait before its last. */
export const nextProbeMs = (lastMs: number): number => Math.min(Math.max(lastMs * 2, FIRST_PROBE_MS), LAST_PROBE_MS);
