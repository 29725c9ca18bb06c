/** A fixed number of places, given out in the order in which they were asked for. */
export class Semaphore {
  private readonly queue: (() => void)[] = [];

  constructor(private vacant: number) {}

  get waiting(): number {
    return this.queue.length;
  }

  async take(): Promise<void> {
    if (this.vacant > 0) this.vacant--;
    else await new Promise<void>((admit) => this.queue.push(admit));
  }

  free(): void {
    const admit = this.queue.shift();
    if (admit) admit();
    else this.vacant++;
  }
}
