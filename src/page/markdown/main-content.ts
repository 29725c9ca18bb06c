// Finds a page's main content, and the boilerplate (menus, footers) inside it. When in doubt, text is kept.
import { isElement, textOfNode, type Document, type Element, type ParentNode } from '../html/dom.js';
import { isBlock } from '../html/tags.js';

const NEVER_CONTENT = new Set(
  `head title script style template nav dialog select input textarea iframe embed svg canvas audio video map noembed
  noframes datalist annotation annotation-xml rp`.split(/\s+/),
);
const BOILERPLATE_ROLE =
  /^(?:navigation|banner|contentinfo|complementary|search|menu|menubar|toolbar|(?:alert)?dialog)$/;
const POSITION = '(?:(?:site|page|main|top|bottom|sub|global|primary|left|right|search)[-_]?)?';
const BOILERPLATE = [
  'nav(?:igation|bar|header|footer|menu|links)?',
  'menu(?:bar)?',
  'footer',
  'sidebar',
  'breadcrumbs?',
  'pagination',
  'pager',
  'skip[-_]?(?:link|nav|to[\\w-]*)',
  'cookie[-_]?(?:banner|notice|consent|bar)',
];
/** A whole class or id, such as `navbar`, `site-footer` or `mainMenu`. */
const BOILERPLATE_NAME = new RegExp(`^${POSITION}(?:${BOILERPLATE.join('|')})$`, 'i');
const MASTHEAD_NAME = /^(?:(?:site|top|global)[-_]?)?(?:header|masthead|logo|tagline)$/i;
const CONTENT_NAME = /^(?:main|content|main[-_]?content|page[-_]?content)$/i;
/** Names mean something on these only: `<span class="menu">` and `<section id="navigation">` are about such things. */
const CONTAINERS = new Set(['div', 'ul', 'ol', 'table', 'td', 'p', 'a', 'img', 'form', 'center']);
/** An element with this share of the page's prose is taken for its content. */
const CONTENT_SHARE = 0.7;
const SHORTEST_ARTICLE = 200;

/** What an element holds, not counting what is never shown. */
export interface Measure {
  /** Characters outside links. */
  prose: number;
  linkText: number;
  hasBlock: boolean;
  /** A heading, a table or preformatted text, none of which fits in a cell of a Markdown table. */
  hasStructure: boolean;
}

const isShown = ({ name, attribs }: Element): boolean =>
  !NEVER_CONTENT.has(name) &&
  (attribs.hidden === undefined || attribs.hidden === 'until-found' || attribs.role === 'tabpanel');

const hasName = ({ name, attribs }: Element, pattern: RegExp): boolean =>
  CONTAINERS.has(name) && `${attribs.id ?? ''} ${attribs.class ?? ''}`.split(/\s+/).some((word) => pattern.test(word));

export const isHeading = (name: string): boolean => name.length === 2 && /^h[1-6]$/.test(name);

/** Yields the parent first and the root last. */
export function* ancestorsOf(element: Element): Generator<Element> {
  for (let node: ParentNode | null = element.parent; node && 'attribs' in node; node = node.parent) yield node;
}

function isInside(element: Element, ...names: string[]): boolean {
  for (const { name } of ancestorsOf(element)) if (names.includes(name)) return true;
  return false;
}

export class MainContent {
  readonly root: Element;
  /** Has an entry for each element that is shown, in the page's order. */
  private readonly measures = new Map<Element, Measure>();
  /** The last `h1` that is more than a link to the home page, and all that holds it. */
  private readonly aroundTitle: Set<Element>;

  constructor(document: Document) {
    const html = document.children.find(isElement)!;
    this.measure(html);
    const elements = [...this.measures.keys()];
    const title = elements.findLast((element) => element.name === 'h1' && this.measureOf(element).prose > 0);
    this.aroundTitle = new Set(title && ancestorsOf(title));
    this.root = this.findRoot(elements, elements.find(({ name }) => name === 'body') ?? html);
  }

  /** The element must not be one that is omitted. */
  measureOf(element: Element): Measure {
    return this.measures.get(element)!;
  }

  /** Whether an element below the root, with all that it holds, is left out. */
  omits(element: Element): boolean {
    const { name, attribs } = element;
    const size = this.measures.get(element);
    if (!size || (attribs.role !== undefined && BOILERPLATE_ROLE.test(attribs.role))) return true;
    const inBody = this.root.name === 'body';
    const mostlyLinks = size.linkText > size.prose;
    switch (name) {
      case 'span':
      case 'i':
        return attribs['aria-hidden'] === 'true';
      case 'button':
        return !isHeading((element.parent as Element).name);
      case 'footer':
        return !isInside(element, 'blockquote', 'figure');
      // Inside an article an aside is a note; beside one it is a sidebar.
      case 'aside':
        return mostlyLinks || (inBody && !isInside(element, 'article', 'section'));
      case 'header':
        return inBody && !this.aroundTitle.has(element) && !isInside(element, 'article', 'section');
    }
    if ((attribs.id ?? attribs.class) === undefined || this.aroundTitle.has(element)) return false;
    // A wrapper around the whole page may well be called `sidebar`, and a restaurant's page may have a `menu`.
    if (size.prose > SHORTEST_ARTICLE && size.prose * 2 > this.measureOf(this.root).prose) return false;
    if (hasName(element, BOILERPLATE_NAME)) return inBody || mostlyLinks;
    return inBody && hasName(element, MASTHEAD_NAME) && !isInside(element, 'article', 'section');
  }

  private measure(element: Element): Measure {
    const total: Measure = { prose: 0, linkText: 0, hasBlock: false, hasStructure: false };
    this.measures.set(element, total);
    for (const child of element.children) {
      if (!isElement(child)) total.prose += textOfNode(child)?.trim().length ?? 0;
      else if (isShown(child)) {
        const { name } = child;
        const part = this.measure(child);
        total.prose += part.prose;
        total.linkText += part.linkText;
        total.hasBlock ||= part.hasBlock || (isBlock(name) && name !== 'br');
        total.hasStructure ||= part.hasStructure || name === 'table' || name === 'pre' || isHeading(name);
      }
    }
    if (element.name === 'a' && element.attribs.href !== undefined) {
      total.linkText += total.prose;
      total.prose = 0;
    }
    return total;
  }

  private findRoot(elements: Element[], body: Element): Element {
    const lengthOf = (element: Element): number => this.measureOf(element).prose + this.measureOf(element).linkText;
    const mains = elements.filter(({ name, attribs }) => name === 'main' || attribs.role === 'main');
    const [main] = mains.sort((a, b) => lengthOf(b) - lengthOf(a));
    if (main && lengthOf(main) > 0) return main;

    const isContent = (element: Element): boolean =>
      this.measureOf(element).prose > CONTENT_SHARE * this.measureOf(body).prose &&
      (this.aroundTitle.size === 0 || this.aroundTitle.has(element));
    const [article, another] = elements.filter(({ name }) => name === 'article');
    if (article && !another && isContent(article)) return article;
    return elements.findLast((element) => isContent(element) && hasName(element, CONTENT_NAME)) ?? body;
  }
}
