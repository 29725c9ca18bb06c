import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { crawlInto, dragline, statusOf } from '../support/command.ts';
import { startSite } from '../support/site.ts';
import { crawled } from '../support/web.ts';

const listing = (url) => `<urlset><url><loc>${url}</loc></url></urlset>`;

it.each([
  ['/feed', 'application/xml', listing],
  ['/all.xml.gz', 'application/octet-stream', (url) => gzipSync(listing(url))],
  ['/urls', 'text/plain', (url) => url],
])('reads a seed that is a sitemap, such as %s', async (path, type, bodyOf) => {
  const site = await startSite({
    [path]: () => ({ headers: { 'content-type': type }, body: bodyOf(site.url('/weir')) }),
    '/weir': '',
  });
  const { at } = await crawled({ seeds: site.url(path), sitemaps: true });
  expect(at['/weir'].status).toBe(200);
});

it.each([
  ['is missing', { status: 404 }],
  ['is refused', { status: 403 }],
  ['leads to the home page', { status: 301, headers: { location: '/' } }],
])('looks for /sitemap_index.xml if /sitemap.xml %s', async (_, answer) => {
  const site = await startSite({
    '/': '<p>Home',
    '/sitemap.xml': answer,
    '/sitemap_index.xml': () => listing(site.url('/weir')),
    '/weir': '',
  });
  const { at, summary } = await crawled({ seeds: site.url(), sitemaps: true });
  expect([at['/weir'].status, summary.gaps]).toEqual([200, []]);
});

it('says that it found no sitemap', async () => {
  const site = await startSite({ '/': 'Home' });
  expect((await crawlInto([site.url(), '--sitemaps'])).stderr).toContain('No sitemap was found');
});

it('counts a sitemap that was down as a gap, which retry closes', async () => {
  let isDown = true;
  const site = await startSite({
    '/': 'Home',
    '/sitemap.xml': () => (isDown ? { status: 500 } : listing(site.url('/weir'))),
    '/weir': '',
  });
  const { dir } = await crawlInto([site.url(), '--sitemaps', '--retries', '0']);
  expect((await statusOf(dir)).gaps).toMatchObject([{ kind: 'problems', count: 1 }]);
  isDown = false;
  await dragline(['retry', dir]);
  await dragline(['resume', dir]);
  expect([(await statusOf(dir)).gaps, site.paths().at(-1)]).toEqual([[], '/weir']);
});
