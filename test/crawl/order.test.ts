// The pages that a crawl reaches do not depend on which answers come first.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, randomFrom, sorted } from '../support/web.ts';

const HOSTS = 3;
const NODES = 18;
const moved = (location) => ({ status: 302, headers: { location } });
const titled = (title, html = '') => `<title>${title}</title>${html}`;
const pageTitles = (records) =>
  sorted(records.filter(({ role, status }) => !role && status === 200).map(({ title }) => title));

/**
 * Node n is on host n % 3. It redirects to another node, or is a page with links and objects. A page may send those who
 * come with a tracking parameter to its plain spelling first, at once or by way of a detour.
 */
function randomGraph(random) {
  const some = (most) => Array.from({ length: random(most + 1) }, () => random(NODES));
  return Array.from({ length: NODES }, (_, n) =>
    n > 0 && random(n === 1 ? 2 : 5) === 0
      ? { redirect: random(NODES) }
      : { links: [random(NODES), ...some(4)], objects: some(1), tidies: ['no', 'at once', 'by a detour'][random(3)] },
  );
}

/** Nodes 0 and 1 are the seeds. The scope is their hosts, and those that their redirects lead through. */
function pagesByModel(graph, maxDepth) {
  const chainFrom = (n, chain = []) =>
    n === undefined || chain.includes(n) ? chain : chainFrom(graph[n].redirect, [...chain, n]);
  const scope = new Set([0, 1].flatMap((seed) => chainFrom(seed)).map((n) => n % HOSTS));
  const depths = new Map();
  const reach = (n, depth) => {
    if (!scope.has(n % HOSTS) || depth > maxDepth || depth >= depths.get(n)) return;
    depths.set(n, depth);
    if (graph[n].links) for (const link of graph[n].links) reach(link, depth + 1);
    else reach(graph[n].redirect, depth);
  };
  for (const seed of [0, 1]) reach(seed, 0);
  return sorted([...depths.keys()].filter((n) => graph[n].links).map(String));
}

it.each(Array.from({ length: 16 }, (_, n) => n))(
  'reaches the pages that a sequential model does, on random site %i',
  async (n) => {
    const random = randomFrom(n + 100);
    const graph = randomGraph(random);
    const urlOf = (node, query = '') => site.url(`/${node}${query}`, (node % HOSTS) + 1);
    const spell = (node, from) => urlOf(node, (node + from) % 2 ? `?utm_source=${from}` : '');
    const site = await startSite(
      async ({ path }) => {
        const [, detour, number, query] = /^\/(detour\/)?(\d+)(.*)/.exec(path);
        const node = Number(number);
        const { redirect, links, objects, tidies } = graph[node];
        await sleep(random(node === 1 ? 150 : 30));
        if (redirect !== undefined) return moved(spell(redirect, node));
        if (detour || (query && tidies === 'at once')) return moved(urlOf(node));
        if (query && tidies === 'by a detour') return moved(`/detour/${node}`);
        const embedded = objects.map((object) => `<object data="${spell(object, node)}"></object>`);
        return titled(node, linksTo(...links.map((link) => spell(link, node))) + embedded.join(''));
      },
      { hosts: HOSTS },
    );
    const maxDepth = n % 2 ? 2 : Infinity;
    const options = { assets: n % 4 >= 2, allowPrivate: true, ...(n % 2 && { maxDepth }) };
    const { records, summary } = await crawled({ seeds: [urlOf(0), urlOf(1)], ...options });
    expect(pageTitles(records)).toEqual(pagesByModel(graph, maxDepth));
    expect(summary.state).toBe('finished');
  },
);

it('asks again when a redirect leads to another spelling of its own URL, and ends a real loop', async () => {
  const site = await startSite({
    '/?utm_campaign=mail': moved('/'),
    '/': titled('home', linksTo('/%7Ebo', '/round?gclid=1')),
    '/%7Ebo': moved('/~bo'),
    '/~bo': titled('bo'),
    '/round?gclid=1': moved('/round'),
    '/round': moved('/round?gclid=1'),
  });
  const { records } = await crawled({ seeds: [site.url('/?utm_campaign=mail')] });
  expect(pageTitles(records)).toEqual(['bo', 'home']);
  expect(site.paths().filter((path) => path.startsWith('/round'))).toEqual(['/round?gclid=1', '/round']);
});

it('asks again when a page refreshes to its plain spelling, but not when it only reloads itself', async () => {
  const refresh = (to) => `<meta http-equiv=refresh content="0; url=${to}">`;
  const site = await startSite({
    '/?utm_campaign=mail': refresh('/'),
    '/': titled('home', linksTo('/%7Ebo', '/live')),
    '/%7Ebo': { headers: { 'content-type': 'text/html', refresh: '0; url=/~bo' }, body: '' },
    '/~bo': titled('bo'),
    '/live': titled('live', refresh('/live?PHPSESSID=1')),
  });
  const { records } = await crawled({ seeds: [site.url('/?utm_campaign=mail')] });
  expect([pageTitles(records), site.paths().length]).toEqual([['bo', 'home', 'live'], 5]);
});

it('finds the plain spelling through a detour that an earlier run fetched', async () => {
  const site = await startSite({ '/hop': moved('/sale'), '/sale?fbclid=9': moved('/hop'), '/sale': titled('sale') });
  const dir = jobPath();
  await crawled({ dir, seeds: [site.url('/hop'), site.url('/sale?fbclid=9')], maxPages: 1, perHost: 1 });
  expect(site.paths()).toEqual(['/hop']);
  expect(pageTitles((await crawled({ dir, maxPages: 'none' })).records)).toEqual(['sale']);
});

it('takes no asset for a page, on a site that answers every path with one', async () => {
  const site = await startSite(() => '<img src="a/logo.png"><script src="b/app.js"></script>');
  const { records } = await crawled({ seeds: [site.url()], assets: true, maxPages: 50 });
  expect(records.map(({ role }) => role)).toEqual([undefined, 'asset', 'asset']);
});

it("reads a checked link as a page once a later run's seed brings it into scope", async () => {
  const site = await startSite(
    ({ host, path }) =>
      titled(`${host}${path}`, path === '/' && host.endsWith('1') ? linksTo(site.url('/far', 2)) : ''),
    { hosts: 2 },
  );
  const { dir, at } = await crawled({ seeds: [site.url()], checkLinks: true, allowPrivate: true });
  expect(at['/far'].role).toBe('check');
  const { records } = await crawled({ dir, seeds: [site.url('/', 2)] });
  expect(pageTitles(records)).toEqual(['127.0.0.1/', '127.0.0.2/', '127.0.0.2/far']);
});

it('asks shouldFollow about an outside link only when a seed has brought its host into scope', async () => {
  const site = await startSite(
    async ({ host, path }) => {
      if (host.endsWith('1'))
        return titled('first', linksTo(site.url('/yes', 3), site.url('/no', 3), 'http://elsewhere.invalid/'));
      if (host.endsWith('3')) return titled(path);
      await waitFor('the first seed', () => site.requests().some((request) => request.host.endsWith('1')));
      await sleep(300);
      return moved(site.url('/', 3));
    },
    { hosts: 3 },
  );
  const asked = [];
  const shouldFollow = ({ pathname }) => asked.push(pathname) && pathname !== '/no';
  const { records, summary } = await crawled({
    seeds: [site.url(), site.url('/', 2)],
    allowPrivate: true,
    shouldFollow,
  });
  expect([pageTitles(records), sorted(asked), summary.state]).toEqual([
    ['/', '/yes', 'first'],
    ['/no', '/yes'],
    'finished',
  ]);
});
