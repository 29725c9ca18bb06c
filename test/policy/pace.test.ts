import { expect, it } from 'vitest';
import { NO_BACKOFF, easeOff, slowDown } from '../../src/policy/pace.ts';
import { pauseAskedMs, retryWaitMs } from '../../src/policy/retry.ts';

const LIMITS = { usualMs: 0, maxMs: 500 };

it('doubles the delay from 100 ms up to the limit', () => {
  let backoff = NO_BACKOFF;
  expect([1, 2, 3, 4].map((now) => (backoff = slowDown(backoff, now, now, LIMITS)).delayMs)).toEqual([
    100, 200, 400, 500,
  ]);
  expect(slowDown(NO_BACKOFF, 1, 2, { ...LIMITS, usualMs: 240 }).delayMs).toBe(480);
});

it('counts requests that were in flight together once, for better or worse', () => {
  const slowed = slowDown(NO_BACKOFF, 10, 20, LIMITS);
  expect([slowDown(slowed, 15, 30, LIMITS), easeOff(slowed, 15, 0)]).toEqual([slowed, slowed]);
});

it('eases back by steps, all the way', () => {
  const delays = [30_000];
  while (delays.at(-1) > 0) delays.push(easeOff({ delayMs: delays.at(-1), slowedAt: 0 }, 1, 250).delayMs);
  expect(delays[1]).toBeGreaterThan(15_000);
  expect(delays.length).toBeLessThan(30);
});

it('waits a second before a retry, then twice as long each time', () => {
  expect([1, 2, 3, 40].map(retryWaitMs)).toEqual([1000, 2000, 4000, 300_000]);
});

it.each([
  [{ 'retry-after': ' 12 ' }, 12_000],
  [{ 'retry-after': '999999' }, 3_600_000],
  [{ 'retry-after': 'Sun, 01 Mar 2026 10:00:30 GMT' }, 30_000],
  [{ 'retry-after': 'Sunday, 01-Mar-26 10:00:30 GMT' }, 30_000],
  [{ 'retry-after': 'Sun Mar  1 10:00:30 2026' }, 30_000],
  [{ 'retry-after': 'Sun, 01 Mar 2026 09:00:05 GMT', date: 'Sun, 01 Mar 2026 09:00:00 GMT' }, 5000],
  [{ 'retry-after': 'Sun, 01 Mar 2026 09:00:05 GMT' }, 0],
  [{ 'retry-after': '-5' }, 0],
  [{ 'retry-after': 'later' }, 0],
])('reads %j as a pause of %i ms', (headers, pauseMs) => {
  expect(pauseAskedMs(headers, Date.UTC(2026, 2, 1, 10))).toBe(pauseMs);
});
