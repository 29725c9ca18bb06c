// What `crawl` prints for each record.
import type { PageRecord } from '../../record.js';
import { coloursFor, isTerminal, jsonLine, plain } from './terminal.js';

const colours = coloursFor(process.stdout);

function visitLine({ depth, status, error, url }: PageRecord): string {
  const paint = error || status! >= 400 ? colours.red : status! >= 300 ? colours.yellow : colours.green;
  return `${String(depth).padStart(3)}  ${paint(error?.code ?? String(status))}  ${url}\n`;
}

/** A pipe gets just one line for each page. */
function matchLines({ url, matches = {}, snippets }: PageRecord): string {
  const counts = Object.entries(matches);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  if (total === 0) return '';
  const each = counts.filter(([, count]) => count > 0).map(([pattern, count]) => `${plain(pattern)}: ${count}`);
  const line = `${colours.bold(String(total).padStart(5))}  ${url}${counts.length > 1 ? `  (${each.join(', ')})` : ''}\n`;
  return isTerminal(process.stdout) && snippets?.[0] ? `${line}       ${colours.dim(plain(snippets[0]))}\n` : line;
}

export const pageLines = (isJson: boolean, isSearch: boolean): ((record: PageRecord) => string) =>
  isJson ? jsonLine : isSearch ? matchLines : visitLine;
