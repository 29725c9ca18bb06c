/** One line of the processor's cache. */
const BUCKET = 16;
const FIRST_SLOTS = 1 << 14;

/**
 * A set of well-mixed 32-bit hashes that takes at most `4 × maxSlots` bytes. When it is crowded it forgets those that were
 * met longest ago. It never claims a hash that it was not given.
 */
export class RecentSet {
  private slots = new Int32Array(FIRST_SLOTS);
  private added = 0;

  /** `maxSlots` is a power of two. */
  constructor(private readonly maxSlots: number) {}

  /** Returns true if the hash was not there. */
  add(hash: number): boolean {
    const { slots } = this;
    // 0 marks an empty slot.
    const value = hash | 0 || 1;
    const start = Math.imul(value, BUCKET) & (slots.length - 1);
    let carried = value;
    for (let at = start; at < start + BUCKET && carried !== 0; at++) {
      const held = slots[at]!;
      slots[at] = carried;
      if (held === value) return false;
      carried = held;
    }
    if (++this.added * 3 > slots.length && slots.length < this.maxSlots) this.grow();
    return true;
  }

  private grow(): void {
    const old = this.slots;
    this.slots = new Int32Array(Math.min(old.length * 4, this.maxSlots));
    this.added = 0;
    for (let at = old.length - 1; at >= 0; at--) if (old[at] !== 0) this.add(old[at]!);
  }
}
