// Whether a seed file is a list or a table, and where its URLs stand, judged from its first lines.
import { bareSeed, parseSeed } from '../../policy/seed.js';
import { isFiller, rowAt } from './seed-rows.js';

export interface Table {
  separator: string;
  column: number;
  /** The header's cells, if there is one. */
  header: string[] | undefined;
}

export interface Layout {
  /** The index of the first line below any title and header. */
  start: number;
  /** None for a list. */
  table?: Table;
}

interface SampleRow {
  index: number;
  next: number;
  cells: string[];
  /** For each cell: 0 if it is no URL, 1 for a bare domain, 2 with a scheme. */
  scores: number[];
}

const SEPARATORS = ['\t', ',', ';', '|'];
const SAMPLE_ROWS = 100;
const SAMPLE_COLUMNS = 200;

/** Names of a URL column, the surest first. */
const COLUMN_NAMES = [
  /^(?:(?:seed|start|page) ?)?(?:url|uri)s?$/,
  /^(?:links?|href|loc|seeds?|(?:web ?)?(?:address(?:es)?|sites?|pages?)|home ?page|domains?|hosts?(?: ?names?)?)$/,
  /(?:\b|^)(?:url|uri|link|website|domain|homepage|page|site)s?\b|urls?$/,
  /^(?:adresse|webseite|lien|enlace|sitio web|site web|indirizzo|endereço|dirección)$/,
];
const SIDE_COLUMN = /\b(?:image|img|logo|icon|favicon|photo|thumbnail|avatar|referr?er|referring|parent|source)/;

/** 0 for a name that says nothing of URLs. */
function nameRank(cell: string): number {
  if (cell.length > 60 || cell.includes('://')) return 0;
  const words = bareSeed(cell)
    .toLowerCase()
    .split(/\P{L}+/u);
  const name = words.join(' ').trim();
  const found = COLUMN_NAMES.findIndex((pattern) => pattern.test(name));
  if (found < 0) return 0;
  return SIDE_COLUMN.test(name) ? 1 : 2 + COLUMN_NAMES.length - found;
}

function urlScore(cell: string): number {
  if ('problem' in parseSeed(cell.trim().split('\n', 1)[0]!)) return 0;
  if (cell.includes('://')) return 2;
  return /^\s*\d+:\d+\s*$/.test(cell) ? 0 : 1;
}

export function layoutOf(lines: readonly string[]): Layout {
  const stated = /^"?sep=(\\t|.)/i.exec(lines[0] ?? '')?.[1]?.replace('\\t', '\t');
  const from = stated ? 1 : 0;
  let best: { layout: Layout; merit: number } | undefined;
  for (const separator of stated ? [stated] : SEPARATORS) {
    const found = asTable(sampleOf(lines, from, separator), separator, stated !== undefined);
    if (found && found.merit > (best?.merit ?? 0)) best = found;
  }
  return best?.layout ?? { start: listStart(sampleOf(lines, from, '\n')) ?? from };
}

function sampleOf(lines: readonly string[], from: number, separator: string): SampleRow[] {
  const rows: SampleRow[] = [];
  for (let index = from; index < lines.length && rows.length < SAMPLE_ROWS;) {
    if (isFiller(lines[index]!)) {
      index++;
      continue;
    }
    const { cells, next } = rowAt(lines, index, separator);
    rows.push({ index, next, cells, scores: cells.slice(0, SAMPLE_COLUMNS).map(urlScore) });
    index = next;
  }
  return rows;
}

/** Below a one-column header. Other words at the top are left to be reported, since they may be a mistyped URL. */
function listStart(rows: SampleRow[]): number | undefined {
  const firstUrl = rows.findIndex(({ cells, scores }) => scores[0] || cells[0]!.includes('://'));
  return rows.slice(0, firstUrl < 0 ? 1 : firstUrl).findLast(({ cells }) => nameRank(cells[0]!) > 0)?.next;
}

