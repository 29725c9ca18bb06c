import { expect, test } from 'vitest';
import { CacheSize } from '../src/cache-size.ts';

/** Fills the cache once, and returns how many entries that took. */
function fill(size, hitsForEachMiss) {
  let entries = 0;
  for (; !size.isFull; entries++) {
    size.noteMiss(1);
    for (let hit = 0; hit < hitsForEachMiss; hit++) size.noteHit();
  }
  size.startRound();
  return entries;
}

test('is small after a round of misses, and large again after a round of hits', () => {
  const size = new CacheSize(3200);
  expect([2, 0, 0, 2, 2].map((hits) => fill(size, hits))).toEqual([3201, 3201, 101, 101, 3201]);
});

test('tries the large size again now and then', () => {
  const size = new CacheSize(3200);
  const rounds = Array.from({ length: 1500 }, () => fill(size, 0));
  expect(rounds.filter((entries) => entries === 3201)).toHaveLength(2);
});
