// A Markdown file as GitHub shows it: CommonMark with tables and bare URLs, and GitHub's ids for headings. In the HTML,
// each link and image stands on the line that it has in the file, so a line of the one is a line of the other.
import GithubSlugger from 'github-slugger';
import type { Env, MarkdownIt, Token } from 'markdown-it';
import { lazy } from '../../base/lazy.js';

export interface MarkdownFile {
  /** The file without its front matter, whose title becomes a heading unless the file starts with one. */
  markdown: string;
  html: string;
  title: string | undefined;
  description: string | undefined;
  /** For each heading outside lists and quotations. */
  headingIds: string[];
}

const FRONT_MATTER = /^(---|\+\+\+)[ \t]*\n(?=[\w"'#-].*[:=])((?:.*\n){1,200}?)\1[ \t]*(?=\n|$)/;
/** CommonMark has no footnotes, and would take `[^1]: Ibid.` for the address of a link. */
const FOOTNOTE = /^\[(?=\^[^\]\s]{1,100}\]:)/gm;
/** Site generators let a heading choose its id. */
const CHOSEN_ID = /\s\{ ?#([\w.:-]+) ?\}$/;
/** Tags that would swallow the rest of the file or act on it. They are shown as text, much as in GFM §6.11. */
const UNSAFE_TAG = /<(?=\/?(?:title|textarea|style|xmp|noembed|noframes|script|plaintext|template|base|meta)[\s/>])/gi;
const UNCLOSED_FRAME = /<(?=iframe[\s/>](?![^]{0,2000}<\/iframe))/gi;

const library = lazy<typeof import('markdown-it').default>('markdown-it');
/** Where each inline token starts in the text of its block. */
const offsets = new WeakMap<Token, number>();
let parser: MarkdownIt | undefined;

function newParser(): MarkdownIt {
  const made = library()({ html: true, linkify: true });
  // Otherwise `README.md` would be a site in Moldova.
  made.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
  // The reader of HTML resolves addresses, and reports them as they were written.
  made.normalizeLink = (href) => href;
  made.validateLink = () => true;
  made.inline.State = class extends made.inline.State {
    override push(...args: Parameters<InstanceType<MarkdownIt['inline']['State']>['push']>): Token {
      const token = super.push(...args);
      offsets.set(token, this.pos);
      return token;
    }
  };
  return made;
}

function lineBreaksIn(text: string, from = 0, to = text.length): number {
  let count = 0;
  for (let at = from; at < to; at++) if (text.charCodeAt(at) === 0x0a) count++;
  return count;
}

function htmlOf(markdownIt: MarkdownIt, blocks: Token[], env: Env): string {
  const { renderer, options } = markdownIt;
  let html = '';
  let line = 0;
  const add = (tokens: Token[], index: number, wantedLine = line): void => {
    const { type, block } = tokens[index]!;
    const rule = renderer.rules[type];
    const piece = rule ? rule(tokens, index, options, env, renderer) : renderer.renderToken(tokens, index, options);
    const written = '\n'.repeat(Math.max(0, wantedLine - line)) + (block ? piece.trim() : piece);
    html += written;
    line += lineBreaksIn(written);
  };
  for (const [index, { map, children, content }] of blocks.entries()) {
    if (!children) add(blocks, index, map?.[0]);
    // A code span may hold a line break, which its HTML has lost.
    let [offset, wantedLine] = [0, map?.[0] ?? line];
    for (const [n, child] of children?.entries() ?? []) {
      const start = Math.max(offset, offsets.get(child) ?? 0);
      wantedLine += lineBreaksIn(content, offset, start);
      offset = start;
      add(children!, n, wantedLine);
    }
  }
  return html.replace(UNSAFE_TAG, '&lt;').replace(UNCLOSED_FRAME, '&lt;');
}

const wordsOf = ({ type, content }: Token): string =>
  type === 'text' || type === 'code_inline' ? content : type === 'softbreak' ? ' ' : '';

/** Gives each heading its id, and returns what is known of them. */
function nameHeadings(blocks: Token[]): { tag: string; text: string; id: string; isNested: boolean }[] {
  const slugger = new GithubSlugger();
  return blocks.flatMap((token, index) => {
    if (token.type !== 'heading_open') return [];
    const text = blocks[index + 1]!.children!.map(wordsOf).join('');
    const id = CHOSEN_ID.exec(text)?.[1] ?? slugger.slug(text);
    token.attrSet('id', id);
    return { tag: token.tag, text: text.replace(CHOSEN_ID, '').trim(), id, isNested: token.level > 0 };
  });
}

function fieldOf(frontMatter: string, name: string): string | undefined {
  const value = new RegExp(`^${name} ?[:=](.+)`, 'm').exec(frontMatter)?.[1]!.trim();
  return value && !/^[>|]/.test(value) ? value.replace(/^(["'])(.*)\1$/, '$2') : undefined;
}

export function parseMarkdownFile(file: string): MarkdownFile {
  const source = file.replace(/\r\n?/g, '\n');
  const [frontMatter = '', , fields = ''] = FRONT_MATTER.exec(source) ?? [];
  const body = source.slice(frontMatter.length);
  const declared = fieldOf(fields, 'title');
  const heading = declared && !/^\s*# /.test(body) ? `# ${declared}\n` : '';
  const blankLines = '\n'.repeat(lineBreaksIn(frontMatter) - lineBreaksIn(heading));

  parser ??= newParser();
  const env = {};
  const blocks = parser.parse(heading + blankLines + body.replace(FOOTNOTE, '\\['), env);
  const headings = nameHeadings(blocks);
  return {
    markdown: frontMatter ? `${heading}\n${body.replace(/^\n+/, '')}`.replace(/^\n/, '') : source,
    html: htmlOf(parser, blocks, env),
    title: declared ?? (headings.find(({ tag }) => tag === 'h1') ?? headings[0])?.text,
    description: fieldOf(fields, 'description'),
    headingIds: headings.filter(({ isNested }) => !isNested).map(({ id }) => id),
  };
}
