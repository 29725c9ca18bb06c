// Gateways that answer for a site that is down, and hosts outside the scope, which the crawl does not wait for.
import { describe, expect, it } from 'vitest';
import { crawl } from '../../src/index.ts';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { crawled, numbered } from '../support/web.ts';

const QUICK = { perHost: 1, retries: 1, maxDelay: 20 };

describe('a gateway', () => {
  it.each([
    { status: 504, robotsToo: true, ignoreRobots: false },
    { status: 523, robotsToo: true, ignoreRobots: true },
    { status: 502, robotsToo: false, ignoreRobots: false },
  ])('that fails for every page parks the host and costs no page: %j', async ({ status, robotsToo, ignoreRobots }) => {
    let isMended = false;
    const isDown = () => !isMended && site.requests().length > 3;
    const site = await startSite(
      ({ path }) => (isDown() ? { status } : path === '/' ? linksTo(...numbered(6)) : 'ok'),
      {
        robots: () => ({ status: robotsToo && isDown() ? status : 404 }),
      },
    );
    const { dir, summary } = await crawled({ seeds: [site.url()], ...QUICK, ignoreRobots });
    expect(summary).toMatchObject({
      state: 'stopped',
      statuses: { 200: 3 },
      problems: 0,
      pending: 4,
      parked: ['127.0.0.1'],
    });
    isMended = true;
    expect((await crawled({ dir })).summary.statuses).toEqual({ 200: 7 });
  });

  it('that fails for one page has that page recorded', async () => {
    const site = await startSite({ '/': linksTo('/bad', '/good'), '/bad': { status: 524 }, '/good': 'ok' });
    const { at, summary } = await crawled({ seeds: [site.url()], ...QUICK });
    expect([at['/bad'].status, at['/bad'].attempts, summary.state]).toEqual([524, 2, 'finished']);
  });

  it("that recovers just after a page's last try costs no page", async () => {
    let failures = 0;
    const site = await startSite({ '/': linksTo('/late'), '/late': () => (++failures <= 2 ? { status: 521 } : 'ok') });
    expect((await crawled({ seeds: [site.url()], ...QUICK })).summary.statuses).toEqual({ 200: 2 });
  });
});

describe('a host outside the scope', () => {
  async function withOutside(reply, robots, count = 3) {
    const home = () => linksTo(...numbered(count).map((path) => site.url(path, 2)));
    const site = await startSite(
      (request, response) => (request.host.endsWith('1') ? home() : reply(request, response)),
      {
        hosts: 2,
        robots: ({ host }) => (host.endsWith('2') && robots) || { status: 404 },
      },
    );
    const options = { seeds: [site.url()], checkLinks: true, allowPrivate: true, ...QUICK };
    return { options, asked: () => site.requests().filter(({ host }) => host.endsWith('2')).length };
  }

  it('whose robots.txt answers 5xx gives its links that cause, and is not parked', async () => {
    const { options, asked } = await withOutside(() => 'ok', { status: 502 });
    const { at, summary } = await crawled(options);
    expect(at['/p1']).toMatchObject({ outcome: 'failed', status: 502, error: { code: 'unavailable' } });
    expect([summary.state, summary.parked, asked()]).toEqual(['finished', [], 0]);
  });

  it('that asks for a long pause gets no request in it, in a later run either', async () => {
    const { options, asked } = await withOutside(() => ({ status: 429, headers: { 'retry-after': '900' } }));
    const { dir } = await crawled({ ...options, maxPages: 2 });
    const { records, summary } = await crawled({ dir, maxPages: 'none' });
    expect(records.map(({ status }) => status)).toEqual([200, 429, 429, 429]);
    expect(records.at(-1).error.message).toContain('Retry-After of 900 s');
    expect([summary.state, asked()]).toEqual(['finished', 1]);
  });

  it('that refuses every request is given up', async () => {
    const { options, asked } = await withOutside(() => ({ status: 503 }), undefined, 40);
    const { summary } = await crawled(options);
    expect([summary.state, summary.problems]).toEqual(['finished', 40]);
    // Eight in a row, and then a last try for each of those that had only had one.
    expect(asked()).toBeLessThanOrEqual(16);
  });

  it('that is given up leaves each URL that was tried its own answer', async () => {
    const statuses = [503, 429, 502, 503];
    const { options } = await withOutside(({ path }) => ({ status: statuses[path.at(-1)] }), undefined, 4);
    const { at } = await crawled({ ...options, retries: 2, perHost: 4 });
    expect(numbered(4).map((path) => [at[path].outcome, at[path].status])).toEqual(
      statuses.map((status) => ['fetched', status]),
    );
  });

  it('that has a Crawl-delay of minutes has its links blocked', async () => {
    const { options } = await withOutside(() => 'ok', { body: 'User-agent: *\nCrawl-delay: 240' });
    expect((await crawled(options)).summary).toMatchObject({ state: 'finished', blocked: 3 });
  });
});

it('names a long Retry-After as what holds the crawl back', async () => {
  const site = await startSite(() => ({ status: 503, headers: { 'retry-after': '2400' } }));
  const run = crawl({ seeds: [site.url()], dir: jobPath(), delay: 0 });
  await waitFor('the pause to be named', async () =>
    /^Retry-After on 127.0.0.1, until/.test((await run.summary()).heldBackBy),
  );
  expect(await run.stop()).toMatchObject({ state: 'stopped', pending: 1 });
});
