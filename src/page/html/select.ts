// `--select NAME=CSS[@attribute]`: the text, or an attribute, of what a selector matches. With `--each CSS` the fields
// are looked for inside each match of that, and make a row.
import { messageOf, usageError } from '../../base/errors.js';
import { detach } from '../detach.js';
import { type Reading, markTruncated } from '../reading.js';
import { parseUrl } from '../resolve.js';
import { markMatched, nameOfEach, nameOfField } from '../selector-names.js';
import { type Document, type Element, isElement, parseDocument, textOfNode } from './dom.js';
import { findAll } from './query.js';
import { isBlock } from './tags.js';
import { tidyText } from './visible-text.js';

interface Field {
  name: string;
  /** As the user wrote it. */
  selector: string;
  /** Empty for the row's element itself. */
  css: string;
  attribute: string | undefined;
}

/** Nested matches repeat each other's text, so a page could give far more than it holds. */
const MAX_SELECTED_LENGTH = 20_000_000;
const UNSEEN_ELEMENTS = new Set(['script', 'style', 'template', 'iframe', 'noembed', 'noframes']);
const URL_ATTRIBUTE = /^(?:href|src)$/i;

/** Why `css` is no selector. Returns undefined if it is one. */
function faultIn(css: string): string | undefined {
  const trimmed = css.trim();
  if (trimmed === '') return 'it is empty';
  if (/[>+~,]$/.test(trimmed)) return `nothing follows the ${trimmed.at(-1)}`;
  if (/^\.?\/|^\(/.test(trimmed)) return 'XPath is not supported';
  try {
    findAll(parseDocument(''), trimmed);
    return undefined;
  } catch (error) {
    return messageOf(error).trim();
  }
}

/** Throws a usage error that names `flag` if `css` is no selector. */
export function assertSelector(css: string, flag: string): void {
  const fault = faultIn(css);
  if (fault !== undefined)
    throw usageError(`${flag}: "${css}" is not a CSS selector (${fault}). Write one such as .results or a.next.`);
}

function parseField(name: string, selector: string, isInRow: boolean): Field {
  const [suffix = '', attribute] = /(?<!\\)@([^\s@\]"')]*)\s*$/.exec(selector) ?? [];
  const css = selector.slice(0, selector.length - suffix.length).trim();
  const cssFault = css === '' && isInRow ? undefined : faultIn(css);
  if (selector === '' && !isInRow)
    throw usageError(
      `--select ${name} has no selector. Write one after the =, or add --each for it to mean each match.`,
    );
  const fault = cssFault ?? (attribute === '' ? 'no attribute follows the @' : undefined);
  if (fault === undefined) return { name, selector, css, attribute };
  throw usageError(
    `--select ${name}: "${selector}" is not a CSS selector (${fault}). Write NAME=CSS or NAME=CSS@attribute, as in price=.price or next=a.next@href.`,
  );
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

/** The text of an element, as a reader sees it. */
const textOfElement = (element: Element): string => tidyText(rawText(element));

function valueOf(element: Element, attribute: string | undefined): string | undefined {
  if (attribute === undefined) return textOfElement(element);
  return element.attribs[attribute] ?? element.attribs[attribute.toLowerCase()];
}

export class DataSelector {
  private readonly fields: Field[];

  constructor(
    select: Record<string, string>,
    private readonly each: string | undefined,
  ) {
    if (each !== undefined) assertSelector(each, '--each');
    this.fields = Object.entries(select).map(([name, selector]) => parseField(name, selector, each !== undefined));
  }

  addTo(reading: Reading, document: Document, base: string, charset: string): void {
    if (this.each === undefined) return this.addLists(reading, document);
    const elements = findAll(document, this.each);
    if (elements.length > 0) markMatched(reading, nameOfEach(this.each));
    this.addRows(reading, elements, (href) => parseUrl(href, base, charset)?.href ?? href);
  }

  /** Every name gets its values in the page's order. An element without the attribute gives none. */
  private addLists(reading: Reading, document: Document): void {
    const listOf = ({ name, selector, css, attribute }: Field): [string, string[]] => {
      const values: string[] = [];
      let length = 0;
      for (const element of findAll(document, css)) {
        if (length > MAX_SELECTED_LENGTH) {
          markTruncated(reading, 'data');
          break;
        }
        const value = valueOf(element, attribute);
        if (value === undefined) continue;
        values.push(detach(value));
        length += value.length;
      }
      if (values.length > 0) markMatched(reading, nameOfField(name, selector));
      return [name, values];
    };
    reading.data = Object.fromEntries(this.fields.map(listOf));
  }

  private addRows(reading: Reading, elements: Element[], toAbsolute: (href: string) => string): void {
    const rows: Record<string, string | null>[] = [];
    let length = 0;
    for (const element of elements) {
      if (length > MAX_SELECTED_LENGTH) {
        markTruncated(reading, 'data');
        break;
      }
      const cells = this.fields.map((field) => [field.name, cellOf(element, field, toAbsolute)] as const);
      for (const [name, value] of cells) length += name.length + (value?.length ?? 0);
      rows.push(Object.fromEntries(cells));
    }
    for (const { name, selector } of this.fields) {
      if (rows.some((row) => row[name] !== null)) markMatched(reading, nameOfField(name, selector));
    }
    reading.data = rows;
  }
}

/** The value of the first match inside the row's element. With an attribute, that is the first match that has it. */
function cellOf(row: Element, { css, attribute }: Field, toAbsolute: (href: string) => string): string | null {
  for (const element of css === '' ? [row] : findAll(row, css)) {
    const value = valueOf(element, attribute);
    if (value !== undefined) return detach(URL_ATTRIBUTE.test(attribute ?? '') ? toAbsolute(value) : value);
  }
  return null;
}
