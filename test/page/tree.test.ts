import fc from 'fast-check';
import { parse } from 'parse5';
import { adapter } from 'parse5-htmlparser2-tree-adapter';
import { expect, test } from 'vitest';
import { isCutShort, parseDocument, queryDocument } from '../../src/page/html/dom.js';
import { findAll } from '../../src/page/html/query.js';
import { FOREIGN, HTML, SYNTAX, pieces, soup, tags } from './markup.js';
import { RUNS } from './read.js';

const MORE = [
  ...tags('table tr td colgroup select option form pre listing a i nobr head body html Élan'),
  ...pieces('<b a=1>|<b a=2>|<b a=1 c><b c A=1>|<b a=1><b a=1><b a=1>|<p>|<body a=2 b>|<font size=1>'),
  '<input type=hidden>',
  '<input a=1 A=2 b="&amp;\0">',
  '<!DOCTYPE html PUBLIC "-//W3C//DTD HTML 4.01 Transitional//EN">',
  '<svg viewbox=1 xlink:href=x>',
  '\0',
  '\r\n',
  '&#32;',
];

const outline = ({ type, name, namespace, attribs, data, children }) => ({
  type,
  name,
  namespace,
  attribs: attribs && { ...attribs },
  data,
  children: children?.map(outline),
});

test('builds the very tree that parse5 builds with its own tokenizer', () => {
  const check = (html) => {
    const expected = parse(html, { treeAdapter: adapter, scriptingEnabled: false });
    expect(outline(parseDocument(html))).toEqual(outline(expected));
  };
  fc.assert(fc.property(soup([...SYNTAX, ...HTML, ...FOREIGN, ...MORE]), check), RUNS);
});

test('opens formatting elements again that differ only in their attributes', () => {
  const html = (...names) => `<p>${names.map((name) => `<em class=${name}>`).join('')}one<p>two`;
  expect(findAll(parseDocument(html('tide', 'b', 'c', 'd')), 'em.tide')).toHaveLength(2);
  expect(findAll(parseDocument(html('b', 'b', 'b', 'b')), 'em.b')).toHaveLength(7);
});

test('gives Cheerio elements that own their attributes, and need the page no more', () => {
  const page = Buffer.from('<template><i id=t></i></template><a href=/tides>Tides</a>');
  const $ = queryDocument(parseDocument(page));
  page.fill(' ');
  expect([Object.assign({}, $('a')[0]).attribs.href, $('template').html()]).toEqual(['/tides', '<i id="t"></i>']);
});

test('lets /> close any element in XHTML', () => {
  const $ = queryDocument(parseDocument('<script src="a.js"/><div/><p>one<br/>two</p><svg><g/><g/></svg>', true));
  expect($('body').html()).toBe('<div></div><p>one<br>two</p><svg><g/><g/></svg>');
});

test.each(['<i></i>', '<!---->'])('says when a tree is only that of the beginning of a page of %s', (markup) => {
  expect([100, 260_000].map((count) => isCutShort(parseDocument(markup.repeat(count))))).toEqual([false, true]);
});

test('keeps 500 levels of nesting, and says when deeper elements have lost their children', () => {
  const [whole, cut] = [500, 600].map((count) => parseDocument('<font><p><b>tea</b></p>'.repeat(count)));
  expect([findAll(whole, 'p > b').length, isCutShort(whole), isCutShort(cut)]).toEqual([500, false, true]);
});

test("finds what Cheerio's find does, in a document and inside an element", () => {
  const parts = [
    'p',
    'div',
    'b',
    '*',
    '.x',
    'i:first-child',
    'b:last',
    'p:eq(1)',
    ':not(div b)',
    ':has(> b)',
    ':scope',
    ':contains(w)',
  ];
  const step = fc.tuple(fc.constantFrom(' ', ' ', '>', '+', '~', ','), fc.constantFrom(...parts));
  const selector = fc
    .array(step, { minLength: 1, maxLength: 3 })
    .map((steps) => steps.flat().join('').replace(/^[ ,]/, ''));
  const check = (html, css) => {
    const document = parseDocument(html);
    const $ = queryDocument(document);
    const all = $('*').toArray();
    const indexesOf = (elements) => elements.map((element) => all.indexOf(element));
    for (const parent of [document, ...all.slice(2, 6)])
      expect(indexesOf(findAll(parent, css))).toEqual(indexesOf($(parent).find(css).toArray()));
  };
  fc.assert(fc.property(soup([...tags('p div b i'), '<div class=x>', 'w']), selector, check), RUNS);
});
