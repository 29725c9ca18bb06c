// Scraped rows as CSV. The columns are known only after the last row, and a running job may change before it could be
// read again. So the job is read once, and its rows wait in a temporary file.
import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DraglineError, fileProblem, usageError } from '../../errors.js';
import { isPlainObject } from '../../options/values.js';
import { counted, formatCount } from '../../units.js';
import { type Row, Rows } from '../rows.js';
import { CsvWriter } from './csv-writer.js';
import type { Exported, Output } from './format.js';

/** Excel's limit. */
const MAX_COLUMNS = 16_384;
const ROWS_PER_PART = 500;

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

function temporaryFileError(cause: unknown): never {
  const message = `Cannot write a temporary file in ${tmpdir()}: ${fileProblem(cause)}. Set TMPDIR to another folder.`;
  throw new DraglineError('disk', message, { cause });
}

/** The file has no name, so nothing is left behind however the process ends. */
async function openTemporaryFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `dragline-rows-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600).catch(temporaryFileError);
  await unlink(path);
  return file;
}

export async function writeRows(records: AsyncIterable<{ json: string }[]>, output: Output): Promise<Exported> {
  const rows = new Rows(records);
  const columns = new Columns();
  const csv = new CsvWriter();
  const waiting = await openTemporaryFile();
  try {
    const partBytes: number[] = [];
    for await (const batch of rows) {
      for (let start = 0; start < batch.length; start += ROWS_PER_PART) {
        const part = Buffer.from(
          JSON.stringify(batch.slice(start, start + ROWS_PER_PART).map((row) => columns.cellsOf(row))),
        );
        await waiting.writeFile(part).catch(temporaryFileError);
        partBytes.push(part.length);
      }
    }

    const { shown } = columns;
    const write = output.begin();
    await write(
      csv.header(
        shown.map(([name]) => name),
        output.isSaved,
      ),
    );
    let position = 0;
    for (const length of partBytes) {
      const { buffer } = await waiting.read(Buffer.allocUnsafe(length), 0, length, position);
      position += length;
      const part = JSON.parse(buffer.toString()) as unknown[][];
      await write(csv.lines(part.map((cells) => shown.map(([, number]) => cells[number]))));
    }
  } finally {
    await waiting.close();
  }
  return { what: counted(rows.count, 'row'), warnings: [...rows.warnings, ...csv.warnings] };
}