const filledCells = ({ cells }: SampleRow): number => cells.filter((cell) => cell.trim() !== '').length;
const hasUrl = ({ scores }: SampleRow): boolean => scores.some((score) => score > 0);

function asTable(
  rows: SampleRow[],
  separator: string,
  isStated: boolean,
): { layout: Layout; merit: number } | undefined {
  const first = firstDataRow(rows);
  if (first < 0) return undefined;
  const above = rows.slice(0, first).filter(({ cells }) => cells.length > 1);
  const data = rows.slice(first);
  const totals: number[] = [];
  for (const { scores } of data) scores.forEach((score, n) => (totals[n] = (totals[n] ?? 0) + score));

  const rankIn = ({ cells }: SampleRow, n: number): number => (totals[n] ? nameRank(cells[n] ?? '') : 0);
  const named = above.findLast((row) => !hasUrl(row) && totals.some((_, n) => rankIn(row, n) > 0));
  const header = named ?? above.findLast((row) => !row.cells.some((cell) => cell.includes('://')));
  const ranks = totals.map((_, n) => (named ? rankIn(named, n) : 0));
  // A column of pictures or referrers comes after one with no telling name.
  const merits = totals.map((total, n) => (ranks[n] === 1 ? total / 1000 : ranks[n]! * 1000 + total));
  const column = merits.indexOf(Math.max(...merits));

  const split = data.filter(({ cells }) => cells.length > 1);
  const fitsHeader =
    header && data.filter(({ cells }) => cells.length === header.cells.length).length * 2 >= data.length;
  const isNamed = named !== undefined && (split.length > 0 || fitsHeader);
  if (!isStated && !isNamed && !fitsHeader && !hasColumns(data, column, separator)) return undefined;
  const start = header?.next ?? rows.find(({ cells }, n) => n === first || cells.join().includes('://'))!.index;
  const merit = (fitsHeader ? 2000 : 0) + (named ? 1000 : 0) + totals[column]! + split.length;
  return { layout: { start, table: { separator, column, header: header?.cells } }, merit };
}

/** A title may hold a URL too, but then it has fewer cells than a header below it. */
function firstDataRow(rows: SampleRow[]): number {
  const first = rows.findIndex(hasUrl);
  if (first < 0) return first;
  const isHeader = (row: SampleRow): boolean =>
    !hasUrl(row) && filledCells(row) > filledCells(rows[first]!) && row.cells.some((cell) => nameRank(cell) > 3);
  const second = rows.findIndex((row, n) => n > first && hasUrl(row));
  return second > 0 && rows.slice(first + 1, second).some(isHeader) ? second : first;
}

/** Without a header, a separator may just as well be a part of the URLs in a list. */
function hasColumns(data: SampleRow[], column: number, separator: string): boolean {
  const withUrl = data.filter(({ scores }) => scores[column]);
  const split = withUrl.filter(({ cells }) => cells.length > 1);
  if (split.length * 2 <= data.filter(hasUrl).length) return false;
  if (column > 0) return true;
  if (data.length === 1 && data[0]!.scores.every((score) => score > 0)) return false;
  const isPlainlyApart = ({ cells: [url = '', ...rest], scores }: SampleRow): boolean =>
    /\/$|^(?:\w+:\/\/)?[^/?]*$/.test(url) || scores[1] === 2 || rest.some((cell) => /\s|^$/.test(cell));
  if (separator === '\t' || split.filter(isPlainlyApart).length * 2 > split.length) return true;
  const readsAsOneUrl = ({ cells: [url = '', ...rest] }: SampleRow): boolean =>
    /[?@]/.test(url.replace(/\/\/[^/]*/, '')) || /[=?&%]|\.[a-z]+$|^[^\d].*\/|^_/.test(rest.join());
  const isEven = split.length === withUrl.length && split.every(({ cells }) => cells.length === split[0]!.cells.length);
  return isEven && split.length > 1 && !split.every(readsAsOneUrl);
}
