// HalfSipHash-2-4 (Aumasson and Bernstein). Each job has its own random key, so no site can choose URLs that collide.
import { randomInt } from 'node:crypto';

export type HashKey = readonly [number, number];

export const newHashKey = (): HashKey => [randomInt(2 ** 32), randomInt(2 ** 32)];

const rotate = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));

/** The bytes from `at` as a little-endian word. The last word holds those that are left over, and the text's length. */
function wordAt(bytes: DataView, at: number, start: number, end: number): number {
  if (at + 4 <= end) return bytes.getInt32(at, true);
  let word = (end - start) << 24;
  for (let n = 0; at + n < end; n++) word |= bytes.getUint8(at + n) << (8 * n);
  return word;
}

/** An unsigned 32-bit hash of each string of bytes. They are joined first, since a string is slow to read piecemeal. */
export function hashesOf(texts: readonly string[], key: HashKey): Uint32Array {
  const { buffer, byteOffset, length } = Buffer.from(texts.join(''), 'latin1');
  const bytes = new DataView(buffer, byteOffset, length);
  const hashes = new Uint32Array(texts.length);
  for (let n = 0, start = 0; n < texts.length; n++) {
    const end = start + texts[n]!.length;
    hashes[n] = hashBetween(bytes, start, end, key);
    start = end;
  }
  return hashes;
}

export const hashOf = (text: string, key: HashKey): number => hashesOf([text], key)[0]!;

function hashBetween(bytes: DataView, start: number, end: number, key: HashKey): number {
  let v0 = key[0] | 0;
  let v1 = key[1] | 0;
  let v2 = v0 ^ 0x6c796765;
  let v3 = v1 ^ 0x74656462;
  const words = ((end - start) >> 2) + 1;
  // Each word gets two rounds. One more pass, with no word and four rounds, finishes the hash.
  for (let n = 0; n <= words; n++) {
    const isFinish = n === words;
    const word = isFinish ? 0 : wordAt(bytes, start + n * 4, start, end);
    if (isFinish) v2 ^= 0xff;
    v3 ^= word;
    for (let rounds = isFinish ? 4 : 2; rounds > 0; rounds--) {
      v0 = (v0 + v1) | 0;
      v1 = rotate(v1, 5) ^ v0;
      v0 = rotate(v0, 16);
      v2 = (v2 + v3) | 0;
      v3 = rotate(v3, 8) ^ v2;
      v0 = (v0 + v3) | 0;
      v3 = rotate(v3, 7) ^ v0;
      v2 = (v2 + v1) | 0;
      v1 = rotate(v1, 13) ^ v2;
      v2 = rotate(v2, 16);
    }
    v0 ^= word;
  }
  return v1 ^ v3;
}
