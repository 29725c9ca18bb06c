// A PDF has only lines at positions. This gathers them into paragraphs, list items and headings, for its Markdown.
import { tidyText } from '../html/visible-text.js';
import type { PdfLine } from './pdfium.js';

export interface PdfBlock {
  text: string;
  /** 1 for the largest heading. 0 for a block that is no heading. */
  level: number;
  isListItem: boolean;
}

/** Each of these is a multiple of the font's size. */
const USUAL_LINE_SPACING = 1.2;
const EXTRA_SPACE_BETWEEN_PARAGRAPHS = 0.15;
const FIRST_LINE_INDENT = 0.8;
const HEADING_SIZE = 1.15;
const MAX_HEADING_LENGTH = 200;
const MAX_HEADING_LEVEL = 4;
const BULLET = /^[•◦▪■●‣\uf0a7\uf0b7]\s*/;

const sizeOf = ({ fontSize }: PdfLine): number => Math.round(fontSize * 2) / 2;

/** The value with the greatest total weight. */
function commonest(weighted: [value: number, weight: number][]): number | undefined {
  const totals = new Map<number, number>();
  for (const [value, weight] of weighted) totals.set(value, (totals.get(value) ?? 0) + weight);
  return [...totals].sort(([, a], [, b]) => b - a)[0]?.[0];
}

const spacingBetween = (above: PdfLine, line: PdfLine): number => (above.endY - line.y) / line.fontSize;

/** The distance from one line of body text to the next. It is larger in a document that is double-spaced. */
function lineSpacingOf(pages: PdfLine[][], bodySize: number): number {
  const spacings = pages.flatMap((lines) =>
    lines.slice(1).flatMap((line, n): [number, number][] => {
      const spacing = Math.round(spacingBetween(lines[n]!, line) * 20) / 20;
      return sizeOf(line) === bodySize && spacing >= 1 && spacing <= 2.5 ? [[spacing, lines[n]!.text.length]] : [];
    }),
  );
  return commonest(spacings) ?? USUAL_LINE_SPACING;
}

function startsBlock(above: PdfLine, line: PdfLine, lineSpacing: number): boolean {
  if (Math.abs(above.fontSize - line.fontSize) > 0.12 * line.fontSize || BULLET.test(line.text)) return true;
  const spacing = spacingBetween(above, line);
  if (spacing < -1 || spacing > lineSpacing + EXTRA_SPACE_BETWEEN_PARAGRAPHS) return true;
  return line.x - above.x > FIRST_LINE_INDENT * line.fontSize && /[.!?:。]$/.test(above.text);
}

/** A bare number that stands apart at the top or the foot of a page. */
function withoutPageNumber(lines: PdfLine[]): PdfLine[] {
  const isPageNumber = (line: PdfLine, neighbour: PdfLine | undefined): boolean =>
    /^\d{1,4}$/.test(line.text) && neighbour !== undefined && Math.abs(line.y - neighbour.y) > 2 * line.fontSize;
  return lines.filter((line, n) => {
    if (n === 0) return !isPageNumber(line, lines[1]);
    return n < lines.length - 1 || !isPageNumber(line, lines[n - 1]);
  });
}

export function blocksOf(pages: PdfLine[][]): PdfBlock[] {
  const bodySize = commonest(pages.flat().map((line) => [sizeOf(line), line.text.length])) ?? 0;
  const lineSpacing = lineSpacingOf(pages, bodySize);
  const groups: PdfLine[][] = [];
  for (const lines of pages.map(withoutPageNumber)) {
    for (const [n, line] of lines.entries()) {
      if (n === 0 || startsBlock(lines[n - 1]!, line, lineSpacing)) groups.push([line]);
      else groups.at(-1)!.push(line);
    }
  }
  const blocks = groups.map((lines) => {
    const text = tidyText(lines.map((line) => line.text).join(' '));
    const size = sizeOf(lines[0]!);
    const isHeading = size >= bodySize * HEADING_SIZE && text.length <= MAX_HEADING_LENGTH && /\p{L}/u.test(text);
    return { text, headingSize: isHeading ? size : undefined };
  });
  const headingSizes = [...new Set(blocks.flatMap(({ headingSize }) => headingSize ?? []))].sort((a, b) => b - a);
  return blocks
    .map(({ text, headingSize }) => ({
      text: text.replace(BULLET, ''),
      level: headingSize === undefined ? 0 : Math.min(headingSizes.indexOf(headingSize) + 1, MAX_HEADING_LEVEL),
      isListItem: BULLET.test(text),
    }))
    .filter(({ text }) => text !== '');
}
