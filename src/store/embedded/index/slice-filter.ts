// Which hashes a slice's buckets cannot hold. Most new URLs are told by it, without a read of the file.
// It is a Bloom filter with one bit for each hash, lives only in memory, and is made whenever the slice is swept.
import { hashesIn } from './buckets.js';

/** About one new URL in eight then finds its bit set. */
const BITS_PER_HASH = 8;
/** All the slices together take at most 32 MB. Past 32 million URLs, more of the bits are set. */
const MAX_BYTES = 8192;

export class SliceFilter {
  private readonly bits: Uint8Array;

  /** `pairs` must hold all of the slice's URLs up to the number `covers`. Any others do no harm. */
  constructor(
    pairs: Buffer,
    readonly covers: number,
  ) {
    const hashes = hashesIn(pairs);
    this.bits = new Uint8Array(Math.min(Math.ceil((hashes.length * BITS_PER_HASH) / 8) + 1, MAX_BYTES));
    for (const hash of hashes) {
      const bit = this.bitOf(hash);
      this.bits[bit >> 3]! |= 1 << (bit & 7);
    }
  }

  mayHold(hash: number): boolean {
    const bit = this.bitOf(hash);
    return (this.bits[bit >> 3]! & (1 << (bit & 7))) !== 0;
  }

  private bitOf(hash: number): number {
    return hash % (this.bits.length * 8);
  }
}
