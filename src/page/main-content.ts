// Which part of a page is its content, and which parts of that are only the site's furniture.
import { isElement, textOfNode, type Document, type Element, type ParentNode } from './dom.js';

const NEVER_CONTENT = new Set(
  `head title script style template nav dialog select input textarea iframe object embed svg canvas audio video map noembed
  noframes datalist`.split(/\s+/),
);
const FURNITURE_ROLE =
  /^(?:navigation|banner|contentinfo|complementary|search|menu|menubar|toolbar|dialog|alertdialog)$/;
/** A whole class or id, such as `navbar`, `site-footer` or `mainMenu`. */
const FURNITURE_NAME =
  /^(?:(?:site|page|main|top|bottom|sub|global|primary|left|right)[-_]?)?(?:nav(?:igation|bar|header|footer|menu)?|menu(?:bar)?|searchmenu|footer|sidebar|breadcrumbs?|pagination|pager|skip[-_]?(?:link|nav|to[\w-]*)|cookie[-_]?(?:banner|notice|consent|bar))$/i;
const MASTHEAD_NAME = /^(?:(?:site|top|global)[-_]?)?(?:header|masthead|logo|tagline)$/i;
const CONTENT_NAME = /^(?:main|content|main[-_]?content|page[-_]?content)$/i;
/** Names mean something on these only: `<span class="menu">` and `<section id="navigation">` are about such things. */
const CONTAINERS = new Set(['div', 'ul', 'ol', 'table', 'td', 'p', 'a', 'img', 'form', 'center']);

export function* descendants(
  parent: ParentNode,
  enter: (element: Element) => boolean = () => true,
): Generator<Element> {
  const pending = parent.children.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!isElement(node) || !enter(node)) continue;
    yield node;
    for (let index = node.children.length - 1; index >= 0; index--) pending.push(node.children[index]!);
  }
}

const isShown = ({ name, attribs }: Element): boolean =>
  !NEVER_CONTENT.has(name) &&
  (attribs.hidden === undefined || attribs.hidden === 'until-found' || attribs.role === 'tabpanel');

const hasName = ({ attribs }: Element, pattern: RegExp): boolean =>
  pattern.test(attribs.id ?? '') || (attribs.class?.split(/\s+/).some((name) => pattern.test(name)) ?? false);

interface Measure {
  text: number;
  linkText: number;
  hasTitle: boolean;
}

function measure(element: Element, measures: Map<Element, Measure>): Measure {
  const total = { text: 0, linkText: 0, hasTitle: element.name === 'h1' };
  for (const child of element.children) {
    if (!isElement(child)) total.text += textOfNode(child)?.trim().length ?? 0;
    else if (isShown(child)) {
      const part = measure(child, measures);
      total.text += part.text;
      total.linkText += part.linkText;
      total.hasTitle ||= part.hasTitle;
    }
  }
  if (element.name === 'a' && element.attribs.href !== undefined) total.linkText = total.text;
  measures.set(element, total);
  return total;
}

export class MainContent {
  readonly root: Element;
  /** Only the shown elements, in the page's order. */
  private readonly elements: Element[];
  private readonly measures = new Map<Element, Measure>();

  constructor(document: Document) {
    this.elements = [...descendants(document, isShown)];
    const html = this.elements[0] ?? document.children.find(isElement)!;
    measure(html, this.measures);
    this.root = this.findRoot(this.elements.find(({ name }) => name === 'body') ?? html);
  }

  /** Whether an element below the root, with all that it holds, is left out. */
  omits(element: Element): boolean {
    const { name, attribs } = element;
    const size = this.measures.get(element);
    if (!size || FURNITURE_ROLE.test(attribs.role ?? '')) return true;
    if (name === 'button') return !/^h\d$/.test((element.parent as Element).name);
    if (name === 'footer') return !isInside(element, ['blockquote', 'figure']);
    const inBody = this.root.name === 'body';
    // Inside an article an aside is a note; beside one it is a sidebar.
    if (name === 'aside')
      return (inBody && !isInside(element, ['article', 'section'])) || size.linkText * 2 > size.text;
    if (name === 'header') return inBody && !isInside(element, ['article', 'section']) && !this.holdsTitle(element);
    if (!CONTAINERS.has(name) || this.holdsMostProse(element) || this.holdsTitle(element)) return false;
    if (hasName(element, FURNITURE_NAME)) return inBody || size.linkText * 2 > size.text;
    return inBody && hasName(element, MASTHEAD_NAME);
  }

  private findRoot(body: Element): Element {
    const filled = this.elements.filter((element) => this.measures.get(element)!.text > 0);
    const largest = (elements: Element[]): Element | undefined =>
      elements.toSorted((a, b) => this.measures.get(b)!.text - this.measures.get(a)!.text)[0];
    const main = largest(filled.filter(({ name, attribs }) => name === 'main' || attribs.role === 'main'));
    if (main) return main;
    const whole = this.measures.get(body);
    const isAll = (element: Element): boolean => {
      const part = this.measures.get(element)!;
      return proseOf(part) > 0.7 * proseOf(whole!) && part.hasTitle === whole!.hasTitle;
    };
    const articles = filled.filter(({ name }) => name === 'article');
    if (articles.length === 1 && isAll(articles[0]!)) return articles[0]!;
    return (
      filled.findLast((element) => CONTAINERS.has(element.name) && hasName(element, CONTENT_NAME) && isAll(element)) ??
      body
    );
  }

  /** A wrapper around the whole page may well be called `sidebar` or `menu`, after what stands beside it. */
  private holdsMostProse(element: Element): boolean {
    const prose = proseOf(this.measures.get(element)!);
    return prose > 200 && prose * 2 > proseOf(this.measures.get(this.root)!);
  }

  /** It has an `h1` that is more than a link to the home page. */
  private holdsTitle(element: Element): boolean {
    if (!this.measures.get(element)!.hasTitle) return false;
    this.title ??=
      this.elements.findLast((heading) => heading.name === 'h1' && proseOf(this.measures.get(heading)!) > 0) ?? null;
    for (let node: ParentNode | null = this.title; node; node = node.parent) if (node === element) return true;
    return false;
  }

  private title: Element | null | undefined;
}

const proseOf = ({ text, linkText }: Measure): number => text - linkText;

function isInside(element: Element, names: string[]): boolean {
  for (let node = element.parent; node; node = node.parent)
    if ('name' in node && names.includes(node.name)) return true;
  return false;
}
