import { expect, test, vi } from 'vitest';
import { Finder } from '../../src/page/find.js';
import { readerWith } from './read.js';

const settings = (patterns, more = {}) => ({
  patterns,
  regex: false,
  ignoreCase: false,
  word: false,
  in: 'text',
  ...more,
});
const finder = (patterns, more) => new Finder(settings(patterns, more));

test.each([
  ['aa', {}, 'aaaaa', 2],
  ['a.c', {}, 'abc a.c', 1],
  ['e\u0301  t', {}, 'é t', 1],
  ['ΟΔΌΣ', { ignoreCase: true }, 'οδός Οδόσ', 2],
  ['мир', { word: true }, 'мир, мирный мир_ 𐐀мир (мир)', 2],
  ['c++', { word: true, ignoreCase: true }, 'C++ c++x', 1],
  ['sea|seal', { regex: true, word: true }, 'seal sea seaé', 2],
  ['x*', { regex: true }, 'axxb😀x', 2],
  ['^a', { regex: true }, 'aaa', 1],
])('counts %j with %j in %j', (pattern, more, text, count) => {
  expect(finder([pattern], more).find(text).matches).toEqual({ [pattern]: count });
});

test('counts every pattern under its own name', () => {
  const { matches } = finder(['__proto__', 'constructor', 'constructor']).find('__proto__');
  expect(JSON.stringify(matches)).toBe('{"__proto__":1,"constructor":0}');
});

test('gives a few snippets that do not overlap, cut between words', () => {
  const { snippets } = finder(['gull']).find([1, 2, 3, 4].map((n) => `gull gull ${n} ${'waves '.repeat(30)}`).join(''));
  expect(snippets).toHaveLength(3);
  expect(snippets[1]).toMatch(/^…(waves )+gull gull 2( waves)+…$/);
});

test('locates the matches in a snippet, merging those that overlap', () => {
  expect(finder(['bcd', 'ab']).locate('abcd ab')).toEqual([
    [0, 4],
    [5, 7],
  ]);
});

test('stops counting a regular expression when its time is up, and says so', () => {
  const search = finder(['a*b|a'], { regex: true });
  let now = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => (now += 400));
  const found = search.find('a'.repeat(50));
  clock.mockRestore();
  expect(found).toMatchObject({ cut: true, matches: { 'a*b|a': 3 } });
});

test.each([
  ['', {}],
  ['\u00ad', {}],
  ['(?=a)', { regex: true }],
])('refuses the pattern %j', (pattern, more) => {
  expect(() => finder([pattern], more)).toThrow(/^--find/);
});

test('searches the text or the source of a page', async () => {
  const page = '<p class="kelp">ke<b>lp</b>\n<!-- kelp -->';
  const [text, source] = await Promise.all(
    ['text', 'source'].map((place) => readerWith({ find: settings(['kelp'], { in: place }) })),
  );
  expect(text(page)).toMatchObject({ matches: { kelp: 1 }, snippets: ['kelp'] });
  expect(source(page)).toMatchObject({ matches: { kelp: 2 }, snippets: [page.replace('\n', ' ')] });
  expect(text(page)).not.toHaveProperty('text');
});
