// The line on which each reference stands, for a check of files. Nothing here runs in any other crawl.
import type { Reference } from './links.js';
import type { Reading } from './reading.js';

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
      reference.line = this.lineAt(at);
    }
    return references;
  }

  private lineAt(offset: number): number {
    const { bytes } = this;
    let { line, counted } = this;
    for (; counted < offset; counted++) if (bytes[counted] === 0x0a) line++;
    this.counted = counted;
    return (this.line = line);
  }
}

/** The lines of a rendered page are not those of its file. Its links get the file's, and those that scripts made get none. */
export function takeLinesOfFile(rendered: Reading, file: Reading): void {
  const byUrl = new Map(file.links.map(({ url, asset, places }) => [`${asset} ${url}`, places]));
  rendered.links = rendered.links.map((link) => {
    const inFile = byUrl.get(`${link.asset} ${link.url}`) ?? [];
    const fragments = new Set(inFile.map(({ fragment }) => fragment));
    const made = link.places?.filter(({ fragment }) => !fragments.has(fragment)) ?? [];
    return { ...link, places: [...inFile, ...made.map((place) => ({ ...place, line: undefined }))] };
  });
  const lines = new Map(file.malformed?.map(({ written, line }) => [written, line]));
  for (const link of rendered.malformed ?? []) link.line = lines.get(link.written);
}
