// Seeds from a list, CSV or TSV, streamed. Below any title and header, each row gives seeds or is reported by its line
// number: only blank rows, comments and repeats of the header pass in silence.
import { parseSeed } from '../../policy/seed.js';
import { type Layout, type SeedTable, layoutOf } from './seed-layout.js';
import { MAX_LINE_LENGTH, linesOf } from './seed-lines.js';
import { MAX_ROW_LINES, isFiller, rowAt, withoutRemark } from './seed-rows.js';

/** Lines wait for a quoted cell to close, but not beyond this much text. */
const MAX_HELD_LENGTH = 16 * 1024 * 1024;

type OnBadLine = (line: number, problem: string) => void;

/** Batches of texts that `parseSeed` accepts. `path` is `-` for standard input. `signal` closes a silent pipe. */
export async function* readSeedFile(path: string, onBadLine: OnBadLine, signal?: AbortSignal): AsyncIterable<string[]> {
  let layout: Layout | undefined;
  let held: string[] = [];
  let linesAbove = 0;

  /** Takes the rows that start within the first `lineCount` lines held, and gives their seeds. */
  function take(lineCount: number): string[] {
    let index = layout ? 0 : (layout = layoutOf(held, /\.[ct]sv$/i.test(path))).start;
    const { table } = layout;
    const seeds: string[] = [];
    while (index < lineCount) {
      const line = held[index++]!;
      const number = linesAbove + index;
      if (line.length >= MAX_LINE_LENGTH) onBadLine(number, 'the line is longer than 1 MB');
      else if (!isFiller(line)) {
        const row = table && rowAt(held, index - 1, table.delimiter);
        if (row) index = row.next;
        for (const text of row ? textsInRow(row.cells, table) : textsInLine(line)) {
          const problem = problemWith(text, table);
          if (problem) onBadLine(number, problem);
          else seeds.push(text);
        }
      }
    }
    held = held.slice(index);
    linesAbove += index;
    return seeds;
  }

  for await (const lines of linesOf(path, signal)) {
    held = held.concat(lines);
    if (held.length >= 2 * MAX_ROW_LINES) yield take(held.length - MAX_ROW_LINES);
    else if (held.reduce((sum, line) => sum + line.length, 0) > MAX_HELD_LENGTH) yield take(held.length / 2);
  }
  yield take(held.length);
}

function problemWith(text: string, table: SeedTable | undefined): string | undefined {
  if (table && text === '') return `there is no URL in column ${table.column + 1}`;
  if (text.includes('\ufffd')) return 'it has a character that could not be read. Save the file as UTF-8';
  const seed = parseSeed(text);
  return 'problem' in seed ? seed.problem : undefined;
}

const isSeed = (text: string): boolean => !('problem' in parseSeed(text));

/** A line of a list is one URL, whatever punctuation it holds. Only white space sets off a remark or a further URL. */
function textsInLine(line: string): string[] {
  if (!/[\s"]/.test(line)) return [line];
  const text = withoutRemark(line);
  if (text.startsWith('"')) return [rowAt([text.replace(/[,;]$/, '')], 0, '\t').cells[0]!];
  if (text.includes('\t')) return text.split('\t').filter((cell, n) => n === 0 || isSeed(cell));
  const parts = text.split(/[,;|]?\s(?=https?:\/\/)|[,;]\s/i).flatMap((part) => part.trim() || []);
  return parts.every((part) => part.includes('://') || isSeed(part)) ? parts : [text];
}

function textsInRow(cells: string[], { delimiter, column, header }: SeedTable): string[] {
  let cell = cells[column]?.trim() ?? '';
  if (cell !== '' && cell === header?.[column]?.trim()) return [];
  if (header && cells.length !== header.length) {
    // A delimiter that should have been quoted has moved the URL, or cut it.
    const rest = cells.slice(column);
    const isCut = column === header.length - 1 && rest.every((part) => /^\S+$/.test(part));
    if (!isSeed(cell)) cell = cells.find((other) => /^\s*https?:\/\//i.test(other)) ?? cell;
    else if (isCut && delimiter !== '\t' && /\w\/|\?/.test(cell)) cell = rest.join(delimiter);
  }
  return cell.includes('\n') ? cell.split('\n').filter((text) => text.trim() !== '') : [cell];
}
