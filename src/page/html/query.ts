// Finds the elements that a CSS selector matches. It gives what Cheerio's `find` gives, by the same engine, but it walks
// the tree itself, which takes a fraction of the time.
import type { CheerioAPI } from 'cheerio';
import { lazy } from '../../base/lazy.js';
import { type ChildNode, type Document, type Element, type ParentNode, isElement, loadDom } from './dom.js';
import { textOfElement } from './element-text.js';

const cssSelect = lazy<typeof import('css-select')>('css-select');

type Node = ChildNode | ParentNode;

/** What only Cheerio can do: jQuery's positions, such as `li:first`, and a look at `parent` or its siblings. */
const NEEDS_CHEERIO = /:(?:first|last|eq|gt|lt|nth|even|odd)(?![\w-])|:scope|(?:^|,)\s*[+~]/i;

let $: CheerioAPI | undefined;

/** `:text-is("Price")` matches an element whose whole text is that, as in Playwright. */
const pseudos = {
  'text-is': (element: Node, text?: string | null): boolean =>
    textOfElement(element as Element) === text?.trim().replace(/^(["'])(.*)\1$/s, '$2'),
};

/** Returns false once `found` is full. */
function gather(parent: ParentNode, matches: (element: Element) => boolean, found: Element[], limit: number): boolean {
  for (const child of parent.children) {
    if (isElement(child) && matches(child) && found.push(child) === limit) return false;
    if ('children' in child && !gather(child, matches, found, limit)) return false;
  }
  return true;
}

function find(
  parent: Document | Element,
  css: string,
  limit: number,
  isWanted?: (element: Element) => boolean,
): Element[] {
  if (NEEDS_CHEERIO.test(css)) {
    $ ??= loadDom('');
    const found = $(parent, undefined, undefined, { pseudos }).find(css).toArray() as Element[];
    return found.filter(isWanted ?? Boolean);
  }
  const matches = cssSelect().compile<Node, Element>(css, { context: [parent], pseudos });
  const found: Element[] = [];
  gather(parent, isWanted ? (element) => matches(element) && isWanted(element) : matches, found, limit);
  return found;
}

/** The elements inside `parent` that `css` matches, in the page's order. Throws if `css` is no selector. */
export const findAll = (parent: Document | Element, css: string): Element[] => find(parent, css, Infinity);

/** The first of those that is wanted. It looks no further, which counts where each element holds all the later ones. */
export const findFirst = (parent: Element, css: string, isWanted: (element: Element) => boolean): Element | undefined =>
  find(parent, css, 1, isWanted)[0];
