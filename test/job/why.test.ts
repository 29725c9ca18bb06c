import { expect, it, onTestFinished } from 'vitest';
import { openJob } from '../../src/index.ts';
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
