import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { crawlInto, dragline, exported } from '../support/command.ts';
import { jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled } from '../support/web.ts';

const essentials = (records) =>
  records
    .map(({ url, status, title, bytes, digest, redirect }) => ({ url, status, title, bytes, digest, redirect }))
    .toSorted((a, b) => (a.url < b.url ? -1 : 1));

test('gives the records of the earlier crawl with no request and no wait, and can be archived in turn', async () => {
  const site = await startSite({
    '/robots.txt': 'User-agent: *\nDisallow: /closed',
    '/': linksTo('/packed', '/moved', '/busy', '/gateway', '/closed'),
    '/packed': {
      headers: { 'content-encoding': 'gzip' },
      body: gzipSync(`<title>Ropes</title>${'knot '.repeat(1e6)}`),
    },
    '/moved': { status: 308, headers: { location: '/here' } },
    '/here': '<title>Here</title>',
    '/busy': { status: 503, headers: { 'retry-after': '1' } },
    '/gateway': { status: 521 },
  });
  const old = await crawled({ seeds: site.url(), warc: true, retries: 0 });
  const requests = site.log.length;
  const again = await crawled({ from: old.dir, warc: true, delay: '1h', retries: 9 });
  const third = await crawled({ from: again.dir });
  expect([essentials(again.records), essentials(third.records)]).toEqual([
    essentials(old.records),
    essentials(old.records),
  ]);
  expect([again.at['/closed'].error.code, again.at['/busy'].attempts, site.log.length]).toEqual([
    'robots',
    1,
    requests,
  ]);
});

test('blocks what the archive lacks or only checked, and allows all without its robots.txt', async () => {
  const site = await startSite({
    '/in/': linksTo('/in/left', '/out'),
    '/out': { headers: { 'content-type': 'text/plain' }, body: 'Out' },
  });
  const options = { seeds: site.url('/in/'), scope: 'prefix', exclude: 'left', checkLinks: true, ignoreRobots: true };
  const old = await crawled({ ...options, warc: true });
  const { at } = await crawled({ from: old.dir });
  const ends = ['/in/', '/in/left', '/out'].map((path) => [at[path].outcome, at[path].error?.code]);
  expect(ends).toEqual([
    ['fetched', undefined],
    ['blocked', 'not-archived'],
    ['blocked', 'not-archived'],
  ]);
});

test("takes a URL's last answer, through a 304, and under another spelling", async () => {
  let isMended = false;
  const site = await startSite({
    '/': { headers: { etag: '"1"' }, body: `<title>Home</title>${linksTo('/flaky?utm_source=a')}` },
    '/flaky?utm_source=a': () => (isMended ? '<title>Mended</title>' : { status: 500 }),
  });
  const first = await crawled({ seeds: site.url(), warc: true, retries: 0 });
  isMended = true;
  await dragline(['retry', first.dir]);
  await dragline(['resume', first.dir]);
  const respelt = await crawled({ from: first.dir, seeds: site.url('/flaky?utm_source=b') });
  expect(respelt.records).toMatchObject([{ status: 200, title: 'Mended' }]);

  const unchanged = await startSite(({ headers }) =>
    headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"' }, body: '<title>Same</title>' },
  );
  const before = await crawled({ seeds: unchanged.url(), warc: true });
  const recrawl = await crawled({ seeds: unchanged.url(), warc: true, since: before.dir });
  expect(unchanged.requests().at(-1).status).toBe(304);
  expect((await crawled({ from: recrawl.dir })).records).toMatchObject([{ status: 200, title: 'Same' }]);
});

test("starts from the earlier job's seeds, with their bodies and contexts", async () => {
  const site = await startSite(async (_, response) => `<title>${await text(response.req)}</title>`);
  const seeds = ['oak', 'ash'].map((wood) => ({ url: site.url('/find'), body: wood, context: { wood } }));
  const old = await crawled({ seeds, warc: true });
  const { records } = await crawled({ from: old.dir, onPage: ({ title, context }) => `${context.wood} ${title}` });
  expect(records.map(({ data }) => data).toSorted((a, b) => a.localeCompare(b))).toEqual(['ash ash', 'oak oak']);
});

test('finds the pages that only a sitemap lists', async () => {
  const site = await startSite({
    '/': '',
    '/sitemap.xml': { status: 301, headers: { location: '/map.txt.gz' } },
    '/map.txt.gz': () => ({ headers: { 'content-type': 'application/gzip' }, body: gzipSync(site.url('/listed')) }),
    '/listed': '',
  });
  const old = await crawled({ seeds: site.url(), sitemaps: true, warc: true });
  expect(Object.keys((await crawled({ from: old.dir, sitemaps: true })).at)).toEqual(['/', '/listed']);
});

test('says how many URLs the archive lacked', async () => {
  const site = await startSite(() => linksTo('/a', '/b'));
  const old = await crawlInto([site.url(), '--warc', '--max-depth', 0]);
  expect((await crawlInto(['--from', old.dir])).stderr).toContain('2 URLs are not in the archive');
});

test('is continued like any job', async () => {
  const site = await startSite(({ path }) => (path === '/' ? linksTo('/a', '/b') : ''));
  const old = await crawlInto([site.url(), '--warc']);
  const { dir } = await crawlInto(['--from', old.dir, '--max-pages', 1]);
  expect((await dragline(['export', dir, '--rows'])).stderr).toMatch(/not finished: 2 URLs are pending/);
  await dragline(['resume', dir, '--max-pages', 'none']);
  expect([(await exported(dir)).length, site.paths().length]).toEqual([3, 3]);
});

test('refuses, before any work, a job that is missing, has no archive, has lost it, or is the new job', async () => {
  const site = await startSite(() => '');
  const [plain, archived] = [await crawlInto([site.url()]), await crawlInto([site.url(), '--warc'])];
  const refusal = async (from, dir = jobPath()) =>
    (await dragline(['crawl', '--from', from, '--dir', dir, '--fresh'], { exit: 2 })).stderr;
  expect(await refusal(jobPath())).toMatch(/no job in/);
  expect(await refusal(plain.dir)).toMatch(/no archive.*--warc/);
  expect(await refusal(archived.dir, archived.dir)).toMatch(/--dir of its own/);
  for (const file of readdirSync(join(archived.dir, 'warc'))) rmSync(join(archived.dir, 'warc', file));
  expect(await refusal(archived.dir)).toMatch(/warc\.gz is missing/);
});
