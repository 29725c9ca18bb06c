// The line on which each reference stands, for a check of files. Nothing here runs in any other crawl.
import type { Reference } from './links.js';

/** The start of a reference, as far as no markup or style sheet is likely to have escaped it. */
const PLAIN_START = /^[\w./:#?=%~@+-]*/;
/** Each search that fails reads all the rest, so after this many the search is given up. */
const MAX_MISSES = 100;

/** Counts forwards only, so that it takes linear time. */
export class Lines {
  private line = 1;
  private counted = 0;

  constructor(private readonly bytes: Buffer) {}

  /** Looks for each reference in turn between two offsets. One that is not found gets the line of the one before. */
  number(references: Reference[], start = 0, end = this.bytes.length): Reference[] {
    const searched = this.bytes.subarray(0, end);
    let [at, from, misses] = [start, start, 0];
    for (const reference of references) {
      const plain = PLAIN_START.exec(reference.href.trim())![0];
      const found = misses < MAX_MISSES ? searched.indexOf(plain, from) : -1;
      if (found < 0) misses++;
      else [at, from] = [found, found + plain.length];
      for (; this.counted < at; this.counted++) if (this.bytes[this.counted] === 0x0a) this.line++;
      reference.line = this.line;
    }
    return references;
  }
}
