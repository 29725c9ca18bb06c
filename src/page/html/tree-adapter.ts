// What parse5 builds a tree through: its adapter for domhandler, with leaner nodes and a limit. A few bytes of misnested
// markup can make many elements, so the work of building a tree has to be bounded.
import type { Parser, Token, TreeAdapter, html } from 'parse5';
import type { Htmlparser2TreeAdapterMap as Tree } from 'parse5-htmlparser2-tree-adapter';
import { lazy } from '../../base/lazy.js';
import { type Element, addAttributes, inheritFromDomhandler, newElement, newText } from './element.js';
import type { StartTag } from './start-tag.js';
import { parse5 } from './tree-builder.js';

export type Document = Tree['document'];
export type ParentNode = Tree['parentNode'];
export type ChildNode = Tree['childNode'];

const trees = lazy<typeof import('parse5-htmlparser2-tree-adapter')>('parse5-htmlparser2-tree-adapter');

const MAX_ELEMENTS = 250_000;
/** Moving a node searches its siblings. Passing this many of them costs about as much as making an element. */
const SIBLINGS_PER_ELEMENT = 1000;
const ATTRIBUTES_PER_ELEMENT = 10;
const FORM_CONTROLS = new Set(['input', 'select', 'textarea', 'button']);

export class TreeIsFull extends Error {}

/** For a node that has no siblings yet. */
export function appendChild(parent: ParentNode, node: ChildNode): void {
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

/** One page's parser and tree. It is a class, since V8 inlines no closure that is new for each page. */
export class BoundedAdapter {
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
    appendChild(parent, node);
  }

  insertText(parent: ParentNode, text: string): void {
    const last = parent.children.at(-1);
    if (last?.nodeType === 3) last.data += text;
    else appendChild(parent, newText(text));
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
