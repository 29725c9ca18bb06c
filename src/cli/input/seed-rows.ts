// Lines to rows of cells. Each row is parsed by itself, so a stray quote cannot swallow the rows below it.
import { type Options, parse } from 'csv-parse/sync';

/** The most lines that one row may span. */
export const MAX_ROW_LINES = 1000;

export interface SeedRow {
  cells: string[];
  /** The index of the line after it. */
  next: number;
}

/** Blank, only separators, or a comment. `#` before a separator or a number is a cell. */
export const isFiller = (line: string): boolean =>
  /^(?:(?:[\s\u200b-\u200d\u2060,;|]|"")*$|\s*#(?!\d*[,;|\t])|\s*\/\/\s)/.test(line);

/** A line of a list, without its `# remark` and the blanks around it. */
export const withoutRemark = (line: string): string => line.trim().split(/\s#/, 1)[0]!.trim();

const hasOddQuotes = (line: string): boolean => line.split('"').length % 2 === 0;

/** Returns undefined unless the text is exactly one valid row. */
function cellsOf(text: string, options: Options): string[] | undefined {
  try {
    const rows = parse(text, { bom: true, record_delimiter: '\n', ...options });
    return rows.length === 1 ? rows[0] : undefined;
  } catch {
    return undefined;
  }
}

/** The row that starts at `lines[index]`. A quote that does not open or close a cell is an ordinary character. */
export function rowAt(lines: readonly string[], index: number, delimiter: string): SeedRow {
  const line = lines[index]!;
  // Spaces may stand before a quoted cell, but trimming would also take an empty cell's tab.
  const options = { delimiter, trim: delimiter !== '\t' };
  if (hasOddQuotes(line)) {
    const below = lines.slice(index + 1, index + MAX_ROW_LINES);
    const next = index + 2 + below.findIndex(hasOddQuotes);
    const cells = cellsOf(lines.slice(index, next).join('\n'), options);
    if (cells) return { cells, next };
  }
  const quoted = line.includes('"') ? cellsOf(line, { ...options, relax_quotes: true }) : undefined;
  return { cells: quoted ?? line.split(delimiter), next: index + 1 };
}
