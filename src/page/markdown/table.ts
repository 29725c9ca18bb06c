// HTML tables as GitHub's pipe tables, where they hold data and can be written so.
import { type Box, childrenNamed } from './box.js';
import { finishLines, type InlineWriter } from './inline.js';

const MAX_COLUMNS = 100;

const spanOf = (value: string | undefined): number => Math.max(1, Number.parseInt(value ?? '', 10) || 1);

/**
 * Puts each cell in the first row and column that it spans, and leaves the rest of its span empty. Returns undefined if
 * there are too many columns.
 */
function layOut(rows: Box[][]): (Box | undefined)[][] | undefined {
  const coveredUntilRow: number[] = [];
  const grid = [];
  for (const [index, cells] of rows.entries()) {
    const row: (Box | undefined)[] = [];
    let column = 0;
    for (const cell of cells) {
      while ((coveredUntilRow[column] ?? 0) > index) column++;
      if (column >= MAX_COLUMNS) return undefined;
      row[column] = cell;
      const end = Math.min(column + spanOf(cell.attribs.colspan), MAX_COLUMNS);
      while (column < end) coveredUntilRow[column++] = index + spanOf(cell.attribs.rowspan);
    }
    grid.push(row);
  }
  return grid;
}

/** Returns undefined if the table only lays a page out, or if a cell holds what one line of Markdown cannot. */
export function pipeTable(table: Box, inline: InlineWriter): string | undefined {
  if (table.attribs.role === 'presentation' || table.hasStructure) return undefined;
  const rows = ['thead', 'tbody', 'tfoot']
    .flatMap((name) => childrenNamed(table, name))
    .flatMap((section) => childrenNamed(section, 'tr'))
    .map((row) => childrenNamed(row, 'td', 'th'))
    .filter((cells) => cells.length > 0);
  const grid = layOut(rows);
  const width = grid?.reduce((widest, row) => Math.max(widest, row.length), 0) ?? 0;
  if (!grid || width === 0) return undefined;
  const [first] = rows as [Box[]];
  const hasHeader = first.at(-1)!.name === 'th' || first[0]!.parent!.parent!.name === 'thead';
  if (hasHeader ? rows.length * width === 1 : rows.length === 1 || width === 1) return undefined;

  const cellText = (cell: Box | undefined): string =>
    cell ? finishLines(inline.writeChildren(cell)).filter(Boolean).join('<br>').replaceAll('|', '\\|') : '';
  const line = (row: (Box | undefined)[]): string =>
    `| ${Array.from({ length: width }, (_, column) => cellText(row[column])).join(' | ')} |`;
  const header = hasHeader ? grid.shift()! : [];
  return [line(header), `|${' --- |'.repeat(width)}`, ...grid.map(line)].join('\n');
}
