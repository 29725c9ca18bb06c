import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { FAST, crawlInto, dragline, exported, launch, linesOf, statusOf } from '../support/command.ts';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { numbered, sorted } from '../support/web.ts';

const json = async (...args) => linesOf((await dragline([...args, '--json'])).stdout);

it('serves a queue in the order that it lists: by priority, then cost, then arrival', async () => {
  const plain = numbered(600);
  const site = await startSite({ '/': linksTo('/?costly', ...plain) });
  const { dir } = await crawlInto([site.url(), '--max-pages', 1]);
  expect(
    await json('frontier', 'add', dir, site.url('/new'), site.url('/p580'), site.url(), '--priority', 'soon'),
  ).toMatchObject(['added', 'moved', 'fetched'].map((outcome) => ({ outcome })));
  const order = ['/new', '/p580', ...plain.filter((path) => path !== '/p580'), '/?costly'];
  const listed = await json('frontier', 'ls', dir);
  expect(listed.map(({ url }) => url)).toEqual(order.map((path) => site.url(path)));
  expect(listed[1]).toMatchObject({ queue: '127.0.0.1', priority: 'soon', cost: 1, depth: 1 });
  await dragline(['resume', dir, '--max-pages', 'none', '--per-host', 1]);
  expect(site.paths().slice(1)).toEqual(order);
});

it('pages through one queue by cursor, and deletes only in it', async () => {
  const urls = ['a.test', 'a.test.b', 'a.tesu'].flatMap((host) => numbered(5, `http://${host}/`));
  const { dir } = await crawlInto([...urls, '--max-pages', 0]);
  const first = await json('frontier', 'ls', dir, '--queue', 'A.test', '--match', '[^2]$', '--limit', 3);
  const rest = await json('frontier', 'ls', dir, '--queue', 'a.test', '--after', first.at(-1).cursor);
  expect([first, rest].map((page) => page.map(({ url }) => url.at(-1)).join(''))).toEqual(['013', '4']);
  const rm = ['frontier', 'rm', dir, '--queue', 'a.test', '--match', '[0-2]$'];
  expect([await json(...rm, '--dry-run'), await json(...rm), await json(...rm)].flat()).toEqual(
    [3, 3, 0].map((deleted) => ({ deleted })),
  );
  expect((await json('frontier', 'queues', dir)).map(({ pending }) => pending)).toEqual([2, 5, 5]);
  expect((await dragline(['frontier', 'ls', dir, '--after', 'x'], { exit: 2 })).stderr).toMatch(/not a cursor/);
});

it('is steered while it runs, even past URLs that it has read ahead', async () => {
  let held;
  const site = await startSite(
    {
      '/': linksTo('/wait', ...numbered(20, '/maze'), '/end'),
      '/wait': (_, response) => void (held = response),
      '/end': linksTo('/maze-later'),
    },
    { hosts: 2 },
  );
  const dir = jobPath();
  const { ended } = launch(['crawl', site.url(), '--dir', dir, ...FAST, '--per-host', 1]);
  await waitFor('the held request', () => held);
  expect(await json('frontier', 'rm', dir, '--match', '/maze', '--block')).toEqual([{ deleted: 20 }]);
  await dragline(['frontier', 'add', dir, site.url('/other', 2)]);
  await waitFor('the added URL', () => site.paths().includes('/other'));
  await sleep(50);
  held.end();
  expect((await ended).code).toBe(0);
  expect(site.paths()).toEqual(['/', '/wait', '/other', '/end']);
  expect(await statusOf(dir)).toMatchObject({ state: 'finished', skipped: { block: 1 } });
});

it('retires a queue at its budget, never past it, and wakes it with a larger one', async () => {
  const site = await startSite({ '/': linksTo(...numbered(2), ...numbered(4, '/?q')) });
  const { dir, stderr } = await crawlInto([site.url(), '--budget', 6]);
  expect(stderr).toContain('Reached --budget');
  expect(await json('frontier', 'queues', dir)).toMatchObject([
    { state: 'retired', spent: 5, pending: 3, nextFetchAt: null },
  ]);
  await dragline(['resume', dir]);
  expect(site.paths()).toHaveLength(4);
  await dragline(['resume', dir, '--budget', 11]);
  expect([site.paths().length, (await statusOf(dir)).state]).toEqual([7, 'finished']);
});

it('explains any URL', async () => {
  const site = await startSite(
    { '/': linksTo('/a', '/shut', '/skip'), '/a': linksTo('/b', '/c', '/d', '/e'), '/b': linksTo('/far') },
    { robots: 'User-agent: *\nDisallow: /sh' },
  );
  const { dir } = await crawlInto([
    site.url(),
    '--exclude',
    'sk.p',
    '--max-depth',
    2,
    '--max-pages',
    4,
    '--per-host',
    1,
  ]);
  await dragline(['frontier', 'rm', dir, '--match', '/d$']);
  const why = async (url) => (await json('why', url, dir))[0];
  expect(await why(site.url('/b#top'))).toMatchObject({
    state: 'fetched',
    chain: ['/', '/a', '/b'].map((path) => site.url(path)),
  });
  for (const [url, state, reason] of [
    [site.url('/shut'), 'blocked', /Disallow: \/sh/],
    [site.url('/e'), 'pending', /behind 1 other/],
    [site.url('/d'), 'deleted', /frontier rm/],
    [site.url('/far'), 'cut', /--max-depth 2/],
    [site.url('/skip'), 'rejected', /--exclude sk\.p/],
    [site.url('/', 2), 'rejected', /scope/],
    [site.url('/x/x/x/x/'), 'rejected', /trap/],
    [site.url('/unlinked'), 'unseen', /No rule/],
  ]) {
    expect(await why(url)).toMatchObject({ state, reason: expect.stringMatching(reason) });
  }
});

