// A page as chunks: it is cut at its headings, and between blocks wherever a section is too long.
// A chunk depends only on its own section, so an edit elsewhere on the page leaves it and its id as they were.
import { createHash } from 'node:crypto';
import { comparable } from '../changes/content.js';
import { isPlainText, textOfMarkdown } from '../markdown-text.js';
import type { PageWith } from '../pages.js';
import { type Block, blocksOf, cutBlock, packed, roomOf } from './blocks.js';

export const CHUNK_SIZE = 2000;

/** A part of a page that can be read, embedded or quoted by itself. */
export interface Chunk {
  /** It stays the same for as long as the other fields do. */
  id: string;
  /** The page's, with the anchor of the nearest heading that has one. */
  url: string;
  /** The page's, or ''. */
  title: string;
  /** The text of each heading that the chunk stands under, the outermost first. */
  headings: string[];
  markdown: string;
}

interface Heading {
  level: number;
  words: string;
  /** Its own, or else that of the nearest heading above it. */
  anchor: string;
}

interface Section {
  path: Heading[];
  /** Its heading, as Markdown. Absent for what comes before the first. */
  opening?: string;
  blocks: Block[];
}

function sectionsOf(page: PageWith<'markdown'>): Section[] {
  const { markdown, headingIds = [] } = page;
  // A comment in a file of plain text is no heading.
  if (isPlainText(page)) {
    const paragraphs = markdown.split(/\r?\n(?:[ \t]*\r?\n)+/).filter((text) => text.trim() !== '');
    return [{ path: [], blocks: paragraphs.map((text) => ({ type: 'paragraph_open', text: text.trimEnd() })) }];
  }
  const sections: Section[] = [{ path: [], blocks: [] }];
  for (const block of blocksOf(markdown)) {
    const current = sections.at(-1)!;
    if (!block.heading) {
      current.blocks.push(block);
      continue;
    }
    const { level, words } = block.heading;
    const above = current.path.filter((heading) => heading.level < level);
    const anchor = headingIds[sections.length - 1] || (above.at(-1)?.anchor ?? '');
    const path = [...above, { level, words: textOfMarkdown(`# ${words}`), anchor }];
    sections.push({ path, opening: block.text, blocks: [] });
  }
  return sections;
}

/** A heading that would stand alone is left out if a later chunk has it in its path. */
function textsOf({ path, opening, blocks }: Section, next: Section | undefined, size: number): string[] {
  if (blocks.length === 0) return opening === undefined || (next?.path.length ?? 0) > path.length ? [] : [opening];
  const roomBelow = size - (opening === undefined ? 0 : opening.length + 2);
  // A first block that has to be cut anyway leaves room for the heading.
  const firstRoom = blocks[0]!.text.length > size ? Math.max(roomBelow, size / 2) : size;
  const pieces = blocks.flatMap((block, n) => cutBlock(block, roomOf(n === 0 ? firstRoom : size)));
  if (opening !== undefined && (pieces[0]?.length ?? 0) <= roomBelow) pieces.unshift(opening);
  return packed(pieces, '\n\n', roomOf(size));
}

/** A URL that ends in an application's route has no room for an anchor. */
function withAnchor(url: string, anchor = ''): string {
  if (anchor === '' || url.includes('#')) return url;
  return url + new URL(`#${anchor.replaceAll('%', '%25')}`, url).hash;
}

export function chunksOf(page: PageWith<'markdown'>, size = CHUNK_SIZE): Chunk[] {
  const { title = '', method, requestBody } = page;
  const timesSeen = new Map<string, number>();
  return sectionsOf(page).flatMap((section, n, all) => {
    const url = withAnchor(page.url, section.path.at(-1)?.anchor);
    const headings = section.path.map(({ words }) => words);
    return textsOf(section, all[n + 1], size).map((markdown) => {
      const fields = JSON.stringify([url, method, requestBody, title, headings, comparable(markdown)]);
      const digest = createHash('sha256').update(fields).digest('hex').slice(0, 32);
      const times = timesSeen.get(digest) ?? 0;
      timesSeen.set(digest, times + 1);
      return { id: times === 0 ? digest : `${digest}-${times + 1}`, url, title, headings, markdown };
    });
  });
}
