// `--select NAME=CSS[@attribute]`: the text, or an attribute, of what a selector matches. With `--each CSS` the fields
// are looked for inside each match of that, and make a row. `--table CSS` makes rows by itself.
import { messageOf, usageError } from '../../base/errors.js';
import { detach } from '../detach.js';
import { realSource } from '../markdown/media.js';
import { type ReadSettings, type Reading, markTruncated } from '../reading.js';
import { parseUrl } from '../resolve.js';
import { markMatched, nameOfEach, nameOfField, nameOfTable } from '../selector-names.js';
import { type Document, type Element, parseDocument } from './dom.js';
import { textOfElement } from './element-text.js';
import { findAll, findFirst } from './query.js';
import { tableRows } from './table-rows.js';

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

function valueOf(element: Element, attribute: string | undefined): string | undefined {
  if (attribute === undefined) return textOfElement(element);
  if (element.name === 'img' && attribute.toLowerCase() === 'src') return realSource(element) ?? element.attribs.src;
  return element.attribs[attribute] ?? element.attribs[attribute.toLowerCase()];
}

export class DataSelector {
  private readonly fields: Field[];
  private readonly each: string | undefined;
  private readonly table: string | undefined;

  constructor({ select = {}, each, table }: ReadSettings) {
    if (each !== undefined) assertSelector(each, '--each');
    if (table !== undefined) assertSelector(table, '--table');
    this.fields = Object.entries(select).map(([name, selector]) => parseField(name, selector, each !== undefined));
    if (table !== undefined && this.fields.length > 0)
      throw usageError(
        "--table takes a row's fields from the table's header, so it cannot go with --select. Leave one out.",
      );
    this.each = each;
    this.table = table;
  }

  addTo(reading: Reading, document: Document, base: string, charset: string): void {
    if (this.table !== undefined) return addTables(reading, document, this.table);
    if (this.each === undefined) return this.addLists(reading, document);
    const toAbsolute = (href: string): string => parseUrl(href, base, charset)?.href ?? href;
    const rows = addRows(reading, rowsIn(findAll(document, this.each), this.fields, toAbsolute));
    if (rows.length > 0) markMatched(reading, nameOfEach(this.each));
    for (const { name, selector } of this.fields) {
      if (rows.some((row) => row[name] !== null)) markMatched(reading, nameOfField(name, selector));
    }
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
}

type Cells = [name: string, value: string | null][];

/** Makes the reading's data of as many rows as the limit allows, and returns those. */
function addRows(reading: Reading, source: Iterable<Cells>): Record<string, string | null>[] {
  const rows = [];
  let length = 0;
  for (const cells of source) {
    if (length > MAX_SELECTED_LENGTH) {
      markTruncated(reading, 'data');
      break;
    }
    for (const [name, value] of cells) length += name.length + (value?.length ?? 0);
    rows.push(Object.fromEntries(cells));
  }
  reading.data = rows;
  return rows;
}

/** A match that is no table stands for the tables inside it. */
function addTables(reading: Reading, document: Document, css: string): void {
  const tables = new Set(
    findAll(document, css).flatMap((match) => (match.name === 'table' ? match : findAll(match, 'table'))),
  );
  function* rows(): Generator<Cells> {
    for (const table of tables) yield* tableRows(table, () => markTruncated(reading, 'data'));
  }
  if (addRows(reading, rows()).length > 0) markMatched(reading, nameOfTable(css));
}

/** A field is the value of the first match inside the row's element. With an attribute, that is the first match that has it. */
function* rowsIn(elements: Element[], fields: Field[], toAbsolute: (href: string) => string): Generator<Cells> {
  for (const row of elements) {
    yield fields.map(({ name, css, attribute }) => {
      const hasValue = (element: Element): boolean =>
        attribute === undefined || valueOf(element, attribute) !== undefined;
      const element = css === '' ? row : findFirst(row, css, hasValue);
      const value = element && valueOf(element, attribute);
      return [
        name,
        value === undefined ? null : detach(URL_ATTRIBUTE.test(attribute ?? '') ? toAbsolute(value) : value),
      ];
    });
  }
}
