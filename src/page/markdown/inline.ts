// Markdown within a line: escapes, emphasis, code, links and images (CommonMark §6).
// Whether `*` or a backtick means anything depends on its neighbours, which may come from other elements. So a draft
// holds control characters in their place, and `\n` for a line break, until `finishLines` sees it whole.
import { isElement, textOfNode, type ChildNode, type Element } from '../html/dom.js';
import { isBlock } from '../html/tags.js';
import type { MainContent } from './main-content.js';

export const EMPHASIS = '\x01';
export const STRONG = '\x02';
const CODE = '\x03';
const STRUCK = '\x04';
export const LINK_START = '\x05';

const MARKS = new Map([
  ...['em', 'i', 'cite', 'var', 'dfn'].map((name) => [name, EMPHASIS] as const),
  ...['strong', 'b'].map((name) => [name, STRONG] as const),
  ...['code', 'kbd', 'samp', 'tt'].map((name) => [name, CODE] as const),
  ...['del', 's', 'strike'].map((name) => [name, STRUCK] as const),
]);
const DELIMITERS = [
  [/\x01([^\x01]*)\x01/g, '*'],
  [/\x02([^\x02]*)\x02/g, '**'],
  [/\x04([^\x04]*)\x04/g, '~~'],
] as const;

/** Control characters would be taken for marks, and could drive a terminal that shows the file. */
export const UNPRINTABLE = /[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\xad\u200b\ufeff]/g;
const SYNTAX = /[\\*`[\]~]|(?<![a-z\d])_|_(?![a-z\d])|<(?![ =\d])|&(?=#?\w{1,32};)/gi;
const STARTS_A_BLOCK = /^(?:#{1,6}(?= |$)|>|[+-](?= |$)|[-=|:][-=|: ]*$)/;
const PERMALINK_TEXT = /^(?:[\s\x01-\x05¶§#🔗]|permalink)*$/iu;
const WORD_CHARACTER = /[\p{L}\p{N}]/u;
const PUNCTUATION = /[\p{P}\p{S}\x05]/u;

const plain = (text: string): string => text.replace(UNPRINTABLE, '').replace(/\s{2,}|[^\S ]/g, ' ');
const escape = (text: string): string => plain(text).replace(SYNTAX, '\\$&');

/** Puts `before` and `after` inside any spaces at the ends of `text`. Blank text gets neither. */
function surround(text: string, before: string, after: string): string {
  const core = text.trim();
  if (core === '') return text;
  return `${text.startsWith(' ') ? ' ' : ''}${before}${core}${after}${text.endsWith(' ') ? ' ' : ''}`;
}

export const withMark = (draft: string, mark: string): string =>
  draft
    .split('\n')
    .map((line) => surround(line, mark, mark))
    .join('\n');

export const withLink = (draft: string, destination: string): string =>
  surround(draft.replaceAll('\n', ' '), LINK_START, `](${destination})`);

/** A run of backticks longer than any in `code`. */
export function fenceFor(code: string, shortest: number): string {
  let longest = 0;
  for (const [run] of code.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return '`'.repeat(Math.max(shortest, longest + 1));
}

function codeSpan(_: string, code: string): string {
  const fence = fenceFor(code, 1);
  return fence.length > 1 ? surround(code, `${fence} `, ` ${fence}`) : surround(code, fence, fence);
}

function finishLine(draft: string): string {
  let line = draft;
  if (/[\x01-\x05]/.test(line)) {
    line = line.replace(/([\x01-\x04])\1/g, '').replace(/\x03([^\x03]*)\x03/g, codeSpan);
    for (const [marked, delimiter] of DELIMITERS) {
      line = line.replace(marked, (whole, text: string, at: number, all: string) => {
        // Between a letter and punctuation a delimiter would show as itself (CommonMark §6.2).
        const opens = !(WORD_CHARACTER.test(all[at - 1] ?? '') && PUNCTUATION.test(text[0] ?? ''));
        const closes = !(WORD_CHARACTER.test(all[at + whole.length] ?? '') && PUNCTUATION.test(text.at(-1) ?? ''));
        return opens && closes ? delimiter + text + delimiter : text;
      });
    }
    line = line.replaceAll(`!${LINK_START}`, '\\![').replaceAll(LINK_START, '[');
  }
  return line.replace(/ {2,}/g, ' ').trim();
}

