// Plays the crawler's part against a store.
import { onTestFinished } from 'vitest';
import { targetOf } from '../../src/policy/candidate.ts';
import { emptyGroup } from '../../src/store/lease.ts';
import { openerFor } from '../../src/store/open.ts';
import { NEW_QUEUE } from '../../src/store/queue.ts';
import { collect } from '../support/scratch.ts';

export const JOB = { options: {}, secrets: [], firstSeed: null, maxDepth: null, maxPages: null, budgets: '' };

/** A path alone is on a.test. */
export const link = (url, more) => ({
  ...targetOf(new URL(url, 'http://a.test').href, []),
  role: 'page',
  priority: 'normal',
  ...more,
});

const asLink = (url) => (typeof url === 'string' ? link(url) : url);

export function result(url, links = [], fields = {}) {
  const target = asLink(url);
  const record = { url: target.url, depth: 0, outcome: 'fetched', status: 200, attempts: 1, ...fields };
  if (target.role === 'asset' || target.role === 'check') record.role = target.role;
  return { target, record, links: links.map(asLink) };
}

export const released = (name, status) => ({ name, status: { ...NEW_QUEUE, ...status }, release: true });

export const short = (urls) => urls.map(({ url }) => url.replace('http://a.test/', '/'));

export const recordsOf = async (store, options) =>
  (await collect(store.records(options))).flat().map(({ json }) => JSON.parse(json));

export async function createStore(location) {
  const store = await (await openerFor(location)).create();
  onTestFinished(() => store.close());
  return store;
}

/** Takes a lease with the given limits, and adds the seeds unless there are none. */
export async function startCrawler(location, seeds, limits = {}) {
  const store = await (await openerFor(location)).create();
  const lease = await store.lease(() => ({ ...JOB, ...limits }));
  let stopping;
  const stop = () => (stopping ??= lease.release().then(() => store.close()));
  onTestFinished(stop);
  const add = (urls, more) => store.add({ seeds: urls.map(asLink), seedRules: [], move: false, ...more });
  if (seeds) await add(seeds, { unread: false });
  const commit = (group, wanted = 1000) => lease.commit({ ...emptyGroup(), ...group }, wanted);
  return {
    store,
    lease,
    stop,
    add,
    commit,
    finish: (...args) => commit({ results: [result(...args)] }),
    claim: (more) => lease.claim({ count: 1000, urlsEach: 100, now: Date.now(), ...more }),
    /** The URLs of one host, as a crawler gets them. */
    heads: async (queue = 'a.test') => (await lease.heads([{ queue, limit: 10_000, except: [] }]))[0],
    pending: async () => short(await store.pending({ limit: 10_000 })),
    stateOf: async (url) => (await store.lookUp([asLink(url)], { notes: true }))[0],
  };
}
