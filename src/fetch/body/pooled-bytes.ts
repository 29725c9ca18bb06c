// Memory for bodies, which is used again as soon as it is given back. A body lives long enough to reach V8's old heap, so
// a new buffer for each one would be freed only by a full collection: tens of megabytes of garbage, and several
// collections a second.

const SMALLEST_BITS = 11;
/** The most that is kept for later use. */
const MAX_SPARE_BYTES = 8 * 1024 * 1024;
const EMPTY = Buffer.alloc(0);

/** By the power of two that is their size. */
const spares: Buffer[][] = Array.from({ length: 33 }, () => []);
let spareBytes = 0;

const bitsFor = (length: number): number => Math.max(32 - Math.clz32(length - 1), SMALLEST_BITS);

function take(length: number): Buffer {
  const bits = bitsFor(length);
  const spare = spares[bits]!.pop();
  spareBytes -= spare?.length ?? 0;
  return spare ?? Buffer.allocUnsafeSlow(2 ** bits);
}

function giveBack(buffer: Buffer): void {
  if (buffer === EMPTY) return;
  if (spareBytes + buffer.length > MAX_SPARE_BYTES) return freeNow(buffer);
  spares[bitsFor(buffer.length)]!.push(buffer);
  spareBytes += buffer.length;
}

/** A run of bytes that grows at its end. */
export class PooledBytes {
  private buffer: Buffer = EMPTY;
  private used = 0;

  /** Valid only until the next `append` or `clear`. */
  view(): Buffer {
    return this.buffer.subarray(0, this.used);
  }

  append(bytes: Uint8Array): void {
    const length = this.used + bytes.length;
    if (length > this.buffer.length) {
      const larger = take(length);
      if (this.used > 0) larger.set(this.view());
      giveBack(this.buffer);
      this.buffer = larger;
    }
    this.buffer.set(bytes, this.used);
    this.used = length;
  }

  clear(): void {
    giveBack(this.buffer);
    this.buffer = EMPTY;
    this.used = 0;
  }
}

let closedPort: InstanceType<typeof MessageChannel>['port1'] | undefined;

/**
 * Frees a large buffer that nothing else has a view of, without waiting for the garbage collector. Node 20 lacks
 * `ArrayBuffer.prototype.transfer`, but whatever is transferred to a closed port is dropped (HTML §9.4.4).
 */
export function freeNow({ buffer }: Buffer): void {
  // A small one may be a part of Node's shared pool.
  if (buffer.byteLength <= Buffer.poolSize) return;
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(undefined, [buffer as ArrayBuffer]);
}
