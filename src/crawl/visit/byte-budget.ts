/** Lets work through while the bytes that it holds stay under a ceiling. Larger work runs, but only by itself. */
export class ByteBudget {
  private heldBytes = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly ceilingBytes: number) {}

  async spend<Value>(bytes: number, work: () => Promise<Value>): Promise<Value> {
    while (this.heldBytes > 0 && this.heldBytes + bytes > this.ceilingBytes) {
      await new Promise<void>((resume) => this.waiting.push(resume));
    }
    this.heldBytes += bytes;
    try {
      return await work();
    } finally {
      this.heldBytes -= bytes;
      for (const resume of this.waiting.splice(0)) resume();
    }
  }
}
