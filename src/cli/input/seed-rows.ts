// Lines to rows of cells, by RFC 4180. A quote that is never closed is only a character: it cannot swallow the rows
// below it, as it does in a parser that reads a stream and cannot go back.

/** The most lines that one quoted cell may span. */
export const MAX_CELL_LINES = 1000;

export interface Row {
  cells: string[];
  /** The index of the line after it. */
  next: number;
}

/** Blank, only separators, or a comment. `#` before a separator or a number is a cell. */
export const isFiller = (line: string): boolean =>
  /^(?:(?:[\s\u200b-\u200d\u2060,;|]|"")*$|\s*#(?!\d*[,;|\t])|\s*\/\/\s)/.test(line);

export function rowAt(lines: readonly string[], index: number, separator: string): Row {
  let line = lines[index]!;
  if (!line.includes('"')) return { cells: line.split(separator), next: index + 1 };
  const cells: string[] = [];
  for (let at = 0; at <= line.length; at++) {
    const start = skipSpaces(line, at);
    const quoted = line[start] === '"' ? quotedCell(lines, index, start + 1, separator) : undefined;
    if (quoted) {
      cells.push(quoted.text);
      ({ index, at } = quoted);
      line = lines[index]!;
    } else {
      const found = line.indexOf(separator, at);
      const end = found < 0 ? line.length : found;
      cells.push(line.slice(at, end));
      at = end;
    }
  }
  return { cells, next: index + 1 };
}

/** The cell whose text starts at `from`, and the place of the separator or line end after it. */
function quotedCell(
  lines: readonly string[],
  first: number,
  from: number,
  separator: string,
): { text: string; index: number; at: number } | undefined {
  let text = '';
  for (let index = first; index < Math.min(lines.length, first + MAX_CELL_LINES); index++, from = 0) {
    const line = lines[index]!;
    for (let quote = line.indexOf('"', from); quote >= 0; quote = line.indexOf('"', from)) {
      text += line.slice(from, quote);
      if (line[quote + 1] === '"') {
        text += '"';
        from = quote + 2;
        continue;
      }
      const at = skipSpaces(line, quote + 1);
      return at === line.length || line[at] === separator ? { text, index, at } : undefined;
    }
    text += `${line.slice(from)}\n`;
  }
  return undefined;
}

function skipSpaces(line: string, at: number): number {
  while (line[at] === ' ') at++;
  return at;
}
