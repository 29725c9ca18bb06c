/** A small cache holds this share of a large one, which lets it stay in the processor's own cache. */
const SMALL_SHARE = 1 / 32;
/** A small cache fills this many times before a large one is tried again. */
const SMALL_ROUNDS = 1000;

/**
 * Says when a cache of links is full and should start again. A manual's pages repeat each other's links, so a large cache
 * pays. An encyclopedia's seldom do, and there it costs more in look-ups and garbage than it saves. So after a round
 * with more misses than hits, the cache stays small for a while.
 */
export class CacheSize {
  private weight = 0;
  private hitsOverMisses = 0;
  private smallRoundsLeft = 0;

  /** `most` is in whatever unit the misses are weighed. */
  constructor(private readonly most: number) {}

  get isFull(): boolean {
    return this.weight > (this.smallRoundsLeft > 0 ? this.most * SMALL_SHARE : this.most);
  }

  noteHit(): void {
    this.hitsOverMisses++;
  }

  /** `weight` is that of the entry which was added. */
  noteMiss(weight: number): void {
    this.hitsOverMisses--;
    this.weight += weight;
  }

  /** Call it when the cache is emptied. */
  startRound(): void {
    if (this.hitsOverMisses > 0) this.smallRoundsLeft = 0;
    else this.smallRoundsLeft = this.smallRoundsLeft > 0 ? this.smallRoundsLeft - 1 : SMALL_ROUNDS;
    this.weight = this.hitsOverMisses = 0;
  }
}
