// SipHash-1-3 (Aumasson and Bernstein), in AssemblyScript.

/** It may read seven bytes past the end. */
export function sipHash(key0: u64, key1: u64, start: usize, length: usize): u64 {
  let v0 = key0 ^ 0x736f6d6570736575;
  let v1 = key1 ^ 0x646f72616e646f6d;
  let v2 = key0 ^ 0x6c7967656e657261;
  let v3 = key1 ^ 0x7465646279746573;
  const wholeWords = length >> 3;
  const rest = load<u64>(start + 8 * wholeWords) & ((u64(1) << u64(8 * (length & 7))) - 1);
  // Each word gets one round. The last word holds the length too, and three rounds with no word finish the hash.
  for (let n: usize = 0; n < wholeWords + 4; n++) {
    const word = n < wholeWords ? load<u64>(start + 8 * n) : n === wholeWords ? rest | (u64(length) << 56) : 0;
    if (n === wholeWords + 1) v2 ^= 0xff;
    v3 ^= word;
    v0 += v1;
    v1 = rotl(v1, 13) ^ v0;
    v0 = rotl(v0, 32);
    v2 += v3;
    v3 = rotl(v3, 16) ^ v2;
    v0 += v3;
    v3 = rotl(v3, 21) ^ v0;
    v2 += v1;
    v1 = rotl(v1, 17) ^ v2;
    v2 = rotl(v2, 32);
    v0 ^= word;
  }
  return v0 ^ v1 ^ v2 ^ v3;
}
