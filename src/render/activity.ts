// Tells when a page has stopped using the network. Times are by the page's own clock, `now`.

export class Activity {
  private readonly inFlight = new Set<{ startedAt: number }>();
  private lastAt = 0;

  constructor(readonly now: () => number) {}

  /** Notes something that restarts the wait for quiet, such as data on a WebSocket. */
  touch(): void {
    this.lastAt = this.now();
  }

  async during<Value>(work: Promise<Value>): Promise<Value> {
    const request = { startedAt: this.now() };
    this.inFlight.add(request);
    try {
      return await work;
    } finally {
      this.inFlight.delete(request);
      this.touch();
    }
  }

  /** Requests that began before `since` do not count, so that one long poll does not hold up every later wait. */
  isBusy(since = 0): boolean {
    for (const { startedAt } of this.inFlight) if (startedAt >= since) return true;
    return false;
  }

  /** For how long nothing has happened. It is 0 while the page is busy. */
  quietMs(since = 0): number {
    return this.isBusy(since) ? 0 : this.now() - this.lastAt;
  }
}
