import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, recordsOnDisk, sorted, startWeb, urlsIn } from '../support/web.ts';

const to = (location, headers = {}) => ({ status: 302, headers: { location, ...headers } });

it('fetches each page of many hosts once, with a way back to a seed', async () => {
  const web = await startWeb({ pages: 3000, hosts: 12 });
  const { records, summary } = await crawled({ seeds: web.seeds, find: 'kelp' });
  expect(urlsIn(web.requests())).toEqual(web.urls);
  expect(summary).toMatchObject({ state: 'finished', fetched: 3000, matches: { kelp: web.kelp } });
  const depths = new Map(records.map(({ url, depth }) => [url, depth]));
  expect(records.filter(({ via, depth }) => (via ? !depths.has(via) || depth === 0 : depth !== 0))).toEqual([]);
});

describe('depth', () => {
  it('is exact whatever the timing, and rises without fetching anything again', async () => {
    const web = await startWeb({ pages: 4000, hosts: 3, maxLatencyMs: 80 });
    const { dir } = await crawled({ seeds: web.seeds, maxDepth: 3 });
    expect(urlsIn(web.requests())).toEqual(web.within(3));
    await crawled({ dir, maxDepth: 5, perHost: 16 });
    expect(urlsIn(web.requests())).toEqual(web.within(5));
  });

  it('follows a short path that turns up after the long one is done, through a redirect too', async () => {
    const site = await startSite({
      '/': linksTo('/late', '/1'),
      '/late': () =>
        waitFor('the long way', () => site.paths().includes('/moved')).then(() => sleep(300, linksTo('/3'))),
      '/1': linksTo('/2'),
      '/2': linksTo('/3'),
      '/3': to('/moved'),
      '/moved': linksTo('/4'),
      '/4': linksTo('/5'),
    });
    const { at } = await crawled({ seeds: [site.url()], maxDepth: 3 });
    expect(sorted(site.paths())).toEqual(['/', '/1', '/2', '/3', '/4', '/late', '/moved']);
    expect(at['/4']).toMatchObject({ depth: 3, via: site.url('/moved') });
  });
});

it('keeps to its scope and patterns, which never apply to seeds', async () => {
  const site = await startSite(() => linksTo('/guide/a', '/guide/old/b', '/guidebook', site.url('/guide/c', 2)), {
    hosts: 2,
  });
  const pathsWith = async (options) =>
    sorted(Object.keys((await crawled({ seeds: [site.url('/guide/')], ...options })).at));
  expect(await pathsWith({})).toEqual(['/guide/', '/guide/a', '/guide/old/b', '/guidebook']);
  expect(await pathsWith({ scope: 'prefix', exclude: ['old', '/$'] })).toEqual(['/guide/', '/guide/a']);
  expect(await pathsWith({ scope: 'any', allowPrivate: true, include: /C$/i })).toEqual(['/guide/', '/guide/c']);
});

it('asks once for the spellings of a page, as the first was spelt', async () => {
  const site = await startSite({ '/': linksTo('/%7Ea?x=1&sort=up#top', '/~a?utm_id=2&x=1', '/~a?x=2') });
  await crawled({ seeds: [site.url()], ignoreParam: 'sort' });
  expect(sorted(site.paths())).toEqual(['/', '/%7Ea?x=1&sort=up', '/~a?x=2']);
});

it('blocks a private address that no seed names, even where a seed redirects', async () => {
  const site = await startSite({ '/': () => to(site.url('/home', 2)), '/home': linksTo('/next') }, { hosts: 2 });
  expect((await crawled({ seeds: [site.url()] })).at['/home']).toMatchObject({
    outcome: 'blocked',
    error: { code: 'private-address' },
  });
  expect(site.log.filter(({ host }) => host !== '127.0.0.1')).toEqual([]);
  expect(Object.keys((await crawled({ seeds: [site.url()], allowPrivate: true })).at)).toEqual(['/', '/home', '/next']);
});

describe('redirects', () => {
  it('fail at the twenty-first in a row', async () => {
    const site = await startSite(({ path }) => to(`/${Number(path.slice(1)) + 1}`));
    const { records } = await crawled({ seeds: [site.url('/1')] });
    expect(records.map(({ depth, error }) => error?.code ?? depth)).toEqual([...Array(20).fill(0), 'redirect-loop']);
  });

  const gated = {
    '/': ({ headers }) => (headers.cookie ? linksTo('/inside') : to('/stamp')),
    '/stamp': to('/', { 'set-cookie': 'seen=1' }),
  };

  it('that set a cookie and lead back are asked once more', async () => {
    const site = await startSite(gated);
    const { at, dir, summary } = await crawled({ seeds: [site.url()] });
    expect(site.paths()).toEqual(['/', '/stamp', '/', '/inside']);
    expect([at['/'].status, recordsOnDisk(dir).length, summary.fetched]).toEqual([200, 4, 3]);
  });

  it('earn their cookie again if a stop came between', async () => {
    const abort = new AbortController();
    const site = await startSite({
      ...gated,
      '/': (request) => (request.headers.cookie && !abort.signal.aborted ? abort.abort() : gated['/'](request)),
    });
    const { dir } = await crawled({ seeds: [site.url()], signal: abort.signal });
    expect(Object.keys((await crawled({ dir })).at)).toContain('/inside');
  });

  it('end even if every answer sets a cookie', async () => {
    const site = await startSite({ '/': to('/', { 'set-cookie': 'again=1' }) });
    await crawled({ seeds: [site.url()] });
    expect(site.paths()).toEqual(['/', '/']);
  });
});

