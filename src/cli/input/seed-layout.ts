// Whether a seed file is a list or a table, and which column holds its URLs, judged from its first lines.
import { bareSeed, parseSeed } from '../../policy/seed.js';
import { type SeedRow, isFiller, rowAt, withoutRemark } from './seed-rows.js';

export interface SeedTable {
  delimiter: string;
  column: number;
  header: string[] | undefined;
}

export interface Layout {
  /** The index of the first line below any title and header. */
  start: number;
  /** Absent for a list. */
  table?: SeedTable;
}

interface SampleRow extends SeedRow {
  index: number;
  /** For each cell: 0 if it is no URL, 1 for a bare domain, 2 for a URL with a scheme. */
  scores: number[];
}

const DELIMITERS = ['\t', ',', ';', '|'];
const SAMPLE_ROWS = 100;
const SAMPLE_COLUMNS = 200;

/** Names of a URL column, the surest first. */
const COLUMN_NAMES = [
  /^(?:(?:seed|start|page) ?)?(?:url|uri)s?$/,
  /^(?:links?|href|loc|seeds?|(?:web ?)?(?:address(?:es)?|sites?|pages?)|home ?page|domains?|hosts?(?: ?names?)?)$/,
  /(?:\b|^)(?:url|uri|link|website|domain|homepage|page|site)s?\b|urls?$/,
  /^(?:adresse|webseite|lien|enlace|sitio web|site web|indirizzo|endereço|dirección)$/,
];
/** Columns of URLs that are not the ones to crawl. */
const SIDE_COLUMN = /\b(?:image|img|logo|icon|favicon|photo|thumbnail|avatar|referr?er|referring|parent|source)/;

/** How surely a header's cell names the column to crawl: 0 if it says nothing of URLs, and -1 for a side column. */
function nameRank(cell: string): number {
  if (cell.length > 60 || cell.includes('://')) return 0;
  const name = bareSeed(cell)
    .toLowerCase()
    .replace(/\P{L}+/gu, ' ')
    .trim();
  const found = COLUMN_NAMES.findIndex((pattern) => pattern.test(name));
  if (found < 0) return 0;
  return SIDE_COLUMN.test(name) ? -1 : COLUMN_NAMES.length - found;
}

function urlScore(cell: string): number {
  const isTime = /^\s*\d+:\d+\s*$/.test(cell);
  if (isTime || 'problem' in parseSeed(cell.trim().split('\n', 1)[0]!)) return 0;
  return cell.includes('://') ? 2 : 1;
}

const hasUrl = ({ scores }: SampleRow): boolean => scores.some((score) => score > 0);
const namesColumn = (row: SampleRow): boolean => !hasUrl(row) && row.cells.some((cell) => nameRank(cell) !== 0);
const filledCells = ({ cells }: SampleRow): number => cells.filter((cell) => cell.trim() !== '').length;
const most = <Item>(items: Item[], test: (item: Item) => boolean): boolean =>
  items.filter(test).length * 2 > items.length;

function sampleOf(lines: readonly string[], from: number, delimiter: string): SampleRow[] {
  const rows: SampleRow[] = [];
  let index = from;
  while (index < lines.length && rows.length < SAMPLE_ROWS) {
    const row = isFiller(lines[index]!) ? undefined : rowAt(lines, index, delimiter);
    if (row) rows.push({ ...row, index, scores: row.cells.slice(0, SAMPLE_COLUMNS).map(urlScore) });
    index = row?.next ?? index + 1;
  }
  return rows;
}

/** A title may hold a URL too, but then a wider header stands below it. Returns -1 if no row has a URL. */
function firstDataRow(rows: SampleRow[]): number {
  const first = rows.findIndex(hasUrl);
  const second = rows.findIndex((row, n) => n > first && hasUrl(row));
  const isHeader = (row: SampleRow): boolean => namesColumn(row) && filledCells(row) > filledCells(rows[first]!);
  return second > 0 && rows.slice(first + 1, second).some(isHeader) ? second : first;
}

const isOneUrl = (line: string): boolean => !/\s|[,;|]$/.test(line) && urlScore(line) > 0;
const isCutInQuery = (line: string): boolean => /[?@]|.[,;|](?:_|\w+=)/.test(line);

