// Copies what a page shows its reader into boxes. That includes what a click or a script would reveal in its place
// (accordions, tabs, streamed parts), and leaves out controls, decoration and the line numbers of code.
import { isElement, textOfNode, type Document, type Element } from '../html/dom.js';
import { type Box, childrenNamed, findAll, isHeading, newBox, textOf } from './box.js';
import { formulaOf } from './formula.js';
import { imageSource, mediaLink } from './media.js';
import { StreamedParts } from './streamed.js';

const NEVER_SHOWN = new Set(
  'head title script style template select textarea svg canvas map noembed noframes datalist rp rt'.split(' '),
);
const MEDIA = new Set(['iframe', 'embed', 'video', 'audio']);
const DECORATION = new Set(['span', 'i', 'img', 'mjx-math']);
/** MathJax 2 draws each formula beside the script that holds its source. */
const DRAWN_FORMULA = /^MathJax(?:_\w+)?(?: |$)/;
const GUTTER = /line-?_?(?:no|num)|gutter|\b(?:lnt?|nums?|numbers)\b|user-select: ?none/i;
const TOGGLE = /accordion|collaps|faq/i;
/** Streamed parts can be put inside one another without end, and everything that walks the boxes recurses. */
const MAX_DEPTH = 512;

/** Whether a box holds nothing but line numbers, and says so. */
const isGutter = (box: Box): boolean =>
  GUTTER.test(`${box.attribs.class ?? ''} ${box.attribs.style ?? ''}`) && /^[\d\s:|.]*$/.test(textOf(box));

/** A highlighter's table has the line numbers in one column and the code in the other. */
function withoutGutter(table: Box): Box {
  const rows = childrenNamed(table, 'tbody').flatMap((body) => childrenNamed(body, 'tr'));
  const cells = rows.map((row) => childrenNamed(row, 'td', 'th'));
  const isCode = (cell: Box): boolean =>
    /code/.test(cell.attribs.class ?? '') || findAll(cell, ({ name }) => name === 'pre').length > 0;
  const isNumbered = ([numbers, code, third]: Box[]): boolean =>
    code !== undefined &&
    third === undefined &&
    (isGutter(numbers!) || /^\s*1\s+2\s[\d\s]*$/.test(textOf(numbers!))) &&
    isCode(code);
  if (cells.length === 0 || !cells.every(isNumbered)) return table;
  const code = cells.map(([, cell]) => newBox('div', {}, cell!.children));
  return newBox(code.length === 1 && code[0]!.hasStructure ? 'div' : 'pre', table.attribs, code);
}

/** The button that opens a part of an accordion is that part's heading. */
function isToggle({ attribs, parent }: Element): boolean {
  if (isHeading((parent as Element).name)) return true;
  if (attribs['aria-haspopup'] !== undefined) return false;
  const opensPanel = attribs['aria-expanded'] !== undefined && attribs['aria-controls'] !== undefined;
  return (
    opensPanel || TOGGLE.test(`${attribs.class ?? ''} ${attribs['data-toggle'] ?? attribs['data-bs-toggle'] ?? ''}`)
  );
}

/** A checkbox stays, since it may be the tick of a task. */
function isControl(element: Element): boolean {
  if (element.name === 'input') return element.attribs.type !== 'checkbox';
  return element.name === 'button' && !isToggle(element);
}

export class ShownPage {
  private readonly streamed: StreamedParts;
  /** The ids of the panels that the buttons so far can open. */
  private readonly panels = new Set<string>();
  private lastImage: string | undefined;

  constructor(
    document: Document,
    private readonly dropped: ReadonlySet<Element>,
  ) {
    this.streamed = new StreamedParts(document);
  }

  /** Copies an element, even one that is hidden. Returns undefined if it is dropped, or has nothing to show. */
  copy(element: Element, depth = 0, inCode = false): Box | undefined {
    const { name, attribs } = element;
    if (this.dropped.has(element) || depth > MAX_DEPTH) return undefined;
    const formula = formulaOf(element);
    if (formula) return newBox('math', formula.isDisplayed ? { display: 'block' } : {}, [formula.tex]);
    if (NEVER_SHOWN.has(name)) return undefined;
    if (name === 'img') return this.image(element);
    if (MEDIA.has(name)) {
      const link = mediaLink(element);
      return link && newBox('embed', link, []);
    }
    const box = newBox(name, attribs, this.copyChildren(element, depth + 1, inCode || name === 'pre'));
    return name === 'table' ? withoutGutter(box) : box;
  }

  private copyChildren(parent: Element, depth: number, inCode: boolean): Box['children'] {
    const children: Box['children'] = [];
    for (const node of this.streamed.childrenOf(parent)) {
      if (!isElement(node)) {
        const text = textOfNode(node);
        if (text !== undefined) children.push(text);
        continue;
      }
      for (const id of node.attribs['aria-controls']?.split(' ') ?? []) this.panels.add(id);
      const box = this.isHidden(node) || isControl(node) ? undefined : this.copy(node, depth, inCode);
      if (box && !(inCode && box.name !== 'td' && isGutter(box))) children.push(box);
    }
    return children;
  }

  private isHidden(element: Element): boolean {
    const { name, attribs } = element;
    if (attribs['aria-hidden'] === 'true' && DECORATION.has(name)) return true;
    if (attribs.class !== undefined && DRAWN_FORMULA.test(attribs.class)) return true;
    if (attribs.hidden === undefined || attribs.hidden === 'until-found') return false;
    return !(attribs.role === 'tabpanel' || attribs.role === 'region' || this.panels.has(attribs.id ?? ''));
  }

  /** A lazy image is often followed by a copy for browsers without scripts. */
  private image(element: Element): Box | undefined {
    const src = imageSource(element);
    const isCopy = src === this.lastImage && (element.parent as Element).name === 'noscript';
    this.lastImage = src;
    return isCopy ? undefined : newBox('img', { src, alt: element.attribs.alt }, []);
  }
}
