// Markdown within a line: escapes, emphasis, code, links and images (CommonMark §6).
// Whether `*` or a backtick means anything depends on its neighbours, which may come from other elements. So text is
// first written as "marked" text, with a control character for each such delimiter and `\n` for a line break.
// `finishLines` turns the marks into Markdown once the whole line is known.
import { isBlock } from '../html/tags.js';
import { type Box, isBox, textOf } from './box.js';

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
/** Most text has nothing to escape or tidy, or is only the white space between two tags. */
const NEEDS_WORK = /[^ -%'-)+-;=-Z^a-}\xa1-\xac\xae-\u167f\u2010-\u2027]| {2}/;
const BLANK = /^[ \t\n\r]+$/;

export function escape(text: string): string {
  if (!NEEDS_WORK.test(text)) return text;
  return BLANK.test(text) ? ' ' : plain(text).replace(SYNTAX, '\\$&');
}

/** Wraps `text` in `before` and `after`, leaving any spaces at its ends outside. Blank text is returned as it is. */
function surround(text: string, before: string, after: string): string {
  const core = text.trim();
  if (core === '') return text;
  return `${text.startsWith(' ') ? ' ' : ''}${before}${core}${after}${text.endsWith(' ') ? ' ' : ''}`;
}

export const withMark = (marked: string, mark: string): string =>
  marked
    .split('\n')
    .map((line) => surround(line, mark, mark))
    .join('\n');

export const withLink = (marked: string, destination: string): string =>
  surround(marked.replaceAll('\n', ' '), LINK_START, `](${destination})`);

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

function finishLine(marked: string): string {
  let line = marked;
  if (/[\x01-\x05]/.test(line)) {
    line = line.replace(/([\x01-\x04])\1/g, '').replace(/\x03([^\x03]*)\x03/g, codeSpan);
    for (const [pattern, delimiter] of DELIMITERS) {
      line = line.replace(pattern, (whole, text: string, at: number, all: string) => {
        // A delimiter between a letter and punctuation would be shown as an asterisk (CommonMark §6.2), so it is left out.
        const opens = !(WORD_CHARACTER.test(all[at - 1] ?? '') && PUNCTUATION.test(text[0] ?? ''));
        const closes = !(WORD_CHARACTER.test(all[at + whole.length] ?? '') && PUNCTUATION.test(text.at(-1) ?? ''));
        return opens && closes ? delimiter + text + delimiter : text;
      });
    }
    line = line.replaceAll(`!${LINK_START}`, '\\![').replaceAll(LINK_START, '[');
  }
  return line.replace(/ {2,}/g, ' ').trim();
}

/** Turns marked text into lines of Markdown, blank ones included. */
export const finishLines = (marked: string): string[] => marked.split('\n').map(finishLine);

/** Keeps a line of a paragraph from being read as a heading, a list, a quotation or a rule. */
export const escapeLineStart = (line: string): string =>
  STARTS_A_BLOCK.test(line) ? `\\${line}` : line.replace(/^(\d{1,9})([.)](?: |$))/, '$1\\$2');

/**
 * A reader that does not know formulas takes their text for Markdown, so a space goes wherever TeX could spell a tag or
 * a link. TeX ignores it.
 */
