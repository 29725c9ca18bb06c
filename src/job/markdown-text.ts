// The words of a page's Markdown without its marks, so that a phrase is found across emphasis and never in a link's URL.
// This undoes what page/markdown writes, where text that could be taken for a mark is escaped. It is no general parser.
import { parseMarkdownFile } from '../page/documents/markdown-file.js';
import { scanHtml } from '../page/html/scanner.js';
import { tidyText } from '../page/html/visible-text.js';
import { formatOf } from '../page/media-type.js';
import { READS_NOTHING } from '../page/reading.js';
import type { PageRecord } from '../record.js';

/** The marks of quotations, lists and headings. */
const LINE_START = /^(?: +|>|(?:-|\d+\.)(?= |$))*(?:#{1,6}(?: |$))?/;
const FENCE = /^(`{3,})[^`]*$/;
const RULE = /^[-|: ]+$/;
const CODE_SPAN = /(`+)(?!`)(.*?[^`])\1(?!`)/;
const ESCAPE = /\\(.)/;
const IMAGE = /!\[(?:\\.|[^\\\]])*\]\((?:\\.|[^\\)])*\)/;
const LINK_END = /\]\((?:\\.|[^\\)])*\)/;
const OTHER_MARK = /[[*~]+|<\/?su[bp]>/;
const MARK = new RegExp([CODE_SPAN, ESCAPE, IMAGE, LINK_END, OTHER_MARK].map(({ source }) => source).join('|'), 'g');

const withoutMarks = (line: string): string => line.replace(MARK, '$2$3');

const withoutCells = (row: string): string => row.replace(/(?<!\\)\||<br>/g, ' ').replaceAll('\\|', '|');

/** The text of each line, without the lines that are only marks. */
export function linesOfMarkdown(markdown: string): string[] {
  const lines: string[] = [];
  let block: { fence: string; indent: number } | undefined;
  for (const line of markdown.split('\n')) {
    if (block) {
      const code = line.slice(block.indent);
      if (code === block.fence) block = undefined;
      else lines.push(code);
      continue;
    }
    const indent = LINE_START.exec(line)![0].length;
    const rest = line.slice(indent);
    const fence = FENCE.exec(rest)?.[1];
    if (fence) block = { fence, indent };
    else if (!RULE.test(rest)) lines.push(withoutMarks(/^\| .* \|$/.test(rest) ? withoutCells(rest) : rest));
  }
  return lines;
}

export const textOfMarkdown = (markdown: string): string => tidyText(linesOfMarkdown(markdown).join(' '));

/** Such a file is kept as it was served, so its marks are not those that page/markdown writes. */
export const isMarkdownFile = ({ url, contentType }: PageRecord): boolean =>
  formatOf(contentType, Buffer.alloc(0), url) === 'markdown';

/** A file of plain text is its own Markdown, and has no marks to take out. */
export const isPlainText = (record: PageRecord): boolean =>
  !record.title && /^text\/(?!html)/.test(record.contentType ?? '') && !isMarkdownFile(record);

function textOfFile(markdown: string): string {
  const html = Buffer.from(parseMarkdownFile(markdown).html);
  return scanHtml(html, { ...READS_NOTHING, text: true, robotsAgent: '' }, false).text!.slice();
}

/** The title and the words of a record's Markdown, if it has any. */
export function textOfPage(record: PageRecord): string | undefined {
  const { markdown, title = '' } = record;
  if (markdown === undefined) return undefined;
  if (isMarkdownFile(record)) return textOfFile(markdown);
  return isPlainText(record) ? tidyText(markdown) : `${title} ${textOfMarkdown(markdown)}`.trim();
}

/** What `textOfMarkdown` can take out from between two letters. */
const WITHIN_WORD = String.raw`(?:[[*~\x60\u2060]|</?su[bp]>|${IMAGE.source}|${LINK_END.source})*`;

/**
 * A quick first test for a search. The pattern matches the Markdown of every page whose text holds one of the phrases,
 * and of few other pages. It looks for one word of each phrase, which is several times quicker than removing the marks.
 */
export function sieveFor(phrases: string[], ignoreCase: boolean): RegExp {
  const words = phrases.map((phrase) => {
    // K is left out because NFC turns the kelvin sign into it, so the Markdown may spell it either way.
    const runs = phrase.normalize().match(/[A-JL-Za-z\d]{1,12}/g) ?? [];
    const longest = runs.reduce((best, run) => (run.length > best.length ? run : best), '');
    return longest.split('').join(WITHIN_WORD);
  });
  return new RegExp(words.join('|'), ignoreCase ? 'iu' : '');
}
