// Work that may block the thread, such as a program's handler, is spread over turns of the event loop. Many responses
// can arrive in one turn, and if all their work ran in it, a stop would go unheard and a shared job would lose its lease.

/** Once a turn has had this much of such work, the rest waits for the next. */
const SLICE_MS = 20;
/** After a turn that blocked for long, a database gets this share of that time to answer in. */
const BREATHER_SHARE = 0.05;
const MAX_BREATHER_MS = 50;

export class TimeSlices {
  private readonly waiting: { start(): void; cancel(reason: unknown): void }[] = [];
  private sliceStartedAt: number | undefined;

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener('abort', () => {
      for (const waiter of this.waiting.splice(0)) waiter.cancel(signal.reason);
    });
  }

  /** Calls `work` at once if this turn has time left, and otherwise in a later one. After a stop it is not called. */
  run<Value>(work: () => Value | Promise<Value>): Value | Promise<Value> {
    this.signal.throwIfAborted();
    if (this.waiting.length === 0 && this.hasTimeLeft()) return work();
    return new Promise((resolve, reject) => {
      const start = async (): Promise<Value> => work();
      this.waiting.push({ start: () => resolve(start()), cancel: reject });
    });
  }

  /** Begins this turn's slice, if it has none yet. */
  private hasTimeLeft(): boolean {
    if (this.sliceStartedAt !== undefined) return performance.now() - this.sliceStartedAt < SLICE_MS;
    this.sliceStartedAt = performance.now();
    setImmediate(() => this.endSlice());
    return true;
  }

  private endSlice(): void {
    const blockedMs = performance.now() - this.sliceStartedAt!;
    if (blockedMs < SLICE_MS) return this.nextSlice();
    // A timer, unlike an immediate, is sure to come after the event loop has polled for signals.
    setTimeout(() => setImmediate(() => this.nextSlice()), Math.min(blockedMs * BREATHER_SHARE, MAX_BREATHER_MS));
  }

  private nextSlice(): void {
    this.sliceStartedAt = undefined;
    while (this.waiting.length > 0 && this.hasTimeLeft()) this.waiting.shift()!.start();
  }
}
