// An Excel workbook as HTML, by read-excel-file: a heading and a table for each sheet. A formula gives its saved value.
import readWorkbook from 'read-excel-file/universal';
import { type OfficeFile, escapeHtml } from './office-file.js';

/** The library fills in the whole rectangle up to the farthest cell, which a tiny file can make vast. */
const MAX_CELLS = 10_000_000;
/** The address of a cell that has content. */
const FILLED_CELL = /<(?:\w+:)?c\s(?:[^<>]*\s)?r=["']([A-Z]+)(\d+)["'][^<>]*(?<!\/)>(?!<\/)/g;

function cellsSpannedBy(sheet: string): number {
  let [columns, rows] = [0, 0];
  for (const [, letters, row] of sheet.matchAll(FILLED_CELL)) {
    columns = Math.max(
      columns,
      letters!.split('').reduce((sum, letter) => sum * 26 + letter.charCodeAt(0) - 64, 0),
    );
    rows = Math.max(rows, Number(row));
  }
  return columns * rows;
}

function textOf(value: unknown): string {
  if (value instanceof Date) {
    // A time of day is stored as a moment on the day before Excel's calendar begins.
    const rounded = new Date(Math.round(value.getTime() / 1000) * 1000).toJSON() ?? '';
    return rounded.replace(/^1899-12-3\dT|(?:T00:00:00)?\.000Z$/g, '').replace('T', ' ');
  }
  // Excel shows 15 digits, which hides the error of binary fractions.
  if (typeof value === 'number') return String(Number(value.toPrecision(15)));
  return String((value as string | boolean | null) ?? '');
}

/** Rows and columns that are empty throughout are left out. The first row is taken for the header. */
function tableOf(data: unknown[][]): string {
  const rows = data.filter((row) => row.some((value) => value !== null));
  const columns = [...(rows[0] ?? []).keys()].filter((column) => rows.some((row) => row[column] !== null));
  const lines = rows.map((row, n) => {
    const cells = columns.map((column) => escapeHtml(textOf(row[column])).replaceAll('\n', '<br>'));
    return `<tr>${cells.map((cell) => (n === 0 ? '<th>' : '<td>') + cell).join('')}`;
  });
  return `<table>${lines.join('')}</table>`;
}

export async function htmlOf(file: OfficeFile, mainPart: string): Promise<string> {
  const parts = file.targets(mainPart, 'worksheet');
  if (parts.reduce((sum, part) => sum + cellsSpannedBy(file.source(part)), 0) > MAX_CELLS)
    throw new Error(`its sheets span more than ${MAX_CELLS / 1e6} million cells`);
  const sheets = await readWorkbook(new Uint8Array(file.uncompressed()).buffer);
  const tables = sheets.map(({ sheet, data }) =>
    data.length > 0 ? `<h2>${escapeHtml(sheet)}</h2>${tableOf(data)}` : '',
  );
  const links = parts.flatMap((part) => file.targets(part, 'hyperlink'));
  return tables.join('') + links.map((href) => `<a href="${escapeHtml(href)}"></a>`).join('');
}
