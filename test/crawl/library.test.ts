import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import * as api from '../../src/index.ts';
import { launchNode } from '../support/command.ts';
import { collect, jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, inJob, numbered, recordsOnDisk, startWeb, urlsIn } from '../support/web.ts';

const { crawl, openJob, DraglineError } = api;
const FAST = { delay: 0, perHost: 8 };

it('exports only what it promises', () => {
  expect(Object.keys(api).sort()).toEqual(['DraglineError', 'check', 'crawl', 'get', 'openJob', 'recrawl']);
});

it('gives onPage the page, and records what it returns', async () => {
  const body = Buffer.from(`<h1>Caf\xe9</h1>${linksTo('/gone')}`, 'latin1');
  const site = await startSite({ '/': { headers: { 'content-type': 'text/html; charset=latin1' }, body } });
  const { at } = await crawled({
    seeds: site.url(),
    onPage: ({ $, html, text, links, status, depth, body: bytes }) => [
      $('h1').text(),
      html.slice(0, 8),
      text,
      links,
      status,
      depth,
      bytes.length,
    ],
  });
  expect(at['/'].data).toEqual(['Café', '<h1>Café', 'Café to /gone', [site.url('/gone')], 200, 0, body.length]);
  expect([at['/'].text, at['/gone'].data]).toEqual([undefined, undefined]);
});

it("keeps enqueue's priority and context through a stop and a redirect", async () => {
  const site = await startSite({
    '/': linksTo('/plain', '/item'),
    '/item': { status: 302, headers: { location: '/item/1' } },
    '/item/1': '',
    '/plain': '',
  });
  const onPage = (page) =>
    page.depth === 0 ? page.enqueue('item', { priority: 'soon', context: { shelf: 4 } }) : page.context;
  const { dir } = await crawled({ seeds: [site.url()], onPage, maxPages: 1 });
  const { at } = await crawled({ dir, onPage, maxPages: 'none', perHost: 1 });
  expect([site.paths()[1], at['/item/1'].data, at['/plain'].data]).toEqual(['/item', { shelf: 4 }, undefined]);
});

it.each([
  [({ $ }) => ({ all: $('a').map((_, a) => a.attribs.href) }), /Cheerio selection at "all".*\.get\(\)/],
  [() => [Promise.resolve(1)], /Promise at "0". Await it/],
  [({ enqueue, links }) => enqueue(links), /enqueue takes one URL/],
])("names the cure for a handler's slip (%#)", async (onPage, words) => {
  const site = await startSite({ '/': linksTo('/') });
  expect((await crawled({ seeds: site.url(), onPage })).at['/'].error.message).toMatch(words);
});

it('takes a local URL with no scheme as it took the seed', async () => {
  const site = await startSite({ '/': '' });
  const bare = `127.0.0.1:${site.port}`;
  await inJob((await crawled({ seeds: bare })).dir, async (job) => {
    expect(await job.why(bare)).toMatchObject({ url: site.url(), state: 'fetched' });
    expect(await job.frontier.add(`${bare}/new`)).toEqual([{ url: site.url('/new'), outcome: 'added' }]);
  });
});

it('takes an empty selector for the row itself, and refuses one without rows', async () => {
  const site = await startSite({ '/': '<li>Oak<li>Ash' });
  const { at } = await crawled({ seeds: site.url(), each: 'li', select: 'wood=' });
  expect(at['/'].data).toEqual([{ wood: 'Oak' }, { wood: 'Ash' }]);
  await expect(crawled({ seeds: site.url(), select: 'wood=' })).rejects.toThrow(/no selector.*--each/);
});

