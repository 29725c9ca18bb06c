// The lists behind the dashboard's counts, over HTTP, on both stores.
import { describe, expect, test } from 'vitest';
import { FAST, crawlInto, dragline, linesOf, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { serving } from './rig.ts';

async function dashboardOf(dir) {
  const { url, send, post } = await serving(['ui', dir, '--port', 0]);
  /** Two rows at a time, so that every list is paged. */
  async function list(name, filter = {}) {
    const rows = [];
    let after = '';
    do {
      const { status, text } = await send(`/api/${name}?${new URLSearchParams({ ...filter, after, limit: 2 })}`);
      expect(status, text).toBe(200);
      const step = JSON.parse(text);
      rows.push(...step.rows);
      after = step.next;
    } while (after);
    return rows;
  }
  const paths = async (...args) => (await list(...args)).map((row) => new URL(row.url).pathname).sort();
  const act = async (name, body) => JSON.parse((await post(`/api/${name}`, body)).text);
  async function overview(isWanted) {
    let text = '';
    for await (const chunk of (await fetch(`${url}api/events`)).body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      const last = text.match(/(?<=^data: ).*\n/gm)?.at(-1);
      if (last && isWanted(JSON.parse(last))) return JSON.parse(last);
    }
  }
  return { list, paths, act, overview };
}

function lists(newJob) {
  async function crawled(...args) {
    const { dir, store, name } = newJob();
    await dragline(['crawl', ...args, '--dir', dir, ...FAST, ...(store ? ['--store', store, '--name', name] : [])]);
    return { dir, ...(await dashboardOf(dir)) };
  }

  test('each count has its pages, once each, and a page with many rows spans several steps', async () => {
    const items = (...names) => names.map((name) => `<li><b>${name}</b></li>`).join('');
    const site = await startSite({
      '/robots.txt': `User-agent: *\nDisallow: /closed\nSitemap: /b.xml`,
      '/': linksTo('/tea', '/jam', '/x', '/y', '/z', '/old', '/down', '/closed'),
      '/tea': items('green tea', 'black tea', 'mint', 'mate', 'chai'),
      '/jam': items('fig'),
      '/old': { status: 410 },
      '/down': { status: 500 },
      '/b.xml': { status: 500 },
    });
    const flags = ['--find', 'mint', '--find', 'fig', '--each', 'li', '--select', 'name=b', '--retries', 0];
    const { list, paths, act } = await crawled(site.url(), '--sitemaps', ...flags);
    expect(await paths('pages')).toHaveLength(9);
    expect(await paths('pages', { answer: '404' })).toEqual(['/x', '/y', '/z']);
    expect(await paths('pages', { answer: '4xx', match: 'old|z' })).toEqual(['/old', '/z']);
    expect(await paths('pages', { found: 'fig' })).toEqual(['/jam']);
    expect(await paths('pages', { hasMatches: 'true' })).toEqual(['/jam', '/tea']);
    expect(await paths('pages', { gap: 'blocked' })).toEqual(['/closed']);
    const names = (await list('rows', { match: 'tea' })).map(({ cells }) => Object.fromEntries(cells).name);
    expect(names).toEqual(['green tea', 'black tea', 'mint', 'mate', 'chai']);
    expect(await list('problems')).toMatchObject([{ url: site.url('/b.xml'), outcome: 'sitemap' }, { status: 500 }]);
    expect(await act('retry', {})).toMatchObject({ count: 2 });
    expect(await list('pages', { answer: '5xx' })).toMatchObject([{ url: site.url('/down'), isQueued: true }]);
    expect(await list('queues', { name: `127.0.0.1:${site.port}` })).toMatchObject([{ queue: '127.0.0.1' }]);
  });

  test('queues one family that was set aside, and lifts one of two blocks with the same pattern', async () => {
    const links = linksTo('/day?n=1', '/day?n=2', '/day?n=3', '/tag?t=a', '/user?u=b');
    const site = await startSite({ '/': `<meta name=robots content=nofollow>${links}` });
    const { dir, list, paths, act, overview } = await crawled(site.url());
    const [largest, ...others] = await list('families');
    expect([largest, others.length]).toMatchObject([{ reason: 'nofollow', family: '/day?n=', count: 3 }, 2]);
    const family = { reason: 'nofollow', queue: '127.0.0.1', family: '/day?n=' };
    expect(await act('add-aside', { ...family, dryRun: true })).toMatchObject({ count: 3 });
    expect((await statusOf(dir)).pending).toBe(0);
    expect(await act('add-aside', family)).toMatchObject({ count: 3 });
    expect([await paths('frontier'), await paths('aside')]).toEqual([
      ['/day', '/day', '/day'],
      ['/tag', '/user'],
    ]);

    for (const queue of ['', '127.0.0.1']) await act('remove', { match: 'ad', queue, block: true });
    await overview(({ blocks }) => blocks.length === 2);
    await act('unblock', { match: 'ad' });
    const { blocks } = await overview((seen) => seen.blocks.length < 2);
    expect(blocks).toEqual([{ pattern: 'ad', queue: '127.0.0.1' }]);
  });
}

describe('a job in a directory', () => lists(() => ({ dir: jobPath() })));

describe.runIf(hasPostgres)('a shared job', () => lists(usePostgres().newJob));

test("a round's changes are those of diff, with their words, and the pages that it kept", async () => {
  const page = (text) => `<title>Shop</title><p>${text}</p>`;
  const pages = {
    '/': linksTo('/a', '/b', '/c', '/d'),
    '/a': page('Tea is 3 euros.'),
    '/b': page('Jam'),
    '/c': page('Oil'),
  };
  pages['/d'] = page('Salt');
  const site = await startSite(pages);
  const { dir } = await crawlInto([site.url(), '--markdown']);
  Object.assign(pages, {
    '/a': page('Tea is 4 euros.'),
    '/b': { status: 404 },
    '/c': { status: 403 },
    '/e': page('Rye'),
  });
  pages['/'] += linksTo('/e');
  await dragline(['recrawl', dir]);
  const { list, paths, overview } = await dashboardOf(dir);
  const seen = await overview(({ changes }) => changes.counts?.isCounting === false);
  expect(seen).toMatchObject({ changes: { counts: { new: 1, changed: 2, gone: 1 } }, inherited: 1 });
  const brief = (rows) => rows.map(({ change, url }) => `${change} ${url}`);
  const diff = linesOf((await dragline(['diff', dir, '--json'], { exit: 1 })).stdout);
  expect(brief(await list('changes'))).toEqual(brief(diff));
  const [{ passages }] = await list('changes', { change: 'changed', match: '/a$' });
  expect(passages[0].pieces.filter(({ kind }) => kind !== 'same')).toEqual([
    { kind: 'removed', text: '3' },
    { kind: 'added', text: '4' },
  ]);
  expect(await paths('changes', { change: 'undecided' })).toEqual(['/c']);
});

test('the last overview of a crawl arrives whole, though it is larger than a socket takes at once', async () => {
  let answer;
  const paths = Array.from({ length: 12 }, (_, n) => `/${n}/${'long'.repeat(480)}`);
  const held = new Promise((resolve) => (answer = resolve));
  const site = await startSite(({ path }) => (path === '/' ? held : { status: 404 }));
  const crawl = await serving(['crawl', site.url(), '--dir', jobPath(), ...FAST, '--ui', 0]);
  const events = await fetch(`${crawl.url}api/events`);
  answer(linksTo(...paths));
  const last = JSON.parse((await events.text()).match(/(?<=^data: ).*/gm).at(-1));
  expect(last.summary.state).not.toBe('running');
  expect(JSON.stringify(last).length).toBeGreaterThan(40_000);
});
