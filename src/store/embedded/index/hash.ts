// HalfSipHash-2-4 (Aumasson and Bernstein). Each job has its own random key, so no site can choose URLs that collide.
import { randomInt } from 'node:crypto';

export type HashKey = readonly [number, number];

export const newHashKey = (): HashKey => [randomInt(2 ** 32), randomInt(2 ** 32)];

const rotate = (word: number, bits: number): number => (word << bits) | (word >>> (32 - bits));

/** Four characters as a little-endian word. The last word holds those that are left over, and the text's length. */
function wordAt(text: string, at: number): number {
  if (at + 4 <= text.length) {
    return (
      text.charCodeAt(at) |
      (text.charCodeAt(at + 1) << 8) |
      (text.charCodeAt(at + 2) << 16) |
      (text.charCodeAt(at + 3) << 24)
    );
  }
  let word = text.length << 24;
  for (let n = 0; at + n < text.length; n++) word |= text.charCodeAt(at + n) << (8 * n);
  return word;
}

/** An unsigned 32-bit hash of a string of bytes. */
export function hashOf(text: string, key: HashKey): number {
  let v0 = key[0] | 0;
  let v1 = key[1] | 0;
  let v2 = v0 ^ 0x6c796765;
  let v3 = v1 ^ 0x74656462;
  const words = (text.length >> 2) + 1;
  // Each word gets two rounds. One more pass, with no word and four rounds, finishes the hash.
  for (let n = 0; n <= words; n++) {
    const isFinish = n === words;
    const word = isFinish ? 0 : wordAt(text, n * 4);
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
  return (v1 ^ v3) >>> 0;
}
