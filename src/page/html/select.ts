// `--select NAME=CSS[@attribute]`: the text, or an attribute, of each element that a selector matches.
import { messageOf, usageError } from '../../errors.js';
import { detach } from '../detach.js';
import { isElement, loadDom, queryDocument, textOfNode, type Document, type Element } from './dom.js';
import { isBlock } from './tags.js';
import { tidyText } from './visible-text.js';

interface Selection {
  name: string;
  css: string;
  attribute: string | undefined;
}

/** Nested matches repeat each other's text, so a page could give far more than it holds. */
const MAX_SELECTED_LENGTH = 20_000_000;
const UNSEEN_ELEMENTS = new Set(['script', 'style', 'template', 'iframe', 'noembed', 'noframes']);

function parseSelection(name: string, value: string): Selection {
  const [suffix = '', attribute] = /(?<!\\)@([^\s@\]"')]*)\s*$/.exec(value) ?? [];
  const css = value.slice(0, value.length - suffix.length).trim();
  try {
    if (css === '') throw new Error('it is empty');
    if (attribute === '') throw new Error('no attribute follows the @');
    if (/[>+~,]$/.test(css)) throw new Error(`nothing follows the ${css.at(-1)}`);
    loadDom('').root().find(css);
  } catch (error) {
    const cause = messageOf(error).trim();
    throw usageError(
      `--select ${name}: "${value}" is not a CSS selector (${cause}). Write NAME=CSS or NAME=CSS@attribute, as in price=.price or next=a.next@href.`,
    );
  }
  return { name, css, attribute };
}

/** A script or a style that is itself selected gives its source, which is how to get at JSON-LD. */
function rawText(element: Element): string {
  let text = '';
  for (const child of element.children) {
    if (!isElement(child)) text += textOfNode(child) ?? '';
    else if (UNSEEN_ELEMENTS.has(child.name)) continue;
    else text += isBlock(child.name) ? ` ${rawText(child)} ` : rawText(child);
  }
  return text;
}

function valueOf(element: Element, attribute: string | undefined): string | undefined {
  if (attribute === undefined) return tidyText(rawText(element));
  return element.attribs[attribute] ?? element.attribs[attribute.toLowerCase()];
}

export class Selector {
  private readonly selections: Selection[];

  constructor(select: Record<string, string>) {
    this.selections = Object.entries(select).map(([name, value]) => parseSelection(name, value));
  }

  /** Every name, with its values in the page's order. An element without the attribute gives none. */
  select(document: Document): Record<string, string[]> {
    const root = queryDocument(document).root();
    const valuesOf = ({ css, attribute }: Selection): string[] => {
      const values: string[] = [];
      let length = 0;
      for (const element of root.find(css)) {
        const value = valueOf(element, attribute);
        if (value === undefined) continue;
        values.push(detach(value));
        length += value.length;
        if (length > MAX_SELECTED_LENGTH) break;
      }
      return values;
    };
    return Object.fromEntries(this.selections.map((selection) => [selection.name, valuesOf(selection)]));
  }
}
