// Runs a program's `onPage`. What it throws costs that one page its `data`, and never ends the crawl.
import { abortable } from '../../../base/abortable.js';
import type { Clock } from '../../../base/clock.js';
import type { ReadingThreads } from '../../../page/threads/reading-threads.js';
import type { Failure } from '../../../policy/failure.js';
import { CallGate } from './call-gate.js';
import { describeHookError } from './hook-error.js';
import { type HandlerEffects, type Page, type PageParts, handlePage } from './page.js';
import type { TimeSlices } from './time-slices.js';

/** A call that has taken this long is named as what holds the crawl back. */
const SLOW_CALL_MS = 2000;

/** Its effects count even if it then threw. */
export interface Handled extends HandlerEffects {
  data?: unknown;
  failure?: Failure;
}

export class Handler {
  /** When each call that is under way began, the oldest first. */
  private readonly calls = new Map<PageParts, number>();
  private readonly gate = new CallGate();

  constructor(
    private readonly onPage: (page: Page) => unknown,
    private readonly onDemand: NonNullable<ReadingThreads['onDemand']>,
    private readonly slices: TimeSlices,
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  /** The oldest call, for people, if it is taking long. */
  get slowCall(): string | undefined {
    const [oldest] = this.calls;
    const tookMs = oldest ? this.clock.now() - oldest[1] : 0;
    if (!oldest || tookMs < SLOW_CALL_MS) return undefined;
    return `onPage, which has not returned for ${oldest[0].url.url} after ${Math.round(tookMs / 1000)} s`;
  }

  async run(parts: PageParts): Promise<Handled> {
    const effects: HandlerEffects = { enqueued: [], usedCutPart: false };
    const call = (): Promise<unknown> => {
      this.calls.set(parts, this.clock.now());
      return abortable(handlePage(this.onPage, parts, this.onDemand, effects), this.signal);
    };
    try {
      const data = await this.gate.run(() => this.slices.run(call));
      return { data, ...effects };
    } catch (error) {
      this.signal.throwIfAborted();
      return { failure: { code: 'handler', message: describeHookError(error) }, ...effects };
    } finally {
      this.calls.delete(parts);
    }
  }
}
