// A sleep whose end can be brought forward.
import type { Clock } from '../../base/clock.js';

export class Alarm {
  private sleeper: { until: number; cancel(): void; wake(): void } | undefined;

  /** `dueAt` says when a sleep should end, as things stand. */
  constructor(
    private readonly clock: Clock,
    private readonly dueAt: () => number,
  ) {}

  /** Always lets the event loop turn, so that signals and sockets are heard however busy the sleeper is. */
  sleep(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.sleeper = undefined;
        resolve();
      };
      this.sleeper = { until: Infinity, cancel: () => {}, wake };
      this.reconsider();
    });
  }

  /** For when `dueAt` may have become earlier. */
  reconsider(): void {
    const { sleeper } = this;
    if (!sleeper || sleeper.until === 0) return;
    const until = this.dueAt();
    if (until >= sleeper.until) return;
    sleeper.cancel();
    const waitMs = until - this.clock.now();
    if (waitMs > 0) {
      sleeper.until = until;
      sleeper.cancel = this.clock.after(waitMs, () => sleeper.wake());
    } else {
      sleeper.until = 0;
      setImmediate(() => sleeper.wake());
    }
  }
}
