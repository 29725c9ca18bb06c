// Requests with a method, a body, headers or a context, and seeds in all their forms.
import { text } from 'node:stream/consumers';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { crawl } from '../../src/index.ts';
import { jobPath, waitFor } from '../support/scratch.ts';
import { linksTo, listenOn, startSite } from '../support/site.ts';
import { crawled, numbered, sorted } from '../support/web.ts';

/** `/to/307` redirects with that status to `/landed/307`. */
async function startEcho() {
  const seen = [];
  const answer = async (request, response) => {
    const { method, url, headers } = request;
    if (url !== '/robots.txt')
      seen.push(`${method} ${url} ${headers['content-type'] ?? '-'} ${await text(request)}`.trim());
    const status = Number(/^\/to\/(\d+)/.exec(url)?.[1] ?? 200);
    response.writeHead(status, { 'content-type': 'text/html', location: `/landed/${status}` }).end();
  };
  const port = await listenOn(createServer((request, response) => void answer(request, response)));
  return { seen, url: (path) => `http://127.0.0.1:${port}${path}` };
}

it('tells requests apart by method and body, and not by their headers', async () => {
  const { seen, url } = await startEcho();
  const options = [
    {},
    { json: [1] },
    { json: [1], headers: { 'X-Again': 'yes' } },
    { form: { tag: ['a', 'b c'] } },
    { method: 'patch', body: '[1]' },
  ];
  const { records } = await crawled({ seeds: options.map((more) => ({ url: url('/api'), ...more })) });
  expect(sorted(seen)).toEqual([
    'GET /api -',
    'PATCH /api text/plain;charset=UTF-8 [1]',
    'POST /api application/json [1]',
    'POST /api application/x-www-form-urlencoded tag=a&tag=b+c',
  ]);
  expect(sorted(records.map(({ method = '', requestBody = '' }) => method + requestBody))).toEqual([
    '',
    'PATCH[1]',
    'POST[1]',
    'POSTtag=a&tag=b+c',
  ]);
});

it('redirects a POST as a browser does, and keeps its context', async () => {
  const { seen, url } = await startEcho();
  const seeds = [302, 307].map((status) => ({ url: url(`/to/${status}`), json: 5, context: { status } }));
  const { at } = await crawled({ seeds, onPage: ({ context }) => context });
  expect(sorted(seen.filter((line) => line.includes('landed')))).toEqual([
    'GET /landed/302 -',
    'POST /landed/307 application/json 5',
  ]);
  expect([at['/landed/302'].data, at['/landed/307'].data]).toEqual([{ status: 302 }, { status: 307 }]);
});

it.each([
  [{ data: 1 }, '"data" is not an option'],
  [{ json: 1, body: 'x' }, 'only one of'],
  [{ method: 'GET', form: {} }, 'a GET has no body'],
  [{ body: 'x'.repeat(1_000_001) }, 'over the limit of 1 MB'],
  [{ headers: { 'X-Api-Key': 'k' } }, 'may hold a secret'],
  [{ headers: { 'X-Note': 'a\r\nb' } }, 'one line'],
  [{ headers: { 'Content-Length': '1' } }, 'set by the crawler'],
  [{ context: 1n }, 'must be JSON'],
  [{ context: { sizes: new Map() } }, 'Map at "sizes"'],
  [{ json: new Set() }, 'its json must be JSON'],
])('refuses a bad request before any work (%#)', async (options, cause) => {
  const run = crawl({ seeds: [{ url: 'http://127.0.0.1:1/', ...options }], dir: jobPath() });
  await expect(run.done).rejects.toMatchObject({ kind: 'usage', message: expect.stringContaining(cause) });
});

it("sends an asset the Referer that a browser would, and keeps it through the asset's redirect", async () => {
  const home = () => `<img src="/old.png"><img src="${site.url('/far.png', 2)}">`;
  const site = await startSite(
    { '/in/page': home, '/old.png': { status: 302, headers: { location: '/new.png' } } },
    { hosts: 2 },
  );
  await crawled({ seeds: [site.url('/in/page')], assets: true, allowPrivate: true });
  expect(Object.fromEntries(site.requests().map(({ path, headers }) => [path, headers.referer]))).toEqual({
    '/in/page': undefined,
    '/old.png': site.url('/in/page'),
    '/new.png': site.url('/in/page'),
    '/far.png': site.url('/'),
  });
});

it('falls back to http for a local seed with no scheme', async () => {
  const site = await startSite({ '/docs': 'here' });
  const { records } = await crawled({ seeds: [`127.0.0.1:${site.port}/docs`] });
  expect(records).toMatchObject([{ url: site.url('/docs'), status: 200 }]);
});

it('keeps https for a local seed with no scheme if nothing listens there', async () => {
  const { records } = await crawled({ seeds: '127.0.0.1:1', retries: 0 });
  expect(records).toMatchObject([{ url: 'https://127.0.0.1:1/', outcome: 'failed' }]);
});

it('keeps the seeds that it took from an iterable before a stop, and lets the iterable end', async () => {
  let given = 0;
  let hasEnded = false;
  async function* seeds() {
    try {
      for (; ; await sleep(20)) {
        if (given === 7) void run.stop();
        yield `http://127.0.0.1:1/${given++}`;
      }
    } finally {
      hasEnded = true;
    }
  }
  const run = crawl({ seeds: seeds(), dir: jobPath() });
  const { pending, seedsUnread } = await run.done;
  await waitFor('the iterable to end', () => hasEnded);
  expect([pending >= 8, given - pending <= 1, seedsUnread]).toEqual([true, true, true]);
});

it('begins no handler after a stop, though many pages have come and each handler blocks', async () => {
  const site = await startSite(({ path }) => (path === '/' ? linksTo(...numbered(16)) : 'leaf'));
  let calls = 0;
  const onPage = () => {
    if (++calls === 3) setTimeout(() => void run.stop());
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60);
  };
  const run = crawl({ seeds: [site.url()], dir: jobPath(), delay: 0, perHost: 16, onPage });
  expect(await run.done).toMatchObject({ state: 'stopped' });
  expect(calls).toBe(3);
});

it('names a handler that does not return, and still stops', async () => {
  const site = await startSite({ '/': 'home' });
  const run = crawl({ seeds: [site.url()], dir: jobPath(), onPage: () => new Promise(() => {}) });
  await waitFor('the handler to be named', async () =>
    (await run.summary()).heldBackBy?.includes(`onPage, which has not returned for ${site.url()}`),
  );
  expect(await run.stop()).toMatchObject({ state: 'stopped', pending: 1 });
  expect(await run.summary()).toEqual(await run.done);
});
