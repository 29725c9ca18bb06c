import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DiskMap } from '../../src/base/disk-map.ts';
import { SEED } from '../support/scratch.ts';

it('keeps the first value of each key, in order', () => {
  // The first two have the same CRC-32.
  const key = fc.oneof(fc.constantFrom('plumless', 'buckeroo', '', '\ud800'), fc.string({ unit: 'binary' }));
  const property = fc.property(fc.array(fc.tuple(key, fc.string({ unit: 'binary' })), { size: 'medium' }), (pairs) => {
    const map = new DiskMap();
    const model = new Map();
    try {
      for (const [name, value] of pairs) {
        expect(map.get(name)).toBe(model.get(name));
        expect(map.add(name, value)).toBe(!model.has(name));
        if (!model.has(name)) model.set(name, value);
      }
      expect([...map.values()]).toEqual([...model.values()]);
    } finally {
      map.close();
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 50 });
});
