// Settings of V8 that suit a crawl. They affect the whole process, so only the command makes them, never the library.
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** A heap of this size may double before it is collected. That leaves 30 to 50 MB of room. */
const DOUBLES_AT_BYTES = 75_000_000;
const LEAST_PERCENT = 30;
/** The most that V8 allows by itself. */
const MOST_PERCENT = 300;

/**
 * V8 lets its old heap grow to as much as four times what is in use, which on pages that are rich in links is hundreds of
 * megabytes. A small factor cures that, but then large bodies set off a full collection several times a second. So the
 * factor follows the heap: the larger that is, the less it may grow.
 */
function boundHeapRoom(): void {
  new PerformanceObserver(() => {
    const percent = Math.round((100 * DOUBLES_AT_BYTES) / getHeapStatistics().used_heap_size);
    if (percent < MOST_PERCENT) setFlagsFromString(`--heap-growing-percent=${Math.max(percent, LEAST_PERCENT)}`);
  }).observe({ entryTypes: ['gc'] });
}

export function tuneV8(): void {
  boundHeapRoom();
  // Each thread that writes Markdown compiles hundreds of small functions. At V8's default, 920, that costs more than it saves.
  setFlagsFromString('--max-inlined-bytecode-size-cumulative=200');
}
