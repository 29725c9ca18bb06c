// A crawl with a secret requests nothing that may change the site, however it comes by the URL.
import { describe, expect, test } from 'vitest';
import { crawl } from '../../src/index.ts';
import { FAST, crawlInto, dragline, linesOf, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const SESSION = ['--header', 'X-Pass: hush'];
const to = (location) => ({ status: 301, headers: { location } });

const asideIn = async (dir) =>
  linesOf((await dragline(['frontier', 'ls', dir, '--aside', '--json'])).stdout)
    .map(({ url, reason }) => `${reason} ${url.replace(/^.*?\/\/[^/]*/, '')}`)
    .sort();

test('as a link, an asset, a redirect or in a sitemap, in any round', async () => {
  const site = await startSite({
    '/': {
      headers: { etag: '"1"' },
      body: `${linksTo('/1/erase', '/old', '/bye', '/fine')}<img src=/2/erase><img src=/pixel>`,
    },
    '/old': to('/3?_nonce=1a'),
    '/bye': to('/sign-out'),
    '/pixel': to('/4/erase'),
    '/sitemap.xml': () => `<urlset><url><loc>${site.url('/5/erase')}</loc></url></urlset>`,
  });
  const { dir } = await crawlInto([site.url().replace('//', '//ann:hush@'), '--assets', '--sitemaps', '--links']);
  const aside = ['/1/erase', '/2/erase', '/3?_nonce=1a', '/4/erase', '/5/erase'].map((path) => `unsafe ${path}`);
  expect(await asideIn(dir)).toEqual(aside);
  await dragline(['recrawl', dir, '--seeds', '-'], { input: site.url().replace('//', '//ann:hush@') });
  expect(await asideIn(dir)).toEqual(aside);
  expect(new Set(site.paths())).toEqual(new Set(['/', '/old', '/bye', '/fine', '/pixel', '/sitemap.xml']));
});

async function gainsSession(store) {
  const site = await startSite({
    '/': linksTo('/0/erase', '/1/erase', '/sign-out', '/fine'),
    '/0/erase': '',
    '/fine': '',
  });
  const { dir } = await crawlInto([site.url(), '--max-pages', 2, '--per-host', 1, ...store]);
  await dragline(['retry', dir, '--all', '--match', 'erase']);
  await dragline(['resume', dir, '--max-pages', 'none', ...FAST, ...SESSION]);
  expect(site.paths()).toEqual(['/', '/0/erase', '/fine']);
  expect(await asideIn(dir)).toEqual(['unsafe /0/erase', 'unsafe /1/erase']);

  await dragline(['frontier', 'add', dir, '--aside', '--match', 'erase']);
  await dragline(['resume', dir, ...SESSION]);
  return {
    paths: site
      .paths()
      .slice(3)
      .sort((a, b) => a.localeCompare(b)),
    status: await statusOf(dir),
  };
}

const FETCHED_AT_LAST = { paths: ['/0/erase', '/1/erase'], status: { fetched: 4, gaps: [] } };

test('when it was queued before the job had a session', async () => {
  expect(await gainsSession([])).toMatchObject(FETCHED_AT_LAST);
});

test('when it failed before the job had a session, and the problems are tried again', async () => {
  const site = await startSite(({ path }) => (path === '/' ? linksTo('/7/erase', '/busy') : { status: 500 }));
  const { dir } = await crawlInto([site.url(), site.url('/8/erase'), '--retries', 0]);
  await dragline(['resume', dir, ...SESSION]);
  expect((await dragline(['retry', dir])).stdout).toMatch(/Queued 2 problem pages.*\nLeft 1 URL that may change/);
  await dragline(['resume', dir, ...SESSION]);
  const withSession = site.requests().flatMap(({ path, headers }) => (headers['x-pass'] ? [path] : []));
  expect(withSession).toEqual(expect.arrayContaining(['/8/erase', '/busy']));
  expect(withSession).not.toContain('/7/erase');
});

describe.runIf(hasPostgres)('in a shared job', () => {
  const postgres = usePostgres();
  test('when it was queued before the job had a session', async () => {
    expect(await gainsSession(['--store', postgres.url(), '--name', 'club'])).toMatchObject(FETCHED_AT_LAST);
  });
});

test.each([
  ['beyond the depth limit', '', { maxDepth: 0 }, { maxDepth: 1 }],
  ['behind nofollow', '<meta name=robots content=nofollow>', {}, { ignoreNofollow: true }],
])('when it lay %s before the job had a session', async (_, head, before, after) => {
  const site = await startSite({ '/': head + linksTo('/1/erase', '/sign-out', '/fine'), '/fine': '' });
  const options = { seeds: site.url(), dir: jobPath(), delay: 0 };
  await crawl({ ...options, ...before }).done;
  await crawl({ ...options, ...after, header: SESSION[1] }).done;
  expect(site.paths()).toEqual(['/', '/fine']);
});

test('when a handler enqueues every link', async () => {
  const site = await startSite({ '/': linksTo('/1/erase', '/sign-out', '/fine'), '/fine': '' });
  const onPage = ({ links, enqueue }) => links.forEach((url) => enqueue(url));
  await crawl({ seeds: site.url(), dir: jobPath(), delay: 0, header: SESSION[1], follow: false, onPage }).done;
  expect(site.paths()).toEqual(['/', '/fine']);
});

test('a second time, after the user has added it once', async () => {
  const site = await startSite({
    '/': linksTo('/1/erase'),
    '/1/erase': linksTo('/1/closed'),
    '/1/closed': { status: 403 },
  });
  const { dir } = await crawlInto([site.url(), ...SESSION]);
  await dragline(['frontier', 'add', dir, site.url('/1/erase')]);
  await dragline(['resume', dir, ...SESSION]);
  await dragline(['recrawl', dir, ...SESSION]);
  expect(site.paths().filter((path) => path === '/1/erase')).toHaveLength(1);
  expect(await asideIn(dir)).toEqual(['unsafe /1/erase']);
});
