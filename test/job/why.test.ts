import { expect, it, onTestFinished } from 'vitest';
import { crawl, openJob } from '../../src/index.ts';
import { jobPath } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';
import { storedJob } from './stored-job.ts';

async function opened(dir) {
  const job = await openJob(dir);
  onTestFinished(() => job.close());
  return job;
}

it.each([
  [true, 'unseen', 'added'],
  [false, 'fetched', 'fetched'],
])('with render %s, takes a typed route as the crawl would', async (render, state, outcome) => {
  const job = await opened(await storedJob([{ url: 'https://a.example/' }], { render, scope: 'any' }));
  expect(await job.why('a.example/#/prices')).toMatchObject({ state });
  expect(await job.frontier.add(['a.example/#/prices', 'a.example/#top'])).toMatchObject([
    { outcome },
    { outcome: 'fetched' },
  ]);
});

it('finds a POST by its URL, pending or fetched, and traces the way through it', async () => {
  const site = await startSite({ '/': 'A form.', '/api': linksTo('/item'), '/item': 'Tea.' });
  function onPage(page) {
    if (page.depth === 0) page.enqueue('/api', { json: { q: 'tea' } });
  }
  const options = { dir: jobPath(), delay: 0, onPage };
  await crawl({ ...options, seeds: site.url(), maxPages: 1 }).done;
  const job = await opened(options.dir);
  expect(await job.why(site.url('/api'))).toMatchObject({ state: 'pending', reason: expect.stringContaining('POST') });
  await crawl({ ...options, maxPages: 'none' }).done;
  expect(await job.why(site.url('/api'))).toMatchObject({ state: 'fetched', record: { method: 'POST' } });
  expect((await job.why(site.url('/item'))).chain).toEqual([site.url(), site.url('/api'), site.url('/item')]);
});
