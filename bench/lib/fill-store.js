// Plays the crawler's part against a job's store, with no network: node fill-store.js DIR URLS HOSTS PORT
// It commits pages of the encyclopedia until the job knows that many URLs. Then it prints what the store's calls cost.
import { targetOf } from '../../dist/policy/candidate.js';
import { emptyGroup } from '../../dist/store/lease.js';
import { openStore } from '../../dist/store/open.js';
import { articleAt, hostOfArticle, linksOfArticle, pathOfArticle } from './encyclopedia.js';
import { hostAddress } from './site.js';

const PAGES_IN_GROUP = 100;
/** The site is as much larger than the job at every size, so that about the same share of the links is new. */
const ARTICLES_PER_URL = 10;
/** On a site of many hosts, one link in this many leaves its host. */
const OUTSIDE_EVERY = 10;

const dir = process.argv[2];
const [urls, hosts, port] = process.argv.slice(3).map(Number);
const store = await openStore({ dir });
const lease = await store.lease((saved) => ({ ...saved, maxPages: null }));
const cost = { cpuUs: 0, links: 0, longestCommitMs: 0 };

async function counted(call) {
  const before = process.cpuUsage();
  const value = await call();
  const { user, system } = process.cpuUsage(before);
  cost.cpuUs += user + system;
  return value;
}

function resultOf(target) {
  const { url, queue, depth, via } = target;
  const links = linksOfArticle(articleAt(url), urls * ARTICLES_PER_URL).map((article, n) => {
    const host = n % OUTSIDE_EVERY === 0 ? hostAddress(hostOfArticle(article, hosts)) : queue;
    return { ...targetOf(`http://${host}:${port}${pathOfArticle(article)}`, []), role: 'page', priority: 'normal' };
  });
  cost.links += links.length;
  const record = { url, depth, via, outcome: 'fetched', status: 200, fetchedAt: new Date().toISOString() };
  return { target, record: { ...record, durationMs: 1, attempts: 1 }, links };
}

for (let known = 0; known < urls;) {
  const urlsEach = Math.ceil(PAGES_IN_GROUP / hosts);
  const { queues } = await counted(() => lease.claim({ count: PAGES_IN_GROUP, urlsEach, now: Date.now() }));
  if (queues.length === 0) throw new Error(`The site ended after ${known} URLs.`);
  const group = {
    ...emptyGroup(),
    results: queues.flatMap((queue) => queue.urls).map(resultOf),
    queues: queues.map(({ name, status }) => ({ name, status: { ...status, dueAt: Date.now() }, release: true })),
  };
  const startedAt = performance.now();
  await counted(() => lease.commit(group, 0));
  cost.longestCommitMs = Math.max(cost.longestCommitMs, performance.now() - startedAt);
  const { fetched, pending } = await store.summary();
  known = fetched + pending;
}
await lease.release();
await store.close();
console.log(JSON.stringify(cost));
