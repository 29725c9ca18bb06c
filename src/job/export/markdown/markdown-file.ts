// A page's Markdown file. Its YAML front matter says which page it is.
import { comparable } from '../../changes/content.js';
import type { RecordKey } from '../../records.js';
import { withCodesEscaped } from '../jsonl.js';
import type { PageWith } from '../../pages.js';

const OPENING = '---\nurl: "http';
const CLOSING = '\n---\n';

/** A JSON string is also a YAML one. */
export function fileOf(page: PageWith<'markdown'>): string {
  const { url, method, requestBody, title, fetchedAt, change, markdown, meta = {} } = page;
  const { description, author, published: date } = meta;
  const lines = Object.entries({ url, method, requestBody, title, description, author, date, fetchedAt, change })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${withCodesEscaped(JSON.stringify(value))}`);
  return `---\n${lines.join('\n')}${CLOSING}\n${markdown.trimEnd()}\n`;
}

/** Which page a file is of. Returns undefined if it does not start as an export writes it. */
export function requestIn(file: string): RecordKey | undefined {
  if (!file.startsWith(OPENING)) return undefined;
  const [, ...values] = /^---\nurl: (".*")\n(?:method: (".*")\n)?(?:requestBody: (".*")\n)?/.exec(file) ?? [];
  try {
    const [url, method, requestBody] = values.map((json) => (json ? (JSON.parse(json) as string) : undefined));
    return url !== undefined && URL.canParse(url) ? { url, method, requestBody } : undefined;
  } catch {
    return undefined;
  }
}

export const fetchedAtIn = (file: string): string | undefined => /^fetchedAt: "(.*)"$/m.exec(file)?.[1];

const ROUND_LINES = /\nfetchedAt: .*(?:\nchange: .*)?/;

/** The lines of the front matter that differ from round to round. */
export const roundLinesIn = (file: string): string => ROUND_LINES.exec(file)?.[0] ?? '';

export const withRoundLines = (file: string, lines: string): string => file.replace(ROUND_LINES, () => lines);

/** A file without what differs from round to round when the page has not changed. */
export function lastingPartOf(file: string): string {
  const end = file.indexOf(CLOSING);
  return file.slice(0, end).replace(/\n(?:fetchedAt|change): .*/g, '') + comparable(file.slice(end));
}
