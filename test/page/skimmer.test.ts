import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { parse } from 'parse5';
import { expect, test } from 'vitest';
import { Skimmer } from '../../src/page/html/skimmer.js';
import { resolveUrl } from '../../src/page/resolve.js';
import { pieces, soup } from './markup.js';
import { PAGE, RUNS, readerWith } from './read.js';

const WINDOW_BYTES = 128 * 1024;
const STOPS = ['script', '/nav'];
const skim = await readerWith();

const TAG_PARTS =
  pieces(`<a|<A|<a·|<p·|<ab|<aé|<a\x01|</a|</p·|<|>|>|>|/|=|=|="|='|"|'|·|\n|\f|\v|href|HREF|·href=|·href="§"|·href='§'|·href=§|
  ·href="same"|·href="same#§"|·href=""|·href="·§"|·x="y"|·x='y'|·x=y|·x|<a href="§">|<a href=same>|#|&amp;|é|<!--|-->|<script>|</script>|
  ·x=·"><a·href=§>"|·x="><a·href=§>"|·x='"><a·href=§>'|a run of text that is long enough to fill most of a block`);

function linksByParse5(html) {
  const hrefsIn = ({ tagName, attrs = [], childNodes = [] }) => [
    ...(tagName === 'a' ? attrs.filter(({ name }) => name === 'href').map(({ value }) => value) : []),
    ...childNodes.flatMap(hrefsIn),
  ];
  return [...new Set(hrefsIn(parse(html)).flatMap((href) => resolveUrl(href, PAGE) ?? []))];
}

const urlsOf = ({ links }) => links.map(({ url }) => url);

function skimmed(html, from = 0) {
  const hrefs = [];
  const stop = new Skimmer(Buffer.from(html), STOPS, (href) => hrefs.push(href)).skim(from);
  return { hrefs, rest: html.slice(stop) };
}

test('passes plain markup, and gives each reference once', () => {
  const html = `<P class='x'>one <a id=k HREF="a#top">two</a> <a href='a'> <a href=b#/route> <a name="c"><br/><SCRIPT>x`;
  expect(skimmed(html)).toEqual({ hrefs: ['a', 'b#/route'], rest: '<SCRIPT>x' });
  expect(skimmed('<nav><a href=a></NAV >')).toEqual({ hrefs: ['a'], rest: '</NAV >' });
  expect(skimmed('<a href=a><a href=b>text', 10)).toEqual({ hrefs: ['b'], rest: '' });
});

test.each([
  '<p title="a > b">',
  "<p title='<a href=x>'>",
  '<p title= "a > b">',
  '<p <a href=x>',
  '<a href="x?a&amp;b">',
  '<a href=" x">',
  '<a download href=x>',
  '<!-- <a href=x> -->',
  '<a href="x"',
])('leaves %s to the tokenizer', (markup) => {
  expect(skimmed(`<b>text</b>${markup}`)).toEqual({ hrefs: [], rest: markup });
});

test('finds the links that parse5 finds, in their order, wherever a block begins', () => {
  const check = (html, lead) => {
    expect(urlsOf(skim('.'.repeat(lead) + html))).toEqual(linksByParse5(html));
  };
  fc.assert(fc.property(soup(TAG_PARTS, 40), fc.nat(50), check), { ...RUNS, numRuns: RUNS.numRuns * 5 });
});

test('finds them wherever its window ends', () => {
  const check = (html, overlap) => {
    expect(urlsOf(skim('.'.repeat(WINDOW_BYTES - overlap) + html))).toEqual(linksByParse5(html));
  };
  fc.assert(fc.property(soup(TAG_PARTS, 20), fc.nat(120), check), RUNS);
});

test('takes no link for a repeat of another, or of one on the page before', () => {
  const page = (names) => names.map((name) => `<a href=${name}>`).join('');
  const names = Array.from({ length: 40_000 }, (_, n) => n.toString(3));
  for (const some of [names, names.toReversed(), names.slice(0, 9), names.slice(0, 9)])
    expect(urlsOf(skim(page([...some, ...some])))).toEqual(some.map((name) => resolveUrl(name, PAGE)));
});

test('keeps the links that are routes', async () => {
  const read = await readerWith({ routes: true });
  expect(urlsOf(read('<a href="#/a"><a href="#!b"><a href="#c"><a href="#/a">'))).toEqual([
    `${PAGE}#/a`,
    `${PAGE}#!b`,
    PAGE,
  ]);
});

test('is found by the built library', async () => {
  const built = await import('../../dist/page/html/skimmer.js');
  expect(new built.Skimmer(Buffer.from('<p>text'), STOPS).skim(0)).toBe(7);
});

test('reads the same where there is no WebAssembly', () => {
  const script = `
    const { PageReader } = await import(${JSON.stringify(new URL('../../dist/page/reader.js', import.meta.url).href)});
    const reader = await PageReader.create({ robotsAgent: 'dragline' });
    const body = Buffer.from('<nav><a href=a>a</a></nav><main></main><script src=app.js></script>');
    const { links, shell } = reader.read({ url: '${PAGE}', headers: { 'content-type': 'text/html' }, body });
    console.log(JSON.stringify([typeof WebAssembly, links, shell]));`;
  const output = execFileSync(process.execPath, ['--jitless', '--input-type=module', '-e', script], { stdio: 'pipe' });
  expect(JSON.parse(output)).toEqual(['undefined', [{ url: 'http://site.test/dir/a' }], 'empty']);
});
