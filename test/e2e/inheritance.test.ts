import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { check, crawl, recrawl } from '../../dist/index.js';
import { checkedWacz } from '../job/wacz-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { dragline, launch } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { collect, jobPath, tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { inJob, numbered, sorted } from '../support/web.ts';
import { archivedPages } from '../warc/warc-check.ts';

const QUICK = { delay: 0, maxDelay: 0, retries: 0 };

const page = (text, ...links) => `<title>t</title><nav>${linksTo(...links)}</nav><main><p>${text}</p></main>`;
const redirect = (location, status = 302) => ({ status, headers: { location } });
const json = (body) => ({ headers: { 'content-type': 'application/json' }, body });
const pathOf = (url) => new URL(url).pathname;
const byPath = (items, field) => Object.fromEntries(items.map((item) => [pathOf(item.url), item[field]]));
const diffOf = (dir) => inJob(dir, (job) => collect(job.diff()));
const changesIn = async (dir) => byPath(await diffOf(dir), 'change');
const contentOf = (dir) => inJob(dir, async (job) => byPath(await collect(job.pages('markdown')), 'markdown'));
const roundsIn = (dir) => readdirSync(join(dir, 'rounds'));

/** The test edits `pages` between rounds. */
async function crawledPort(options = { markdown: true }, more = {}) {
  const pages = { '/': page('Port', '/quays'), '/quays': page('Quays', '/north'), '/north': page('Cranes'), ...more };
  const site = await startSite(pages, { hosts: 2 });
  const dir = jobPath();
  await crawl({ seeds: site.url(), dir, ...QUICK, ...options }).done;
  return { pages, site, dir };
}

it.each([
  ['a 451', { status: 451 }],
  ['a page with an empty body', '<!doctype html><title>Port</title><body><div></div></body>'],
  ['a menu with no content', `<title>t</title><nav>${linksTo('/')}</nav><main></main>`],
  ['a redirect to a password form', redirect('/login', 301)],
  ['a redirect to a log-in on another site', redirect('http://127.0.0.2:1/sso')],
  ['a log-in page in its place', '<title>Sign in</title><input type=password>'],
  ['a redirect to a notice', redirect('/back-soon')],
  ['a redirect to an error', redirect('/error', 301)],
])('keeps the last good copies through %s, for longer than --keep', async (_, answer) => {
  const others = { '/login': `<input type=password>${linksTo('/')}`, '/back-soon': 'Soon', '/error': { status: 500 } };
  const { pages, site, dir } = await crawledPort({ markdown: true }, others);
  const [good, content] = [pages['/quays'], await contentOf(dir)];
  pages['/quays'] = answer;
  for (let night = 0; night < 2; night++) await recrawl({ dir, keep: 0 }).done;
  expect(await contentOf(dir)).toMatchObject(content);
  expect(await inJob(dir, (job) => job.gaps())).toContainEqual({
    kind: 'undecided',
    count: 1,
    example: site.url('/quays'),
  });
  expect((await dragline(['status', dir])).stdout).toContain('2 pages could not be reached this time');
  Object.assign(pages, { '/quays': good, '/north': page('Two cranes') });
  await recrawl({ dir, keep: 1 }).done;
  const records = await inJob(dir, (job) => collect(job.records()));
  expect(byPath(records, 'change')).toEqual({ '/': 'unchanged', '/quays': 'unchanged', '/north': 'changed' });
});

it('takes a page that has moved for changed, and what only it led to for gone', async () => {
  const { pages, dir } = await crawledPort();
  Object.assign(pages, { '/quays': redirect('/docks'), '/docks': page('Docks', '/') });
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual({ '/quays': 'changed', '/docks': 'new', '/north': 'gone' });
});

it.each([
  ['a holding page', '<h1>Welcome to your new server</h1><a href="http://127.0.0.2:1/">Help</a>', {}],
  ['a notice with a link', `<title>Back soon</title>${linksTo('/p1')}`, {}],
  ['a 404', { status: 404 }, { '/': 'gone' }],
])('does not take a site for gone whose home page is %s', async (_, answer, changes) => {
  const paths = numbered(10);
  const berths = Object.fromEntries(paths.map((path) => [path, page(`Berth ${path}`)]));
  const { pages, dir } = await crawledPort({ markdown: true }, { '/': page('Port', ...paths), ...berths });
  pages['/'] = answer;
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual(changes);
  pages['/'] = 'Coming soon';
  expect((await recrawl({ dir, keep: 0 }).done).gaps).toMatchObject([{ kind: 'undecided' }]);
  expect(Object.keys(await contentOf(dir))).toEqual(expect.arrayContaining(paths));
});

