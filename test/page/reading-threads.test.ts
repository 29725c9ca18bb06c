import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { LinkNumberer, LinkTable } from '../../src/page/threads/link-table.js';
import { PageReader } from '../../src/page/reader.js';
import { ReadingThreads } from '../../src/page/threads/reading-threads.js';
import { SideThread } from '../../src/side-thread.js';
import { SEED } from '../support/scratch.ts';
import { OFF } from './read.ts';

/** A regular expression sends every page to another thread. */
const ELSEWHERE = { ...OFF, find: { patterns: ['w.rd'], regex: true, ignoreCase: false, word: false, in: 'text' } };

async function threadsWith(settings) {
  const threads = await ReadingThreads.create(settings);
  onTestFinished(() => threads.close());
  return threads;
}

const sourceOf = (n, words) => ({
  url: `http://site.test/${n % 7}/page`,
  headers: {
    'content-type': 'text/html',
    refresh: n % 5 ? undefined : '0; url=/next',
    'x-robots-tag': n % 3 ? 'all' : 'nofollow',
  },
  body: Buffer.from(
    `<title>${n}</title><a href="${n}#top">é</a><a href="/all"><img src="i.png"></a>${'word '.repeat(words)}`,
  ),
});

test.each([
  ['plain links', ELSEWHERE],
  ['links with details, and assets', { ...ELSEWHERE, linkDetails: true, assets: true, text: true }],
])('reads on another thread as on this one, whatever its buffers held before: %s', async (_, settings) => {
  const [threads, reader] = await Promise.all([threadsWith(settings), PageReader.create(settings)]);
  const rounds = fc.sample(fc.array(fc.constantFrom(0, 1, 50, 20_000), { maxLength: 40 }), { seed: SEED, numRuns: 8 });
  for (const sizes of [[100_000], ...rounds]) {
    const sources = sizes.map((words, n) => sourceOf(n, words));
    const readings = sources.map((source) => threads.read(source));
    expect(readings.every((reading) => reading instanceof Promise)).toBe(true);
    expect(await Promise.all(readings.map(async (reading) => reading))).toEqual(
      sources.map((source) => reader.read(source)),
    );
  }
});

test('gives back the links that were numbered, also when the numbers start again', () => {
  const [numberer, table] = [new LinkNumberer(), new LinkTable()];
  let restarts = 0;
  for (let page = 0; page < 120; page++) {
    const links = Array.from({ length: 1000 }, (_, n) => ({ url: `http://site.test/${n % 2 ? n : `${page}/${n}`}` }));
    const numbered = numberer.number(links);
    restarts += Number(numbered.restart);
    expect(table.linksOf(numbered)).toEqual(links);
  }
  expect(restarts).toBeGreaterThan(1);
});

const doubling = (file) => ({
  file,
  pack: (tasks) => ({ message: tasks, pieces: [] }),
  unpack: (answer) => answer,
  doHere: (n) => n * 2,
});

test.each([
  ['is missing', '#no-such-worker'],
  ['dies', '#reading-worker'],
])('does the work here when the thread %s', async (_, file) => {
  const thread = new SideThread(doubling(file));
  const tasks = Array.from({ length: 40 }, (__, n) => n);
  expect(await Promise.all(tasks.map((n) => thread.run(n)))).toEqual(tasks.map((n) => n * 2));
  expect(thread.hasFailed).toBe(true);
  expect(await thread.run(21)).toBe(42);
});
