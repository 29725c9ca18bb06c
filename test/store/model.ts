// Random crawls and edits, on a store and on a model that is too simple to be wrong.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { costOf, rankOf } from '../../src/policy/candidate.ts';
import { SEED } from '../support/scratch.ts';
import { link, recordsOf, result, startCrawler } from './driver.ts';

const HOSTS = ['a.test', 'a.test.', 'a.tes', 'a.test-b', 'a.testa', '[::1]'];
/** Too varied to compress, and alike until the very end. */
const LONG = fc.sample(fc.stringMatching(/^[a-z\d]{4000}$/), { seed: 1, numRuns: 1 })[0];
const PATHS = ['/', '/a', '/a?q', '/ÿ', '/a\\"{,}?\\"{,}', `/${LONG}1`, `/${LONG}2`];
const URLS = HOSTS.flatMap((host) => PATHS.map((path) => link(`http://${host}${path}`)));

const anyLink = fc
  .tuple(fc.constantFrom(...URLS), fc.constantFrom('normal', 'normal', 'soon', 'immediate'), fc.nat(5))
  .map(([url, priority, n]) => ({ ...url, priority, ...(n === 0 && { sameDepth: true }) }));
const links = fc.array(anyLink, { maxLength: 5 });
const anyStep = fc.oneof(
  { weight: 6, arbitrary: fc.record({ pages: fc.array(fc.tuple(fc.nat(), links), { minLength: 1, maxLength: 3 }) }) },
  { weight: 1, arbitrary: fc.record({ seeds: links, move: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ remove: links }) },
);

class Model {
  urls = new Map();
  recorded = [];
  arrivals = 0;

  constructor(maxDepth) {
    this.maxDepth = maxDepth ?? Infinity;
  }

  queue(entry, priority) {
    Object.assign(entry, { state: 'pending', priority, arrival: ++this.arrivals });
  }

  lower(entry, depth) {
    if (depth >= entry.depth) return;
    entry.depth = depth;
    if (entry.state === 'cut' && depth <= this.maxDepth) this.queue(entry, entry.priority);
    if (this.maxDepth === Infinity) return;
    for (const next of entry.links ?? []) this.lower(this.urls.get(next.id), depth + (next.sameDepth ? 0 : 1));
  }

  entry(found) {
    if (!this.urls.has(found.id)) this.urls.set(found.id, { ...found, state: 'cut', depth: Infinity });
    return this.urls.get(found.id);
  }

  finish(page, found) {
    page.state = 'done';
    this.recorded.push(page.url);
    for (const next of found) {
      const entry = this.entry(next);
      this.lower(entry, page.depth + (next.sameDepth ? 0 : 1));
      if (entry.state === 'cut' && rankOf(next) < rankOf(entry)) entry.priority = next.priority;
      if (entry.state === 'pending' && rankOf(next) < rankOf(entry)) this.queue(entry, next.priority);
    }
    page.links = found;
  }

  seed(seed, move) {
    const entry = this.entry(seed);
    const isNew = entry.state === 'cut';
    if (isNew || (move && entry.state !== 'done')) this.queue(entry, seed.priority);
    else if (entry.state === 'pending' && rankOf(seed) < rankOf(entry)) this.queue(entry, seed.priority);
    if (isNew || !move) this.lower(entry, 0);
  }

  pending() {
    const order = (a, b) => rankOf(a) - rankOf(b) || a.arrival - b.arrival;
    const all = [...this.urls.values()].filter(({ state }) => state === 'pending').sort(order);
    return HOSTS.toSorted().flatMap((host) => all.filter(({ queue }) => queue === host));
  }
}

async function paged(read, cursorOf) {
  const all = [];
  for (let page; (page = await read(all.length ? cursorOf(all.at(-1)) : undefined)).length > 0;) all.push(...page);
  return all;
}

async function compare(store, model) {
  const expected = model.pending();
  const listed = await paged(
    (after) => store.pending({ after, limit: 3 }),
    ({ queue, key }) => ({ queue, key }),
  );
  // One shorter path can let in several cut URLs, whose order among themselves is the store's to choose.
  const isOrdered = model.maxDepth === Infinity;
  const lines = (urls) => urls.map(({ url, priority, depth }) => `${url} ${priority} ${depth}`);
  expect(isOrdered ? lines(listed) : lines(listed).sort()).toEqual(
    isOrdered ? lines(expected) : lines(expected).sort(),
  );
  for (const queue of HOSTS) {
    const own = await paged(
      (after) => store.pending({ queue, after, limit: 2 }),
      ({ key }) => ({ queue, key }),
    );
    expect(own).toEqual(listed.filter((url) => url.queue === queue));
  }
  const standing = (entry) => entry && [entry.state, entry.depth];
  expect((await store.lookUp(URLS)).map(standing)).toEqual(URLS.map(({ id }) => standing(model.urls.get(id))));
  const counts = HOSTS.toSorted().flatMap((queue) => {
    const urls = [...model.urls.values()].filter((url) => url.queue === queue && url.arrival);
    const spent = urls.reduce((sum, { state, url }) => sum + (state === 'done' ? costOf(url) : 0), 0);
    return urls.length > 0 ? [{ queue, spent, pending: urls.filter(({ state }) => state === 'pending').length }] : [];
  });
  expect(
    await paged(
      (after) => store.queues({ after, limit: 2 }),
      ({ queue }) => queue,
    ),
  ).toMatchObject(counts);
  expect((await recordsOf(store)).map(({ url }) => url)).toEqual(model.recorded);
  expect(await store.summary()).toMatchObject({ pending: expected.length, fetched: model.recorded.length });
}

async function play(crawler, model, { pages, seeds, move, remove }) {
  if (seeds) {
    for (const seed of seeds) model.seed(seed, move);
    await crawler.add(seeds, { move });
  } else if (remove) {
    const doomed = model.pending().filter(({ id }) => remove.some((url) => url.id === id));
    for (const entry of doomed) entry.state = 'deleted';
    expect(await crawler.store.remove(remove)).toBe(doomed.length);
  } else {
    const pending = model.pending().sort((a, b) => b.depth - a.depth || (a.url < b.url ? -1 : 1));
    const results = pages.slice(0, pending.length).map(([pick, found]) => {
      const [page] = pending.splice(pick % Math.min(pending.length, 4), 1);
      model.finish(page, found);
      return result(page, found);
    });
    await crawler.commit({ results });
  }
}

export function storeModel(newJob) {
  test('agrees with a simple model through any crawl and edits', async () => {
    const steps = fc.array(anyStep, { minLength: 10, maxLength: 30 });
    const property = fc.asyncProperty(fc.constantFrom(null, 1, 2, 3), steps, async (maxDepth, script) => {
      const crawler = await startCrawler(newJob(), [], { maxDepth });
      const model = new Model(maxDepth);
      // Brings the arrival numbers of a new store to just below 0x80.
      for (let n = 0; n < 2; n++) await play(crawler, model, { seeds: Array(60).fill(URLS[n]), move: true });
      for (const step of script) await play(crawler, model, step);
      await compare(crawler.store, model);
      await crawler.stop();
    });
    await fc.assert(property, { seed: SEED, numRuns: 25, endOnFailure: true });
  });
}
