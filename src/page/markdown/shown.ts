// Copies what a page shows its reader into boxes. That includes what a click or a script would reveal in its place
// (accordions, tabs, streamed parts), and leaves out controls, decoration and the line numbers of code.
import { isElement, textOfNode, type Document, type Element, type ParentNode } from '../html/dom.js';
import { NO_ATTRIBUTES } from '../html/start-tag.js';
import { isBlock } from '../html/tags.js';
import { type Box, attributesWith, isHeading, newBox } from './box.js';
import { formulaOf, textIn } from './formula.js';
import { isLineNumbers, withoutGutter, withoutNumber } from './line-numbers.js';
import { imageSource, mediaLink, zoomedImage } from './media.js';
import { StreamedParts } from './streamed.js';
import { nextElement, tabsOf } from './tabs.js';

const NEVER_SHOWN = new Set(
  'head title script style template select textarea svg canvas map noembed noframes datalist rp rt'.split(' '),
);
const MEDIA = new Set(['iframe', 'embed', 'video', 'audio']);
const DECORATION = new Set(['span', 'i', 'img', 'mjx-math']);
/** MathJax 2 draws each formula beside the script that holds its source. */
const DRAWN_FORMULA = /^MathJax(?:_\w+)?(?: |$)/;
const TOGGLE = /accordion|collaps|faq/i;
/** Streamed parts can be put inside one another without end, and everything that walks the boxes recurses. */
const MAX_DEPTH = 512;

/** What is at the top of a shadow root has no parent element. */
const parentOf = ({ parent }: Element): Partial<Element> => parent as Partial<Element>;

const isClosed = ({ common }: Element): boolean =>
  common.hidden !== undefined ||
  common['x-show'] !== undefined ||
  /(?<!\S)hidden(?!\S)/.test(common.class ?? '') ||
  /display: ?none/.test(common.style ?? '');

const namesWhatFollows = (name: string): boolean =>
  (isHeading(name) && name !== 'h1') || name === 'dt' || name === 'summary';

const isFoldedText = (element: Element): boolean =>
  isBlock(element.name) && (isClosed(element) || element.common['aria-hidden'] === 'true');

/** Without ARIA, only what follows a button tells an accordion from a menu: an answer, or sentences. */
function standsBeforePanel(button: Element, asks: boolean): boolean {
  const panel = nextElement(button);
  if (!panel || !isBlock(panel.name) || panel.name === 'button') return false;
  if (TOGGLE.test(parentOf(button).common?.class ?? '')) return true;
  return isClosed(panel) && (asks || /\p{Sentence_Terminal}/u.test(textIn(panel).trim().slice(-1)));
}

const holdsLink = ({ children }: Element): boolean =>
  children.some((child) => isElement(child) && (child.name === 'a' || holdsLink(child)));

/** The button that opens a part of an accordion is that part's heading. */
function isToggle(button: Element): boolean {
  const { attribs } = button;
  if (isHeading(parentOf(button).name ?? '')) return true;
  if (attribs['aria-haspopup'] !== undefined) return false;
  const asks = /[?？]/.test(textIn(button));
  const isTitle = asks || attribs['aria-controls'] !== undefined || holdsLink(button);
  const opensPanel = attribs['aria-expanded'] !== undefined && isTitle;
  return (
    opensPanel ||
    standsBeforePanel(button, asks) ||
    TOGGLE.test(`${attribs.class ?? ''} ${attribs['data-toggle'] ?? attribs['data-bs-toggle'] ?? ''}`)
  );
}

/** A checkbox stays, since it may be the tick of a task, and so does the e-mail field that marks a sign-up box. */
function isControl(element: Element): boolean {
  if (element.name === 'input') return element.common.type !== 'checkbox' && element.common.type !== 'email';
  return element.name === 'button' && !isToggle(element) && !zoomedImage(element);
}

/** A toggle, or a heading that holds one. Its panel comes next, even if nothing says which that is. */
function isToggleHeading(element: Element): boolean {
  if (element.name === 'button') return isToggle(element);
  return isHeading(element.name) && element.children.some((child) => isElement(child) && child.name === 'button');
}

function isHidden({ name, common }: Element, isPanel: boolean): boolean {
  if (common['aria-hidden'] === 'true' && DECORATION.has(name)) return true;
  if (common.class !== undefined && DRAWN_FORMULA.test(common.class)) return true;
  return common.hidden !== undefined && common.hidden !== 'until-found' && !isPanel;
}

/** An image that has no address is written as its description, which is of use only where it takes the place of words. */
function standsForWords(image: Element): boolean {
  const { name = '' } = parentOf(image);
  if (isHeading(name) || name === 'a' || name === 'td' || name === 'th') return true;
  return [image.prev, image.next].some((node) => node && textOfNode(node)?.trim());
}

