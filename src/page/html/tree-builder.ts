// Builds a tree with parse5's tree construction and our own tokenizer. parse5's tokenizer adds to its strings a character
// at a time, which takes most of its time and up to fifty times a page's size in memory. This drives parse5's `Parser`
// class, which is why parse5's version is pinned. A property test holds the trees to those that parse5 builds alone.
import type { Parser, Token } from 'parse5';
import type { Htmlparser2TreeAdapterMap as Tree } from 'parse5-htmlparser2-tree-adapter';
import { lazy } from '../../base/lazy.js';
import { decodeText } from './entities.js';
import { StartTag } from './start-tag.js';
import { Tokenizer, isSpace } from './tokenizer.js';

export const parse5 = lazy<typeof import('parse5')>('parse5');

const NONE: Token.Attribute[] = [];

/** Feeds a whole page to `parser`. With `xml`, `/>` closes any element. */
export function buildTree(parser: Parser<Tree>, utf8: Buffer, xml: boolean): void {
  // The parser must see each line break as one line feed (HTML §13.2.3.5).
  const bytes = utf8.includes('\r') ? Buffer.from(utf8.toString('latin1').replace(/\r\n?/g, '\n'), 'latin1') : utf8;
  new TreeBuilder(parser, new Tokenizer(bytes), xml).run();
}

class TreeBuilder {
  private readonly types = parse5().Token.TokenType;
  private readonly modes = parse5().TokenizerMode;
  private readonly tagIdOf = parse5().html.getTagID;

  constructor(
    private readonly parser: Parser<Tree>,
    private readonly tokens: Tokenizer,
    private readonly xml: boolean,
  ) {}

  run(): void {
    const { parser, tokens } = this;
    for (;;) {
      tokens.allowCdata = parser.tokenizer.inForeignNode;
      const token = tokens.next();
      if (tokens.textEnd > tokens.textStart) this.onText(withCharacters(tokens.text()));
      if (token === 'start') this.onStartTag();
      else if (token === 'end') this.onEndTag(tokens.name());
      else if (token === 'comment') this.onComment(tokens.markup());
      else if (token === 'cdata') {
        tokens.readContent(token);
        this.onText(tokens.text());
      } else return parser.onEof({ type: this.types.EOF, location: null });
    }
  }

  /** A NUL is a token of its own. */
  private onText(text: string): void {
    if (!text.includes('\0')) return this.onCharacters(text);
    for (const [n, part] of text.split('\0').entries()) {
      if (n > 0) this.parser.onNullCharacter({ type: this.types.NULL_CHARACTER, chars: '\0', location: null });
      this.onCharacters(part);
    }
  }

  /** The parser treats leading white space differently in some places. The rest can go as one token. */
  private onCharacters(text: string): void {
    const { parser, types } = this;
    let spaces = 0;
    while (spaces < text.length && isSpace(text.charCodeAt(spaces))) spaces++;
    if (spaces > 0)
      parser.onWhitespaceCharacter({ type: types.WHITESPACE_CHARACTER, chars: text.slice(0, spaces), location: null });
    if (spaces < text.length) parser.onCharacter({ type: types.CHARACTER, chars: text.slice(spaces), location: null });
  }

  private onStartTag(): void {
    const { parser, tokens } = this;
    const name = tokens.name();
    const closesItself = this.xml && tokens.selfClosing && !tokens.tag.void;
    parser.onStartTag(
      this.tagToken(this.types.START_TAG, name, this.attributesFor(name), tokens.selfClosing && !closesItself),
    );
    // The parser asks its own tokenizer to read what follows as plain characters, as after `<script>`.
    const { state } = parser.tokenizer;
    parser.tokenizer.state = this.modes.DATA;
    if (closesItself) this.onEndTag(name);
    else if (state !== this.modes.DATA) {
      tokens.readContent('start');
      const content = withoutNul(tokens.text());
      this.onText(state === this.modes.RCDATA ? withCharacters(content) : content);
    }
  }

  private attributesFor(name: string): Token.Attribute[] {
    const { tokens } = this;
    if (!tokens.hasAttributes) return NONE;
    // The parser looks for single attributes of these two by name.
    return name === 'input' || name === 'font'
      ? [new StartTag(tokens), ...tokens.attributes()]
      : [new StartTag(tokens)];
  }

  private onEndTag(name: string): void {
    this.parser.onEndTag(this.tagToken(this.types.END_TAG, name, NONE, false));
  }

  private tagToken(
    type: Token.TagToken['type'],
    name: string,
    attrs: Token.Attribute[],
    selfClosing: boolean,
  ): Token.TagToken {
    return {
      type,
      tagName: name,
      tagID: this.tagIdOf(name),
      attrs,
      selfClosing,
      ackSelfClosing: false,
      location: null,
    };
  }

  private onComment(markup: string): void {
    // A doctype has many states and is short, so parse5's own tokenizer reads it.
    if (/^<!doctype/i.test(markup))
      return this.parser.tokenizer.write(`${markup.slice(0, 1000).replace(/>$/, '')}>`, false);
    if (markup === '</>') return;
    const data = withoutNul(commentData(markup));
    this.parser.onComment({ type: this.types.COMMENT, data, location: null });
  }
}

const withCharacters = (text: string): string => (text.includes('&') ? decodeText(text) : text);
const withoutNul = (text: string): string => text.replaceAll('\0', '\ufffd');

/** What lies between a comment's marks. A comment at the end of the page may have only the start of its closing mark. */
function commentData(markup: string): string {
  if (!markup.startsWith('<!--')) return markup.slice(markup[1] === '?' ? 1 : 2, markup.endsWith('>') ? -1 : undefined);
  const rest = markup.slice('<!--'.length);
  if (rest === '>' || rest === '->') return '';
  const closing = ['--!>', '-->', '--!', '--', '-'].find((mark) => rest.endsWith(mark)) ?? '';
  return rest.slice(0, rest.length - closing.length);
}
