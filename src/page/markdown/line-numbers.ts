// Highlighters number the lines of code in several ways, and none of those numbers is part of the code.
import { NO_ATTRIBUTES } from '../html/start-tag.js';
import { isBlock } from '../html/tags.js';
import { type Box, childrenNamed, findBoxes, isBox, lengthOf, newBox, textOf } from './box.js';

const GUTTER = /line-?_?(?:no|num)|gutter|\blnt?\b|user-select: ?none/i;
/** Inside code, these are the names of a number that the program holds. */
const GUTTER_CELL = /\b(?:nums?|numbers)\b/i;
const COUNTS_LINES = /^\s*1\s+2(?:\s[\d\s]*)?$/;

/** Whether a box holds nothing but line numbers, and says so. */
const isGutter = (box: Box, names = GUTTER): boolean =>
  names.test(`${box.attribs.class ?? ''} ${box.attribs.style ?? ''}`) && /^[\d\s:|.]*$/.test(textOf(box));

/** Line numbers stand among the lines of the code, or in a block of their own beside it. A table's are taken later. */
export function isLineNumbers(box: Box, inCode: boolean): boolean {
  if (box.name === 'td' || !(inCode || box.hasReference)) return false;
  return isGutter(box) && (inCode || COUNTS_LINES.test(textOf(box)));
}

/** A highlighter's table has the line numbers in one column and the code in the other. */
export function withoutGutter(table: Box): Box {
  const rows = childrenNamed(table, 'tbody').flatMap((body) => childrenNamed(body, 'tr'));
  const cells = rows.map((row) => childrenNamed(row, 'td', 'th'));
  const isCode = (cell: Box): boolean =>
    /code/.test(cell.attribs.class ?? '') || findBoxes(cell, ({ name }) => name === 'pre').length > 0;
  const isNumbered = ([numbers, code, third]: Box[]): boolean =>
    code !== undefined &&
    third === undefined &&
    (isGutter(numbers!) ||
      lengthOf(numbers!) === 0 ||
      isGutter(numbers!, GUTTER_CELL) ||
      COUNTS_LINES.test(textOf(numbers!))) &&
    isCode(code);
  if (cells.length === 0 || !cells.every(isNumbered)) return table;
  const code = cells.map(([, cell]) => newBox('div', NO_ATTRIBUTES, cell!.children));
  return newBox(code.length === 1 && code[0]!.hasStructure ? 'div' : 'pre', table.attribs, code);
}

/** Inside code, a bare number and one block beside it are a numbered line, whatever they are named. */
export function withoutNumber(line: Box['children']): Box['children'] {
  const [number, code] = line;
  if (line.length !== 2 || !isBox(number!) || !isBox(code!)) return line;
  return !isBlock(number.name) && isBlock(code.name) && code.name !== 'br' && /^\d+$/.test(textOf(number))
    ? [code]
    : line;
}
