// A page's tree, as a browser with scripts off builds it. Whatever walks a tree recurses, so its depth is bounded; a
// few bytes of misnested markup can make many elements, so the work of building it is bounded too.
import type { CheerioAPI } from 'cheerio';
import type { Parser, Token, TreeAdapter } from 'parse5';
import type { Htmlparser2TreeAdapterMap as Tree } from 'parse5-htmlparser2-tree-adapter';
import { lazy } from '../../base/lazy.js';
import { buildTree, parse5 } from './tree-builder.js';

export type Document = Tree['document'];
export type Element = Tree['element'];
export type ParentNode = Tree['parentNode'];
export type ChildNode = Tree['childNode'];

// The full cheerio would also load an HTTP client and a second set of charset tables.
const cheerio = lazy<typeof import('cheerio/slim')>('cheerio/slim');
const nodes = lazy<typeof import('domhandler')>('domhandler');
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

/** Like `Object.create(null)`, whose objects V8 keeps as hash tables of several times the size. */
class Attributes {
  [name: string]: string;
}
Object.setPrototypeOf(Attributes.prototype, null);
Reflect.deleteProperty(Attributes.prototype, 'constructor');

function addAttributes({ attribs }: Element, attributes: Token.Attribute[]): void {
  for (const { name, value } of attributes) attribs[name] ??= value;
}

const cutDocuments = new WeakSet<Document>();
const formsAtParsing = new WeakMap<Element, Element>();

function boundedAdapter(document: Document, onElement: (element: Element) => void): TreeAdapter<Tree> {
  const { Element } = nodes();
  const { adapter } = trees();
  let spent = 0;
  const spend = (elements: number): void => {
    spent += elements;
    if (spent > MAX_ELEMENTS) throw new TreeIsFull();
  };
  const search = (parent: ParentNode | null): void => spend((parent?.children.length ?? 0) / SIBLINGS_PER_ELEMENT);
  return {
    ...adapter,
    createDocument: () => document,
    createElement(name, namespace, attributes) {
      spend(1 + Math.floor(attributes.length / ATTRIBUTES_PER_ELEMENT));
      // The adapter's own elements have two more tables, of their attributes' namespaces, which nothing here reads.
      const element = new Element(name, new Attributes(), []);
      element.namespace = namespace;
      for (const attribute of attributes) element.attribs[attribute.name] = attribute.value;
      onElement(element);
      return element;
    },
    adoptAttributes: addAttributes,
    appendChild(parent, node) {
      // Most elements have one child, and the first push would make room for seventeen.
      if (parent.children.length > 0) return adapter.appendChild(parent, node);
      parent.children = [node];
      node.parent = parent;
    },
    insertText(parent, text) {
      const last = parent.children[parent.children.length - 1];
      if (last?.nodeType === 3) last.data += text;
      else this.appendChild(parent, adapter.createTextNode(text));
    },
    createCommentNode(data) {
      spend(1);
      return adapter.createCommentNode(data);
    },
    insertBefore(parent, node, next) {
      search(parent);
      adapter.insertBefore(parent, node, next);
    },
    insertTextBefore(parent, text, next) {
      search(parent);
      adapter.insertTextBefore(parent, text, next);
    },
    detachNode(node) {
      search(node.parent);
      adapter.detachNode(node);
    },
  };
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
  const document = trees().adapter.createDocument();
  let deepestStack = 0;
  const treeAdapter = boundedAdapter(document, (element) => {
    deepestStack = Math.max(deepestStack, parser.openElements.stackTop);
    if (parser.formElement && FORM_CONTROLS.has(element.name)) formsAtParsing.set(element, parser.formElement);
  });
  const parser: Parser<Tree> = new (parse5().Parser)({ treeAdapter, scriptingEnabled: false });
  try {
    buildTree(parser, typeof html === 'string' ? Buffer.from(html) : html, xml);
  } catch (error) {
    if (!(error instanceof TreeIsFull)) throw error;
    cutDocuments.add(document);
  }
  if (deepestStack > SHALLOW_STACK) limitDepth(document, document, 0);
  return document;
}

/** Whether a limit cut the tree: it holds only the page's beginning, or its deepest elements lost their children. */
export const isCutShort = (document: Document): boolean => cutDocuments.has(document);

/** The form that was open when a control was parsed. After `<table><form>`, that form is not the control's ancestor. */
export const formAtParsing = (control: Element): Element | undefined => formsAtParsing.get(control);

export const queryDocument = (document: Document): CheerioAPI =>
  cheerio().load(document, { xml: { xmlMode: false, encodeEntities: 'utf8' } });

export const loadDom = (html: string): CheerioAPI => queryDocument(parseDocument(html));

export const isElement = (node: ChildNode): node is Element => (node as Partial<Element>).attribs !== undefined;

/** The characters of a text node. Returns undefined for any other node. */
export const textOfNode = (node: ChildNode): string | undefined => (node.nodeType === 3 ? node.data : undefined);
