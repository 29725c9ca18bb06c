// Writes boxes as blocks of Markdown: CommonMark, with GitHub's tables. Text from the page never becomes syntax.
import { NO_ATTRIBUTES } from '../html/start-tag.js';
import { isBlock } from '../html/tags.js';
import { type Box, ancestorsOf, childrenNamed, isBox, isHeading, newBox } from './box.js';
import {
  EMPHASIS,
  LINK_START,
  type InlineWriter,
  STRONG,
  UNPRINTABLE,
  escapeLineStart,
  fenceFor,
  finishLines,
  standApart,
  withLink,
  withMark,
} from './inline.js';
import { pipeTable } from './table.js';

/** Each level indents every line below it, so deeper lists and quotations are written flat. */
const MAX_NESTING = 12;
const LANGUAGE = /(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#-]{1,30})(?!\S)/g;
const NO_LANGUAGE = /^(?:default|none|text)\b/;
const MAX_CLASS_LENGTH = 300;
const LIST_START = /^(?:-|1\.) /;

/** Returns the blocks of Markdown for a box, the box itself included, and the box of each block that is a heading. */
export function writeBlocks(box: Box, inline: InlineWriter): { blocks: string[]; headings: Box[] } {
  const writer = new BlockWriter(inline, 0);
  return { blocks: writer.write(newBox('div', NO_ATTRIBUTES, [box])), headings: writer.headings };
}

class BlockWriter {
  readonly headings: Box[] = [];
  private readonly blocks: string[] = [];
  /** The marked text of the paragraph that is being written. */
  private paragraph = '';
  /** The destination of a link that wraps whole blocks. Markdown has no such link, so the first block gets it. */
  private link: string | undefined;

  constructor(
    private readonly inline: InlineWriter,
    private readonly nesting: number,
  ) {}

  write(parent: Box): string[] {
    this.addChildren(parent);
    this.endParagraph();
    return this.blocks;
  }

  private nested(parent: Box): string[] {
    return new BlockWriter(this.inline, this.nesting + 1).write(parent);
  }

  private addChildren(parent: Box): void {
    let previous: Box | string = '';
    for (const child of parent.children) {
      if (standApart(previous, child)) this.paragraph += ' ';
      previous = child;
      if (!isBox(child)) this.paragraph += this.inline.write(child);
      else if (isBlock(child.name) && child.name !== 'br') this.addBlock(child);
      else if (!child.hasBlock) this.paragraph += this.inline.write(child);
      else if (child.name === 'a') this.addLinkedBlocks(child);
      else this.addChildren(child);
    }
  }

  private addBlock(element: Box): void {
    this.endParagraph();
    const block = this.wholeBlock(element);
    if (block === undefined) this.addChildren(element);
    else if (block !== '') this.blocks.push(block);
    this.endParagraph();
  }

  /** Returns undefined if the element has no form of its own in Markdown, so that its children are written instead. */
  private wholeBlock(element: Box): string | undefined {
    const mayNest = this.nesting < MAX_NESTING;
    switch (element.name) {
      case 'pre':
      case 'listing':
      case 'xmp':
      case 'plaintext':
        return this.codeBlock(element);
      case 'ul':
      case 'ol':
      case 'menu':
        return mayNest ? this.list(element, 'li') : undefined;
      case 'dl':
        // A definition list that holds only links is a table of contents.
        return mayNest && element.prose === 0 ? this.list(element, 'dt') : undefined;
      case 'blockquote':
        return mayNest ? this.quotation(element) : undefined;
      case 'table':
        return this.table(element);
      case 'dt':
      case 'summary':
      case 'button':
        return this.term(element);
      case 'hr':
        return '---';
    }
    return isHeading(element.name) && !element.hasStructure ? this.heading(element) : undefined;
  }

  private addLinkedBlocks(link: Box): void {
    this.endParagraph();
    this.link = this.inline.destination(link.attribs.href);
    this.addChildren(link);
    this.endParagraph();
    this.link = undefined;
  }

  private linked(marked: string): string {
    const { link } = this;
    if (link === undefined || marked.trim() === '' || marked.includes(LINK_START)) return marked;
    this.link = undefined;
    return withLink(marked, link);
  }

  /** Two line breaks in a row start a new paragraph. */
  private endParagraph(): void {
    const marked = this.paragraph;
    this.paragraph = '';
    if (marked.trim() === '') return;
    const lines = finishLines(this.linked(marked)).map(escapeLineStart).join('\n').trim();
    if (lines === '') return;
    for (const paragraph of lines.split(/\n{2,}/)) this.blocks.push(paragraph.replaceAll('\n', '  \n'));
  }

  private oneLine(marked: string): string {
    return finishLines(this.linked(marked)).filter(Boolean).join(' ');
  }

  private heading(element: Box): string {
    const text = this.oneLine(this.inline.writeChildren(element)).replace(/(?<=^| )#(?=#*$)/, '\\#');
    if (text !== '') this.headings.push(element);
    return text && `${'#'.repeat(Number(element.name[1]))} ${text}`;
  }

  /** Terms are written in bold, except links, which stand out already. */
  private term(element: Box): string | undefined {
    const { hasStructure, prose } = element;
    if (hasStructure || prose === 0) return undefined;
    return this.oneLine(withMark(this.inline.writeChildren(element, STRONG + EMPHASIS), STRONG));
  }

  private codeBlock(element: Box): string {
    const code = this.sourceText(element).replace(UNPRINTABLE, '').replace(/^\n+/, '').trimEnd();
    const fence = fenceFor(code, 3);
    const language = languageOf(element);
    // Themes show the language's name in a corner of the block.
    if (code !== '' && this.blocks.at(-1)?.toLowerCase() === language.toLowerCase()) this.blocks.pop();
    return code && `${fence}${NO_LANGUAGE.test(language) ? '' : language}\n${code}\n${fence}`;
  }

  /** Some highlighters make each line a block, and leave the line breaks out. */
  private sourceText(parent: Box): string {
    const parts: string[] = [];
    const add = (element: Box): void => {
      for (const child of element.children) {
        if (!isBox(child)) parts.push(child);
        else if (child.name === 'br') parts.push('\n');
        else {
          add(child);
          if (isBlock(child.name) && !parts.at(-1)?.endsWith('\n')) parts.push('\n');
        }
      }
    };
    add(parent);
    return parts.join('');
  }

  /** Old pages use a quotation to indent code or a table. */
  private quotation(element: Box): string {
    const blocks = this.nested(element);
    const text = blocks.join('\n\n');
    if (blocks.every((block) => block.startsWith('```') || block.startsWith('| '))) return text;
    return text.replace(/^(?=.)/gm, '> ').replace(/^$/gm, '>');
  }

  /** A child that is not an item joins the item before it. Returns undefined if there is text outside the items. */
  private list(element: Box, itemName: string): string | undefined {
    const children = element.children.filter(isBox);
    const hasOwnText = element.children.some((child) => !isBox(child) && child.trim() !== '');
    if (hasOwnText || !children.some(({ name }) => name === itemName)) return undefined;
    const items: string[][] = [];
    for (const child of children) {
      const writer = new BlockWriter(this.inline, this.nesting + 1);
      writer.addBlock(child);
      if (writer.blocks.length > 0 && child.name === 'li') writer.blocks[0] = withTick(writer.blocks[0]!, child);
      if (child.name === itemName || items.length === 0) items.push([]);
      for (const block of writer.blocks) items.at(-1)!.push(block);
    }
    const filled = items.filter((blocks) => blocks.length > 0);
    const isTight = filled.every(
      (blocks) => blocks.length === 1 || (blocks.length === 2 && LIST_START.test(blocks[1]!)),
    );
    const separator = isTight ? '\n' : '\n\n';
    const start = /^\d{1,8}$/.test(element.attribs.start ?? '') ? Number(element.attribs.start) : 1;
    const written = filled.map((blocks, index) => {
      const marker = element.name === 'ol' ? `${start + index}. ` : '- ';
      return marker + blocks.join(separator).replace(/\n(?!\n)/g, `\n${' '.repeat(marker.length)}`);
    });
    return written.join(separator);
  }

  private table(element: Box): string | undefined {
    const table = pipeTable(element, this.inline);
    if (table === undefined) return undefined;
    for (const caption of childrenNamed(element, 'caption')) this.addBlock(caption);
    return table;
  }
}

/** An item that starts with a checkbox is a task (GFM §5.3). */
function withTick(firstBlock: string, item: Box): string {
  let first: Box | string | undefined = item;
  while (first !== undefined && isBox(first) && first.name !== 'input')
    first = first.children.find((child) => isBox(child) || child.trim() !== '');
  if (first === undefined || !isBox(first) || first.attribs.type !== 'checkbox' || /^(?:[#>|]|```|- )/.test(firstBlock))
    return firstBlock;
  return `[${first.attribs.checked === undefined ? ' ' : 'x'}] ${firstBlock}`;
}

/** Highlighters name the language on the `code` inside, on the `pre`, or on one of two wrappers around it. */
function languageOf(pre: Box): string {
  const [parent, grandparent] = ancestorsOf(pre);
  const names = [childrenNamed(pre, 'code')[0], pre, parent, grandparent].flatMap((element) =>
    [...(element?.attribs.class?.slice(0, MAX_CLASS_LENGTH) ?? '').matchAll(LANGUAGE)].map(([, name]) => name!),
  );
  return names.find((name) => !NO_LANGUAGE.test(name)) ?? names[0] ?? '';
}
