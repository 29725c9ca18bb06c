// `--table CSS`: the body rows of a table, keyed by its header. A cell stands in every row and column that it spans.
import { detach } from '../detach.js';
import { type Element, isElement } from './dom.js';
import { textOfElement } from './element-text.js';

/** HTML §4.9.11 allows no wider span. A table is cut here too, or a few bytes could ask for millions of cells. */
const MAX_COLUMNS = 1000;

interface Cell {
  text: string;
  isHeading: boolean;
}

/** A row is short of cells if the page left some out. */
type Cells = (Cell | undefined)[];

const childrenNamed = (parent: Element, ...names: string[]): Element[] =>
  parent.children.filter(isElement).filter(({ name }) => names.includes(name));

/** The rows of a `thead` or `tbody`. No span reaches past its end, and `rowspan=0` reaches to it. */
function* rowsOf(section: Element, onCut: () => void): Generator<Cells> {
  const spans: { cell: Cell; lastRow: number }[] = [];
  for (const [row, tr] of childrenNamed(section, 'tr').entries()) {
    let column = 0;
    for (const element of childrenNamed(tr, 'td', 'th')) {
      while ((spans[column]?.lastRow ?? -1) >= row) column++;
      const cell = { text: detach(textOfElement(element)), isHeading: element.name === 'th' };
      const [rowspan, colspan] = ['rowspan', 'colspan'].map((name) => Number.parseInt(element.attribs[name] ?? '', 10));
      const lastRow = rowspan === 0 ? Infinity : row + (rowspan! > 1 ? rowspan! - 1 : 0);
      const end = column + (colspan! > 1 ? colspan! : 1);
      if (column >= MAX_COLUMNS) onCut();
      for (; column < Math.min(end, MAX_COLUMNS); column++) spans[column] = { cell, lastRow };
    }
    if (column > 0) yield spans.map(({ cell, lastRow }) => (lastRow >= row ? cell : undefined));
  }
}

/** The corner above a column of headings is often an empty `td`. */
const isHeaderRow = (cells: Cells): boolean =>
  cells.some((cell, column) => cell?.isHeading && (column > 0 || cells.length === 1)) &&
  cells.every((cell) => !cell?.text || cell.isHeading);

/** Each column's headings from top to bottom. A name that is taken gets a number, as does a column that has none. */
class ColumnNames {
  readonly names: string[] = [];
  private readonly taken = new Set<string>();

  constructor(private readonly header: Cells[]) {
    this.widenTo(header.at(-1)?.length ?? 0);
  }

  widenTo(width: number): void {
    for (let column = this.names.length; column < width; column++) {
      const headings = [...new Set(this.header.map((cells) => cells[column]))].flatMap((cell) => cell?.text || []);
      const wanted = headings.join(' ') || `column ${column + 1}`;
      let name = wanted;
      for (let n = 2; this.taken.has(name); n++) name = `${wanted} ${n}`;
      this.taken.add(name);
      this.names.push(name);
    }
  }
}

/** The header is the `thead`, or else the rows of headings at the top. A footer, and a header that is repeated, give no row. */
export function* tableRows(table: Element, onCut: () => void): Generator<[name: string, text: string | null][]> {
  const header = childrenNamed(table, 'thead')
    .slice(0, 1)
    .flatMap((section) => [...rowsOf(section, onCut)]);
  const hasThead = header.length > 0;
  const repeats = (cells: Cells): boolean =>
    header.some((row) => cells.every((cell, column) => cell?.text === row[column]?.text));
  let columns: ColumnNames | undefined;
  for (const section of childrenNamed(table, 'tbody')) {
    for (const cells of rowsOf(section, onCut)) {
      if (isHeaderRow(cells) && !columns && !hasThead) header.push(cells);
      else if (!isHeaderRow(cells) || !repeats(cells)) {
        columns ??= new ColumnNames(header);
        columns.widenTo(cells.findLastIndex(Boolean) + 1);
        yield columns.names.map((name, column) => [name, cells[column]?.text ?? null]);
      }
    }
  }
}
