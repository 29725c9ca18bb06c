import { expect, test } from 'vitest';
import { takeLinesOfFile } from '../../src/page/lines.js';
import { readerWith } from './read.js';

const read = await readerWith({ assets: true, linkDetails: true, linkLines: true });

test("a rendered page's links have the lines of its file, or none if a script made them", () => {
  const rendered = read('<img src=a.png><a href=b>b</a>\n<a href=b#new>b</a><a href=c>c</a><a href="file:///d">d</a>');
  takeLinesOfFile(rendered, read('<!doctype html>\n\n<img src=a.png>\n<a href=b>b</a>\n<a href="file:///d">d</a>'));
  expect(rendered.links.map(({ places }) => places.map(({ line }) => line))).toEqual([
    [3],
    [4, undefined],
    [undefined],
  ]);
  expect(rendered.malformed).toMatchObject([{ line: 5 }]);
});

test('a crawl that does not ask for lines keeps none', async () => {
  const plain = await readerWith({ linkDetails: true });
  expect(plain('<a href=a>a</a><a href="file:///d">d</a>').links[0]).not.toHaveProperty('places');
});

test('follows the link elements that lead to pages of a manual, and no others', async () => {
  const rels = ['index', 'search', 'up', 'first', 'last', 'license', 'preconnect'];
  const html = rels.map((rel) => `<link rel=${rel} href=/${rel}>`).join('');
  const relsIn = async (settings) => (await readerWith(settings))(html).links.map(({ url }) => url.split('/').at(-1));
  expect(await relsIn({ assets: true })).toEqual(rels.slice(0, 5));
  expect(await relsIn({ assets: true, everyLinkElement: true })).toEqual(rels.slice(0, 6));
});
