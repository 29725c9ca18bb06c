// The elements and texts of a page's tree. They are domhandler's, so Cheerio can use them, but they are quicker to make, and
// an element's `attribs` are read from the page only when something asks for them.
import type { AnyNode, Element as DomElement, Text } from 'domhandler';
import type { Token, html } from 'parse5';
import { lazy } from '../../base/lazy.js';
import { CommonAttributes, NO_ATTRIBUTES, type StartTag } from './start-tag.js';
import { parse5 } from './tree-builder.js';

export interface Element extends DomElement {
  /** As the page has them. They do not follow a change to `attribs`, and an element that Cheerio has made lacks them. */
  common: Readonly<CommonAttributes>;
  /**
   * Of a control: the form that was open when it was parsed. After `<table><form>`, that is not its ancestor. A `WeakMap` for
   * this would keep the whole tree alive until a full collection.
   */
  formAtParsing?: Element | undefined;
}

const domhandler = lazy<typeof import('domhandler')>('domhandler');

/** Like `Object.create(null)`, whose objects V8 keeps as hash tables of several times the size. */
class Attributes {
  [name: string]: string;
}
Object.setPrototypeOf(Attributes.prototype, null);
Reflect.deleteProperty(Attributes.prototype, 'constructor');

/** SVG and MathML spell some names in their own way, such as `viewBox` (HTML §13.2.6.1). */
function attributesOf(tag: StartTag | undefined, namespace: string | undefined): Attributes {
  const { foreignContent, html } = parse5();
  const token = { attrs: tag?.allAttributes() ?? [] } as Token.TagToken;
  if (namespace === html.NS.SVG) foreignContent.adjustTokenSVGAttrs(token);
  if (namespace === html.NS.MATHML) foreignContent.adjustTokenMathMLAttrs(token);
  if (namespace !== html.NS.HTML) foreignContent.adjustTokenXMLAttrs(token);
  const attributes = new Attributes();
  for (const { name, value } of token.attrs) attributes[name] = value;
  return attributes;
}

class PageElement {
  parent = null;
  prev = null;
  next = null;
  startIndex = null;
  endIndex = null;
  children = [];
  readonly type: string;
  common: Readonly<CommonAttributes>;
  formAtParsing = undefined;
  readonly #tag: StartTag | undefined;
  #attribs: Attributes | undefined;

  constructor(
    public name: string,
    public namespace: html.NS,
    tag: StartTag | undefined,
  ) {
    this.type = name === 'script' || name === 'style' ? name : 'tag';
    this.common = tag?.common ?? NO_ATTRIBUTES;
    this.#tag = tag;
  }

  get attribs(): Attributes {
    return (this.#attribs ??= attributesOf(this.#tag, this.namespace));
  }

  set attribs(attribs: Attributes) {
    this.#attribs = attribs;
  }
}

class PageText {
  parent = null;
  prev = null;
  next = null;
  startIndex = null;
  endIndex = null;
  readonly type = 'text';
  constructor(public data: string) {}
}

export function inheritFromDomhandler(): void {
  Object.setPrototypeOf(PageElement.prototype, domhandler().Element.prototype);
  Object.setPrototypeOf(PageText.prototype, domhandler().Text.prototype);
}

export const newElement = (name: string, namespace: html.NS, tag: StartTag | undefined): Element =>
  new PageElement(name, namespace, tag) as unknown as Element;

export const newText = (data: string): Text => new PageText(data) as unknown as Text;

/** A tree may also hold nodes that Cheerio has made. Ours are told first, since `instanceof` is quickest. */
export const isElement = (node: AnyNode): node is Element =>
  node instanceof PageElement || (!(node instanceof PageText) && 'attribs' in node);

/** The characters of a text node. Returns undefined for any other node. */
export const textOfNode = (node: AnyNode): string | undefined =>
  node instanceof PageText || node.nodeType === 3 ? (node as Text).data : undefined;

/** A second `html` or `body` tag gives the element those attributes that it lacks. */
export function addAttributes(element: Element, tag: StartTag): void {
  const { attribs } = element;
  for (const { name, value } of tag.allAttributes()) attribs[name] ??= value;
  const common = new CommonAttributes();
  for (const name of Object.keys(common) as (keyof CommonAttributes)[]) common[name] = attribs[name];
  element.common = common;
}
