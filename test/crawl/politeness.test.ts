// These tests judge only lower bounds on time, which a busy machine cannot break.
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered, sorted } from '../support/web.ts';

const fanOut = (count, leaf = () => '', options = {}) =>
  startSite(
    (request, response) => (request.path === '/' ? linksTo(...numbered(count)) : leaf(request, response)),
    options,
  );

const startsOf = (records) => records.map(({ fetchedAt }) => Date.parse(fetchedAt)).sort((a, b) => a - b);
const spanOf = (records) => startsOf(records).at(-1) - startsOf(records)[0];

it('asks for robots.txt first and once, and keeps its delay', async () => {
  const site = await fanOut(4);
  const { records } = await crawled({ seeds: [site.url()], delay: 100 });
  expect(site.log.map(({ path }) => path === '/robots.txt')).toEqual([true, ...Array(5).fill(false)]);
  expect(spanOf(records)).toBeGreaterThan(350);
});

it('lets Crawl-delay and a setting for one host raise the delay', async () => {
  const site = await fanOut(2, undefined, {
    hosts: 2,
    robots: ({ host }) => (host.endsWith('1') ? 'User-agent: *\nCrawl-delay: 0.3' : ''),
  });
  const { records, summary } = await crawled({
    seeds: [site.url(), site.url('/', 2)],
    hosts: { '127.0.0.2': { delay: '200ms' } },
  });
  const on = (host) => records.filter(({ url }) => url.startsWith(site.url('/', host)));
  expect(spanOf(on(1))).toBeGreaterThan(550);
  expect(spanOf(on(2))).toBeGreaterThan(350);
  expect(summary.slowedHosts).toEqual([{ host: '127.0.0.1', delayMs: 300 }]);
});

it('reaches its limits on requests in flight, and never passes them', async () => {
  const open = [];
  let [most, mostOnOneHost] = [0, 0];
  const leaf = async ({ host }) => {
    most = Math.max(most, open.push(host));
    mostOnOneHost = Math.max(mostOnOneHost, open.filter((other) => other === host).length);
    await waitFor('all the slots to fill', () => most >= 7).then(() => sleep(20));
    open.splice(open.indexOf(host), 1);
    return '';
  };
  const site = await fanOut(15, leaf, { hosts: 3 });
  await crawled({ seeds: [1, 2, 3].map((host) => site.url('/', host)), concurrency: 7, perHost: 3 });
  expect([most, mostOnOneHost]).toEqual([7, 3]);
});

it('retries passing faults without blocking the queue, and not a 404', async () => {
  const site = await startSite({
    '/': linksTo('/wobbles', '/down', '/absent'),
    '/wobbles': () => ({ status: site.paths().filter((path) => path === '/wobbles').length > 1 ? 200 : 504 }),
    '/down': { status: 500 },
  });
  const { at, summary } = await crawled({ seeds: [site.url()], retries: 1, perHost: 1 });
  expect(['/wobbles', '/down', '/absent'].map((path) => [at[path].status, at[path].attempts])).toEqual([
    [200, 2],
    [500, 2],
    [404, 1],
  ]);
  expect(summary).toMatchObject({ retries: 2, problems: 1 });
  const [first, second] = site.log.filter(({ path }) => path === '/down');
  expect(second.at - first.at).toBeGreaterThan(990);
});

it('pauses a whole host for Retry-After, across a restart, while the others go on', async () => {
  const abort = new AbortController();
  let refusedAt;
  const leaf = ({ host, at, path }) => {
    if (host.endsWith('2') && path === '/p2')
      void waitFor('the refusal', () => refusedAt)
        .then(() => sleep(300))
        .then(() => abort.abort());
    if (host.endsWith('2') || refusedAt) return '';
    refusedAt = at;
    return { status: 429, headers: { 'retry-after': '7' } };
  };
  const site = await fanOut(3, leaf, { hosts: 2 });
  const { dir, summary } = await crawled({ seeds: [site.url(), site.url('/', 2)], perHost: 1, signal: abort.signal });
  expect(summary.pending).toBe(3);
  site.log.length = 0;
  expect((await crawled({ dir })).summary).toMatchObject({ fetched: 8, problems: 0, retries: 1 });
  expect(site.log[0].at - refusedAt).toBeGreaterThan(6990);
});

describe('robots.txt', () => {
  it('is followed through redirects, and is ignored on request', async () => {
    const site = await startSite({
      '/robots.txt': { status: 308, headers: { location: '/rules' } },
      '/rules': 'User-agent: other\nDisallow: /b\n\nUser-agent: *\nDisallow: /a',
      '/': linksTo('/a', '/b'),
    });
    const blockedWith = async (options) =>
      (await crawled({ seeds: [site.url()], ...options })).records.filter(({ outcome }) => outcome === 'blocked');
    expect(await blockedWith({})).toMatchObject([{ url: site.url('/a'), attempts: 0, error: { code: 'robots' } }]);
    expect(await blockedWith({ robotsAgent: 'other' })).toMatchObject([{ url: site.url('/b') }]);
    expect(await blockedWith({ ignoreRobots: true })).toEqual([]);
  });

  it('belongs to an origin, not to a host', async () => {
    const [open, shut] = [await startSite({}), await startSite({}, { robots: 'User-agent: *\nDisallow: /' })];
    await crawled({ seeds: [open.url(), shut.url()] });
    expect([open.paths(), shut.paths()]).toEqual([['/'], []]);
  });

  it('parks the host while it answers 5xx, and the host is probed while others have work', async () => {
    let failures = 1;
    const robots = ({ host }) => ({ status: host.endsWith('1') && failures-- > 0 ? 503 : 404 });
    const site = await startSite(
      ({ host }) => waitFor('the probe', () => host.endsWith('1') || site.paths().length > 1).then(() => ''),
      { hosts: 2, robots },
    );
    const { summary } = await crawled({ seeds: [site.url(), site.url('/', 2)], retries: 0, idleTimeout: '1m' });
    expect(summary).toMatchObject({ state: 'finished', fetched: 2, parked: [] });
  });
});

