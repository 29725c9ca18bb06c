// Passes quickly over the markup that a reader has no use for, and picks the plain links out of it on the way. A link's
// reference becomes a string only once, however often the page repeats it. wasm/skim.ts does the work.
//
// It only saves time. Where WebAssembly cannot run, as with `node --jitless`, it passes nothing, and the tokenizer reads all.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

interface Exports {
  memory: { buffer: ArrayBuffer };
  WINDOW: { value: number };
  WINDOW_BYTES: { value: number };
  begin(length: number): void;
  addStop(list: number, length: number): void;
  skim(from: number, stopList: number, findsLinks: boolean): number;
  endOfFound(): number;
}

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Exports };
};

/** This thread's instance. All skimmers share its one window. */
class Kernel {
  readonly memory: Buffer;
  readonly window: Buffer;
  /** The skimmer whose page is in the window. */
  user: Skimmer | undefined;
  private readonly stopLists: (readonly string[])[] = [];

  constructor(readonly exports: Exports) {
    this.memory = Buffer.from(exports.memory.buffer);
    this.window = Buffer.from(exports.memory.buffer, exports.WINDOW.value, exports.WINDOW_BYTES.value);
  }

  numberOf(stops: readonly string[]): number {
    const known = this.stopLists.indexOf(stops);
    if (known >= 0) return known;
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
    private readonly onLink?: (href: string) => void,
  ) {
    this.stopList = kernel?.numberOf(stops) ?? 0;
  }

  /** From an offset between tokens, passes text and whole tags. Returns the offset at which the tokenizer is to go on. */
  skim(from: number): number {
    if (!kernel) return from;
    const { exports, memory, window } = kernel;
    if (kernel.user !== this || from >= this.end) {
      kernel.user = this;
      this.start = from;
      this.end = from + this.bytes.copy(window, 0, from);
      exports.begin(this.end - from);
    }
    const foundStart = exports.endOfFound();
    const stop = this.start + exports.skim(from - this.start, this.stopList, this.onLink !== undefined);
    const foundEnd = exports.endOfFound();
    if (foundEnd > foundStart)
      for (const href of memory.toString('latin1', foundStart + 1, foundEnd).split('\0')) this.onLink!(href);
    return stop;
  }
}