it('retries problem pages, even at the page limit, and exports only their last records', async () => {
  let isBroken = true;
  const mended = (broken) => (request, response) => (isBroken ? broken(response) : 'mended');
  const site = await startSite({
    '/': linksTo('/busy', '/cut', '/absent', '/unreached'),
    '/busy': mended(() => ({ status: 502 })),
    '/cut': mended((response) => void response.destroy()),
  });
  const { dir } = await crawlInto([site.url(), '--retries', 0, '--max-pages', 4, '--max-delay', '50ms']);
  isBroken = false;
  site.log.length = 0;
  expect([await json('retry', dir, '--match', 'cut'), await json('retry', dir)].flat()).toEqual([
    { queued: 1 },
    { queued: 1 },
  ]);
  await dragline(['resume', dir]);
  expect(sorted(site.paths())).toEqual(['/busy', '/cut']);
  expect((await exported(dir)).map(({ status }) => status)).toEqual([200, 404, 200, 200]);
  expect(await statusOf(dir)).toMatchObject({ fetched: 4, failed: 0, problems: 0, pending: 1 });
});

it('retries a problem page of a retired queue, at no cost', async () => {
  let status = 500;
  const site = await startSite({ '/': linksTo('/odd', '/more'), '/odd': () => ({ status }) });
  const { dir } = await crawlInto([site.url(), '--budget', 2, '--retries', 0]);
  status = 200;
  await dragline(['retry', dir]);
  await dragline(['resume', dir]);
  expect(await statusOf(dir)).toMatchObject({ problems: 0, pending: 1 });
  expect(await json('frontier', 'queues', dir)).toMatchObject([{ state: 'retired', spent: 2 }]);
});

it('wakes a retired queue even if it was empty when the budget rose', async () => {
  const site = await startSite({ '/': linksTo('/a') });
  const { dir } = await crawlInto([site.url(), '--budget', 1]);
  await dragline(['frontier', 'rm', dir, '--match', '.']);
  await dragline(['resume', dir, '--budget', 'none']);
  await dragline(['frontier', 'add', dir, site.url('/b')]);
  await dragline(['resume', dir]);
  expect(site.paths()).toEqual(['/', '/b']);
});

it('lifts a block, and queues what it kept out', async () => {
  const site = await startSite({ '/': linksTo('/tag/a', '/b'), '/b': linksTo('/tag/c') });
  const { dir } = await crawlInto([site.url(), '--max-pages', 1]);
  await dragline(['frontier', 'rm', dir, '--match', '/tag/', '--block']);
  await dragline(['resume', dir, '--max-pages', 'none']);
  expect(await json('frontier', 'blocks', dir)).toEqual([{ pattern: '/tag/' }]);
  expect((await dragline(['frontier', 'unblock', dir, '--match', 'tag'], { exit: 2 })).stderr).toContain('"/tag/"');
  expect(await json('frontier', 'unblock', dir, '--match', '/tag/')).toEqual([{ queued: 2 }]);
  await dragline(['resume', dir]);
  expect(sorted(site.paths())).toEqual(['/', '/b', '/tag/a', '/tag/c']);
});

it('queues sound pages again with retry --all, and suggests a command that fetches them', async () => {
  const site = await startSite({ '/': linksTo('/news/a', '/about'), '/news/a': 'old', '/about': 'us' });
  const { dir } = await crawlInto([site.url(), '--max-pages', 3]);
  await dragline(['retry', dir, '--all'], { exit: 2 });
  const { stdout } = await dragline(['retry', dir, '--all', '--match', '/news/']);
  expect(stdout).toMatch(/^Queued 1 URL\. To fetch: dragline resume/);
  await dragline(stdout.trim().split('dragline ').at(-1).split(' '));
  expect(site.paths().slice(3)).toEqual(['/news/a']);
});

it('adds each of several URLs on one line, but keeps a URL with a space or a comma whole', async () => {
  const { dir } = await crawlInto(['http://a.test/', '--max-pages', 0]);
  const lines = ['a.test/1 a.test/2', 'http://a.test/3,http://a.test/4', 'http://a.test/my file.pdf', 'a.test/5,6'];
  expect((await json('frontier', 'add', dir, ...lines)).map(({ url }) => url.split('test/')[1])).toEqual(
    '1 2 3 4 my%20file.pdf 5,6'.split(' '),
  );
});

it('names nofollow, or the want of --assets, as why a URL was not fetched', async () => {
  const site = await startSite({ '/': `<meta name="robots" content="nofollow"><img src="/a.png">${linksTo('/b')}` });
  const reasonFor = async (dir, path) => (await json('why', site.url(path), dir))[0].reason;
  const { dir } = await crawlInto([site.url()]);
  expect(await reasonFor(dir, '/a.png')).toContain('only with --assets');
  expect(await reasonFor(dir, '/b')).toContain('only pages that say nofollow');
});
