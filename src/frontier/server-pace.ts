// The pace of one server that has several host names.

/** How many requests its names may start between them in each delay. */
const STARTS_PER_DELAY = 4;

export class ServerPace {
  /** The latest starts, oldest first. */
  private readonly starts: number[] = [];

  dueAt(delayMs: number): number {
    return this.starts.length < STARTS_PER_DELAY ? 0 : this.starts[0]! + delayMs;
  }

  started(now: number): void {
    this.starts.push(now);
    if (this.starts.length > STARTS_PER_DELAY) this.starts.shift();
  }
}