it.each([
  ['the same page', { markdown: true }, () => page('Back soon', '/quays', '/north')],
  ['a token in each body', { warc: true }, (n) => `<!--${1000 + n}--><title>Back soon</title>${linksTo('/quays')}`],
  ['its own title on each page', { markdown: true }, (n) => page('Back soon').replace('>t<', `>${n}<`)],
  ['a redirect', { markdown: true }, (n) => redirect(`/soon?from=${n}`)],
])('deletes no file when a notice answers everywhere, as %s', async (_, kept, notice) => {
  const paths = numbered(10);
  const berths = Object.fromEntries(paths.map((path) => [path, page(`Berth ${path}`).replace('>t<', `>${path}<`)]));
  const soon = Object.fromEntries(paths.map((path, n) => [`/soon?from=${n}`, page('Back soon', '/')]));
  const { pages, dir } = await crawledPort(kept, { '/': page('Port', '/quays', ...paths), ...berths, ...soon });
  const out = tempDir();
  async function exportedBerths() {
    await inJob(dir, (job) => job.export({ format: 'markdown', out, changed: true }));
    const names = readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.md'));
    return names.filter((name) => readFileSync(join(out, name), 'utf8').includes('Berth /p'));
  }
  expect(await exportedBerths()).toHaveLength(10);
  for (const [n, path] of paths.entries()) pages[path] = notice(n);
  for (let night = 0; night < 2; night++) await recrawl({ dir, keep: 0 }).done;
  expect(await exportedBerths()).toHaveLength(10);
  Object.assign(pages, berths);
  await recrawl({ dir }).done;
  expect(Object.keys(await changesIn(dir)).filter((path) => path !== '/soon')).toEqual([]);
});

it.each([
  ['<title>Back soon</title>Sorry', {}],
  [page('Port'), { '/quays': 'gone', '/north': 'gone' }],
])('tells a notice from a small site that has shrunk, by the title of %s', async (home, changes) => {
  const { pages, dir } = await crawledPort();
  pages['/'] = home;
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual(changes);
});

