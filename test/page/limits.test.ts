import { expect, test } from 'vitest';
import { readerWith } from './read.js';

const framed = (html) => `<iframe srcdoc="${html.replaceAll('&', '&amp;').replaceAll('"', '&quot;')}"></iframe>`;
const EVERYTHING = { text: true, meta: true, markdown: true, select: { last: 'h6' }, follow: ['h6'] };

test.each([
  ['a small page', EVERYTHING, '<title>Tides</title><h1>Tides</h1><a href=a>a</a>', undefined],
  ['a long title', {}, `<title>${'x'.repeat(1001)}`, ['title']],
  ['a long description', { meta: true }, `<meta name=description content=${'x'.repeat(10_001)}>`, ['meta']],
  ['frames within frames', {}, framed(framed(framed(framed('<a href=a>')))), ['links']],
  [
    'many links under a huge base',
    {},
    `<base href=/${'x'.repeat(1e6)}/>${Array.from({ length: 120 }, (_, n) => `<a href=/${n}>`).join('')}`,
    ['links'],
  ],
  ['too many elements for a tree', EVERYTHING, '<wbr>'.repeat(250_001), ['data', 'links', 'markdown']],
])('says which fields were cut for %s', async (_, settings, html, fields) => {
  expect((await readerWith(settings))(html).truncated).toEqual(fields);
});

test('cuts a text whose JSON would be too long for a record, but counts matches in all of it', async () => {
  const find = { patterns: ['end'], regex: false, ignoreCase: false, word: false, in: 'text' };
  const read = await readerWith({ text: true, markdown: true, find });
  const { text, truncated, matches } = read(`${'\x02'.repeat(6e6)}end`, { 'content-type': 'text/plain' });
  expect([truncated, matches]).toEqual([['text', 'markdown'], { end: 1 }]);
  expect(JSON.stringify(text).length).toBeLessThan(32_000_010);
});
