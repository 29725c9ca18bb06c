import { createHash } from 'node:crypto';
import { expect, it } from 'vitest';
import { recrawl } from '../../src/index.ts';
import { dragline, linesOf } from '../support/command.ts';
import { collect } from '../support/scratch.ts';
import { startSite } from '../support/site.ts';
import { crawled, inJob, numbered, ownWords, sorted, urlsIn } from '../support/web.ts';

const page = (text, ...hrefs) => `<p>${text}</p>${hrefs.map((href) => `<a href="${href}">more</a>`).join('')}`;
const numberIn = (path) => Number(/\d+/.exec(path)[0]);
const gapsIn = ({ gaps }) => Object.fromEntries(gaps.map(({ kind, count }) => [kind, count]));

/** Tide tables without end. Only the 200th leads to anything. */
function tides({ path }) {
  if (path === '/') return page('Tides', '/tides?week=1');
  if (path === '/storm?id=1') return page(ownWords(1));
  const week = numberIn(path);
  if (path.includes('port=')) return page(`No tides in week ${week}`, `/tides?week=${week}`);
  const later = [0, 1, 2].map((n) => `/tides?week=${week * 3 + n - 1}`);
  return page(
    `Week ${week}`,
    ...later,
    ...numbered(4, `/tides?week=${week}&port=`),
    ...(week === 200 ? ['/storm?id=1'] : []),
  );
}

it('ends on an endless site across a stop, names what it set aside, and goes on if told to', async () => {
  const site = await startSite(tides);
  const { dir } = await crawled({ seeds: [site.url()], maxPages: 700 });
  const { summary, at } = await crawled({ dir, maxPages: 5000 });
  expect(summary.state).toBe('finished');
  expect(summary.fetched).toBeLessThan(1700);
  expect(at['/storm?id=1'].status).toBe(200);

  const aside = linesOf((await dragline(['frontier', 'ls', dir, '--aside', '--json'])).stdout);
  expect(gapsIn(summary)).toEqual({ endless: aside.length });
  const [largest] = await inJob(dir, (job) => job.frontier.families());
  expect(largest).toMatchObject({ reason: 'endless', family: '/tides?port=&week=' });
  expect(largest.count).toBe(aside.filter(({ url }) => url.includes('port=')).length);
  expect((await dragline(['status', dir])).stdout).toMatch(/showed nothing new: \/tides\?port=&week= \(.*--exhaustive/);

  const more = await crawled({ dir, exhaustive: true, maxPages: summary.fetched + 50 });
  expect(more.summary.fetched).toBe(summary.fetched + 50);
  expect(Object.keys(gapsIn(more.summary))).toEqual(['pending']);
}, 60_000);

it('finds no change in an endless site whose junk is fetched in another order, but does find a new page', async () => {
  let round = 1;
  const site = await startSite(({ path, headers }) => {
    if (path === '/late?id=1') return page('Short');
    const links = numbered(4, `/sieve?${path.split('?')[1] ?? ''}&f=`);
    if (path === '/') return page('Start', '/sieve?', ...(round === 2 ? ['/late?id=1'] : []));
    const etag = `"${createHash('sha1').update(path).digest('hex')}"`;
    if (headers['if-none-match'] === etag) return { status: 304 };
    return { headers: { etag }, body: page(ownWords(0), ...links) };
  });
  const { dir } = await crawled({ seeds: [site.url()], links: true });
  // One round fetches what the other set aside.
  const aside = new Set(urlsIn(await inJob(dir, (job) => collect(job.frontier.list({ aside: true })))));
  await dragline(['frontier', 'rm', dir, '--block', '--match', String.raw`\?&f=[01](&|$)`]);
  round = 2;
  await recrawl({ dir }).done;
  const records = await inJob(dir, (job) => collect(job.records()));
  expect(records.some(({ url }) => aside.has(url))).toBe(true);
  const changed = records.filter(({ change }) => change !== 'unchanged').map(({ url, change }) => [url, change]);
  expect(changed).toEqual([
    [site.url(), 'changed'],
    [site.url('/late?id=1'), 'new'],
  ]);
  expect((await dragline(['status', dir])).stdout).toContain('This round set aside, or did not get to,');
}, 60_000);

it('reaches the one unseen row of a list, whose link looks like thousands of others', async () => {
  const site = await startSite(({ path }) => {
    if (path === '/') return page('Orders', '/orders?view=0');
    if (path.startsWith('/order/')) return page(path.startsWith('/order/9999') ? ownWords(1) : 'Known');
    const view = numberIn(path);
    const rows = [...numbered(50, ''), ...(view === 60 ? [9999] : [])];
    const links = rows.map((n) => `<li><a href="/order/${n}?back=${view}">No. ${n}000</a>`).join('');
    return page('Orders', ...(view < 60 ? [`/orders?view=${view + 1}`] : [])) + links;
  });
  const { summary, at } = await crawled({ seeds: [site.url()] });
  expect(gapsIn(summary).endless).toBeGreaterThan(300);
  expect(at['/order/9999?back=60'].status).toBe(200);
}, 60_000);

it('sets aside what only a nofollow page leads to, until it is asked for', async () => {
  const site = await startSite({
    '/': page('Start', '/draft', '/both'),
    '/draft': `<meta name=robots content=nofollow>${page('Draft', '/one', '/two', '/both')}`,
    '/both': '',
    '/one': '',
    '/two': '',
  });
  const { dir, summary } = await crawled({ seeds: [site.url()] });
  expect(gapsIn(summary)).toEqual({ nofollow: 2 });
  expect(await inJob(dir, (job) => job.why(site.url('/one')))).toMatchObject({
    state: 'aside',
    chain: ['/', '/draft', '/one'].map((path) => site.url(path)),
  });
  expect(linesOf((await dragline(['export', dir, '--hosts'])).stdout)).toMatchObject([
    { state: 'partial', setAside: 2 },
  ]);

  expect((await dragline(['frontier', 'add', dir, '--aside'], { exit: 2 })).stderr).toContain('needs --match');
  await dragline(['frontier', 'add', dir, '--aside', '--match', 'one$']);
  expect(gapsIn((await crawled({ dir })).summary)).toEqual({ nofollow: 1 });
  expect((await crawled({ dir, ignoreNofollow: true })).summary.gaps).toEqual([]);
  expect(sorted(site.paths())).toEqual(['/', '/both', '/draft', '/one', '/two']);
});

it.each([
  ['are shells that no browser renders', '<script>count()</script>', { browser: '/nowhere' }],
  ['make the handler throw', '', { onPage: ({ depth }) => depth > 0 && JSON.parse('') }],
])('ends on an endless site whose empty pages %s', async (_, script, options) => {
  const site = await startSite((request) => (request.path === '/' ? '' : script) + tides(request));
  const { summary } = await crawled({ seeds: [site.url()], maxPages: 2500, ...options });
  expect(Object.keys(gapsIn(summary))).toEqual(['problems', 'endless']);
});
