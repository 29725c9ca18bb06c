import fc from 'fast-check';
import { parse } from 'parse5';
import { expect, test } from 'vitest';
import { cssUrls } from '../../src/page/css-urls.js';
import { Finder } from '../../src/page/find.js';
import { LinkResolver } from '../../src/page/links.js';
import { emptyReading } from '../../src/page/reading.js';
import { resolveUrl, resolverFor } from '../../src/page/resolve.js';
import { isBlock } from '../../src/page/html/tags.js';
import { tidyText } from '../../src/page/html/visible-text.js';
import { FOREIGN, HTML, SYNTAX, pieces, soup } from './markup.js';
import { PAGE, RUNS, readerWith } from './read.js';

const find = { patterns: ['a'], regex: false, ignoreCase: true, word: true, in: 'text' };
const skim = await readerWith();
const read = await readerWith({ text: true });
const readAll = await readerWith({
  find,
  text: true,
  markdown: true,
  assets: true,
  linkDetails: true,
  anchors: true,
  select: { all: 'p' },
});

/** The links and the text of parse5's tree. */
function expected(html) {
  const links = new Set();
  const textOf = (node) => {
    if (node.nodeName === '#text') return node.value;
    const href = node.attrs?.find(({ name }) => name === 'href')?.value;
    if (href !== undefined && ['a', 'area'].includes(node.tagName)) links.add(resolveUrl(href, PAGE));
    const inner = (node.childNodes ?? []).map(textOf).join('');
    if (['script', 'style', 'noembed', 'noframes'].includes(node.tagName)) return '';
    if (node.tagName === 'iframe') return ' ';
    const svgBlock = node.namespaceURI?.endsWith('svg') && ['desc', 'foreignObject'].includes(node.tagName);
    return svgBlock || isBlock(node.tagName) ? ` ${inner} ` : inner;
  };
  const text = tidyText(textOf(parse(html, { scriptingEnabled: false })));
  links.delete(undefined);
  return { links: [...links].sort((a, b) => a.localeCompare(b)), text };
}

const urlsOf = ({ links }) => links.map(({ url }) => url).sort((a, b) => a.localeCompare(b));
const letters = (text) => text.normalize('NFD').replaceAll(' ', '');

test('finds the links and the letters that parse5 finds in tag soup', () => {
  const check = (html) => {
    const { links, text } = expected(html);
    expect(urlsOf(skim(html))).toEqual(links);
    expect(letters(read(html).text)).toBe(letters(text));
  };
  fc.assert(fc.property(soup([...SYNTAX, ...HTML]), check), RUNS);
});

test('finds the links and the very text that parse5 finds in nested markup, SVG and MathML included', () => {
  const words = soup(['word', ' ', '\n', '&amp;', '&eacute', 'e', '\u0301', '&nbsp;', '<!-- <a href=no> -->'], 4);
  const link = fc.nat(99).map((n) => `<area href="${n}"/>`);
  const within = (names, child) =>
    fc
      .tuple(fc.constantFrom(...names), fc.array(child, { maxLength: 3 }))
      .map(([name, children]) => `<${name}>${children.join('')}</${name}>`);
  const { flow } = fc.letrec((tie) => ({
    flow: fc.oneof(
      { maxDepth: 5 },
      words,
      link,
      within(['div', 'span', 'b', 'section', 'noscript', 'template'], tie('flow')),
      within(['script', 'style', 'textarea', 'xmp'], fc.oneof(words, link)),
      within(['svg'], tie('svg')),
      within(['math'], within(['mi', 'mtext'], tie('flow'))),
    ),
    svg: fc.oneof(
      { maxDepth: 5 },
      words,
      fc.constantFrom('<title/>', '<style/>', '<![CDATA[<b>&amp;]]>', '<a href="drawn"/>', '<style>x</style>'),
      within(['g'], tie('svg')),
      within(['foreignObject', 'desc', 'title'], tie('flow')),
    ),
  }));
  const check = (parts) => {
    const html = `<body>${parts.join('')}`;
    const reading = read(html);
    expect({ links: urlsOf(reading), text: reading.text }).toEqual(expected(html));
  };
  fc.assert(fc.property(fc.array(flow, { maxLength: 5 }), check), RUNS);
});

test('gives the same links whatever else is asked for', () => {
  const check = (html, type) => {
    const headers = { 'content-type': type };
    const followed = readAll(html, headers).links.filter(({ asset }) => !asset);
    expect(followed.map(({ url }) => ({ url }))).toEqual(skim(html, headers).links);
  };
  const types = fc.constantFrom('text/html', 'application/xhtml+xml');
  fc.assert(fc.property(soup([...SYNTAX, ...HTML, ...FOREIGN, ...FOREIGN]), types, check), RUNS);
});

test('reads any bytes under any label into well-formed text', () => {
  const type = fc.constantFrom('text/html', 'text/plain', 'text/css', 'application/xhtml+xml', '');
  const charset = fc.constantFrom(
    '',
    'utf-8',
    'utf-16',
    'shift_jis',
    'gb18030',
    'iso-2022-jp',
    'iso-2022-kr',
    'x-user-defined',
  );
  const part = fc.oneof(fc.uint8Array(), soup([...SYNTAX, ...HTML, ...FOREIGN, '<a href=?é>', '<frameset>'], 8));
  const check = (parts, essence, label) => {
    const body = Buffer.concat(parts.map((bytes) => Buffer.from(bytes)));
    const { text = '', markdown = '' } = readAll(body, { 'content-type': `${essence};charset=${label}` });
    expect(text).toBe(tidyText(text));
    expect(text.isWellFormed() && markdown.isWellFormed()).toBe(true);
  };
  fc.assert(fc.property(fc.array(part), type, charset, check), RUNS);
});

