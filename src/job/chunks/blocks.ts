// Markdown as its blocks, and a long block as pieces that are each valid Markdown by themselves.
import MarkdownIt, { type Token } from 'markdown-it';

const parser = new MarkdownIt({ html: true });
parser.core.ruler.enableOnly(['block']);
// A definition of a link gives no token, and would be lost.
parser.block.ruler.disable('reference');

/** Each level of a list or a quotation is parsed again, so what lies deeper than this is not cut. */
const MAX_INDENT = 40;

export interface Block {
  /** markdown-it's name for it, such as `fence` or `table_open`. */
  type: string;
  text: string;
  /** Of a heading. */
  heading?: { level: number; words: string };
  /** Of a list: its items. */
  items?: string[];
}

export function blocksOf(markdown: string): Block[] {
  const source = markdown.replace(/\r\n?/g, '\n');
  const lines = source.split('\n');
  const textOf = ({ map }: Token): string => lines.slice(map![0], map![1]).join('\n').trimEnd();
  const blocks: Block[] = [];
  const tokens = parser.parse(source, {});
  for (const [n, token] of tokens.entries()) {
    const { type, level, map, tag } = token;
    if (level === 1 && type === 'list_item_open') (blocks.at(-1)!.items ??= []).push(textOf(token));
    if (level > 0 || !map) continue;
    const heading = type === 'heading_open' ? { level: Number(tag[1]), words: tokens[n + 1]!.content } : undefined;
    blocks.push({ type, text: textOf(token), heading });
  }
  return blocks;
}

/** How long a piece may be. Inside a list or a quotation, each line after its first will grow by `indent`. */
interface Room {
  length: number;
  indent: number;
}

const lengthIn = ({ indent }: Room, text: string): number =>
  text.length + (indent && indent * (text.split('\n').length - 1));

/** Joins neighbours for as long as they fit. */
export function packed(parts: string[], separator: string, room: Room): string[] {
  const packs: string[] = [];
  let used = Infinity;
  for (const part of parts) {
    used += lengthIn(room, separator + part);
    if (used <= room.length) packs[packs.length - 1] += separator + part;
    else {
      packs.push(part);
      used = lengthIn(room, part);
    }
  }
  return packs;
}

/** Cuts between lines, and gives each piece the same first and last lines. */
function framed(head: string, lines: string[], foot: string, room: Room): string[] {
  const inner = { ...room, length: room.length - lengthIn(room, head + foot) };
  const packs = packed(lines, '\n', inner).filter((pack) => pack.trim() !== '');
  return packs.length === 0 ? [head + foot] : packs.map((pack) => head + pack + foot);
}

function cutCode([opening = '', ...lines]: string[], room: Room): string[] {
  const fence = /`+|~+/.exec(opening)![0];
  if (lines.at(-1)?.trim().startsWith(fence)) lines.pop();
  return framed(`${opening}\n`, lines, `\n${fence}`, room);
}

/** Cuts what a list's item or a quotation holds, and puts its mark before each piece. */
function cutInside(inner: string, mark: string, indent: string, room: Room): string[] {
  const within = { length: room.length - mark.length, indent: room.indent + indent.length };
  const pieces = packed(
    blocksOf(inner).flatMap((block) => cutBlock(block, within)),
    '\n\n',
    within,
  );
  return pieces.map((piece) => mark + piece.replaceAll('\n', `\n${indent}`).replace(/^ +$/gm, ''));
}

function cutItem(item: string, room: Room): string[] {
  if (lengthIn(room, item) <= room.length) return [item];
  const mark = /^ *\S+ ?/.exec(item)![0];
  const inner = item.slice(mark.length).replace(new RegExp(`\n {1,${mark.length}}`, 'g'), '\n');
  return cutInside(inner, mark, ' '.repeat(mark.length), room);
}

/** Pieces that fit the room. Only a single line, with what makes it valid, may be longer. */
export function cutBlock({ type, text, items }: Block, room: Room): string[] {
  if (lengthIn(room, text) <= room.length || room.indent > MAX_INDENT) return [text];
  if (items)
    return packed(
      items.flatMap((item) => cutItem(item, room)),
      '\n',
      room,
    );
  if (type === 'blockquote_open') return cutInside(text.replace(/^ *> ?/gm, ''), '> ', '> ', room);
  const lines = text.split('\n');
  if (type === 'fence') return cutCode(lines, room);
  if (type === 'table_open') return framed(`${lines[0]}\n${lines[1]}\n`, lines.slice(2), '', room);
  return framed('', lines, '', room).map((piece) => piece.trimEnd());
}

export const roomOf = (length: number): Room => ({ length, indent: 0 });
