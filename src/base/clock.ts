// Time as the crawl sees it. Whatever paces or schedules is given a clock, so that a test can drive it.

/** Node fires a longer timer at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Clock {
  /** Milliseconds since 1970. It never goes back. */
  now(): number;
  /** Calls `callback` after `delayMs`, and returns a function that cancels the call. */
  after(delayMs: number, callback: () => void): () => void;
}

/** Follows `readWallClock`, but passes over any step back, which would otherwise stall every host for as long. */
export function steadyClock(readWallClock: () => number = Date.now): Clock {
  let latest = 0;
  let skippedMs = 0;
  return {
    now() {
      const time = readWallClock() + skippedMs;
      if (time < latest) skippedMs += latest - time;
      else latest = time;
      return latest;
    },
    after(delayMs, callback) {
      const timer = setTimeout(callback, delayMs);
      return () => clearTimeout(timer);
    },
  };
}
