import fc from 'fast-check';
import { expect, test } from 'vitest';
import { slicesOf } from '../../src/ui/past.ts';
import { MAX_SLICES, Timeline, countsBy, totalOf } from '../../src/ui/timeline.ts';
import { SEED } from '../support/scratch.ts';

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const lengthOf = (slices) => sum(slices.map(({ lengthMs }) => lengthMs));
const pagesIn = (slices) => sum(slices.map(({ added }) => totalOf(added)));
const recordAt = (at, n, more) => ({
  url: `/${n}`,
  outcome: 'fetched',
  status: 200,
  fetchedAt: new Date(at).toISOString(),
  durationMs: 0,
  ...more,
});

test('a timeline of any length stays bounded, and loses no page and no time', () => {
  const looks = fc.array(fc.tuple(fc.integer({ min: 1, max: 100_000 }), fc.nat(50)), { maxLength: 2000, size: 'max' });
  fc.assert(
    fc.property(looks, (all) => {
      const added = all.map(([lengthMs, pages], at) => ({ at, lengthMs, added: countsBy(() => pages), pending: at }));
      const timeline = new Timeline();
      for (const slice of added) timeline.add(slice);
      const { slices } = timeline;
      expect(slices.length).toBeLessThanOrEqual(MAX_SLICES);
      expect([lengthOf(slices), pagesIn(slices)]).toEqual([lengthOf(added), pagesIn(added)]);
      expect(slices.at(-1)?.pending).toBe(added.at(-1)?.pending);
    }),
    { seed: SEED, numRuns: 30 },
  );
});

test('the past holds every record once, and ends on the pending count', () => {
  const times = fc.array(fc.nat(10_000_000), { minLength: 1, maxLength: 300, size: 'max' });
  fc.assert(
    fc.property(times, fc.nat(1000), (all, pending) => {
      const records = all.map((at, n) => recordAt(at, n, { via: `/${n >> 1}` }));
      const slices = slicesOf(records, pending, pending > 0 ? ['/0', '/7', undefined] : []);
      expect([pagesIn(slices), slices.at(-1).pending]).toEqual([records.length, pending]);
    }),
    { seed: SEED },
  );
});

test('a night between two runs takes no room, though a long delay does', () => {
  const twoRuns = Array.from({ length: 200 }, (_, n) => recordAt(n * 100 + (n < 100 ? 0 : 36_000_000), n));
  expect(lengthOf(slicesOf(twoRuns, 0, []))).toBeCloseTo(19_900);
  const slow = Array.from({ length: 11 }, (_, n) => recordAt(n * 60_000, n));
  expect(lengthOf(slicesOf(slow, 0, []))).toBeCloseTo(600_000);
});

test('a URL counts as pending from when the page that led to it was fetched', () => {
  const hub = 24;
  const records = Array.from({ length: 48 }, (_, n) =>
    recordAt(n * 100, n, { via: `/${Math.min(n - 1, hub)}`, status: n < 36 ? 200 : 404 }),
  );
  const slices = slicesOf(records, 0, []);
  expect(slices.map(({ pending }) => pending)).toEqual([1, 1, 12, 0]);
  expect(slices.map(({ added }) => added['4xx'])).toEqual([0, 0, 0, 12]);
});