/** One URL, with any remark. It may hold spaces where it is punctuated as prose is: `/wiki/Paris, Texas`. */
function isListEntry(line: string): boolean {
  const text = withoutRemark(line);
  const isProse = /^[^,;|]*[^\s,;|][,;] (?!https?:\/\/)/.test(text);
  return isOneUrl(isProse ? text.replaceAll(' ', '%20') : text);
}

/** Without a header, a delimiter may just as well be a part of the URLs in a list. */
function hasColumns(data: SampleRow[], { delimiter, column }: SeedTable, isNamedAsTable: boolean): boolean {
  const rows = data.filter(hasUrl);
  if (!most(rows, ({ cells, scores }) => cells.length > 1 && scores[column]! > 0)) return false;
  if (column > 0) return true;
  // One line of several URLs is a list.
  if (data.length === 1 && data[0]!.scores.every((score) => score > 0)) return false;
  const lines = rows.map(({ cells }) => cells.join(delimiter));
  if (isNamedAsTable) return !lines.every((line) => isOneUrl(line) && isCutInQuery(line));
  return !most(lines, isListEntry);
}

/** Reads the sample as a table. `merit` compares one delimiter with another. */
function tableIn(rows: SampleRow[], delimiter: string, isNamedAsTable: boolean): (Layout & { merit: number })[] {
  const first = firstDataRow(rows);
  if (first < 0) return [];
  const above = rows.slice(0, first).filter(({ cells }) => cells.length > 1 && !cells.join().includes('://'));
  const data = rows.slice(first);
  const named = above.findLast(namesColumn);
  const header = named ?? above.at(-1);

  const totals: number[] = [];
  for (const { scores } of data) scores.forEach((score, n) => (totals[n] = (totals[n] ?? 0) + score));
  const columns = totals.flatMap((total, n) => (total > 0 ? { n, total, rank: nameRank(named?.cells[n] ?? '') } : []));
  const column = columns.sort((a, b) => b.rank - a.rank || b.total - a.total)[0]!.n;
  const table = { delimiter, column, header: header?.cells };

  const splitRows = data.filter(({ cells }) => cells.length > 1).length;
  const fitsHeader = header && !most(data, ({ cells }) => cells.length !== header.cells.length);
  // A header of one cell says that there is one column, whatever the file is called.
  const isOneColumn = first > 0 && rows[first - 1]!.cells.length === 1 && namesColumn(rows[first - 1]!);
  if (!fitsHeader && !(named && splitRows > 0) && !hasColumns(data, table, isNamedAsTable && !isOneColumn)) return [];
  const start = header?.next ?? rows.find(({ cells }, n) => n === first || cells.join().includes('://'))!.index;
  return [{ start, table, merit: (fitsHeader ? 2000 : 0) + (named ? 1000 : 0) + totals[column]! + splitRows }];
}

/** Below a one-column header. Other words at the top are left to be reported, since they may be a mistyped URL. */
function listStart(lines: readonly string[], from: number): number {
  const top = lines.slice(from, from + SAMPLE_ROWS);
  const firstUrl = top.findIndex((line) => !isFiller(line) && (line.includes('://') || urlScore(line) > 0));
  return from + 1 + top.slice(0, firstUrl < 0 ? 1 : firstUrl).findLastIndex((line) => nameRank(line) !== 0);
}

/** `isNamedAsTable` is true of a file whose name ends in `.csv` or `.tsv`. */
export function layoutOf(lines: readonly string[], isNamedAsTable: boolean): Layout {
  // Excel's way to state the delimiter.
  const stated = /^"?sep=(\\t|.)/i.exec(lines[0] ?? '')?.[1]?.replace('\\t', '\t');
  const from = stated ? 1 : 0;
  const tables = (stated ? [stated] : DELIMITERS).flatMap((delimiter) =>
    tableIn(sampleOf(lines, from, delimiter), delimiter, isNamedAsTable || stated !== undefined),
  );
  return tables.sort((a, b) => b.merit - a.merit)[0] ?? { start: listStart(lines, from) };
}
