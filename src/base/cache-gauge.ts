/** A rest is this many times as long as the generation before it, counted in look-ups. Each further one is longer. */
const RESTS = [4, 16, 64];

/**
 * Says when a cache of links is full and should start a new generation, and when it should be passed by. A manual's pages
 * repeat each other's links, so a cache pays. An encyclopedia's seldom do, and there it costs more in look-ups and
 * garbage than it saves. So after a generation with more misses than hits, the cache rests for a while.
 */
export class CacheGauge {
  private weight = 0;
  private hits = 0;
  private misses = 0;
  private badGenerations = 0;
  private restLeft = 0;

  /** `most` is in whatever unit the misses are weighed. */
  constructor(private readonly most: number) {}

  get isFull(): boolean {
    return this.weight > this.most;
  }

  get isResting(): boolean {
    return this.restLeft > 0;
  }

  /** Whether the next look-up should be done without the cache. It then counts towards the rest. */
  skipsLookUp(): boolean {
    if (!this.isResting) return false;
    this.restLeft--;
    return true;
  }

  noteHit(): void {
    this.hits++;
  }

  /** `weight` is that of the entry which was added. */
  noteMiss(weight: number): void {
    this.misses++;
    this.weight += weight;
  }

  /** Call it when the cache is emptied. */
  startGeneration(): void {
    const { hits, misses } = this;
    this.badGenerations = hits > misses ? 0 : Math.min(this.badGenerations + 1, RESTS.length);
    this.restLeft = this.badGenerations === 0 ? 0 : (hits + misses) * RESTS[this.badGenerations - 1]!;
    this.weight = this.hits = this.misses = 0;
  }
}