it('fails only the page whose hook throws or returns what JSON cannot hold', async () => {
  const site = await startSite({
    '/': linksTo('/throws', '/bigint', '/asks', '/no'),
    '/throws': linksTo('/behind'),
    '/bigint': '',
    '/asks': linksTo('/bad'),
  });
  const { at } = await crawled({
    seeds: [site.url()],
    shouldFollow: async ({ pathname }) =>
      pathname === '/bad' ? Promise.reject(new Error('odd link')) : pathname !== '/no',
    onPage({ url }) {
      if (url.endsWith('/throws')) throw new Error('odd page');
      return url.endsWith('/bigint') ? 1n : undefined;
    },
  });
  const codes = Object.fromEntries(Object.entries(at).map(([path, { error }]) => [path, error?.code]));
  expect(codes).toStrictEqual({
    '/': undefined,
    '/throws': 'handler',
    '/bigint': 'handler',
    '/asks': 'handler',
    '/behind': undefined,
  });
  expect(at['/throws'].outcome).toBe('failed');
  expect(at['/throws'].error.message).toMatch(/^odd page \(library.test.ts:\d+\)$/);
});

it.each(['stop', 'abort', 'break'])('ends on %s while a handler hangs, and keeps that page pending', async (how) => {
  const site = await startSite({ '/': linksTo('/hangs'), '/hangs': '' });
  const dir = jobPath();
  const abort = new AbortController();
  let isHanging = false;
  const onPage = ({ depth }) => depth > 0 && new Promise(() => (isHanging = true));
  const run = crawl({ seeds: [site.url()], dir, ...FAST, onPage, signal: abort.signal });
  await waitFor('the handler', () => isHanging);
  if (how === 'stop') await run.stop();
  else if (how === 'abort') abort.abort();
  else for await (const _ of run) break;
  expect(await run.done).toMatchObject({ state: 'stopped', fetched: 1, pending: 1 });
  expect((await crawled({ dir })).at['/hangs']).toMatchObject({ status: 200, attempts: 1 });
});

it('queues the seeds and fetches nothing if the signal was aborted already', async () => {
  const { summary } = await crawled({ seeds: ['http://127.0.0.1:9/'], signal: AbortSignal.abort() });
  expect(summary).toMatchObject({ state: 'stopped', failed: 0, pending: 1 });
});

it('is held back by a slow reader', async () => {
  const web = await startWeb({ pages: 3000 });
  const run = crawl({ seeds: web.seeds, dir: jobPath(), ...FAST });
  const records = [];
  for await (const record of run) {
    if (records.push(record) > 1) continue;
    await waitFor('the crawl to get ahead', () => web.requests().length >= 1900);
    await sleep(1000);
    expect(web.requests().length).toBeLessThanOrEqual(2001);
  }
  expect(urlsIn(records)).toEqual(web.urls);
});

it('is held back by slow handlers', async () => {
  const site = await startSite(({ path }) => (path === '/' ? linksTo(...numbered(50)) : ''));
  const run = crawl({
    seeds: [site.url()],
    dir: jobPath(),
    ...FAST,
    concurrency: 5,
    onPage: ({ depth }) => depth > 0 && new Promise(() => {}),
  });
  await waitFor('five handlers', () => site.paths().length >= 6);
  await sleep(300);
  await run.stop();
  expect(site.paths()).toHaveLength(6);
});

it("gives a reader that comes late all of this run's records, and no others", async () => {
  const web = await startWeb({ pages: 3500 });
  const { dir } = await crawled({ seeds: web.seeds, maxPages: 10 });
  const run = crawl({ dir, maxPages: 'none' });
  await run.done;
  expect(await collect(run)).toEqual(recordsOnDisk(dir).slice(10));
});

it('rejects bad options by name, and creates nothing', async () => {
  const dir = jobPath();
  const seeds = ['http://127.0.0.1:9/'];
  await expect(crawl({ seeds, dir, perHost: 0 }).done).rejects.toMatchObject({
    kind: 'usage',
    message: expect.stringContaining('perHost'),
  });
  await expect(collect(crawl({ seeds, dir, headers: {} }))).rejects.toThrow('Did you mean header?');
  await expect(crawl({ seeds: ['ftp://127.0.0.1/'], dir }).done).rejects.toThrow(DraglineError);
  await expect(openJob(dir)).rejects.toThrow('There is no job');
  expect(existsSync(dir)).toBe(false);
});

