import fc from 'fast-check';
import { parse } from 'parse5';
import { adapter } from 'parse5-htmlparser2-tree-adapter';
import { expect, test } from 'vitest';
import { isCutShort, parseDocument, queryDocument } from '../../src/page/html/dom.js';
import { FOREIGN, HTML, SYNTAX, soup, tags } from './markup.js';
import { RUNS } from './read.js';

const MORE = [
  ...tags('table tr td colgroup select option form pre listing a i nobr head body html Élan'),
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

test('lets /> close any element in XHTML', () => {
  const $ = queryDocument(parseDocument('<script src="a.js"/><div/><p>one<br/>two</p><svg><g/><g/></svg>', true));
  expect($('body').html()).toBe('<div></div><p>one<br>two</p><svg><g/><g/></svg>');
});

test.each(['<i></i>', '<!---->'])('says when a tree is only that of the beginning of a page of %s', (markup) => {
  expect([100, 260_000].map((count) => isCutShort(parseDocument(markup.repeat(count))))).toEqual([false, true]);
});
