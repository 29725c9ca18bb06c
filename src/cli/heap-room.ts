// V8 lets its old heap grow to as much as four times what is in use, which on pages that are rich in links is hundreds of
// megabytes. A small factor cures that, but then large bodies set off a full collection several times a second. A fixed
// amount of room serves both, and V8 takes only a factor, so that is worked out after each full collection.
import { type NodeGCPerformanceDetail, type PerformanceEntry, PerformanceObserver, constants } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const ROOM_BYTES = 56_000_000;
const LEAST_PERCENT = 30;
/** V8's own most. */
const MOST_PERCENT = 300;

type Collection = PerformanceEntry & { detail: NodeGCPerformanceDetail };

/** For the whole process, so the library leaves it to the program. */
export function boundHeapRoom(): void {
  new PerformanceObserver((entries) => {
    const kinds = entries.getEntries().map((entry) => (entry as Collection).detail.kind);
    if (!kinds.includes(constants.NODE_PERFORMANCE_GC_MAJOR)) return;
    const percent = Math.round((100 * ROOM_BYTES) / getHeapStatistics().used_heap_size);
    if (percent < MOST_PERCENT) setFlagsFromString(`--heap-growing-percent=${Math.max(percent, LEAST_PERCENT)}`);
  }).observe({ entryTypes: ['gc'] });
}