describe('an outage', () => {
  /** Once `network.isDown`, every connection is dropped. */
  async function flakyNetwork(pages, hosts = 1) {
    const network = { isDown: false };
    const unlessDown = (answer) => (request, response) => (network.isDown ? void response.destroy() : answer(request));
    return {
      network,
      site: await startSite(
        unlessDown((request) => pages(request, network)),
        { hosts, robots: unlessDown(() => '') },
      ),
    };
  }
  const QUICK = { retries: 1, maxDelay: 20 };

  it.each([false, true])('parks the host and costs no URL a try (ignoreRobots: %s)', async (ignoreRobots) => {
    const { site, network } = await flakyNetwork(({ path }, state) =>
      path === '/' ? ((state.isDown = true), linksTo(...numbered(30))) : '',
    );
    const { dir, summary } = await crawled({ seeds: [site.url()], ignoreRobots, ...QUICK });
    expect(summary).toMatchObject({ state: 'stopped', failed: 0, pending: 30, parked: ['127.0.0.1'] });
    network.isDown = false;
    const after = await crawled({ dir });
    expect(after.summary).toMatchObject({ state: 'finished', fetched: 31, parked: [] });
    expect(after.records.filter(({ attempts }) => attempts > 1)).toEqual([]);
  });

  it("of the user's own network spares hosts that have never answered", async () => {
    const { site } = await flakyNetwork((_, state) => ((state.isDown = true), linksTo(site.url('/', 2))), 2);
    const { summary } = await crawled({ seeds: [site.url()], scope: 'any', allowPrivate: true, ...QUICK });
    expect(summary).toMatchObject({ failed: 0, pending: 1, parked: ['127.0.0.2'] });
  });

  it('is not a dead host, a closed port or one broken URL: those fail', async () => {
    const site = await startSite({
      '/': linksTo('http://127.0.0.2:9/host', 'http://127.0.0.1:9/port', '/url'),
      '/url': (_, response) => void response.destroy(),
    });
    const { records, summary } = await crawled({ seeds: [site.url()], scope: 'any', allowPrivate: true, ...QUICK });
    expect(
      sorted(records.filter(({ error }) => error?.code === 'connection').map(({ url }) => url.split('/').at(-1))),
    ).toEqual(['host', 'port', 'url']);
    expect(summary).toMatchObject({ state: 'finished', parked: [] });
  });

  it('from the very start fails the seeds, and the next run tries them again', async () => {
    const { site, network } = await flakyNetwork(() => '');
    network.isDown = true;
    const { dir, summary } = await crawled({ seeds: [site.url()], retries: 0 });
    network.isDown = false;
    expect([summary, (await crawled({ dir })).summary]).toMatchObject([{ failed: 1 }, { failed: 0, fetched: 1 }]);
  });
});

it('does not break a pause to find out whether the network is down', async () => {
  let refusedAt;
  const site = await startSite({
    '/': linksTo('/busy', 'http://127.0.0.2:9/'),
    '/busy': ({ at }) => (refusedAt ? '' : ((refusedAt = at), { status: 429, headers: { 'retry-after': '7' } })),
  });
  const { summary } = await crawled({ seeds: [site.url()], scope: 'any', allowPrivate: true, retries: 1 });
  expect(site.log.filter(({ at }) => at > refusedAt && at < refusedAt + 6990)).toEqual([]);
  expect(summary).toMatchObject({ state: 'finished', fetched: 2, failed: 1 });
});

it('parks a host whose robots.txt can no longer be read, and fails none of its URLs', async () => {
  let robots = '';
  const site = await fanOut(5, undefined, { robots: () => robots });
  const { dir } = await crawled({ seeds: [site.url()], maxPages: 1 });
  robots = { headers: { 'content-encoding': 'gzip' }, body: Buffer.alloc(100, 1) };
  expect((await crawled({ dir, maxPages: 'none' })).summary).toMatchObject({
    failed: 0,
    pending: 5,
    parked: ['127.0.0.1'],
  });
});

it('reads each robots.txt once even if together they outgrow their cache', async () => {
  const robots = `User-agent: *\n${numbered(20_000, 'Disallow: /shut/*/').join('\n')}`;
  const site = await startSite(() => '', { hosts: 60, robots });
  await crawled({ seeds: Array.from({ length: 60 }, (_, n) => site.url('/', n + 1)), delay: '3s' });
  expect([site.log.length, site.paths().length]).toEqual([120, 60]);
});
