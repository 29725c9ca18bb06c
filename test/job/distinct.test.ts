import { expect, it } from 'vitest';
import { WordRuns } from '../../src/job/distinct/word-runs.ts';
import { collect } from '../support/scratch.ts';
import { inJob } from '../support/web.ts';
import { storedJob } from './stored-job.ts';

const SITE = 'https://wiki.example';
const words = (topic, count = 60) => Array.from({ length: count }, (_, n) => `${topic} ${n}`).join(' ');

/** The same pages must stay whichever order they were crawled in. */
async function staying(pages, options) {
  const records = Object.entries(pages).map(([path, page]) => ({ url: SITE + path, ...page }));
  const outcomes = [];
  for (const inOrder of [records, records.toReversed()]) {
    await inJob(await storedJob(inOrder, { markdown: true }), async (job) => {
      const answers = job.pages('markdown', options);
      const paths = (await collect(answers)).map(({ url }) => url.slice(SITE.length));
      outcomes.push({ paths: new Set(paths), warnings: answers.warnings });
    });
  }
  expect(outcomes[1]).toEqual(outcomes[0]);
  return { ...outcomes[0], paths: [...outcomes[0].paths] };
}

it('keeps the canonical copy of a page, or else the plainest, and says how many it left out', async () => {
  const pages = {
    '/tides?from=menu': { markdown: 'Tides.' },
    '/tides/index.html': { markdown: 'Tides.' },
    '/tides/': { markdown: 'Tides.' },
    '/p/1': { markdown: 'Fees.' },
    '/p/2': { markdown: 'Fees.', canonical: `${SITE}/harbour-fees` },
    '/harbour-fees': { markdown: 'Fees.' },
    '/blank': { markdown: ' ' },
  };
  expect(await staying(pages)).toEqual({
    paths: ['/tides/', '/harbour-fees'],
    warnings: [
      'Left out 4 pages whose content other pages have. --all keeps them.',
      'Left out 1 page with no content.',
    ],
  });
  expect((await staying(pages, { all: true })).paths).toHaveLength(6);
});

it('sees a copy through its relative links, but tells pictures apart', async () => {
  const manual = (version) => ({ markdown: `${words('knot')} [Next](${SITE}/${version}/next) [Home](${SITE}/)` });
  const photo = (number) => ({ markdown: `![](${SITE}/photo/${number}/full.jpg)` });
  const pages = {
    '/v1/intro': manual('v1'),
    '/latest/intro': manual('latest'),
    '/photo/1/': photo(1),
    '/photo/2/': photo(2),
  };
  expect((await staying(pages)).paths).toEqual(['/v1/intro', '/photo/1/', '/photo/2/']);
});

it('leaves out a page that disowns itself only if pages that stay have most of its words', async () => {
  const pages = {
    '/buoys': { markdown: words('buoy') },
    '/buoys?print': { markdown: `Printed today. ${words('buoy')}`, canonical: `${SITE}/buoys` },
    '/buoys-2': { markdown: `Second edition. ${words('buoy')}` },
    '/new': { markdown: words('crane'), noindex: true },
    '/new?rev=1': { markdown: `An old revision. ${words('crane')}`, noindex: true },
    '/mislabelled': { markdown: words('quay'), canonical: `${SITE}/buoys` },
    '/short': { markdown: 'Closed.', noindex: true },
  };
  expect((await staying(pages)).paths).toEqual(['/buoys', '/buoys-2', '/new', '/mislabelled', '/short']);
});

it('takes the name that a page repeats from its query for nothing new', async () => {
  const tool = (name) => ({ markdown: `No other page of this wiki links to ${name} as yet.`, noindex: true });
  const pages = { '/?links=high-tide': tool('high tide'), '/?links=neap-range': tool('neap range') };
  expect((await staying(pages)).paths).toHaveLength(1);
});

it('keeps like pages whose canonical is only their own address on another host', async () => {
  const rope = (name, canonical) => ({ markdown: `${name} ${words('rope')}`, canonical });
  const pages = {
    '/hemp/': rope('Hemp', 'https://live.example/hemp'),
    '/sisal': rope('Sisal', 'https://live.example/sisal'),
    '/sisal/': rope('Sisal again', `${SITE}/sisal`),
  };
  expect((await staying(pages)).paths).toEqual(['/hemp/', '/sisal']);
});

it('still tells old text from new when it can hold only a sample of the runs', () => {
  const texts = Array.from({ length: 200 }, (_, n) => words(`topic ${n}`, 200));
  const shown = new WordRuns(texts.join('').length, 20_000);
  for (const text of texts) shown.add(shown.runsOf(text));
  expect(shown.shareOfNew(shown.runsOf(texts[199]))).toBe(0);
  expect(shown.shareOfNew(shown.runsOf(words('another', 400)))).toBe(1);
});
