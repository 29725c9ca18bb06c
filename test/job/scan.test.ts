import fc from 'fast-check';
import { expect, test } from 'vitest';
import { listQueues, limitInQueues } from '../../src/job/queues/find-queues.ts';
import { scan } from '../../src/job/queues/scan.ts';
import { link, released, result, startCrawler } from '../store/driver.ts';
import { SEED, jobPath } from '../support/scratch.ts';

const numbers = (count) => ({
  cursorOf: String,
  read: async (after = '-1', limit) =>
    Array.from({ length: Math.min(limit, count - Number(after) - 1) }, (_, n) => Number(after) + 1 + n),
});

async function toTheEnd(step) {
  const all = [];
  for (let page = {}; (page = await step(page.next)), all.push(...page.rows), page.next !== undefined;);
  return all;
}

test('following the cursors gives each match once, in order', async () => {
  const sizes = [fc.nat(1500), fc.integer({ min: 20, max: 700 }), fc.integer({ min: 1, max: 600 })];
  await fc.assert(
    fc.asyncProperty(...sizes, async (count, limit, every) => {
      const keep = every % 2 === 0 ? undefined : (n) => n % every === 0;
      const found = await toTheEnd((after) => scan(numbers(count), { after, limit, keep }));
      expect(found).toEqual([...Array(count).keys()].filter(keep ?? (() => true)));
    }),
    { seed: SEED, numRuns: 40 },
  );
});

test('a scan that would never end gives a cursor, and lets other work run meanwhile', async () => {
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));
  const { rows, scanned, next } = await scan(numbers(Infinity), { limit: 1, keep: () => false });
  expect([rows, next, hasTurned]).toEqual([[], String(scanned - 1), true]);
});

const host = (n) => `h${String(n).padStart(4, '0')}.test`;
const urlOn = (n) => link(`http://${host(n)}/`);

async function jobWithHosts(count) {
  const crawler = await startCrawler({ dir: jobPath() }, [...Array(count).keys()].map(urlOn));
  const job = { store: crawler.store, settings: { delay: 250, hosts: {} } };
  const find = async (filter, name) =>
    (await toTheEnd((after) => listQueues(job, { filter, name, after, limit: 100 }))).map(({ queue }) => queue);
  return { ...crawler, job, find };
}

test('finds the few queues that matter without looking at the empty ones', async () => {
  const { commit, job, find } = await jobWithHosts(4000);
  const later = Date.now() + 3_600_000;
  const statuses = {
    3000: { dueAt: later, reason: 'Retry-After', slowed: true, delayMs: 900 },
    3001: { hold: 'parked', dueAt: later },
    3999: { hold: 'retired' },
  };
  await commit({
    results: [...Array(4000).keys()].flatMap((n) => (n in statuses ? [] : result(urlOn(n)))),
    queues: Object.entries(statuses).map(([n, status]) => released(host(n), status)),
  });
  const filters = ['pending', 'waiting', 'slowed', 'parked', 'retired'];
  expect(await Promise.all(filters.map((filter) => find(filter)))).toEqual(
    [[3000, 3001, 3999], [3000], [3000], [3001], [3999]].map((some) => some.map(host)),
  );
  expect(await find('all', ' H123')).toHaveLength(10);
  expect(await find('all', `http://${host(7)}:81/page`)).toEqual([host(7)]);
  expect((await listQueues(job, { filter: 'pending', limit: 100 })).scanned).toBeLessThan(1000);
  expect(await limitInQueues(job)).toBe(`Retry-After on ${host(3000)}`);
});

test('lists more parked and slowed hosts than a summary names', async () => {
  const { commit, find } = await jobWithHosts(2500);
  const statusOf = (n) => (n % 2 === 0 ? { hold: 'parked' } : { slowed: true, delayMs: 900 });
  await commit({ queues: [...Array(2400).keys()].map((n) => released(host(n), statusOf(n))) });
  expect([(await find('parked')).length, (await find('slowed')).length]).toEqual([1200, 1200]);
});
