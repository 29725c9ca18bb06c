import { expect, it } from 'vitest';
import { steadyClock } from '../../src/base/clock.ts';

it('keeps running when the wall clock is set back', () => {
  const wall = [50_000, 50_010, 2000, 2030, 90_000];
  const clock = steadyClock(() => wall.shift());
  expect(Array.from({ length: 5 }, () => clock.now())).toEqual([50_000, 50_010, 50_010, 50_040, 138_010]);
});