it.each([
  ['a blank home page', { '/': '' }, 3],
  ['a notice everywhere', { '/': page('Soon', '/quays'), '/quays': page('Soon', '/north'), '/north': page('Soon') }, 3],
  ['a nofollow', { '/quays': `<meta name=robots content=nofollow>${page('Quays', '/more')}` }, 3],
  ['no trouble', { '/quays': page('Quays') }, 2],
])('updates an export from a first crawl that met %s', async (_, edits, filesLeft) => {
  const { pages, site, dir } = await crawledPort();
  const out = tempDir();
  const update = () => inJob(dir, (job) => job.export({ format: 'markdown', out, changed: true }));
  await update();
  Object.assign(pages, edits);
  await crawl({ seeds: site.url(), dir, fresh: true, markdown: true, ...QUICK }).done;
  await update();
  expect(readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.md'))).toHaveLength(filesLeft);
});

it('knows every way to a page, and not only the first', async () => {
  const { pages, dir } = await crawledPort(
    { markdown: true },
    { '/': page('Port', '/quays', '/north', '/old'), '/old': 'Old' },
  );
  Object.assign(pages, { '/': page('Port', '/quays'), '/quays': { status: 500 } });
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual({ '/old': 'gone' });
});

it('keeps the pages that may have moved to a new page of their list, for as long as that one fails', async () => {
  const { pages, dir } = await crawledPort(
    { markdown: true },
    { '/quays': page('Quays', '/north', '/south'), '/south': page('Nets', '/shed'), '/shed': page('Ropes') },
  );
  Object.assign(pages, { '/quays': page('Quays', '/more'), '/more': { status: 500 } });
  for (let night = 0; night < 2; night++) await recrawl({ dir, keep: 0 }).done;
  expect(Object.keys(await contentOf(dir))).toEqual(expect.arrayContaining(['/north', '/south', '/shed']));
  pages['/more'] = page('More quays', '/south');
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual({ '/more': 'new', '/north': 'gone' });
});

it.runIf(hasChromium)('keeps a rendered page whose script on another site is down', async () => {
  const script = { headers: { 'content-type': 'text/javascript' }, body: `main.innerText = 'Low water'` };
  const pages = { '/app.js': script, '/about': page('About') };
  const site = await startSite(pages, { hosts: 2 });
  pages['/'] = `<nav>${linksTo('/about')}</nav><main id=main></main><script src="${site.url('/app.js', 2)}"></script>`;
  const dir = jobPath();
  await crawl({ seeds: site.url(), dir, ...QUICK, text: true, allowPrivate: true }).done;
  pages['/app.js'] = { status: 503 };
  expect((await recrawl({ dir, keep: 0 }).done).gaps).toMatchObject([{ kind: 'unrendered', count: 1 }]);
  const [{ text }] = await inJob(dir, (job) => collect(job.pages('text')));
  expect(text).toContain('Low water');
});

it.runIf(hasChromium)('compares the routes that a static host answers with a 404', async () => {
  const route = (text) => ({ status: 404, body: `<main id=main></main><script>main.innerText = '${text}'</script>` });
  const { pages, dir } = await crawledPort(
    { markdown: true },
    { '/': page('Port', '/tide', '/fair'), '/tide': route('Low water'), '/fair': route('The summer fair') },
  );
  Object.assign(pages, { '/': page('Port', '/tide'), '/tide': route('High water') });
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual({ '/tide': 'changed', '/fair': 'gone' });
});

it('keeps the pages of a sitemap while the site cannot be reached', async () => {
  const listing = ({ url }) => url.replace('sitemap.xml', 'listed');
  const { pages, dir } = await crawledPort(
    { markdown: true, sitemaps: true },
    { '/sitemap.xml': listing, '/listed': page('Listed') },
  );
  for (const path of ['/', '/sitemap.xml', '/robots.txt']) pages[path] = (_, response) => void response.destroy();
  await recrawl({ dir, keep: 0 }).done;
  expect(Object.keys(await contentOf(dir))).toHaveLength(4);
});

it.each([
  ['answers 500', { status: 500 }, {}],
  ['is blank', '', {}],
  ['no longer lists it', ({ url }) => new URL('/', url).href, { '/listed': 'gone' }],
])('judges a page that only a sitemap led to, when that %s', async (_, answer, changes) => {
  const more = { '/sitemap.xml': ({ url }) => new URL('/listed', url).href, '/listed': page('Listed') };
  const { pages, dir } = await crawledPort({ markdown: true, sitemaps: true }, more);
  pages['/sitemap.xml'] = answer;
  await recrawl({ dir }).done;
  expect(await changesIn(dir)).toEqual(changes);
});

it('gives the inherited copy in every export of content, and what the round met in its records', async () => {
  const { pages, site, dir } = await crawledPort({ warc: true, select: { words: 'p' } });
  const [{ fetchedAt }] = await inJob(dir, (job) => collect(job.records()));
  pages['/'] = { status: 500, body: 'Broken' };
  await recrawl({ dir, keep: 0 }).done;
  const out = tempDir();
  await inJob(dir, async (job) => {
    expect(await collect(job.records())).toMatchObject([{ status: 500 }]);
    expect((await collect(job.pages('text')))[0]).toMatchObject({ url: site.url(), fetchedAt, inherited: true });
    expect((await collect(job.rows())).flatMap(({ words }) => words)).toEqual(['Port', 'Quays', 'Cranes']);
    expect(await collect(job.search('Cranes'))).toHaveLength(1);
    for (const format of ['mirror', 'files', 'llms', 'sitemap']) await job.export({ format, out: join(out, format) });
  });
  const names = readdirSync(out, { recursive: true }).filter((name) => statSync(join(out, name)).isFile());
  const holders = names.filter((name) => /Cranes|north<\/loc>/.test(readFileSync(join(out, name), 'utf8')));
  expect(sorted(holders.map((name) => name.split(/[/\\]/)[0]))).toEqual(['files', 'llms', 'mirror', 'sitemap']);
  expect((await checkedWacz(dir)).replay(site.url())).toContain('<p>Port');
});

it('mends an inheritance by retry, even once the round before is deleted', async () => {
  const { pages, dir } = await crawledPort();
  pages['/quays'] = { status: 500 };
  await recrawl({ dir, keep: 0 }).done;
  pages['/quays'] = page('No quays');
  await inJob(dir, (job) => job.retry());
  expect(Object.keys(await contentOf(dir))).toHaveLength(3);
  await crawl({ dir }).done;
  expect(Object.keys(await contentOf(dir))).toEqual(['/', '/quays']);
});

it('works out what rounds inherit that have saved nothing, as those of format 2', async () => {
  const { pages, dir } = await crawledPort();
  const good = pages['/quays'];
  pages['/quays'] = { status: 500 };
  for (let night = 0; night < 2; night++) await recrawl({ dir }).done;
  for (const round of [dir, join(dir, 'rounds', '2')]) rmSync(join(round, 'inherited.jsonl'));
  Object.assign(pages, { '/quays': good, '/north': page('Two cranes') });
  await recrawl({ dir, keep: 1 }).done;
  expect(await changesIn(dir)).toEqual({ '/north': 'changed' });
});

it('stores a repeated body once, however many rounds share it', async () => {
  const chart = { headers: { 'content-type': 'image/png' }, body: randomBytes(300_000) };
  const { dir } = await crawledPort({ warc: true }, { '/north': chart });
  for (let night = 0; night < 4; night++) await recrawl({ dir, keep: 2 }).done;
  expect(roundsIn(dir)).toEqual(['3', '4']);
  const profiles = (await archivedPages(dir)).map(({ field }) => field('WARC-Profile'));
  expect(profiles).toEqual(Array(3).fill(expect.stringMatching(/identical-payload-digest$/)));
  const archives = readdirSync(dir, { recursive: true }).filter((name) => name.endsWith('.warc.gz'));
  expect(archives.reduce((sum, name) => sum + statSync(join(dir, name)).size, 0)).toBeLessThan(400_000);
  const alone = jobPath();
  cpSync(join(dir, 'rounds', '3'), alone, { recursive: true });
  expect((await checkedWacz(alone)).pages).toHaveLength(3);
  const replayed = await collect(crawl({ from: dir, dir: jobPath(), text: true }));
  expect(replayed.map(({ status }) => status)).toEqual([200, 200, 200]);
});

it('closes a round at its budget, and one whose parked host is still down, but continues one whose host is back', async () => {
  const { site, dir } = await crawledPort({ markdown: true, budget: 2 });
  await recrawl({ dir }).done;
  expect([roundsIn(dir), await changesIn(dir)]).toEqual([['1'], {}]);

  let isDown = true;
  const two = await startSite(
    { '/': page('Home') },
    { hosts: 2, robots: ({ host }) => ({ status: isDown && host === '127.0.0.2' ? 503 : 404 }) },
  );
  const job = jobPath();
  await crawl({ seeds: [two.url(), two.url('/', 2)], dir: job, ...QUICK }).done;
  expect((await collect(recrawl({ dir: job }))).map(({ url }) => url)).toEqual([two.url()]);
  isDown = false;
  expect((await collect(recrawl({ dir: job }))).map(({ url }) => url)).toEqual([two.url('/', 2)]);
  expect([roundsIn(job), site.paths().length]).toEqual([['1'], 4]);
});

it('begins no round after a kill that came once the last page was fetched', async () => {
  const { pages, site, dir } = await crawledPort();
  await recrawl({ dir }).done;
  pages['/north'] = page('Two cranes');
  // A folder in the way of the inherited copies stops the run just where such a kill would.
  let release;
  const home = pages['/'];
  pages['/'] = () => new Promise((resolve) => (release = () => resolve(home)));
  const { ended } = launch(['recrawl', dir, '--keep', 1]);
  await waitFor('the first request', () => release);
  mkdirSync(join(dir, '.inherited.jsonl.new'));
  release();
  expect((await ended).code).toBe(1);
  rmSync(join(dir, '.inherited.jsonl.new'), { recursive: true });
  const requests = site.paths().length;
  await recrawl({ dir, keep: 1 }).done;
  expect([roundsIn(dir), await changesIn(dir), site.paths().length]).toEqual([
    ['2'],
    { '/north': 'changed' },
    requests,
  ]);
});

it.each([{ markdown: true }, { warc: true }])(
  'with %j, compares JSON by value and shows what differs',
  async (kept) => {
    const { pages, dir } = await crawledPort(kept, {
      '/': page('Port', '/same', '/price', '/id'),
      '/same': json('{"a":1,"b":[1,2]}'),
      '/price': json('{"tea":{"price":4,"name":"Green"}}'),
      '/id': json('{"id":9007199254740992}'),
    });
    pages['/same'] = json('{ "b": [1, 2],\n "a": 1.0 }');
    pages['/price'] = json('{"tea":{"name":"Green","price":5}}');
    pages['/id'] = json('{"id":9007199254740993}');
    await recrawl({ dir }).done;
    expect(byPath(await diffOf(dir), 'added')).toEqual({ '/price': ['5'], '/id': ['9007199254740993'] });
    expect((await dragline(['diff', dir], { exit: 1 })).stdout).toContain('tea.price: [-4-]{+5+}');
  },
);

it("counts a handler's data even if the body is the same, but not the order of its keys", async () => {
  let data = { a: 1, b: 2 };
  const onPage = ({ depth }) => (depth === 0 ? data : undefined);
  const { dir } = await crawledPort({ onPage });
  data = { b: 2, a: 1 };
  await recrawl({ dir, onPage }).done;
  expect(await changesIn(dir)).toEqual({});
  data = { b: 3, a: 1 };
  await recrawl({ dir, onPage }).done;
  expect(await diffOf(dir)).toMatchObject([{ change: 'changed', removed: ['2'], added: ['3'] }]);
});

it.runIf(hasChromium)('compares a rendered page as its scripts left it, and inherits it so', async () => {
  const app = `<main></main><script>fetch('/tide').then((r) => r.text()).then((t) => (document.body.innerText = t))</script>`;
  const { pages, dir } = await crawledPort(
    { render: true, warc: true, screenshot: true },
    { '/': app, '/tide': 'Low water' },
  );
  pages['/tide'] = 'High water';
  await recrawl({ dir, compare: 'body' }).done;
  expect(await diffOf(dir)).toMatchObject([{ change: 'changed', added: ['High'] }]);
  pages['/'] = { status: 500 };
  await recrawl({ dir, keep: 0 }).done;
  const [{ text, screenshot }] = await inJob(dir, (job) => collect(job.pages('text')));
  expect([text, existsSync(join(dir, screenshot))]).toEqual(['High water', true]);
});

it('gives each of many POSTs to one URL a Markdown file', async () => {
  const site = await startSite(() => page(`Result ${site.log.length}`));
  const [dir, out] = [jobPath(), tempDir()];
  const seeds = Array.from({ length: 9 }, (_, n) => ({ url: site.url('/list'), form: { n } }));
  await crawl({ seeds, dir, ...QUICK, markdown: true }).done;
  await inJob(dir, (job) => job.export({ format: 'markdown', out }));
  const names = readdirSync(out, { recursive: true }).filter((name) => name.endsWith('.md'));
  expect(
    names
      .map((name) => /-\w{8}-(\d)\.md/.exec(name)?.[1] ?? '')
      .sort()
      .join(''),
  ).toBe('2345678');
});

it('checks into a directory whose job was never begun', async () => {
  const site = await startSite({ '/': page('Port') });
  const dir = tempDir();
  writeFileSync(join(dir, 'job.json'), '{ "application": "dragline", "format": 3 }');
  expect(await check(site.url(), { dir })).toMatchObject({ passed: true });
});

describe.runIf(hasPostgres)('a shared job', () => {
  const server = usePostgres();

  it('inherits from the job that --since names, which may then be deleted', async () => {
    const { pages, site, dir: monday } = await crawledPort({ warc: true });
    const good = pages['/quays'];
    pages['/quays'] = { status: 500 };
    const [tuesday, wednesday] = [jobPath(), jobPath()];
    const options = { seeds: site.url(), ...QUICK, warc: true, store: server.url() };
    await crawl({ ...options, name: 'tuesday', dir: tuesday, since: monday }).done;
    rmSync(monday, { recursive: true });
    expect(Object.keys(await contentOf(tuesday))).toHaveLength(3);
    Object.assign(pages, { '/quays': good, '/north': page('Two cranes') });
    await crawl({ ...options, name: 'wednesday', dir: wednesday, since: tuesday }).done;
    expect(await diffOf(wednesday)).toMatchObject([{ url: site.url('/north'), change: 'changed' }]);
  });
});
