// Starts a handler's calls one after another. A call that has begun cannot be stopped, so if calls that block the thread after
// an `await` all began together, a stop would wait for each. Calls that mostly wait, as for a database, still overlap.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

/** A call blocks if it kept the thread busy for this long, and for nearly all of its time. Overlapping such calls gains nothing. */
const BLOCKING_MS = 100;
const BLOCKING_SHARE = 0.9;

export class CallGate {
  /** Resolves when the next call may start. */
  private open: Promise<void> = Promise.resolve();
  /** Until a call has shown otherwise. */
  private callsBlock = true;

  async run<Value>(call: () => Value | Promise<Value>): Promise<Value> {
    const before = this.open;
    let letNextIn!: () => void;
    this.open = new Promise((resolve) => (letNextIn = resolve));
    await before;
    const start = performance.eventLoopUtilization();
    const measure = (): void => {
      const { active, utilization } = performance.eventLoopUtilization(start);
      this.callsBlock = active >= BLOCKING_MS && utilization >= BLOCKING_SHARE;
    };
    const calling = (async () => call())();
    void this.afterStart(calling.then(measure, measure), measure).then(letNextIn);
    return calling;
  }

  /** The next call waits for one that may block, and otherwise only for what this one does without waiting. */
  private async afterStart(ended: Promise<void>, measure: () => void): Promise<void> {
    if (!this.callsBlock) await Promise.race([ended, nextTurn()]);
    else if (await Promise.race([ended, sleep(BLOCKING_MS, true, { ref: false })])) measure();
    // A timer, unlike an immediate, is sure to come after the event loop has polled for signals.
    if (this.callsBlock) await sleep(0).then(() => nextTurn());
  }
}