it('fetches assets from any host and past the depth limit, but no links of theirs', async () => {
  const site = await startSite(
    {
      '/': () =>
        `<link rel=stylesheet href="${site.url('/s.css', 2)}"><img src="${site.url('/soft-404', 2)}">${linksTo('/deep')}`,
      '/s.css': { headers: { 'content-type': 'text/css' }, body: 'p{background:url(p.png)}' },
      '/soft-404': '<img src="/logo.png">',
    },
    { hosts: 2 },
  );
  const { at } = await crawled({ seeds: [site.url()], assets: true, maxDepth: 0, allowPrivate: true });
  expect([sorted(site.paths()), at['/p.png'].role]).toEqual([['/', '/p.png', '/s.css', '/soft-404'], 'asset']);
});

it('checks an outside link by its head, through redirects, and follows none of its links', async () => {
  const site = await startSite(
    {
      '/': () => linksTo(site.url('/out', 2)),
      '/out': to('/endless'),
      '/endless': (_, response) => void response.write(linksTo('/no')),
    },
    { hosts: 2 },
  );
  const { at } = await crawled({ seeds: [site.url()], checkLinks: true, allowPrivate: true });
  expect(site.paths()).toEqual(['/', '/out', '/endless']);
  expect(at['/endless']).toMatchObject({ status: 200, role: 'check' });
});

it('keeps an unread sitemap through a stop, and gives sitemaps no record', async () => {
  const abort = new AbortController();
  const site = await startSite({
    '/robots.txt': 'Sitemap: /index.xml\nUser-agent: *\nDisallow: /$',
    '/index.xml': () => `<sitemapindex><sitemap><loc>${site.url('/old.txt')}</loc></sitemap></sitemapindex>`,
    '/old.txt': to('/list.txt'),
    '/list.txt': () =>
      abort.signal.aborted ? { body: gzipSync(`${site.url('/lone')}\n${site.url('/outside', 2)}`) } : abort.abort(),
  });
  const { dir, summary } = await crawled({ seeds: [site.url()], sitemaps: true, signal: abort.signal });
  expect(summary).toMatchObject({ state: 'stopped', pending: 1 });
  const { at } = await crawled({ dir });
  expect(Object.keys(at)).toEqual(['/', '/lone']);
  expect(at['/lone']).toMatchObject({ depth: 0, via: site.url('/list.txt') });
});

it('follows the redirect of an asset that is also a link', async () => {
  const site = await startSite(
    { '/': '<a href=/i.png><img src=/i.png></a>', '/i.png': () => to(site.url('/cdn.png', 2)) },
    { hosts: 2 },
  );
  await crawled({ seeds: [site.url()], assets: true, allowPrivate: true });
  expect(site.paths()).toEqual(['/', '/i.png', '/cdn.png']);
});

it('gets through a cookie gate that was linked before a redirect led to it', async () => {
  const site = await startSite({
    '/': linksTo('/a', '/gate'),
    '/a': ({ headers }) => (headers.cookie ? linksTo('/inside') : to('/gate')),
    '/gate': to('/a', { 'set-cookie': 'seen=1' }),
  });
  expect(Object.keys((await crawled({ seeds: [site.url()], perHost: 1, delay: 50 })).at)).toContain('/inside');
});

it("reads sitemaps only once a seed's redirect has brought their pages into scope", async () => {
  const moved = ({ path, host }) => (host === '127.0.0.1' ? to(site.url(path, 2)) : undefined);
  const site = await startSite(
    {
      '/robots.txt': () => `Sitemap: ${site.url('/map.txt', 2)}`,
      '/': (request) => sleep(500, moved(request) ?? 'front'),
      '/map.txt': () => site.url('/listed', 2),
      '/listed': 'listed',
    },
    { hosts: 2 },
  );
  const { at } = await crawled({ seeds: [site.url()], sitemaps: true, allowPrivate: true });
  expect(at['/listed'].status).toBe(200);
});

it('obeys a nofollow in any X-Robots-Tag, after one for another agent too', async () => {
  const headers = { 'x-robots-tag': ['otherbot: noindex', 'nofollow'] };
  const site = await startSite({ '/': { headers, body: linksTo('/next') } });
  await crawled({ seeds: [site.url()] });
  expect(site.paths()).toEqual(['/']);
});

it('gives each of two seeds on one host its own password', async () => {
  const sites = [await startSite({ '/': '' }), await startSite({ '/': '' })];
  await crawled({ seeds: sites.map((site, n) => site.url().replace('//', `//user:secret${n}@`)) });
  const sent = sites.map((site) => atob(site.requests()[0].headers.authorization.slice('Basic '.length)));
  expect(sent).toEqual(['user:secret0', 'user:secret1']);
});

it('waits out a Retry-After whose body is faulty', async () => {
  const refusal = { status: 503, headers: { 'retry-after': '2', 'content-encoding': 'gzip' }, body: 'not gzip at all' };
  const site = await startSite({ '/': () => (site.requests().length === 1 ? refusal : 'fine') });
  expect((await crawled({ seeds: [site.url()] })).at['/']).toMatchObject({ status: 200, attempts: 2 });
  expect(site.requests()[1].at - site.requests()[0].at).toBeGreaterThan(1900);
});

it('selects nothing from an asset that is answered with a page, but keeps what onPage returns for it', async () => {
  const page = '<h2>Tea</h2><img src=/lost.png>';
  const site = await startSite({ '/': page, '/lost.png': page });
  const options = { seeds: [site.url()], assets: true };
  const { at } = await crawled({ ...options, each: 'h2', select: { name: '' } });
  expect([at['/'].data, at['/lost.png'].data]).toEqual([[{ name: 'Tea' }], undefined]);
  const handled = await crawled({ ...options, onPage: () => ({ seen: true }) });
  expect(handled.at['/lost.png'].data).toEqual({ seen: true });
});
