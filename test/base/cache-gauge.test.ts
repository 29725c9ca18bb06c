import { expect, test } from 'vitest';
import { CacheGauge } from '../../src/base/cache-gauge.ts';

/** Fills the cache once, and returns for how many look-ups it then rests. */
function restAfterFilling(gauge, hitsForEachMiss) {
  while (!gauge.isFull) {
    gauge.noteMiss(1);
    for (let hit = 0; hit < hitsForEachMiss; hit++) gauge.noteHit();
  }
  gauge.startGeneration();
  let lookUps = 0;
  while (gauge.skipsLookUp()) lookUps++;
  return lookUps;
}

test('rests longer after each generation of misses, but never for good, and not at all after a generation of hits', () => {
  const gauge = new CacheGauge(99);
  const rests = [2, 0, 0, 0, 0, 2, 0].map((hits) => restAfterFilling(gauge, hits));
  expect(rests).toEqual([0, 400, 1600, 6400, 6400, 0, 400]);
});
