// V8 lets its old heap grow to as much as four times what is in use, which on pages that are rich in links is hundreds of
// megabytes. A small factor cures that, but then large bodies set off a full collection several times a second. So the
// factor follows the heap: the larger that is, the less it may grow.
import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

/** The heap in use includes its garbage, so this leaves 30 to 50 MB of room. */
const DOUBLES_AT_BYTES = 75_000_000;
const LEAST_PERCENT = 30;
/** V8's own most. */
const MOST_PERCENT = 300;

/** For the whole process, so the library leaves it to the program. */
export function boundHeapRoom(): void {
  new PerformanceObserver(() => {
    const percent = Math.round((100 * DOUBLES_AT_BYTES) / getHeapStatistics().used_heap_size);
    if (percent < MOST_PERCENT) setFlagsFromString(`--heap-growing-percent=${Math.max(percent, LEAST_PERCENT)}`);
  }).observe({ entryTypes: ['gc'] });
}
