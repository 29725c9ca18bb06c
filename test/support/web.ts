// A made-up web whose right answers are known, and ways to crawl in this process.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { crawl, openJob } from '../../src/index.ts';
import { linesOf } from './command.ts';
import { SEED, collect, jobPath } from './scratch.ts';
import { linksTo, startSite } from './site.ts';

/** Whole numbers below a bound, by Park and Miller's generator. */
export function randomFrom(seed) {
  let state = ((seed * 7919 + SEED * 104_729) % 2_147_483_646) + 1;
  return (below) => (state = (state * 48_271) % 2_147_483_647) % below;
}

export const numbered = (count, prefix = '/p') => Array.from({ length: count }, (_, n) => prefix + n);

/** Words that no other page has, so that a large web is not taken for an endless site. */
export const ownWords = (n) => numbered(20, `w${n}x`).join(' ');

/** A binary tree of pages with random links across it. Page n says "kelp" n % 3 times. */
export async function startWeb({ pages, hosts = 1, maxLatencyMs = 0 }) {
  const random = randomFrom(pages);
  const all = Array.from({ length: pages }, (_, n) => n);
  const links = all.map((n) => [
    ...[2 * n + 1, 2 * n + 2].filter((child) => child < pages),
    random(pages),
    random(pages),
  ]);
  const urlOf = (n) => site.url(`/${n}`, (n % hosts) + 1);
  const site = await startSite(
    async ({ path }) => {
      const n = Number(path.slice(1));
      if (maxLatencyMs) await sleep(random(maxLatencyMs));
      return `<p>${'kelp '.repeat(n % 3)}</p><p>${ownWords(n)}</p>${linksTo(...links[n].map(urlOf))}`;
    },
    { hosts },
  );
  function within(depth) {
    const reached = new Set(all.slice(0, hosts));
    for (let step = 0; step < depth; step++)
      for (const n of Array.from(reached)) links[n].forEach((next) => reached.add(next));
    return sorted([...reached].map(urlOf));
  }
  return {
    ...site,
    seeds: within(0),
    urls: sorted(all.map(urlOf)),
    within,
    kelp: all.reduce((sum, n) => sum + (n % 3), 0),
  };
}

export const sorted = (texts) => texts.toSorted((a, b) => (a < b ? -1 : 1));

export const urlsIn = (list) => sorted(list.map(({ url }) => url));

/** Every line of the file, not just each URL's last. */
export const recordsOnDisk = (dir) => linesOf(readFileSync(join(dir, 'pages.jsonl'), 'utf8'));

export async function inJob(dir, use) {
  const job = await openJob(dir);
  try {
    return await use(job);
  } finally {
    await job.close();
  }
}

const recordsIn = (dir) => inJob(dir, (job) => collect(job.records()));

/** Crawls flat out through the library, and gives the job's records by path. */
export async function crawled(options) {
  const { dir = jobPath() } = options;
  const summary = await crawl({ dir, delay: 0, perHost: 8, ...options }).done;
  const records = await recordsIn(dir);
  return {
    dir,
    summary,
    records,
    at: Object.fromEntries(records.map((record) => [record.url.replace(/^.{8}[^/]*/, ''), record])),
  };
}
