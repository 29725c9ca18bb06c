// The hashes of the newest URLs, in memory: a hash table with chaining, whose entries lie in a ring by URL number.
//
// A chain runs from newer URLs to older ones, and nothing is ever deleted from it. Instead each reader names the number
// at which to stop, and that number must be one that the ring has not yet passed over.
import type { Pair } from './buckets.js';

export class RecentHashes {
  /** The number of the last URL that was added. */
  private lastNumber = 0;
  /** For each prefix of a hash, the newest URL that has it. */
  private readonly newest: Uint32Array;
  /** Two words for each URL, side by side so that one read of memory gets both: its hash, and the next older number. */
  private readonly ring: Uint32Array;
  private readonly shift: number;

  constructor(
    private readonly capacity: number,
    prefixBits: number,
  ) {
    this.newest = new Uint32Array(2 ** prefixBits);
    this.ring = new Uint32Array(2 * capacity);
    this.shift = 32 - prefixBits;
  }

  get last(): number {
    return this.lastNumber;
  }

  /** Numbers must rise. */
  add(hash: number, number: number): void {
    const at = 2 * (number % this.capacity);
    this.ring[at] = hash;
    this.ring[at + 1] = this.newest[hash >>> this.shift]!;
    this.newest[hash >>> this.shift] = number;
    this.lastNumber = number;
  }

  /** Offers `confirm` each URL past number `after` that has this hash, and returns its first answer. */
  find<Found>(hash: number, after: number, confirm: (number: number) => Found | undefined): Found | undefined {
    for (let number = this.newest[hash >>> this.shift]!; number > after;) {
      const at = 2 * (number % this.capacity);
      const found = this.ring[at] === hash ? confirm(number) : undefined;
      if (found !== undefined) return found;
      number = this.ring[at + 1]!;
    }
    return undefined;
  }

  /**
   * For each hash, the newest URL past number `after` that has it, or 0. All the chains are walked side by side, a step
   * at a time, because the processor can then wait for many reads of memory at once.
   */
  newestWith(hashes: Uint32Array, after: number): Uint32Array {
    const { newest, ring, shift, capacity } = this;
    const numbers = new Uint32Array(hashes.length);
    const walking = new Uint32Array(hashes.length);
    for (let n = 0; n < hashes.length; n++) {
      numbers[n] = newest[hashes[n]! >>> shift]!;
      walking[n] = n;
    }
    for (let left = hashes.length; left > 0;) {
      const walkers = left;
      left = 0;
      for (let walker = 0; walker < walkers; walker++) {
        const n = walking[walker]!;
        const at = 2 * (numbers[n]! % capacity);
        if (numbers[n]! <= after) numbers[n] = 0;
        else if (ring[at] !== hashes[n]) {
          numbers[n] = ring[at + 1]!;
          walking[left++] = n;
        }
      }
    }
    return numbers;
  }

  /** The URLs past number `after` whose hashes have a prefix from that of `lowest` to that of `highest`. */
  pairsBetween(lowest: number, highest: number, after: number): Pair[] {
    const pairs = [];
    for (let number of this.newest.subarray(lowest >>> this.shift, (highest >>> this.shift) + 1)) {
      while (number > after) {
        const at = 2 * (number % this.capacity);
        pairs.push({ hash: this.ring[at]!, number });
        number = this.ring[at + 1]!;
      }
    }
    return pairs;
  }
}