it('can be steered through openJob from the process that crawls, which cannot crawl it twice', async () => {
  let held;
  const site = await startSite({ '/': linksTo('/held', '/a', '/b'), '/held': (_, response) => void (held = response) });
  const dir = jobPath();
  const run = crawl({ seeds: [site.url()], dir, delay: 0, perHost: 1 });
  await waitFor('the held request', () => held);
  await expect(crawl({ dir }).done).rejects.toMatchObject({ kind: 'busy' });
  await inJob(dir, async ({ frontier, summary }) => {
    expect((await summary()).state).toBe('running');
    await expect(frontier.remove({})).rejects.toThrow('needs a pattern');
    expect(await frontier.remove({ match: '/a$' })).toEqual({ deleted: 1 });
    await frontier.add(site.url('/first'), { priority: 'immediate' });
    expect((await collect(frontier.list())).map(({ url }) => url)).toEqual(
      ['/first', '/held', '/b'].map((path) => site.url(path)),
    );
    expect(await collect(frontier.queues())).toMatchObject([{ queue: '127.0.0.1', pending: 3 }]);
  });
  await sleep(1500);
  held.end();
  await run.done;
  expect(site.paths()).toEqual(['/', '/held', '/first', '/b']);
});

it('prints nothing, handles no signal and lets the process end', async () => {
  const site = await startSite({ '/': linksTo('/never'), '/never': () => {} });
  const program = `
    import { crawl } from 'dragline';
    for await (const _ of crawl({ seeds: [process.argv[1]], dir: process.argv[2], delay: 0, maxTime: '1h' })) break;
    process.exitCode = 40 + process.listenerCount('SIGINT');`;
  const { ended } = launchNode(['--input-type=module', '-e', program, site.url(), jobPath()]);
  expect(await ended).toMatchObject({ code: 40, stdout: '', stderr: '' });
});

it('gives a context to a URL that has been read ahead already', async () => {
  const site = await startSite(({ path }) => (path === '/' ? linksTo(...numbered(40)) : ''));
  const onPage = ({ url, context, enqueue }) => (url.endsWith('/p0') ? enqueue('/p39', { context: 'late' }) : context);
  expect((await crawled({ seeds: [site.url()], onPage, perHost: 1, delay: 40 })).at['/p39'].data).toBe('late');
});

it('really retries an unreachable origin when asked to in mid-crawl', async () => {
  let held;
  let isDown = true;
  const robots = ({ host }, response) => (isDown && host.endsWith('2') ? void response.destroy() : '');
  const site = await startSite({ '/held': (_, response) => void (held = response), '/': '' }, { hosts: 2, robots });
  const dir = jobPath();
  const run = crawl({ seeds: [site.url('/held'), site.url('/', 2)], dir, delay: 0, retries: 0, idleTimeout: '1m' });
  await waitFor('the held request', () => held);
  await inJob(dir, async (job) => {
    await waitFor('the failure', async () => (await job.summary()).failed === 1);
    await sleep(1100);
    isDown = false;
    await job.retry();
    await waitFor('the second record', async () => (await job.summary()).pending === 1);
  });
  held.end();
  expect(await run.done).toMatchObject({ fetched: 2, failed: 0 });
});

it('takes no edit through a job that has been started over, or closed', async () => {
  const site = await startSite({ '/': 'here' });
  const { dir } = await crawled({ seeds: [site.url()] });
  const job = await openJob(dir);
  await crawled({ dir, seeds: [site.url()], fresh: true });
  await expect(job.frontier.add(site.url('/lost'))).rejects.toThrow(/started over/);
  const unread = job.records();
  await job.close();
  await expect(collect(unread)).rejects.toThrow(/has been closed/);
});

it('refuses as busy one of two crawls that begin a job together', async () => {
  const site = await startSite(() => sleep(500, 'here'));
  const options = { seeds: [site.url()], dir: jobPath(), ...FAST };
  const ends = await Promise.allSettled([crawl(options).done, crawl(options).done]);
  expect(new Set(ends.map(({ value, reason }) => value?.fetched ?? reason.kind))).toEqual(new Set([1, 'busy']));
});

it('records a handler that throws what has no message', async () => {
  const site = await startSite({ '/': 'here' });
  const { at } = await crawled({ seeds: [site.url()], onPage: () => Promise.reject(Object.create(null)) });
  expect(at['/'].error.code).toBe('handler');
});