function writeFormula(formula: Box): string {
  const tex = plain(textOf(formula))
    .trim()
    .replace(/<(?=[a-z/!?])|\](?=[(:[])/gi, '$& ')
    .replace(/\\?[$`]/g, (sign) => (sign.endsWith('$') ? '\\$' : "'"));
  const delimiter = formula.attribs.display === 'block' ? '$$' : '$';
  return tex && delimiter + tex + delimiter;
}

const SEPARATE = new Set(['a', 'label', 'time']);
const TWO_WORDS = /^(?:\p{Ll}\p{Lu}|\p{L}\d|\d\p{Lu})$/u;

/** Whether two neighbours with no space between them are items that a style sheet sets apart, such as a name and its count. */
export function standApart(left: Box | string, right: Box | string): boolean {
  if (!isBox(left) || !isBox(right) || left.isBlock || !(right.name === 'span' || SEPARATE.has(right.name)))
    return false;
  const joint = textOf(left).slice(-1) + textOf(right).slice(0, 1);
  if (left.name === 'label' || (left.name === 'a' && right.name === 'a' && left.attribs.href !== right.attribs.href))
    return /^\S[\p{L}\p{N}]$/u.test(joint);
  return (
    (left.name === 'span' || SEPARATE.has(left.name)) &&
    left.attribs.class !== right.attribs.class &&
    TWO_WORDS.test(joint)
  );
}

export class InlineWriter {
  constructor(private readonly resolve: (href: string) => URL | undefined) {}

  /** Returns the node as marked text. `marks` are the ones that are already open around it. */
  write(node: Box | string, marks = ''): string {
    if (isBox(node)) return this.writeElement(node, marks);
    return marks.includes(CODE) && node !== '' ? CODE + plain(node) + CODE : escape(node);
  }

  writeChildren(parent: Box, marks = ''): string {
    let marked = '';
    let previous: Box | string = '';
    for (const child of parent.children) {
      if (!marks.includes(CODE) && standApart(previous, child)) marked += ' ';
      marked += this.write(child, marks);
      previous = child;
    }
    return marked;
  }

  /** An absolute URL that is safe between parentheses. Returns undefined for a script or an inlined file. */
  destination(href: string | undefined): string | undefined {
    const url = href === undefined ? undefined : this.resolve(href);
    if (!url || /^(?:javascript|vbscript|data|blob|about):$/.test(url.protocol)) return undefined;
    if (url.username || url.password) url.username = url.password = '';
    return url.href.replace(/[ `<>|]/g, encodeURIComponent).replace(/[()\\]|&(?=#?\w{1,32};)/g, '\\$&');
  }

  private writeElement(element: Box, marks: string): string {
    const { name } = element;
    if (name === 'br') return '\n';
    if (name === 'img') return this.writeImage(element);
    if (name === 'math') return writeFormula(element);
    if (name === 'embed') return this.writeMedia(element, marks);
    if (name === 'a') return this.writeLink(element, marks);
    const mark = MARKS.get(name);
    if (mark !== undefined && !marks.includes(mark) && !marks.includes(CODE)) {
      const marked = this.writeChildren(element, marks + mark);
      return mark === CODE ? marked : withMark(marked, mark);
    }
    const marked = this.writeChildren(element, marks);
    if (name === 'sup' || name === 'sub') return surround(marked, `<${name}>`, `</${name}>`);
    if (name === 'q') return surround(marked, '“', '”');
    return isBlock(name) && name !== 'button' ? `\n${marked}\n` : marked;
  }

  private writeImage({ attribs }: Box): string {
    const source = this.destination(attribs.src);
    const alt = escape(attribs.alt ?? '').trim();
    return source === undefined ? alt : `![${alt}](${source})`;
  }

  private writeMedia({ attribs }: Box, marks: string): string {
    const destination = marks.includes(LINK_START) ? undefined : this.destination(attribs.href);
    return destination === undefined ? '' : withLink(` ${escape(attribs.alt!)} `, destination);
  }

  private writeLink(link: Box, marks: string): string {
    const { href } = link.attribs;
    if (marks.includes(LINK_START)) return this.writeChildren(link, marks);
    const marked = this.writeChildren(link, marks + LINK_START);
    if (href?.includes('#') && marked.length < 20 && PERMALINK_TEXT.test(marked))
      return marked.includes(' ') ? ' ' : '';
    const isOwnHeading = href?.startsWith('#') && /^h\d$/.test(link.parent?.name ?? '');
    const destination = isOwnHeading ? undefined : this.destination(href);
    return destination === undefined ? marked : withLink(marked, destination);
  }
}
