// The links that the crawl has queued already, so that a reader can leave them out. A site's pages mostly repeat each
// other's links, and one that is left out here costs no string, no message between threads and no ruling.
//
// A link that is wrongly taken for known may be a page lost. Three things keep that from happening:
// - Only the batch adds a link, and only with the result that queues it. Whatever is read later is committed later.
// - A link's fingerprint is 64 bits of SipHash, under a key that no site can know. 18 choose its slot and 46 are compared, so
//   a new link is taken for a known one about once in 10^14 times.
// - The table may forget any link, which is then simply reported again.
import { getRandomValues } from 'node:crypto';
import type { Link } from './reading.js';

const SLOTS = 2 ** 18;
const KEY_BYTES = 16;
/** An entry is a check times this, plus a depth. A 64-bit processor writes and reads such a number whole. */
const DEPTHS = 64;

/** Where in the table a reference belongs, and how it is told from others there. */
export interface Fingerprint {
  slot: number;
  check: number;
}

/** A view of the table. Every thread has its own view of the same memory. */
export class KnownLinks {
  readonly key: Uint8Array;
  private readonly entries: Float64Array;

  static create(): KnownLinks {
    const table = new KnownLinks(new SharedArrayBuffer(KEY_BYTES + 8 * SLOTS));
    table.key.set(getRandomValues(new Uint8Array(KEY_BYTES)));
    return table;
  }

  constructor(readonly memory: SharedArrayBuffer) {
    this.key = new Uint8Array(memory, 0, KEY_BYTES);
    this.entries = new Float64Array(memory, KEY_BYTES);
  }

  /** Whether the link has been queued at this depth or a lower one. */
  has(slot: number, check: number, depth: number): boolean {
    const knownDepth = this.entries[slot]! - check * DEPTHS;
    return knownDepth > 0 && knownDepth <= Math.min(depth, DEPTHS - 1);
  }

  /** For links that are sure to be committed, at a depth of 1 or more. */
  add(links: readonly Link[], depth: number): void {
    if (depth >= DEPTHS) return;
    for (const { fingerprint } of links)
      if (fingerprint) this.entries[fingerprint.slot] = fingerprint.check * DEPTHS + depth;
  }

  /** For when results have been dropped without a commit. */
  clear(): void {
    this.entries.fill(0);
  }
}