/** The content of a `template` that declares a shadow root, which a browser shows without any script. */
function shadowRootIn(element: Element): ParentNode | undefined {
  if (element.name !== 'template' || !/^(?:open|closed)$/i.test(element.attribs.shadowrootmode ?? '')) return undefined;
  const [content] = element.children;
  return content && 'children' in content ? content : undefined;
}

/** A panel as it is once its toggle has been clicked. */
function opened(panel: Box): Box {
  return newBox(
    panel.name,
    attributesWith(panel.attribs, { style: undefined, 'aria-hidden': undefined }),
    panel.children,
  );
}

export class ShownPage {
  private readonly streamed: StreamedParts;
  /** The ids of the panels that the buttons so far can open. */
  private readonly panels = new Set<string>();
  private lastImage: string | undefined;
  /** Nothing has been shown since the last heading below the title, so what is hidden here is folded under it. */
  private isUnderHeading = false;

  constructor(
    document: Document,
    private readonly dropped: ReadonlySet<Element>,
  ) {
    this.streamed = new StreamedParts(document);
  }

  /** Copies an element, even one that is hidden. Returns undefined if it is dropped, or has nothing to show. */
  copy(element: Element, depth = 0, inCode = false): Box | undefined {
    const { name } = element;
    if ((this.dropped.size > 0 && this.dropped.has(element)) || depth > MAX_DEPTH) return undefined;
    const formula = formulaOf(element);
    if (formula)
      return newBox('math', attributesWith({ display: formula.isDisplayed ? 'block' : undefined }), [formula.tex]);
    const shadowRoot = shadowRootIn(element);
    if (shadowRoot) return newBox('span', NO_ATTRIBUTES, this.copyChildren(shadowRoot, depth + 1, inCode));
    if (NEVER_SHOWN.has(name)) return undefined;
    const zoomed = name === 'button' && !isToggle(element) && zoomedImage(element);
    if (zoomed) return this.copy(zoomed, depth + 1);
    if (name === 'img') return this.image(element);
    if (MEDIA.has(name)) {
      const link = mediaLink(element);
      return link && newBox('embed', attributesWith({ href: link.href, alt: link.label }), []);
    }
    const box = newBox(name, element.common, this.copyChildren(element, depth + 1, inCode || name === 'pre'));
    return name === 'table' ? withoutGutter(box) : box;
  }

  private copyChildren(parent: ParentNode, depth: number, inCode: boolean): Box['children'] {
    const nodes = this.streamed.childrenOf(parent);
    const children = Array<Box | string>(nodes.length);
    let count = 0;
    let followsToggle = false;
    /** The panels that have been copied with their tabs. */
    let panels: Element | undefined;
    for (const node of nodes) {
      if (!isElement(node)) {
        const text = textOfNode(node);
        if (text === undefined) continue;
        children[count++] = text;
        if (this.isUnderHeading && text.trim() !== '') this.isUnderHeading = false;
        continue;
      }
      if (node === panels) continue;
      const tabs = node.children.length > 1 && !this.dropped.has(node) && tabsOf(node);
      if (tabs && !this.dropped.has(nextElement(node)!)) {
        children[count++] = this.copyTabs(tabs, depth);
        panels = nextElement(node);
        continue;
      }
      const controls = node.common['aria-controls'];
      if (controls !== undefined) for (const id of controls.split(' ')) this.panels.add(id);
      const isFolded = this.isUnderHeading && isFoldedText(node);
      const isPanel = isFolded || followsToggle || this.isPanel(node);
      followsToggle = isToggleHeading(node);
      const box = isHidden(node, isPanel) || isControl(node) ? undefined : this.copy(node, depth, inCode);
      if (box && !isLineNumbers(box, inCode)) children[count++] = isPanel ? opened(box) : box;
      if (isFolded || namesWhatFollows(node.name)) this.isUnderHeading = true;
    }
    if (count < nodes.length) children.length = count;
    return inCode ? withoutNumber(children) : children;
  }

  private copyTabs(tabs: [tab: Element, panel: Element][], depth: number): Box {
    const parts = tabs.flatMap(([tab, panel]) => {
      const content = this.copy(panel, depth + 1);
      return content ? [newBox('summary', NO_ATTRIBUTES, [textIn(tab)]), opened(content)] : [];
    });
    return newBox('div', NO_ATTRIBUTES, parts);
  }

  private isPanel({ common: { role, id } }: Element): boolean {
    return role === 'tabpanel' || role === 'region' || (this.panels.size > 0 && this.panels.has(id ?? ''));
  }

  /** A lazy image is often followed by a copy for browsers without scripts. */
  private image(element: Element): Box | undefined {
    const src = imageSource(element);
    const isCopy = src === this.lastImage && parentOf(element).name === 'noscript';
    this.lastImage = src;
    return isCopy || (src === undefined && !standsForWords(element))
      ? undefined
      : newBox('img', attributesWith({ src, alt: element.common.alt }), []);
  }
}
