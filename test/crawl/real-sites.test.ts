// What real servers do to a crawl's scope, patterns, headers, cookies and forms.
import { describe, expect, it } from 'vitest';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, sorted } from '../support/web.ts';

const to = (location, headers = {}) => ({ status: 301, headers: { location, ...headers } });

describe('a prefix', () => {
  const links = linksTo('/manual/a', '/de/manual/a', '/de/shop', '/shop');
  it.each([
    ['loses its slash', { '/manual/': '/manual' }, ['/manual/a']],
    ['leads to a page beside its folder', { '/manual/': '/manual', '/manual': '/welcome.html' }, ['/manual/a']],
    ['leads to the home page', { '/manual/': '/' }, ['/manual/a']],
    ['moves and loses its slash', { '/manual/': '/de/manual' }, ['/de/manual/a', '/manual/a']],
    ['moves to another folder', { '/manual/': '/de/start' }, ['/de/manual/a', '/de/shop', '/manual/a']],
  ])('is not widened when the seed %s', async (_, redirects, followed) => {
    const site = await startSite(({ path }) => (redirects[path] ? to(redirects[path]) : links));
    await crawled({ seeds: site.url('/manual/'), scope: 'prefix' });
    expect(sorted(site.paths().slice(Object.keys(redirects).length + 1))).toEqual(followed);
  });
});

it.each([
  ['/thé/', '/thé/vert'],
  ['/th%C3%A9/', '/thé/vert'],
  ['/[绿红]茶$', '/绿茶'],
  ['/crème brûlée', '/crème brûlée'],
  ['/crème%20brûlée', '/crème brûlée'],
])('the pattern %s matches a URL as it is sent or shown', async (pattern, path) => {
  const site = await startSite(() => linksTo('/thé/vert', '/thé%2Fnoir', '/绿茶', '/crème brûlée', '/%FF%'));
  await crawled({ seeds: site.url(), include: pattern });
  expect(site.paths().slice(1).map(decodeURI)).toEqual([path]);
});

it('sends the headers on when the seed redirects to its www.', async () => {
  const site = await startSite(({ headers }) =>
    headers.host.startsWith('www.') ? 'In.' : to(`http://www.localhost:${site.port}/`),
  );
  await crawled({ seeds: `http://localhost:${site.port}/`, allowPrivate: true, header: 'X-Api-Key: tide' });
  expect(site.requests().map(({ headers }) => headers['x-api-key'])).toEqual(['tide', 'tide']);
});

describe('cookies', () => {
  it('are sent once, with the value that the server renewed', async () => {
    const site = await startSite({ '/': to('/in', { 'set-cookie': 'sid=2; Path=/' }), '/in': '' });
    await crawled({ seeds: site.url(), header: 'Cookie: theme=dark; sid=1' });
    expect(site.requests().at(-1).headers.cookie).toBe('theme=dark; sid=2');
  });

  it('that are in use outlast those that fill the jar', async () => {
    const paths = Array.from({ length: 200 }, (_, n) => `/item/${n}`);
    const site = await startSite(({ path }) =>
      path === '/'
        ? { headers: { 'set-cookie': 'units=metric' }, body: linksTo(...paths) }
        : { headers: { 'set-cookie': `seen=1; Path=${path}` } },
    );
    await crawled({ seeds: site.url() });
    expect(site.requests().filter(({ headers }) => headers.cookie === 'units=metric')).toHaveLength(200);
  });
});

it('sends a form as a browser would: by its submit button, and saying where it came from', async () => {
  const form = `<form method=post action=/find><button command=close name=x>X</button><button name=go value=1>Go</button></form>`;
  const site = await startSite({
    '/?q': form,
    '/find': { status: 303, headers: { location: '/found' } },
    '/found': '',
  });
  const { at } = await crawled({
    seeds: site.url('/?q'),
    onPage(page) {
      if (page.depth === 0) page.enqueue(page.form('form'));
    },
  });
  expect(at['/find'].requestBody).toBe('go=1');
  expect(site.requests().map(({ headers }) => [headers.origin, headers.referer])).toEqual([
    [undefined, undefined],
    [site.url(''), site.url('/?q')],
    [undefined, site.url('/?q')],
  ]);
});

it.each([
  ['a header that Vary names has changed', 'Accept-Language', 'Accept-Language: cy', 'Accept-Language: ga', 200],
  ['Vary names a secret', 'Authorization', 'Authorization: Bearer a', 'Authorization: Bearer b', 200],
  ['only another header has changed', 'Accept-Encoding, Accept', 'Accept-Language: cy', 'Accept-Language: ga', 304],
])('a request is conditional or not when %s', async (_, vary, before, now, status) => {
  const site = await startSite(({ headers }) =>
    headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"', vary }, body: 'Tides' },
  );
  const { dir } = await crawled({ seeds: site.url(), links: true, header: before });
  await crawled({ seeds: site.url(), since: dir, header: now });
  expect(site.requests().at(-1).status).toBe(status);
});
