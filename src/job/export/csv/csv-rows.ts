// Scraped rows as CSV. The columns are known only after the last row, and a running job may change before it could be
// read again. So the job is read once, and its rows wait in a temporary file.
import { closeSync, readSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DraglineError, fileProblem, usageError } from '../../../base/errors.js';
import { openNameless } from '../../../base/line-sorter.js';
import { counted, formatCount } from '../../../base/units.js';
import { isPlainObject } from '../../../options/values.js';
import { CsvWriter } from '../../csv-writer.js';
import { type Row, Rows } from '../../rows.js';
import type { Exported, Output } from '../format.js';
import type { PageRecord } from '../../../record.js';

/** Excel's limit. */
const MAX_COLUMNS = 16_384;

/** Numbers the keys of the rows in the order first met. A nested key is joined to its parent's with a dot. */
class Columns {
  private readonly numbers = new Map<string, number>();
  private readonly filled = new Set<number>();
  private readonly parents = new Set<string>();

  /** The row's page, and then its values by column number. */
  cellsOf({ pageUrl, ...fields }: Row): unknown[] {
    const cells: unknown[] = [pageUrl];
    this.fill(cells, fields, '');
    return cells;
  }

  /** A key that holds an object in some rows and null in the others needs no column beside those of its parts. */
  get shown(): [name: string, number: number][] {
    const needed = [...this.numbers].filter(([name, number]) => this.filled.has(number) || !this.parents.has(name));
    return [...needed, ['pageUrl', 0]];
  }

  private fill(cells: unknown[], fields: Record<string, unknown>, prefix: string): void {
    for (const [key, value] of Object.entries(fields)) {
      let name = prefix + key;
      if (isPlainObject(value)) {
        this.parents.add(name);
        this.fill(cells, value, `${name}.`);
        continue;
      }
      // A row may have both `"a.b"` and `a: { b }`.
      while (cells[this.numberOf(name)] !== undefined) name += '_';
      cells[this.numberOf(name)] = value;
      if (value !== null) this.filled.add(this.numberOf(name));
    }
  }

  private numberOf(name: string): number {
    if (!this.numbers.has(name)) this.numbers.set(name, this.numbers.size + 1);
    if (this.numbers.size < MAX_COLUMNS) return this.numbers.get(name)!;
    throw usageError(
      `These rows have more than ${formatCount(MAX_COLUMNS)} different keys, too many for a table. Use --format jsonl.`,
    );
  }
}

/** Rows of cells in a temporary file, in parts that are read back one at a time. */
class WaitingRows {
  private fd: number | undefined;
  private readonly partBytes: number[] = [];

  add(rows: unknown[][]): void {
    const part = Buffer.from(JSON.stringify(rows));
    try {
      this.fd ??= openNameless();
      writeFileSync(this.fd, part);
    } catch (cause) {
      const message = `Cannot keep the rows in ${tmpdir()}: ${fileProblem(cause)}. Set TMPDIR to a folder with room to spare.`;
      throw new DraglineError('disk', message, { cause });
    }
    this.partBytes.push(part.length);
  }

  *parts(): Generator<unknown[][]> {
    let position = 0;
    for (const length of this.partBytes) {
      const part = Buffer.allocUnsafe(length);
      position += readSync(this.fd!, part, 0, length, position);
      yield JSON.parse(part.toString()) as unknown[][];
    }
  }

  close(): void {
    if (this.fd !== undefined) closeSync(this.fd);
  }
}

export async function writeRows(records: AsyncIterable<PageRecord[]>, output: Output): Promise<Exported> {
  const rows = new Rows(records);
  const columns = new Columns();
  const csv = new CsvWriter();
  const waiting = new WaitingRows();
  try {
    for await (const batch of rows) waiting.add(batch.map((row) => columns.cellsOf(row)));
    const { shown } = columns;
    const names = shown.map(([name]) => name);
    const write = output.begin();
    await write(csv.header(names, output.isSaved));
    for (const part of waiting.parts()) {
      await write(csv.lines(part.map((cells) => shown.map(([, number]) => cells[number]))));
      // Reads and writes here are synchronous, and a signal must still get its turn.
      await nextTurn();
    }
  } finally {
    waiting.close();
  }
  return {
    what: counted(rows.count, 'row'),
    warnings: [...rows.warnings, ...csv.warnings],
    onlyHeaderLines: rows.count === 0 ? 1 : undefined,
  };
}
