/** Lets a fixed number of callers go ahead at once. The others wait, first come, first served. */
export class Semaphore {
  private readonly queue: (() => void)[] = [];

  constructor(private permits: number) {}

  get waiting(): number {
    return this.queue.length;
  }

  async take(): Promise<void> {
    if (this.permits > 0) this.permits--;
    else await new Promise<void>((admit) => this.queue.push(admit));
  }

  free(): void {
    const admit = this.queue.shift();
    if (admit) admit();
    else this.permits++;
  }
}