test('resolves as URL does, with or without the shortcut for plain paths', () => {
  const resolver = new LinkResolver({ linkDetails: false });
  const href = soup(
    pieces(`/|/|../|../|.|..|%2e|%2E|a|b|?|#|\\|·|\t|:|@|'|^|é|http:|https:|http://|//|~|%|;|=|*|\u0001`),
    5,
  );
  const base = fc.constantFrom(
    ...['/', '/a/b', '/a/c?x/y', '/a/', '/a//b/c/d?', '/a/b#c/d', ':81/a/b', '//a'].map(
      (rest) => `http://one.test${rest}`,
    ),
    'https://one.test/a/b',
    'http://user:word@two.test/a/b',
    'ftp://one.test/a/',
    'about:blank',
  );
  const check = (reference, page, charset) => {
    const reading = emptyReading('html');
    resolver.addTo(reading, [{ href: reference, asset: false, text: undefined }], page, charset);
    expect(reading.links[0]?.url).toBe(resolveUrl(reference, page, charset));
  };
  fc.assert(fc.property(href, base, fc.constantFrom('utf-8', 'windows-1252'), check), {
    ...RUNS,
    numRuns: RUNS.numRuns * 10,
  });
});

test('finds each URL of a style sheet, however it is escaped and whatever surrounds it', () => {
  const url = fc.string({ unit: fc.constantFrom(...Array.from(`a1/.()"' \\;*é\n`)), minLength: 1 });
  const escaped = (text) => text.replace(/[()"' \\]/g, '\\$&').replaceAll('\n', '\\a ');
  const inHex = (text) => text.replace(/[^]/g, (character) => `\\${character.charCodeAt(0).toString(16)} `);
  const form = fc.constantFrom(
    (text) => `a{b:url(${escaped(text)})}`,
    (text) => `a{b:URL( ${inHex(text)} )}`,
    (text) => `a{b:u\\72 l("${escaped(text)}")}`,
    (text) => `@import/**/'${escaped(text)}' supports(content: "no");`,
    (text) => `a{b:image-set("${inHex(text)}" type("image/no") 1x)}`,
  );
  const noise = fc.constantFrom(
    '',
    '/* url(no) " */',
    'a{content:"url(no)\\""}',
    'a{b:blurl(no)}',
    '@namespace url(no);',
    '.a\\"{}',
  );
  const check = (rules) => {
    const css = rules.map(([before, write, text]) => before + write(text)).join('');
    expect(cssUrls(css)).toEqual(rules.map(([, , text]) => text));
  };
  fc.assert(fc.property(fc.array(fc.tuple(noise, form, url)), check), RUNS);
});

test('counts a word alike as plain text and as a regular expression', () => {
  const word = fc.string({ unit: fc.constantFrom(...Array.from('aAéÉσΣ𐐀𐐨')), minLength: 1, maxLength: 2 });
  const text = fc.string({ unit: fc.constantFrom(...Array.from('aAéÉσΣς𐐀𐐨_1  -😀')), maxLength: 20, size: 'max' });
  const check = (literal, page, ignoreCase, whole) => {
    const locate = (pattern, regex) =>
      new Finder({ ...find, patterns: [pattern], regex, ignoreCase, word: whole }).locate(page);
    expect(locate(`(?:${literal})`, true)).toEqual(locate(literal, false));
  };
  fc.assert(fc.property(word, text, fc.boolean(), fc.boolean(), check), {
    ...RUNS,
    numRuns: Math.ceil(RUNS.numRuns / 5),
  });
});

test('reads markup alike wherever in it the window on a long page ends', () => {
  const seen = (html) => [urlsOf(skim(html)), urlsOf(read(html)), read(html).text];
  const check = (html, before) => {
    expect(seen(' '.repeat(16 * 1024 - before) + html)).toEqual(seen(html));
  };
  fc.assert(fc.property(soup([...SYNTAX, ...HTML, ...FOREIGN, ' '.repeat(40)]), fc.nat(200), check), RUNS);
});

test.each([
  ['<script>', '</script>'],
  ['<style>', '</style>'],
  ['<!--', '-->'],
  ['<p title="', '">'],
])('finds the end of %s that is longer than the window', (start, end) => {
  for (let length = 128 * 1024 - 80; length < 128 * 1024; length++)
    expect(urlsOf(skim(`${start}${' '.repeat(length)}${end}<a href=/after>`))).toEqual(['http://site.test/after']);
});

test('skims the same links as parse5 finds, however their tags are written', () => {
  const part = pieces(
    `<a|<a|<A| href="x"| href="y&amp;z"| href="é"| href=""| href='q'| href=u| href| HREF="v"| data-href="w"| title=">"| id="i"|>|>|/>|"|<template>|</template>`,
  );
  const check = (html) => {
    expect(urlsOf(skim(html))).toEqual(expected(html).links);
  };
  fc.assert(fc.property(soup(part, 12), check), { ...RUNS, numRuns: RUNS.numRuns * 5 });
});

test('resolves a whole URL as URL does, with or without the shortcut for plain ones', () => {
  const host = soup(pieces('a|b|.|.|-|1|0x|xn--|A|_|:80|@|%41'), 4);
  const path = soup(pieces(`/|/|.|..|%2e|a|?|#|\\|·|'|^|é|%|:`), 4);
  const check = (scheme, name, rest) => {
    const href = `${scheme}://${name}/${rest}`;
    expect(resolverFor(PAGE, 'utf-8')(href)).toBe(resolveUrl(href, PAGE));
  };
  const property = fc.property(fc.constantFrom('http', 'https', 'HTTP'), host, path, check);
  fc.assert(property, { ...RUNS, numRuns: RUNS.numRuns * 10 });
});
