// Finds the elements that a CSS selector matches. It gives what Cheerio's `find` gives, by the same engine, but it walks
// the tree itself, which takes a fraction of the time.
import type { CheerioAPI } from 'cheerio';
import { lazy } from '../../base/lazy.js';
import { type ChildNode, type Document, type Element, type ParentNode, isElement, loadDom } from './dom.js';

const cssSelect = lazy<typeof import('css-select')>('css-select');

type Node = ChildNode | ParentNode;

/** What only Cheerio can do: jQuery's positions, such as `li:first`, and a look at `parent` or its siblings. */
const NEEDS_CHEERIO = /:(?:first|last|eq|gt|lt|nth|even|odd)(?![\w-])|:scope|(?:^|,)\s*[+~]/i;

let $: CheerioAPI | undefined;

function gather(parent: ParentNode, matches: (element: Element) => boolean, found: Element[]): Element[] {
  for (const child of parent.children) {
    if (isElement(child) && matches(child)) found.push(child);
    if ('children' in child) gather(child, matches, found);
  }
  return found;
}

/** The elements inside `parent` that `css` matches, in the page's order. Throws if `css` is no selector. */
export function findAll(parent: Document | Element, css: string): Element[] {
  if (NEEDS_CHEERIO.test(css)) {
    $ ??= loadDom('');
    return $(parent).find(css).toArray();
  }
  return gather(parent, cssSelect().compile<Node, Element>(css, { context: [parent] }), []);
}
