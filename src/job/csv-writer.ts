// RFC 4180, for spreadsheets: no cell is ever taken for a formula, and none is too long to stay in its row.
import { stringify } from 'csv-stringify/sync';
import { counted, formatCount } from '../base/units.js';

/** Excel's limit. It spills the rest of a longer cell into new rows, where it could start a formula. */
const MAX_CELL_LENGTH = 32_767;
/** Without it Excel reads UTF-8 in the system's code page. */
const BYTE_ORDER_MARK = '\ufeff';
/** OWASP's list for CSV injection, with the full-width forms. Some spreadsheets trim a cell first. */
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;
/** It has a sign, but a spreadsheet reads it as the number that it is. */
const PLAIN_NUMBER = /^[+-](?:\d[\d.,]*|\.\d+)(?:e[+-]?\d+)?$/i;
const CONTROL_CODE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;

/** A list of strings has a line for each. */
function textOf(value: unknown): string {
  if (typeof value === 'string') return value;
  const isTexts = Array.isArray(value) && value.every((item) => typeof item === 'string');
  return isTexts ? value.join('\n') : JSON.stringify(value);
}

export class CsvWriter {
  private cutCells = 0;

  /** `isSaved` says that the text goes to a file. A program that reads a pipe would not expect a byte order mark. */
  header(names: readonly string[], isSaved: boolean): string {
    return (isSaved ? BYTE_ORDER_MARK : '') + this.lines([names]);
  }

  lines(rows: readonly (readonly unknown[])[]): string {
    const cells = rows.map((row) => row.map((value) => this.cellOf(value)));
    // A spreadsheet whose list separator is the semicolon would begin a new cell at one that is not quoted.
    return stringify(cells, { record_delimiter: 'windows', quoted_match: /[;\t\r\n]/ });
  }

  get warnings(): string[] {
    if (this.cutCells === 0) return [];
    const cut = `Cut ${counted(this.cutCells, 'cell')} at ${formatCount(MAX_CELL_LENGTH)} characters`;
    return [`${cut}, the most that a spreadsheet takes. --format jsonl cuts nothing.`];
  }

  private cellOf(value: unknown): string | number | undefined {
    if (value === undefined || value === null) return undefined;
    if (typeof value === 'number') return value;
    const text = textOf(value).replace(CONTROL_CODE, '\ufffd');
    const cell = FORMULA.test(text) && !PLAIN_NUMBER.test(text) ? `'${text}` : text;
    if (cell.length <= MAX_CELL_LENGTH) return cell;
    this.cutCells++;
    return `${cell.slice(0, MAX_CELL_LENGTH - 1).replace(/[\ud800-\udbff]$/, '')}…`;
  }
}
