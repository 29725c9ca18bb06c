import { availableParallelism } from 'node:os';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { PageReader } from '../../src/page/reader.js';
import { ReadingPool } from '../../src/page/threads/reading-pool.js';
import { ReadingThreads } from '../../src/page/threads/reading-threads.js';
import { SideThread } from '../../src/base/side-thread.js';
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
  const bursts = fc.sample(fc.array(fc.constantFrom(0, 1, 50, 20_000), { maxLength: 40 }), { seed: SEED, numRuns: 8 });
  for (const sizes of [[100_000], ...bursts]) {
    const sources = sizes.map((words, n) => sourceOf(n, words));
    const readings = sources.map((source) => threads.read(source));
    expect(readings.every((reading) => reading instanceof Promise)).toBe(true);
    expect(await Promise.all(readings.map(async (reading) => reading))).toEqual(
      sources.map((source) => reader.read(source)),
    );
  }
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
  expect([thread.state, thread.backlog, thread.backlogBytes]).toEqual(['failed', 0, 0]);
  expect(await thread.run(21)).toBe(42);
});

test.each([
  ['in the pool', { ...OFF, markdown: true }],
  ['on a side thread', { ...OFF, text: true }],
])('rejects every reading under way when it is closed: %s', async (_, settings) => {
  const threads = await threadsWith(settings);
  const underWay = [];
  for (let n = 0; n < 2000 && underWay.length === 0; n++) {
    const reading = threads.read(sourceOf(n, 200_000));
    if (reading instanceof Promise) underWay.push(reading);
  }
  await new Promise(setImmediate);
  threads.close();
  const results = await Promise.allSettled([...underWay, threads.read(sourceOf(0, 1))]);
  expect(results.map(({ reason }) => reason?.name)).toEqual([...underWay.map(() => 'AbortError'), 'AbortError']);
  expect(threads.passingThrough).toBe(0);
});

const htmlSource = (html) => ({
  url: 'http://site.test/',
  headers: { 'content-type': 'text/html' },
  body: Buffer.from(html),
});

test.each([
  [
    'time',
    { seconds: 3, heapMb: 1024 },
    'i ~ b ~ u',
    '<u></u>'.repeat(20_000) + '<b></b><u></u>'.repeat(20_000),
    /3 seconds/,
  ],
  ['memory', { seconds: 60, heapMb: 32 }, 'u', '<p class=a>x'.repeat(200_000), /memory/],
])('a page that passes the limit of %s costs no other page', async (_, limits, css, costly, message) => {
  const pool = new ReadingPool({ ...OFF, select: { css, name: 'h1' } }, limits);
  onTestFinished(() => pool.close());
  const pages = Array.from({ length: 12 }, (__, n) => (n === 1 ? costly : `<h1>${n}</h1>`));
  const results = await Promise.allSettled(pages.map((html) => pool.read(htmlSource(html))));
  expect(results.splice(1, 1)[0].value.unreadable).toMatch(message);
  expect(results.map(({ value }) => value.data.name[0]).join()).toBe('0,2,3,4,5,6,7,8,9,10,11');
});

test('a page that is slow to read holds up no page that comes after it', async (context) => {
  context.skip(availableParallelism() < 2);
  const pool = new ReadingPool({ ...OFF, select: { css: 'i ~ b ~ u', name: 'h1' } });
  const slow = pool.read(htmlSource('<u></u>'.repeat(20_000) + '<b></b><u></u>'.repeat(20_000)));
  await new Promise(setImmediate);
  const others = await Promise.all(Array.from({ length: 50 }, (_, n) => pool.read(htmlSource(`<h1>${n}</h1>`))));
  expect(others.map(({ data }) => Number(data.name[0]))).toEqual([...others.keys()]);
  pool.close();
  await expect(slow).rejects.toMatchObject({ name: 'AbortError' });
});

test('a pool whose threads cannot start fails the run, and not the page', async () => {
  const pool = new ReadingPool({ ...OFF, select: { bad: '>' } });
  await expect(pool.read(htmlSource('<p>'))).rejects.toMatchObject({ kind: 'unavailable' });
});
