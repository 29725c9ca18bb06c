// A page's tree, as a browser with scripts off builds it. Whatever walks a tree recurses, so its depth is bounded.
import type { CheerioAPI } from 'cheerio';
import { lazy } from '../../base/lazy.js';
import { isElement } from './element.js';
import { BoundedAdapter, type Document, type ParentNode, TreeIsFull, appendChild } from './tree-adapter.js';
import { buildTree } from './tree-builder.js';

export { type Element, isElement, textOfNode } from './element.js';
export type { ChildNode, Document, ParentNode } from './tree-adapter.js';

// The full cheerio would also load an HTTP client and a second set of charset tables.
const cheerio = lazy<typeof import('cheerio/slim')>('cheerio/slim');

/** Deeper elements become siblings, as they do in Chromium. */
const MAX_DEPTH = 512;
/** A tree is at most a few times as deep as the parser's stack has been, so below this it need not be measured. */
const SHALLOW_STACK = 100;

const cutDocuments = new WeakSet<Document>();

function limitDepth(document: Document, parent: ParentNode, depth: number): void {
  if (depth < MAX_DEPTH) {
    for (const child of parent.children) if ('children' in child) limitDepth(document, child, depth + 1);
    return;
  }
  const { length } = parent.children;
  flatten(parent);
  if (parent.children.length > length) cutDocuments.add(document);
}

/** Makes each descendant a child, in the page's order. An element keeps the text that it starts with. */
function flatten(parent: ParentNode): void {
  const pending = parent.children.splice(0).reverse();
  for (let node = pending.pop(); node; node = pending.pop()) {
    node.prev = node.next = null;
    appendChild(parent, node);
    if (!('children' in node)) continue;
    while (node.children.length > (node.children[0]?.nodeType === 3 ? 1 : 0)) pending.push(node.children.pop()!);
    if (node.children[0]) node.children[0].next = null;
  }
}

/** `html` is a string, or valid UTF-8 that stays as it is while the tree is used. With `xml`, `/>` closes any element. */
export function parseDocument(html: string | Buffer, xml = false): Document {
  const adapter = new BoundedAdapter();
  const { document, parser } = adapter;
  try {
    buildTree(parser, typeof html === 'string' ? Buffer.from(html) : html, xml);
  } catch (error) {
    if (!(error instanceof TreeIsFull)) throw error;
    cutDocuments.add(document);
  }
  if (adapter.deepestStack > SHALLOW_STACK) limitDepth(document, document, 0);
  return document;
}

/** Whether a limit cut the tree: it holds only the page's beginning, or its deepest elements lost their children. */
export const isCutShort = (document: Document): boolean => cutDocuments.has(document);

/** A program may copy an element, or give the page's bytes away, so each element is given its attributes now. */
function settleAttributes({ children }: ParentNode): void {
  for (const node of children) {
    if (isElement(node))
      Object.defineProperty(node, 'attribs', {
        value: node.attribs,
        writable: true,
        enumerable: true,
        configurable: true,
      });
    if ('children' in node) settleAttributes(node);
  }
}

export function queryDocument(document: Document): CheerioAPI {
  settleAttributes(document);
  return cheerio().load(document, { xml: { xmlMode: false, encodeEntities: 'utf8' } });
}

export const loadDom = (html: string): CheerioAPI => queryDocument(parseDocument(html));
