import fc from 'fast-check';
import { expect, it } from 'vitest';
import { settingsFor } from '../../src/options/saved.ts';
import { Frontier } from '../../src/frontier/frontier.ts';
import { Heap } from '../../src/frontier/heap.ts';
import { evictIdleQueues } from '../../src/frontier/eviction.ts';
import { ServerPace } from '../../src/frontier/server-pace.ts';
import { targetOf } from '../../src/policy/candidate.ts';
import { NEW_QUEUE } from '../../src/store/queue.ts';
import { SEED } from '../support/scratch.ts';

const NOW = 1_000_000;
const clock = { now: () => NOW };

const queued = (host, n, key = n) => ({
  ...targetOf(`http://${host}/${n}`, []),
  key: String(key).padStart(16, '0'),
  role: 'page',
  priority: 'normal',
  depth: 1,
  tries: 0,
  retryAt: 0,
  replaces: false,
});

function frontierOf(hosts, options) {
  const frontier = new Frontier(settingsFor({ delay: 0, perHost: 9, ...options }, undefined), clock);
  frontier.committed([], [], Infinity);
  for (const name of hosts)
    frontier.claim({ name, status: NEW_QUEUE, spent: 0, urls: [1, 2, 3, 4].map((n) => queued(name, n)) }, 9);
  return frontier;
}

function start(frontier, now) {
  const queue = frontier.next(now);
  if (!queue) return undefined;
  const { url } = frontier.take(queue, now);
  frontier.requestStarted(queue, now);
  return url.url.slice(7);
}

it('gives a free slot to the host with the fewest requests in flight', () => {
  const frontier = frontierOf(['slow', 'fast']);
  expect([1, 2, 3, 4].map(() => start(frontier, NOW))).toEqual(['slow/1', 'fast/1', 'slow/2', 'fast/2']);
  const fast = frontier.queues.get('fast');
  frontier.requestEnded(fast, NOW);
  expect(start(frontier, NOW)).toBe('fast/3');
});

it('starts nothing on a host until its delay has passed', () => {
  const frontier = frontierOf(['a'], { delay: 250 });
  expect([0, 249, 250].map((ms) => start(frontier, NOW + ms))).toEqual(['a/1', undefined, 'a/2']);
});

it('starts no more URLs than its page quota allows, and goes on when it gets more', () => {
  const frontier = frontierOf(['a', 'b']);
  frontier.committed([], [], 1);
  expect([start(frontier, NOW), start(frontier, NOW)]).toEqual(['a/1', undefined]);
  frontier.committed([], [], 2);
  expect([start(frontier, NOW), start(frontier, NOW)]).toEqual(['b/1', undefined]);
});

it('never starts a URL twice when the store has moved it to another key', () => {
  const frontier = frontierOf(['a']);
  start(frontier, NOW);
  frontier.load('a', [queued('a', 4, 0), queued('a', 1, 7)], 9);
  expect([1, 2, 3, 4].map(() => start(frontier, NOW))).toEqual(['a/4', 'a/2', 'a/3', undefined]);
});

it('hands a host that is paused for long back to the store', () => {
  const frontier = frontierOf(['brief', 'long']);
  const [brief, long] = frontier.queues.values();
  brief.pace.pause(NOW + 2000);
  long.pace.pause(NOW + 60_000);
  evictIdleQueues(frontier, NOW, false);
  expect([brief.isActive, long.isActive]).toEqual([true, false]);
});

it('tries a URL again after one second, then two, while the rest of its queue goes on', () => {
  let now = NOW;
  const frontier = new Frontier(settingsFor({ delay: 0 }, undefined), { now: () => now });
  frontier.committed([], [], Infinity);
  const queue = frontier.claim({ name: 'a', status: NEW_QUEUE, spent: 0, urls: [queued('a', 1), queued('a', 2)] }, 9);
  const ticket = frontier.take(queue, now);
  frontier.retryLater(ticket);
  expect(frontier.take(queue, now).url.url).toBe('http://a/2');
  expect(frontier.nextDue.at).toBe(NOW + 1000);
  now += 1000;
  expect(frontier.take(frontier.next(now), now)).toBe(ticket);
  frontier.retryLater(ticket);
  expect(frontier.nextDue.at).toBe(NOW + 3000);
});

it('keeps the least item first through any additions and removals', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(20), fc.option(fc.nat(50))), { size: 'large' }), (steps) => {
      const heap = new Heap();
      const items = Array.from({ length: 21 }, () => ({ heapIndex: -1, heapKey: 0 }));
      const model = new Map();
      for (const [n, key] of steps) {
        heap.remove(items[n]);
        model.delete(n);
        if (key !== null) heap.add(items[n], model.set(n, key).get(n));
        expect(heap.first?.heapKey ?? Infinity).toBe(Math.min(...model.values()));
      }
    }),
    { seed: SEED },
  );
});

it('starts four requests in each delay between the names of one server', () => {
  const frontier = frontierOf(['a', 'b', 'c', 'd', 'e', 'f'], { delay: 250 });
  const server = new ServerPace();
  for (const queue of frontier.queues.values()) queue.pace.share(server);
  const startsAt = (ms) => Array.from({ length: 6 }, () => start(frontier, NOW + ms)).filter(Boolean).length;
  expect([0, 249, 250, 499, 500].map(startsAt)).toEqual([4, 0, 4, 0, 4]);
});
