// The HTML tokenizer (HTML §13.2.5) over UTF-8 bytes. It only moves forwards, so it takes linear time on any input, and
// it makes a string only when asked for one. Such a string may be a slice of the page: detach it before keeping it.
import { type AttributeNames, isLetter, spells } from './attribute-names.js';
import { ByteText } from './byte-text.js';
import { decodeAttribute } from './entities.js';
import type { Skimmer } from './skimmer.js';
import { COLUMN, NAME_END, TAG_AT_STATE, TRIE, TRIE_ROOT, TRIE_WIDTH, UNKNOWN_TAG, type Tag } from './tags.js';

/** `comment` stands for doctypes and processing instructions too. */
export type Token = 'start' | 'end' | 'comment' | 'cdata' | 'eof';

export interface Attribute {
  /** In lower case. */
  name: string;
  /** Decoded. */
  value: string;
  /** The offsets of the whole `name="value"`. */
  start: number;
  end: number;
}

const BANG = 0x21;
const DOUBLE_QUOTE = 0x22;
const AMPERSAND = 0x26;
const SINGLE_QUOTE = 0x27;
const SLASH = 0x2f;
const LESS_THAN = 0x3c;
const EQUALS = 0x3d;
const GREATER_THAN = 0x3e;
const QUESTION_MARK = 0x3f;

export const isSpace = (byte: number): boolean =>
  byte <= 0x20 && (byte === 0x20 || byte === 0x0a || byte === 0x09 || byte === 0x0d || byte === 0x0c);

/** Node decodes a longer text, such as a script, sooner than a loop can tell that it is ASCII. */
const LONG_TEXT_BYTES = 512;
const CDATA_START = '<![CDATA[';
const COMMENT_END = /--!?>/g;
const SCRIPT_MARK = /<!(?=--)|-->|<\/?script[\t\n\f\r />]/gi;
const endTagPatterns = new Map<string, RegExp>();

function hasName(attributes: Attribute[], name: string): boolean {
  for (const attribute of attributes) if (attribute.name === name) return true;
  return false;
}

