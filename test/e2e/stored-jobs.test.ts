// Jobs that earlier releases stored. Their files never change, so whatever fails here is a broken promise.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { savedInFormat3 } from '../../src/store/rules/format-3.ts';
import { archivedPages } from '../warc/warc-check.ts';
import { hasChromium } from '../support/chromium.ts';
import { crawlInto, dragline, exported, linesOf, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { startStoredSite } from '../support/stored-site.ts';

const fixture = (format, name) => fileURLToPath(new URL(`../fixtures/format-${format}/${name}`, import.meta.url));
/** From format 2 on, a POST with a context waits too. */
const postsIn = (format) => (format === 1 ? [] : one('/search'));
const one = (...paths) => paths.map((path) => `http://one.example${path}`);
const two = (...paths) => paths.map((path) => `http://two.example${path}`);
const urlsOf = (items) => items.map(({ url }) => url);

function copyOf(format, name) {
  const dir = jobPath();
  cpSync(fixture(format, name), dir, { recursive: true });
  return dir;
}

async function opensWhole(format, dir, name) {
  const stored = linesOf(readFileSync(fixture(format, `${name}.jsonl`), 'utf8'));
  const printed = async (...args) => linesOf((await dragline([...args, dir, '--json'])).stdout);
  expect(await exported(dir)).toMatchObject(stored);
  const status = await statusOf(dir);
  expect(status).toMatchObject({ state: 'stopped', fetched: 6, blocked: 1, matches: { word: 3 } });
  expect(status.gaps).toContainEqual(expect.objectContaining({ kind: 'blocked', count: 1 }));
  expect(urlsOf(await printed('frontier', 'ls'))).toEqual([
    ...one('/urgent'),
    ...postsIn(format),
    ...one('/b?page=2'),
    ...two('/c', '/d'),
  ]);
  expect(await printed('search', '--in', 'source', '<h1>')).toHaveLength(3);
  const { broken } = JSON.parse((await dragline(['report', dir, '--json'])).stdout);
  expect(broken.find(({ status }) => status === 404).from.toSorted()).toEqual(one('/', '/a'));
}

async function goesOn(format, dir) {
  const { env, asked } = await startStoredSite({ isMended: true });
  await dragline(['retry', dir]);
  await dragline(['resume', dir, '--max-pages', 'none', '--max-depth', 2], { env });
  const expected = [...one('/b?page=2', '/deep', '/flaky'), ...postsIn(format), ...one('/urgent')];
  expect(asked().toSorted((a, b) => a.localeCompare(b))).toEqual(expected);

  const config = join(tempDir(), 'config.json');
  writeFileSync(config, JSON.stringify({ hosts: { 'two.example': { budget: 10 } } }));
  await dragline(['resume', dir, '--config', config], { env });
  expect(asked().slice(expected.length)).toEqual(two('/c', '/d'));
  expect(await statusOf(dir)).toMatchObject({
    state: 'finished',
    fetched: 11 + postsIn(format).length,
    problems: 0,
    matches: { word: 9 },
  });
  const records = await exported(dir);
  expect(records.find(({ title }) => title === 'Deep')).toMatchObject({ depth: 2, data: { heading: ['Deep'] } });
  expect(records.filter(({ method }) => method === 'POST')).toMatchObject(
    postsIn(format).map((url) => ({ url, requestBody: 'q=tea' })),
  );
  const fetched = records.filter(({ outcome }) => outcome === 'fetched');
  expect(new Set(urlsOf(await archivedPages(dir)))).toEqual(new Set(urlsOf(fetched)));
}

test.each([1, 2, 3])('a job directory of format %i opens whole, and goes on', async (format) => {
  const dir = copyOf(format, 'job');
  await opensWhole(format, dir, 'job');
  await goesOn(format, dir);
});

describe.runIf(hasPostgres).each([1, 2, 3])('a database of format %i', (format) => {
  const server = usePostgres();

  test('opens whole, and goes on', async () => {
    await server.query(readFileSync(fixture(format, 'database.sql'), 'utf8'));
    const dir = copyOf(format, 'worker');
    await dragline(['resume', dir, '--store', server.url(), '--name', 'stored']);
    await opensWhole(format, dir, 'worker');
    await goesOn(format, dir);
    expect(await server.query(`select title from dragline.pages where url = $1`, one('/a'))).toEqual([{ title: 'A' }]);
  });
});

test('a job of format 3 keeps what its rounds inherited, and what they set aside', async () => {
  const dir = copyOf(3, 'nightly');
  expect((await dragline(['search', '-l', 'High water', dir])).stdout).toBe('http://three.example/tides\n');
  expect(linesOf((await dragline(['frontier', 'ls', dir, '--aside', '--json'])).stdout)).toMatchObject([
    { url: 'http://three.example/drafts/1', reason: 'nofollow' },
  ]);
  const copy = join(tempDir(), 'copy');
  await dragline(['export', dir, '--format', 'mirror', '--out', copy]);
  expect(readFileSync(join(copy, 'three.example', 'tides.html'), 'utf8')).toContain('High water is at noon.');
});

/** Leaves the job's options as the upgrade from format 1 does. */
async function backdate(dir) {
  const store = await openStore({ dir });
  const lease = await store.lease((saved) => {
    const { compare: _, routes: _routes, ...options } = saved.options;
    return savedInFormat3({ ...saved, options });
  });
  await lease.release();
  await store.close();
}

test('a job begun in format 1 has its pages read again by its first recrawl, even after a resume', async () => {
  const site = await startSite(({ headers }) =>
    headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"' }, body: 'Page.' },
  );
  const { dir } = await crawlInto([site.url(), '--links']);
  await backdate(dir);
  for (const command of ['resume', 'resume', 'recrawl', 'recrawl']) await dragline([command, dir]);
  expect(site.requests().map(({ status }) => status)).toEqual([200, 200, 304]);
});

test('a field that an older job lacks is on every page after one recrawl, and 304s then keep it', async () => {
  const site = await startSite(({ headers }) =>
    headers['if-none-match'] ? { status: 304 } : { headers: { etag: '"1"' }, body: '<title>Tea</title>' },
  );
  const { dir } = await crawlInto([site.url(), '--links']);
  const store = await openStore({ dir });
  const lease = await store.lease((saved) => {
    delete saved.options.versions.title;
    return saved;
  });
  await lease.release();
  await store.close();
  for (const command of ['resume', 'recrawl', 'recrawl']) await dragline([command, dir]);
  expect(site.requests().map(({ status }) => status)).toEqual([200, 200, 304]);
  expect(await exported(dir)).toMatchObject([{ title: 'Tea' }]);
});

test('a page is the same in the next round, whether or not its ^ is escaped', async () => {
  const pages = { '/': linksTo('/x^2'), '/x^2': 'Square', '/x%5E2': 'Square' };
  const site = await startSite(pages);
  const { dir } = await crawlInto([site.url()]);
  pages['/'] = linksTo('/x%5E2', '/x^2');
  await dragline(['recrawl', dir]);
  expect((await exported(dir)).map(({ change }) => change)).toEqual(['changed', 'unchanged']);
});

test.runIf(hasChromium)('a job begun in format 1 takes no route for a page until its next round', async () => {
  const site = await startSite({
    '/': linksTo('/a'),
    '/a': linksTo('/#/link', '/moved', '/script'),
    '/moved': { status: 302, headers: { location: '/#/moved' } },
    '/script': `<script>location = '/#/script'</script>`,
  });
  const { dir } = await crawlInto([site.url(), '--render', '--max-pages', 1]);
  await backdate(dir);
  await dragline(['resume', dir]);
  await crawlInto([site.url('/#/seed'), '--dir', dir, '--max-pages', 'none']);
  expect(urlsOf(await exported(dir)).toSorted()).toEqual(
    ['/', '/a', '/moved', '/script'].map((path) => site.url(path)),
  );
  await dragline(['recrawl', dir]);
  expect(urlsOf(await exported(dir))).toContain(site.url('/#/link'));
});

test('leaves a job in its old format if the upgrade fails', async () => {
  const dir = copyOf(2, 'job');
  const records = readFileSync(join(dir, 'pages.jsonl'));
  writeFileSync(join(dir, 'pages.jsonl'), Buffer.from(records).fill(0, 20, 21));
  expect((await dragline(['status', dir], { exit: 1 })).stderr).toContain('was edited or damaged');
  expect(JSON.parse(readFileSync(join(dir, 'job.json'), 'utf8')).format).toBe(2);
  writeFileSync(join(dir, 'pages.jsonl'), records);
  expect((await statusOf(dir)).fetched).toBeGreaterThan(0);
});

test("gives no lease on a store whose round has been moved away, which would cut the next round's records", async () => {
  let paths = [];
  const site = await startSite(({ path }) => (path === '/' ? linksTo(...paths) : path));
  const { dir } = await crawlInto([site.url()]);
  const stale = await openStore({ dir });
  try {
    paths = ['/neap', '/spring'];
    await dragline(['recrawl', dir]);
    await expect(stale.lease((saved) => saved)).rejects.toThrow(/again/);
  } finally {
    await stale.close();
  }
  expect(await exported(dir)).toHaveLength(3);
});
