// A page's tree, as a browser with scripts off builds it. Whatever walks a tree recurses, so its depth is bounded; a
// few bytes of misnested markup can make many elements, so the work of building it is bounded too.
import type { CheerioAPI } from 'cheerio';
import type { Parser, Token, TreeAdapter, html } from 'parse5';
import type { Htmlparser2TreeAdapterMap as Tree } from 'parse5-htmlparser2-tree-adapter';
import { lazy } from '../../base/lazy.js';
import { type Element, addAttributes, inheritFromDomhandler, newElement, newText } from './element.js';
import type { StartTag } from './start-tag.js';
import { buildTree, parse5 } from './tree-builder.js';

export type Document = Tree['document'];
export type { Element };
export { isElement, textOfNode } from './element.js';
export type ParentNode = Tree['parentNode'];
export type ChildNode = Tree['childNode'];

// The full cheerio would also load an HTTP client and a second set of charset tables.
const cheerio = lazy<typeof import('cheerio/slim')>('cheerio/slim');
const trees = lazy<typeof import('parse5-htmlparser2-tree-adapter')>('parse5-htmlparser2-tree-adapter');

/** Deeper elements become siblings, as they do in Chromium. */
const MAX_DEPTH = 512;
const MAX_ELEMENTS = 250_000;
/** Moving a node searches its siblings. Passing this many of them costs about as much as making an element. */
const SIBLINGS_PER_ELEMENT = 1000;

/** A tree is at most a few times as deep as the parser's stack has been, so below this it need not be measured. */
const SHALLOW_STACK = 100;

const ATTRIBUTES_PER_ELEMENT = 10;
const FORM_CONTROLS = new Set(['input', 'select', 'textarea', 'button']);

class TreeIsFull extends Error {}

const cutDocuments = new WeakSet<Document>();

/** The stock adapter with limits, and with leaner nodes. It is a class, since V8 inlines no closure that is new for each page. */
class BoundedAdapter {
  readonly document = trees().adapter.createDocument();
  readonly parser: Parser<Tree>;
  deepestStack = 0;
  private spent = 0;

  constructor() {
    // The libraries are loaded with the first tree, so no class can name theirs as its base.
    Object.setPrototypeOf(BoundedAdapter.prototype, trees().adapter);
    inheritFromDomhandler();
    this.parser = new (parse5().Parser)({ treeAdapter: this as unknown as TreeAdapter<Tree>, scriptingEnabled: false });
  }

  createDocument(): Document {
    return this.document;
  }

  createElement(name: string, namespace: html.NS, attributes: Token.Attribute[]): Element {
    const { openElements, formElement } = this.parser;
    const tag = attributes.length > 0 ? (attributes[0] as StartTag) : undefined;
    this.spend(1 + Math.floor((tag?.attributeCount ?? 0) / ATTRIBUTES_PER_ELEMENT));
    const element = newElement(name, namespace, tag);
    this.deepestStack = Math.max(this.deepestStack, openElements.stackTop);
    if (formElement && FORM_CONTROLS.has(name)) element.formAtParsing = formElement as Element;
    return element;
  }

  adoptAttributes(element: Element, [tag]: Token.Attribute[]): void {
    if (tag) addAttributes(element, tag as StartTag);
  }

  appendChild(parent: ParentNode, node: ChildNode): void {
    const { children } = parent;
    node.parent = parent;
    // Most elements have one child, and the first push would make room for seventeen.
    if (children.length === 0) parent.children = [node];
    else {
      node.prev = children[children.length - 1]!;
      node.prev.next = node;
      children.push(node);
    }
  }

  insertText(parent: ParentNode, text: string): void {
    const last = parent.children.at(-1);
    if (last?.nodeType === 3) last.data += text;
    else this.appendChild(parent, newText(text));
  }

  createCommentNode(data: string): ChildNode {
    this.spend(1);
    return trees().adapter.createCommentNode(data);
  }

  insertBefore(parent: ParentNode, node: ChildNode, next: ChildNode): void {
    this.search(parent);
    trees().adapter.insertBefore(parent, node, next);
  }

  insertTextBefore(parent: ParentNode, text: string, next: ChildNode): void {
    this.search(parent);
    trees().adapter.insertTextBefore(parent, text, next);
  }

  detachNode(node: ChildNode): void {
    this.search(node.parent);
    trees().adapter.detachNode(node);
  }

  private search(parent: ParentNode | null): void {
    this.spend((parent?.children.length ?? 0) / SIBLINGS_PER_ELEMENT);
  }

  private spend(elements: number): void {
    this.spent += elements;
    if (this.spent > MAX_ELEMENTS) throw new TreeIsFull();
  }
}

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
    trees().adapter.appendChild(parent, node);
    if (!('children' in node)) continue;
    while (node.children.length > (node.children[0]?.nodeType === 3 ? 1 : 0)) pending.push(node.children.pop()!);
    if (node.children[0]) node.children[0].next = null;
  }
}

/** `html` is a string or valid UTF-8. With `xml`, `/>` closes any element. */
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

export const queryDocument = (document: Document): CheerioAPI =>
  cheerio().load(document, { xml: { xmlMode: false, encodeEntities: 'utf8' } });

export const loadDom = (html: string): CheerioAPI => queryDocument(parseDocument(html));
