// A bucket is a run of pairs, sorted by hash. A pair is a URL's hash and then its number, each 32 bits, little-endian.

const PAIR_BYTES = 8;

export interface Pair {
  hash: number;
  number: number;
}

/** The offset of the first pair whose hash is at least `hash`, or the bucket's length if there is none. */
export function offsetOf(bucket: Buffer, hash: number): number {
  let low = 0;
  let high = bucket.length / PAIR_BYTES;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (bucket.readUInt32LE(middle * PAIR_BYTES) < hash) low = middle + 1;
    else high = middle;
  }
  return low * PAIR_BYTES;
}

export function numbersInBucket(bucket: Buffer, hash: number): number[] {
  const numbers = [];
  for (let at = offsetOf(bucket, hash); at < bucket.length && bucket.readUInt32LE(at) === hash; at += PAIR_BYTES) {
    numbers.push(bucket.readUInt32LE(at + 4));
  }
  return numbers;
}

export function hashesIn(bucket: Buffer): Uint32Array {
  return new Uint32Array(bucket.length / PAIR_BYTES).map((_, n) => bucket.readUInt32LE(n * PAIR_BYTES));
}

export function withPairs(bucket: Buffer, pairs: Pair[]): Buffer {
  const merged = Buffer.allocUnsafe(bucket.length + pairs.length * PAIR_BYTES);
  let copied = 0;
  let end = 0;
  for (const { hash, number } of pairs.toSorted((a, b) => a.hash - b.hash)) {
    const at = offsetOf(bucket, hash);
    end += bucket.copy(merged, end, copied, at);
    copied = at;
    merged.writeUInt32LE(hash, end);
    merged.writeUInt32LE(number, end + 4);
    end += PAIR_BYTES;
  }
  bucket.copy(merged, end, copied);
  return merged;
}
