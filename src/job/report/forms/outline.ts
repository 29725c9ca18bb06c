// The part of a long list that is worth showing, in bounded memory. Findings that crowd one folder become one row.
import type { SourceLink } from '../findings/link-findings.js';

/** A list no longer than this is never folded. */
const SHORT_LIST = 20;
const LEAST_FOLDED = 10;
/** A folder is not folded if one of its subfolders holds this share of its findings: naming the subfolder says more. */
const DOMINANT_SHARE = 0.9;
const MAX_ROWS = 500;
const LEAST_EXAMPLES = 3;

/** A line under a finding: a page that contains the link, a step of a redirect, or a snippet. */
export interface Detail {
  lead?: string;
  url?: string;
  note?: string;
  /** Present if `url` is a page that the finding concerns: its links that `note` describes. */
  links?: SourceLink[];
}

export interface Finding {
  url: string;
  /** A word or two, such as `404`. */
  tag: string;
  note?: string;
  /** Heavier findings come first. */
  weight: number;
  /** The first few. There are `detailCount` in all. */
  details: Detail[];
  detailCount: number;
}

export interface Folder {
  /** Ends in `/`, or in `#` for the fragments of one page. */
  prefix: string;
  count: number;
  tags: string[];
  examples: Finding[];
}

export type OutlineRow = Finding | Folder;

export const isFolder = (row: OutlineRow): row is Folder => 'prefix' in row;

export const countIn = (rows: OutlineRow[]): number =>
  rows.reduce((sum, row) => sum + (isFolder(row) ? row.count : 1), 0);

interface OpenFolder {
  prefix: string;
  count: number;
  tags: Set<string>;
  rows: OutlineRow[];
}

const opened = (prefix: string): OpenFolder => ({ prefix, count: 0, tags: new Set(), rows: [] });

function inOrder(a: OutlineRow, b: OutlineRow): number {
  if (isFolder(a)) return isFolder(b) ? b.count - a.count : -1;
  return isFolder(b) ? 1 : b.weight - a.weight;
}

/**
 * Sorts `rows` and drops the least important. The nth folder keeps an nth as many examples, which bounds their total.
 */
function keepBest<Kind extends OutlineRow>(rows: Kind[]): Kind[] {
  rows.sort(inOrder).splice(MAX_ROWS);
  for (const [n, row] of rows.entries())
    if (isFolder(row)) row.examples.splice(Math.max(LEAST_EXAMPLES, MAX_ROWS / (n + 1)));
  return rows;
}

function addRows(folder: OpenFolder, rows: OutlineRow[]): void {
  folder.rows.push(...rows);
  if (folder.rows.length >= 2 * MAX_ROWS || rows.some(isFolder)) keepBest(folder.rows);
}

/** Yields the folders that contain `url`, outermost first, leaving out those of at most `from` characters. */
function* prefixesOf(url: string, from: number): Generator<string> {
  const pathEnd = url.search(/[?#]|$/);
  const start = Math.max(from, url.indexOf('//') + 2);
  for (let at = url.indexOf('/', start); at >= 0 && at < pathEnd; at = url.indexOf('/', at + 1))
    yield url.slice(0, at + 1);
  const hash = url.indexOf('#');
  if (hash >= from) yield url.slice(0, hash + 1);
}

export class Outline {
  private readonly open = [opened('')];
  private readonly firstFew: Finding[] = [];

  /**
   * With `folding`, findings must come in the order of their URLs. The folders that contain `home` are never
   * folded, since they contain the whole site.
   */
  constructor(private readonly folding?: { home: string }) {}

  add(finding: Finding): void {
    if (this.firstFew.length < SHORT_LIST) this.firstFew.push(finding);
    if (this.folding) {
      while (!finding.url.startsWith(this.innermost.prefix)) this.closeInnermost();
      for (const prefix of prefixesOf(finding.url, this.innermost.prefix.length)) this.open.push(opened(prefix));
      this.innermost.tags.add(finding.tag);
    }
    this.innermost.count++;
    addRows(this.innermost, [finding]);
  }

  finish(): { total: number; rows: OutlineRow[] } {
    while (this.open.length > 1) this.closeInnermost();
    const { count, rows } = this.innermost;
    return { total: count, rows: keepBest(count <= SHORT_LIST ? this.firstFew : rows) };
  }

  private get innermost(): OpenFolder {
    return this.open.at(-1)!;
  }

  private closeInnermost(): void {
    const { prefix, count, tags, rows } = this.open.pop()!;
    const parent = this.innermost;
    parent.count += count;
    for (const tag of tags) parent.tags.add(tag);
    const staysOpen =
      count < LEAST_FOLDED ||
      this.folding!.home.startsWith(prefix) ||
      rows.some((row) => isFolder(row) && row.count >= count * DOMINANT_SHARE);
    if (staysOpen) return addRows(parent, rows);
    const examples = keepBest(rows.flatMap((row) => (isFolder(row) ? row.examples : [row])));
    addRows(parent, [{ prefix, count, tags: [...tags].sort(), examples }]);
  }
}