/** The lines of a draft as Markdown, blank ones included. */
export const finishLines = (draft: string): string[] => draft.split('\n').map(finishLine);

/** Keeps a line of a paragraph from being read as a heading, a list, a quotation or a rule. */
export const escapeLineStart = (line: string): string =>
  STARTS_A_BLOCK.test(line) ? `\\${line}` : line.replace(/^(\d{1,9})([.)](?: |$))/, '$1\\$2');

export class InlineWriter {
  private readonly content: MainContent;
  private readonly resolve: (href: string) => URL | undefined;

  constructor(content: MainContent, resolve: (href: string) => URL | undefined) {
    this.content = content;
    this.resolve = resolve;
  }

  /** `marks` are those in force around the node. */
  draft(node: ChildNode, marks = ''): string {
    if (isElement(node)) return this.content.omits(node) ? '' : this.draftElement(node, marks);
    const text = textOfNode(node) ?? '';
    return marks.includes(CODE) && text !== '' ? CODE + plain(text) + CODE : escape(text);
  }

  draftChildren(parent: Element, marks = ''): string {
    let draft = '';
    for (const child of parent.children) draft += this.draft(child, marks);
    return draft;
  }

  /** An absolute URL that is safe between parentheses. None for one that would run a script or hold a whole file. */
  destination(href: string | undefined): string | undefined {
    const url = href === undefined ? undefined : this.resolve(href);
    if (!url || /^(?:javascript|vbscript|data|blob|about):$/.test(url.protocol)) return undefined;
    if (url.username || url.password) url.username = url.password = '';
    return url.href.replace(/[ `<>|]/g, encodeURIComponent).replace(/[()\\]|&(?=#?\w{1,32};)/g, '\\$&');
  }

  private draftElement(element: Element, marks: string): string {
    const { name } = element;
    if (name === 'br') return '\n';
    if (name === 'img') return this.draftImage(element);
    if (name === 'a') return this.draftLink(element, marks);
    const mark = MARKS.get(name);
    if (mark !== undefined && !marks.includes(mark) && !marks.includes(CODE)) {
      const draft = this.draftChildren(element, marks + mark);
      return mark === CODE ? draft : withMark(draft, mark);
    }
    const draft = this.draftChildren(element, marks);
    if (name === 'sup' || name === 'sub') return surround(draft, `<${name}>`, `</${name}>`);
    if (name === 'q') return surround(draft, '“', '”');
    return isBlock(name) && name !== 'button' ? `\n${draft}\n` : draft;
  }

  private draftImage({ attribs }: Element): string {
    const source = this.destination(attribs['data-src']) ?? this.destination(attribs.src?.trim() || undefined);
    const alt = escape(attribs.alt ?? '').trim();
    return source === undefined ? alt : `![${alt}](${source})`;
  }

  private draftLink(link: Element, marks: string): string {
    const { href } = link.attribs;
    if (marks.includes(LINK_START)) return this.draftChildren(link, marks);
    const draft = this.draftChildren(link, marks + LINK_START);
    if (href?.includes('#') && draft.length < 20 && PERMALINK_TEXT.test(draft)) return draft.includes(' ') ? ' ' : '';
    const isOwnHeading = href?.startsWith('#') && /^h\d$/.test((link.parent as Element).name);
    const destination = isOwnHeading ? undefined : this.destination(href);
    return destination === undefined ? draft : withLink(draft, destination);
  }
}
