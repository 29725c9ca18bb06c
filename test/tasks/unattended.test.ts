import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { openJob } from '../../src/index.ts';
import { linksTo, listenOn, startSite } from '../support/site.ts';
import { crawled } from '../support/web.ts';

const paths = Array.from({ length: 16 }, (_, n) => `/${n}`);

it('serves figures and health while it crawls, and nothing else', async () => {
  const site = await startSite({ '/': '' });
  const probe = createServer();
  const address = `127.0.0.3:${await listenOn(probe, 3)}`;
  await expect(crawled({ seeds: site.url(), metrics: address })).rejects.toThrow('in use');
  probe.close();
  const answers = {};
  async function onPage() {
    for (const path of ['/metrics', '/healthz', '/']) {
      const response = await fetch(`http://${address}${path}`);
      answers[path] = `${response.status} ${await response.text()}`;
    }
  }
  await crawled({ seeds: site.url(), metrics: address, onPage });
  expect(answers).toEqual({
    '/metrics': expect.stringMatching(/^200 [^]*\ndragline_pending_urls 1\n/),
    '/healthz': '200 ok\n',
    '/': expect.stringMatching(/^404/),
  });
  await expect(fetch(`http://${address}/healthz`)).rejects.toThrow('fetch failed');
});

it.each([
  ['a promise', () => Promise.resolve()],
  ['a timer', () => sleep(2)],
])('begins no further handler after a stop, when each blocks once it has awaited %s', async (_, wait) => {
  const site = await startSite(() => linksTo(...paths));
  const stop = new AbortController();
  let calls = 0;
  async function onPage() {
    await wait();
    if (++calls === 3) setTimeout(() => stop.abort());
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  }
  await crawled({ seeds: site.url(), perHost: 16, signal: stop.signal, onPage });
  expect(calls).toBeLessThanOrEqual(4);
});

it('lets handlers that only wait overlap', async () => {
  const site = await startSite(() => linksTo(...paths));
  let waiting = 0;
  let release;
  const allAreIn = new Promise((resolve) => (release = resolve));
  const onPage = ({ depth }) => (depth === 0 ? undefined : (++waiting === paths.length && release(), allAreIn));
  expect((await crawled({ seeds: site.url(), perHost: 16, onPage })).summary.fetched).toBe(17);
});

it("deletes one host's whole queue with no pattern, but never every queue", async () => {
  const site = await startSite(() => linksTo(...paths));
  const job = await openJob((await crawled({ seeds: site.url(), maxPages: 1 })).dir);
  await expect(job.frontier.remove({})).rejects.toThrow('--match');
  expect(await job.frontier.remove({ queue: '127.0.0.1' })).toEqual({ deleted: 16 });
  await job.close();
});
