// Seeds from a list, CSV or TSV, streamed. Below any title and header, each row gives seeds or is reported by its line
// number: only blank rows, comments and repeats of the header pass in silence.
import { constants, createReadStream, openSync, statSync } from 'node:fs';
import { Socket } from 'node:net';
import { type Readable, addAbortSignal } from 'node:stream';
import { DraglineError, fileProblem, usageError } from '../../errors.js';
import { parseSeed } from '../../policy/seed.js';
import { layoutOf, type Layout, type Table } from './seed-layout.js';
import { linesOf, MAX_LINE_LENGTH } from './seed-lines.js';
import { isFiller, MAX_CELL_LINES, rowAt } from './seed-rows.js';

/** Lines wait for a quoted cell to close, but not beyond this much text. */
const MAX_HELD_LENGTH = 16 * 1024 * 1024;

type OnBadLine = (line: number, problem: string) => void;

/** Batches of texts that `parseSeed` accepts. `path` is `-` for standard input. `signal` closes a source that is silent. */
export async function* readSeedFile(path: string, onBadLine: OnBadLine, signal?: AbortSignal): AsyncIterable<string[]> {
  const reader = new SeedReader(onBadLine);
  for await (const lines of fileLines(path, signal)) {
    const seeds = reader.read(lines);
    if (seeds.length > 0) yield seeds;
  }
  const seeds = reader.end();
  if (seeds.length > 0) yield seeds;
}

/** A read of a pipe as a file would block one of libuv's threads, and the process could not end until it returned. */
function sourceAt(path: string): Readable {
  if (path === '-') return process.stdin;
  if (!statSync(path).isFIFO()) return createReadStream(path);
  return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
}

async function* fileLines(path: string, signal: AbortSignal | undefined): AsyncIterable<string[]> {
  const name = path === '-' ? 'standard input' : path;
  let source: Readable | undefined;
  try {
    source = sourceAt(path);
    if (signal) addAbortSignal(signal, source);
    yield* linesOf(source, name);
  } catch (error) {
    if (error instanceof DraglineError) throw error;
    throw usageError(`Cannot read seeds from ${name}: ${fileProblem(error)}. Give --seeds a list or CSV of URLs.`);
  } finally {
    source?.destroy();
  }
}

class SeedReader {
  readonly #onBadLine: OnBadLine;
  #layout: Layout | undefined;
  #held: string[] = [];
  #heldLength = 0;
  /** The number of the first line held. */
  #lineNumber = 1;

  constructor(onBadLine: OnBadLine) {
    this.#onBadLine = onBadLine;
  }

  read(lines: string[]): string[] {
    this.#held = this.#held.concat(lines);
    this.#heldLength += lengthOf(lines);
    if (this.#heldLength > MAX_HELD_LENGTH) return this.#take(Math.ceil(this.#held.length / 2));
    return this.#held.length < 2 * MAX_CELL_LINES ? [] : this.#take(this.#held.length - MAX_CELL_LINES);
  }

  end(): string[] {
    return this.#take(this.#held.length);
  }

  /** The seeds of the rows that start within the first `lineCount` lines held. */
  #take(lineCount: number): string[] {
    const lines = this.#held;
    const seeds: string[] = [];
    let index = this.#layout ? 0 : (this.#layout = layoutOf(lines)).start;
    const { table } = this.#layout;
    while (index < lineCount) {
      const line = lines[index]!;
      const number = this.#lineNumber + index;
      if (isFiller(line)) {
        index++;
      } else if (line.length >= MAX_LINE_LENGTH) {
        this.#onBadLine(number, 'the line is longer than 1 MB');
        index++;
      } else {
        const row = table && rowAt(lines, index, table.separator);
        for (const text of row ? textsInRow(row.cells, table) : textsInLine(line)) {
          const seed = parseSeed(text);
          if ('problem' in seed) this.#onBadLine(number, table && !text ? emptyCell(table) : seed.problem);
          else seeds.push(text);
        }
        index = row?.next ?? index + 1;
      }
    }
    this.#held = lines.slice(index);
    this.#heldLength = lengthOf(this.#held);
    this.#lineNumber += index;
    return seeds;
  }
}

const emptyCell = ({ column }: Table): string => `there is no URL in column ${column + 1}`;

const lengthOf = (lines: string[]): number => lines.reduce((sum, line) => sum + line.length, 0);

/** A line of a list may end in a remark, or hold several URLs. */
function textsInLine(line: string): string[] {
  if (!/[\s,;|"]/.test(line)) return [line];
  const text = line.trim().split(/\s#/, 1)[0]!.trim();
  const quoted = /^"((?:[^"]|"")*)"[,;]?$/.exec(text.length < 10_000 ? text : '')?.[1];
  if (quoted !== undefined) return [quoted.replaceAll('""', '"')];
  // In a query, a URL after a comma is a parameter's value.
  const between = text.includes('?') ? /[,;|]?\s(?=https?:\/\/)|[,;]\s|\t/i : /[\s,;|](?=https?:\/\/)|[,;]\s|\t/i;
  const parts = text.split(between).flatMap((part) => part.trim().replace(/[,;]$/, '') || []);
  const urls = parts.filter((part) => part.includes('://') || !('problem' in parseSeed(part)));
  return urls.length > 0 ? urls : [text];
}

function textsInRow(cells: string[], { separator, column, header }: Table): string[] {
  let cell = cells[column] ?? '';
  if (header && cell === header[column] && cell !== '') return [];
  if (header && cells.length !== header.length) {
    // A separator that should have been quoted has moved the URL, or cut it.
    const rest = cells.slice(column);
    const isCut = column === header.length - 1 && rest.every((part) => /^\S+$/.test(part));
    if ('problem' in parseSeed(cell)) cell = cells.find((other) => /^\s*https?:\/\//i.test(other)) ?? cell;
    else if (isCut && separator !== '\t' && /\w\/|\?/.test(cell)) cell = rest.join(separator);
  }
  const texts = cell.includes('\n') ? cell.split('\n').filter((text) => text.trim() !== '') : [];
  return texts.length > 0 ? texts : [cell.trim()];
}
