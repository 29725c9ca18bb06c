// A page's bytes as a string of one character each, since a string's searches and slices cost far less than a buffer's.
// Only a window of the page is a string at any time. V8 asks the system for the memory of each string over 128 KB, and
// may keep it until a full collection. The window follows the searches, which must move forwards to take linear time.

const WINDOW_BYTES = 16 * 1024;
/** No pattern given to `search` looks at more than this many characters. */
const LONGEST_MATCH = 32;

export class ByteText {
  private window = '';
  /** The offsets of the window in the page. */
  private start = 0;
  private end = 0;

  constructor(private readonly bytes: Buffer) {}

  slice(start: number, end: number): string {
    if (start < this.start || end > this.end) return this.bytes.toString('latin1', start, end);
    return this.window.slice(start - this.start, end - this.start);
  }

  /** Returns the page's length if `text` is not there. */
  indexOf(text: string, from: number): number {
    this.cover(from);
    const inWindow = this.window.indexOf(text, from - this.start);
    if (inWindow >= 0) return this.start + inWindow;
    const found = this.bytes.indexOf(text, from, 'latin1');
    return found < 0 ? this.bytes.length : found;
  }

  /** The first match of a short pattern that has the `g` flag. */
  search(pattern: RegExp, from: number): { at: number; text: string } | undefined {
    for (let at = from; ; at = this.end - LONGEST_MATCH) {
      this.cover(at);
      pattern.lastIndex = at - this.start;
      const match = pattern.exec(this.window);
      if (match) return { at: this.start + match.index, text: match[0] };
      if (this.end === this.bytes.length) return undefined;
    }
  }

  private cover(at: number): void {
    if (at >= this.start && (at + LONGEST_MATCH < this.end || this.end === this.bytes.length)) return;
    // A small page is taken whole, so that all its slices are quick.
    this.start = this.bytes.length <= WINDOW_BYTES ? 0 : at;
    this.end = Math.min(this.start + WINDOW_BYTES, this.bytes.length);
    this.window = this.bytes.toString('latin1', this.start, this.end);
  }
}
