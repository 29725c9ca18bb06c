// A page's main content as Markdown: CommonMark, with GitHub's tables. Text from the page never becomes syntax.
import { detach } from '../detach.js';
import { isElement, textOfNode, type Document, type Element } from '../html/dom.js';
import { MAX_BASE_CHARACTERS, parseUrl } from '../resolve.js';
import { isBlock } from '../html/tags.js';
import {
  EMPHASIS,
  LINK_START,
  InlineWriter,
  STRONG,
  UNPRINTABLE,
  escapeLineStart,
  fenceFor,
  finishLines,
  withLink,
  withMark,
} from './inline.js';
import { MainContent, ancestorsOf, isHeading } from './main-content.js';
import { childrenNamed, pipeTable } from './table.js';

/** Each level indents every line below it, so deeper lists and quotations are written flat. */
const MAX_NESTING = 12;
const LANGUAGE = /(?:^|\s)(?:language|lang|highlight(?:-source)?)-(?!(?:default|none|text)\b)([\w+#-]{1,30})(?!\S)/;
const MAX_CLASS_LENGTH = 300;
const LIST_START = /^(?:-|1\.) /;

export function toMarkdown(document: Document, base: string, charset: string): string {
  const content = new MainContent(document);
  let linksLeft = MAX_BASE_CHARACTERS / base.length;
  const inline = new InlineWriter(content, (href) => (linksLeft-- > 0 ? parseUrl(href, base, charset) : undefined));
  return detach(new BlockWriter(content, inline, 0).write(content.root).join('\n\n'));
}

class BlockWriter {
  private readonly content: MainContent;
  private readonly inline: InlineWriter;
  private readonly nesting: number;
  private readonly blocks: string[] = [];
  /** The marked text of the paragraph that is being written. */
  private paragraph = '';
  /** The destination of a link that wraps whole blocks. Markdown has no such link, so the first block gets it. */
  private link: string | undefined;

  constructor(content: MainContent, inline: InlineWriter, nesting: number) {
    this.content = content;
    this.inline = inline;
    this.nesting = nesting;
  }

  write(parent: Element): string[] {
    this.addChildren(parent);
    this.endParagraph();
    return this.blocks;
  }

  private nested(parent: Element): string[] {
    return new BlockWriter(this.content, this.inline, this.nesting + 1).write(parent);
  }

  private addChildren(parent: Element): void {
    for (const child of parent.children) {
      if (!isElement(child)) this.paragraph += this.inline.write(child);
      else if (this.content.omits(child)) continue;
      else if (isBlock(child.name) && child.name !== 'br') this.addBlock(child);
      else if (!this.content.measureOf(child).hasBlock) this.paragraph += this.inline.write(child);
      else if (child.name === 'a') this.addLinkedBlocks(child);
      else this.addChildren(child);
    }
  }

  private addBlock(element: Element): void {
    this.endParagraph();
    const block = this.wholeBlock(element);
    if (block === undefined) this.addChildren(element);
    else if (block !== '') this.blocks.push(block);
    this.endParagraph();
  }

  /** Returns undefined if the element has no form of its own in Markdown, so that its children are written instead. */
  private wholeBlock(element: Element): string | undefined {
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
        return mayNest && this.content.measureOf(element).prose === 0 ? this.list(element, 'dt') : undefined;
      case 'blockquote':
        return mayNest ? this.quotation(element) : undefined;
      case 'table':
        return this.table(element);
      case 'dt':
      case 'summary':
        return this.term(element);
      case 'hr':
        return '---';
    }
    return isHeading(element.name) && !this.content.measureOf(element).hasStructure ? this.heading(element) : undefined;
  }

  private addLinkedBlocks(link: Element): void {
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

  private heading(element: Element): string {
    const text = this.oneLine(this.inline.writeChildren(element)).replace(/(?<=^| )#(?=#*$)/, '\\#');
    return text && `${'#'.repeat(Number(element.name[1]))} ${text}`;
  }

  /** Terms are written in bold, except links, which stand out already. */
  private term(element: Element): string | undefined {
    const { hasStructure, prose } = this.content.measureOf(element);
    if (hasStructure || prose === 0) return undefined;
    return this.oneLine(withMark(this.inline.writeChildren(element, STRONG + EMPHASIS), STRONG));
  }

  private codeBlock(element: Element): string {
    const code = this.sourceText(element).replace(UNPRINTABLE, '').replace(/^\n+/, '').trimEnd();
    const fence = fenceFor(code, 3);
    return code && `${fence}${languageOf(element)}\n${code}\n${fence}`;
  }

  /** Some highlighters make each line a block, and leave the line breaks out. */
  private sourceText(parent: Element): string {
    const parts: string[] = [];
    const add = (element: Element): void => {
      for (const child of element.children) {
        if (!isElement(child)) parts.push(textOfNode(child) ?? '');
        else if (child.name === 'br') parts.push('\n');
        else if (!this.content.omits(child)) {
          add(child);
          if (isBlock(child.name) && !parts.at(-1)?.endsWith('\n')) parts.push('\n');
        }
      }
    };
    add(parent);
    return parts.join('');
  }

  /** Old pages use a quotation to indent code or a table. */
  private quotation(element: Element): string {
    const blocks = this.nested(element);
    const text = blocks.join('\n\n');
    if (blocks.every((block) => block.startsWith('```') || block.startsWith('| '))) return text;
    return text.replace(/^(?=.)/gm, '> ').replace(/^$/gm, '>');
  }

  /** A child that is not an item joins the item before it. Returns undefined if there is text outside the items. */
  private list(element: Element, itemName: string): string | undefined {
    const children = element.children.filter(isElement).filter((child) => !this.content.omits(child));
    const hasOwnText = element.children.some((child) => textOfNode(child)?.trim());
    if (hasOwnText || !children.some(({ name }) => name === itemName)) return undefined;
    const items: string[][] = [];
    for (const child of children) {
      const writer = new BlockWriter(this.content, this.inline, this.nesting + 1);
      writer.addBlock(child);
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

  private table(element: Element): string | undefined {
    const table = pipeTable(element, this.content, this.inline);
    if (table === undefined) return undefined;
    for (const caption of childrenNamed(element, 'caption')) if (!this.content.omits(caption)) this.addBlock(caption);
    return table;
  }
}

/** Highlighters name the language on the `code` inside, on the `pre`, or on one of two wrappers around it. */
function languageOf(pre: Element): string {
  const [parent, grandparent] = ancestorsOf(pre);
  for (const element of [childrenNamed(pre, 'code')[0], pre, parent, grandparent]) {
    const language = LANGUAGE.exec(element?.attribs.class?.slice(0, MAX_CLASS_LENGTH) ?? '')?.[1];
    if (language !== undefined) return language;
  }
  return '';
}
