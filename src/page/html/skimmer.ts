// Passes quickly over the markup that a reader has no use for, and picks the plain links out of it on the way. A link's
// reference becomes a string only once, however often the page repeats it. wasm/skim.ts does the work.
//
// It only saves time. Where WebAssembly cannot run, as with `node --jitless` or if a bundler has left its file out, it passes nothing, and the tokenizer reads all.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { KnownLinks, Fingerprint } from '../known-links.js';

interface Exports {
  memory: { buffer: ArrayBuffer };
  WINDOW: { value: number };
  WINDOW_BYTES: { value: number };
  MAX_STOP_LISTS: { value: number };
  KEY: { value: number };
  FINGERPRINT: { value: number };
  setPage(url: number, originLength: number, directoryLength: number): void;
  fingerprint(start: number, length: number): number;
  begin(length: number): void;
  addStop(list: number, length: number): void;
  skim(from: number, stopList: number, findsLinks: boolean): number;
  endOfFound(): number;
}

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Exports };
};

/** Which of a page's links may be left out: those that are known at `depth` or less. The page must have no other base than `url`. */
export interface LinkFilter {
  known: KnownLinks;
  url: string;
  depth: number;
}

/** This thread's instance. All skimmers share its one window. */
class Kernel {
  readonly memory: Buffer;
  readonly window: Buffer;
  readonly fingerprint: Float64Array;
  private readonly key: Uint8Array;
  /** The skimmer whose page is in the window. */
  user: Skimmer | undefined;
  private readonly stopLists: (readonly string[])[] = [];

  constructor(readonly exports: Exports) {
    this.memory = Buffer.from(exports.memory.buffer);
    this.window = Buffer.from(exports.memory.buffer, exports.WINDOW.value, exports.WINDOW_BYTES.value);
    this.fingerprint = new Float64Array(exports.memory.buffer, exports.FINGERPRINT.value, 2);
    this.key = new Uint8Array(exports.memory.buffer, exports.KEY.value);
  }

  /** It overwrites the window. A URL is ASCII, and far shorter than that. */
  setPage({ known, url }: LinkFilter): void {
    const pathEnd = url.search(/[?#]|$/);
    this.key.set(known.key);
    this.window.write(url, 'latin1');
    this.exports.setPage(
      this.window.byteOffset,
      url.indexOf('/', 'https://'.length),
      url.lastIndexOf('/', pathEnd) + 1,
    );
  }

  numberOf(stops: readonly string[]): number {
    const known = this.stopLists.indexOf(stops);
    if (known >= 0) return known;
    assert(this.stopLists.length < this.exports.MAX_STOP_LISTS.value, 'The skimmer has no room for another list.');
    this.user = undefined;
    for (const name of stops) this.exports.addStop(this.stopLists.length, this.window.write(name));
    return this.stopLists.push(stops) - 1;
  }
}

function startKernel(): Kernel | undefined {
  try {
    const binary = readFileSync(createRequire(import.meta.url).resolve('#skim'));
    return new Kernel(new WebAssembly.Instance(new WebAssembly.Module(binary)).exports);
  } catch {
    return undefined;
  }
}

const kernel = startKernel();

export class Skimmer {
  private readonly stopList: number;
  /** The offsets of the window in the page. */
  private start = 0;
  private end = 0;

  /**
   * `stops` names the tags that it must not pass, such as `script` and `/template`. It is one of a few constant lists.
   * With `onLink`, it reports the `href` of each `a` tag that it passes. It may leave out a repeat, and a fragment that is no route.
   */
  constructor(
    private readonly bytes: Buffer,
    stops: readonly string[],
    private readonly onLink?: (href: string, fingerprint?: Fingerprint) => void,
    private readonly filter?: LinkFilter,
  ) {
    this.stopList = kernel?.numberOf(stops) ?? 0;
  }

  /** From an offset between tokens, passes text and whole tags. Returns the offset at which the tokenizer is to go on. */
  skim(from: number): number {
    if (!kernel) return from;
    const { exports, window } = kernel;
    if (kernel.user !== this || from >= this.end) {
      if (this.filter) kernel.setPage(this.filter);
      kernel.user = this;
      this.start = from;
      this.end = from + this.bytes.copy(window, 0, from);
      exports.begin(this.end - from);
    }
    const foundStart = exports.endOfFound();
    const stop = this.start + exports.skim(from - this.start, this.stopList, this.onLink !== undefined);
    const foundEnd = exports.endOfFound();
    if (foundEnd > foundStart) this.report(kernel, foundStart + 1, foundEnd + 1);
    return stop;
  }

  /** Each reference in this part of the kernel's memory ends with a NUL. */
  private report({ exports, memory, fingerprint }: Kernel, from: number, to: number): void {
    const { filter, onLink } = this;
    const found = memory.toString('latin1', from, to);
    for (let start = 0, end; start < found.length; start = end + 1) {
      end = found.indexOf('\0', start);
      if (!filter || !exports.fingerprint(from + start, end - start)) onLink!(found.slice(start, end));
      else if (!filter.known.has(fingerprint[0]!, fingerprint[1]!, filter.depth))
        onLink!(found.slice(start, end), { slot: fingerprint[0]!, check: fingerprint[1]! });
    }
  }
}