export class Tokenizer {
  readonly bytes: Buffer;
  readonly latin1: ByteText;
  /** The span of the text that came before the token, or of the content just read. */
  textStart = 0;
  textEnd = 0;
  tag: Tag = UNKNOWN_TAG;
  selfClosing = false;
  /** `<![CDATA[` starts a section in XML and in foreign content; elsewhere it starts a comment. */
  allowCdata = false;
  private at = 0;
  private nameStart = 0;
  private nameEnd = 0;
  /** Four offsets for each attribute: where its name and its value start and end. */
  private readonly spans: number[] = [];
  private spanCount = 0;
  private rereader: Tokenizer | undefined;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.latin1 = new ByteText(bytes);
  }

  next(): Token {
    const { bytes } = this;
    const length = bytes.length;
    let at = this.at;
    this.textStart = at;
    for (; ; at++) {
      if (at < length && bytes[at] !== LESS_THAN) at = this.latin1.indexOf('<', at);
      if (at + 1 >= length) break;
      this.textEnd = at;
      const byte = bytes[at + 1]!;
      if (byte === SLASH) {
        if (at + 2 === length) break;
        if (!isLetter(bytes[at + 2]!)) return this.skipBogusComment(at);
        return this.readTag(at + 2) ? 'end' : 'eof';
      }
      if (isLetter(byte)) return this.readTag(at + 1) ? 'start' : 'eof';
      if (byte === BANG) return this.readDeclaration(at);
      if (byte === QUESTION_MARK) return this.skipBogusComment(at);
    }
    this.at = this.textEnd = length;
    return 'eof';
  }

  /** Moves past the text and the tags that the skimmer passes. */
  skim(skimmer: Skimmer): void {
    this.at = skimmer.skim(this.at);
  }

  /** After a start tag whose `content` is not markup, or a `cdata` token: makes that content the text span. */
  readContent(token: 'start' | 'cdata'): void {
    this.textStart = this.at;
    this.textEnd = token === 'cdata' ? this.latin1.indexOf(']]>', this.at) : this.findEndTag();
    this.at = token === 'cdata' ? Math.min(this.textEnd + 3, this.bytes.length) : this.textEnd;
  }

  /** The tag's name in lower case, known or not. */
  name(): string {
    return this.tag.name || this.decodeName(this.nameStart, this.nameEnd);
  }

  /** The characters of the text span, with their references not yet decoded. */
  text(): string {
    return this.characters(this.textStart, this.textEnd);
  }

  /** The source of the token just read. */
  markup(): string {
    return this.characters(this.textEnd, this.at);
  }

  /** Just past the token, or past the content that was read. */
  get offset(): number {
    return this.at;
  }

  get hasAttributes(): boolean {
    return this.spanCount > 0;
  }

  get attributeCount(): number {
    return this.spanCount / 4;
  }

  /** All of the tag's attributes. Of two with one name, the first counts. */
  attributes(): Attribute[] {
    const { spans } = this;
    const attributes: Attribute[] = [];
    // A set costs more than it saves until a tag has some dozens of attributes.
    const names = this.spanCount > 128 ? new Set<string>() : undefined;
    for (let span = 0; span < this.spanCount; span += 4) {
      const name = this.decodeName(spans[span]!, spans[span + 1]!);
      if (names ? names.has(name) : hasName(attributes, name)) continue;
      names?.add(name);
      const value = this.decodeValue(spans[span + 2]!, spans[span + 3]!);
      attributes.push({ name, value, start: spans[span]!, end: this.endOfAttribute(span) });
    }
    return attributes;
  }

  /** The decoded value of the tag's first attribute called `name`, which is in lower case. */
  attribute(name: string): string | undefined {
    const { bytes, spans } = this;
    for (let span = 0; span < this.spanCount; span += 4) {
      const start = spans[span]!;
      if (spans[span + 1]! - start === name.length && spells(bytes, start, name))
        return this.decodeValue(spans[span + 2]!, spans[span + 3]!);
    }
    return undefined;
  }

  /** Sets each of `names` that the tag has. It goes backwards, so that the first of two with one name counts. */
  pickAttributes<Name extends string>(names: AttributeNames<Name>, into: Record<Name, string | undefined>): void {
    const { bytes, spans } = this;
    for (let span = this.spanCount - 4; span >= 0; span -= 4) {
      const name = names.find(bytes, spans[span]!, spans[span + 1]!);
      if (name !== undefined) into[name] = this.decodeValue(spans[span + 2]!, spans[span + 3]!);
    }
  }

  /** All attributes of the start tag whose `<` is at `offset`. The tokenizer stays where it is. */
  attributesAt(offset: number): Attribute[] {
    this.rereader ??= new Tokenizer(this.bytes);
    this.rereader.readTag(offset + 1);
    return this.rereader.attributes();
  }

  private endOfAttribute(span: number): number {
    const { bytes, spans } = this;
    const [nameEnd, valueStart, valueEnd] = [spans[span + 1]!, spans[span + 2]!, spans[span + 3]!];
    if (valueStart === nameEnd) return nameEnd;
    const isQuoted = bytes[valueStart - 1] === DOUBLE_QUOTE || bytes[valueStart - 1] === SINGLE_QUOTE;
    return isQuoted ? valueEnd + 1 : valueEnd;
  }

  private characters(start: number, end: number): string {
    const { bytes } = this;
    if (end - start > LONG_TEXT_BYTES) return bytes.toString('utf8', start, end);
    for (let at = start; at < end; at++) if (bytes[at]! >= 0x80) return bytes.toString('utf8', start, end);
    return this.latin1.slice(start, end);
  }

  /** Only ASCII letters are put in lower case (HTML §13.2.5.8). */
  private decodeName(start: number, end: number): string {
    const name = this.characters(start, end);
    if (!/[A-Z\0]/.test(name)) return name;
    return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()).replaceAll('\0', '\ufffd');
  }

  private decodeValue(start: number, end: number): string {
    const { bytes } = this;
    for (let at = start; at < end; at++) {
      const byte = bytes[at]!;
      if (byte === AMPERSAND || byte >= 0x80 || byte === 0) return decodeAttribute(bytes.toString('utf8', start, end));
    }
    return this.latin1.slice(start, end);
  }

  /** Returns false if the page ends inside the tag, which then does not count. */
  private readTag(start: number): boolean {
    const { bytes } = this;
    const length = bytes.length;
    let at = start;
    let state = TRIE_ROOT;
    for (; at < length; at++) {
      const column = COLUMN[bytes[at]!]!;
      if (column === NAME_END) break;
      state = TRIE[state * TRIE_WIDTH + column]!;
    }
    this.tag = TAG_AT_STATE[state]!;
    this.nameStart = start;
    this.nameEnd = at;
    this.spanCount = 0;
    this.selfClosing = false;
    if (at < length && bytes[at] !== GREATER_THAN) at = this.readAttributes(at);
    this.at = at < length ? at + 1 : length;
    return at < length;
  }

  /** Returns the offset of the tag's `>`, or one past the page's end. */
  private readAttributes(from: number): number {
    const { bytes, spans } = this;
    const length = bytes.length;
    let count = 0;
    let at = from;
    while (at < length) {
      const first = bytes[at]!;
      if (first === GREATER_THAN) break;
      if (COLUMN[first] === NAME_END) {
        at++;
        if (first === SLASH && at < length && bytes[at] === GREATER_THAN) this.selfClosing = true;
        continue;
      }
      const nameStart = at++;
      for (; at < length; at++) {
        const byte = bytes[at]!;
        if (byte <= GREATER_THAN && (byte === EQUALS || COLUMN[byte] === NAME_END)) break;
      }
      const nameEnd = at;
      while (at < length && isSpace(bytes[at]!)) at++;
      let valueStart = at;
      let valueEnd = at;
      if (at < length && bytes[at] === EQUALS) {
        at++;
        while (at < length && isSpace(bytes[at]!)) at++;
        const quote = at < length ? bytes[at]! : 0;
        if (quote === DOUBLE_QUOTE || quote === SINGLE_QUOTE) {
          valueStart = ++at;
          at = this.latin1.indexOf(quote === DOUBLE_QUOTE ? '"' : "'", at);
          valueEnd = at++;
        } else {
          valueStart = at;
          while (at < length && bytes[at] !== GREATER_THAN && !isSpace(bytes[at]!)) at++;
          valueEnd = at;
        }
      }
      spans[count++] = nameStart;
      spans[count++] = nameEnd;
      spans[count++] = valueStart;
      spans[count++] = valueEnd;
    }
    this.spanCount = count;
    return at;
  }

  private readDeclaration(start: number): Token {
    const opening = this.latin1.slice(start, start + CDATA_START.length);
    if (this.allowCdata && opening === CDATA_START) {
      this.at = start + CDATA_START.length;
      return 'cdata';
    }
    // `<!-->` and `<!--->` are whole comments.
    if (!/^<!--(?!-?>)/.test(opening)) return this.skipBogusComment(start);
    const end = this.latin1.search(COMMENT_END, start + '<!--'.length);
    this.at = end ? end.at + end.text.length : this.bytes.length;
    return 'comment';
  }

  private skipBogusComment(start: number): Token {
    this.at = Math.min(this.latin1.indexOf('>', start) + 1, this.bytes.length);
    return 'comment';
  }

  private findEndTag(): number {
    const { name, content } = this.tag;
    if (content === 'plaintext') return this.bytes.length;
    if (content === 'script') return this.findScriptEnd();
    let pattern = endTagPatterns.get(name);
    if (!pattern) {
      pattern = new RegExp(`</${name}[\\t\\n\\f\\r />]`, 'gi');
      endTagPatterns.set(name, pattern);
    }
    return this.latin1.search(pattern, this.at)?.at ?? this.bytes.length;
  }

  /** Between `<!--` and `-->`, a `<script>` takes the next `</script>` for its own (HTML §13.2.5.15 to 31). */
  private findScriptEnd(): number {
    let state: 'plain' | 'escaped' | 'double-escaped' = 'plain';
    for (let from = this.at; ;) {
      const mark = this.latin1.search(SCRIPT_MARK, from);
      if (!mark) return this.bytes.length;
      const { text, at } = mark;
      from = at + text.length;
      if (text === '-->') state = 'plain';
      else if (text === '<!') state = state === 'plain' ? 'escaped' : state;
      else if (text[1] !== '/') state = state === 'escaped' ? 'double-escaped' : state;
      else if (state === 'double-escaped') state = 'escaped';
      else return at;
    }
  }
}
