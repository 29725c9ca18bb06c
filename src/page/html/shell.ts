// Tells a shell, which its scripts have yet to fill in, from a page that merely has scripts. Every page with a script
// comes here, so the search ends at the first sign of real content.
import { refreshTarget } from '../directives.js';
import { Skimmer } from './skimmer.js';
import { NOTABLE_BESIDES_LINKS } from './tags.js';
import { Tokenizer } from './tokenizer.js';
import { VisibleText } from './visible-text.js';

/**
 * - `empty`: where the content belongs there is nothing, or only a placeholder, however long the menus are.
 * - `short`: the whole page has next to no text.
 * - `refresh`: it is one of those, but sends the browser elsewhere without needing a script.
 */
export type ShellKind = 'empty' | 'short' | 'refresh';

/** Room for a notice that asks for scripts to be turned on. */
export const MAX_SHELL_TEXT = 200;
/** What a page says while it waits. An ellipsis says so in any language. */
export const PLACEHOLDER = /^(?=[^]{0,80}$)[^]*(?:loading|please wait|javascript|(?:…|\.\.\.)\s*$)/i;
/** A page with more text than this outside its menus and links is no shell, even if its `main` is empty. */
const MAX_STRAY_TEXT = 1500;
/** The ids of the elements that frameworks and their templates draw into. */
const MOUNT_ID = /^(?:root|app|application|__next|__nuxt|___gatsby|q-app|svelte|swagger-ui)$/;
const MEDIA = new Set(['img', 'iframe', 'video', 'audio', 'object', 'input', 'textarea']);

/** What an element is to the page, as a bit. `ASIDE` stands for menus, headers, footers and the like. */
const [ASIDE, INERT, NOSCRIPT, MAIN, MOUNT, HEADING, LINK] = [1, 2, 4, 8, 16, 32, 64];

/** The part that an element is, or how to tell. */
const PARTS = new Map<string, number | ((tokens: Tokenizer) => number)>([
  ['a', LINK],
  ...['nav', 'header', 'footer', 'aside', 'dialog'].map((name) => [name, ASIDE] as const),
  ...['h1', 'h2', 'h3'].map((name) => [name, HEADING] as const),
  ['main', MAIN],
  ['app-root', MOUNT],
  ['noscript', NOSCRIPT],
  // A declarative shadow root is shown, scripts or no scripts.
  ['template', (tokens) => (tokens.attribute('shadowrootmode') === undefined ? INERT : 0)],
  ['div', partByAttributes],
  ['section', partByAttributes],
]);

/** Within a menu, a tag matters only if it may close a part, or changes how the page is read. */
const MENU_STOPS = [
  ...[...PARTS.keys()].flatMap((name) => (name === 'a' ? [] : [name, `/${name}`])),
  ...NOTABLE_BESIDES_LINKS,
];

function partOf(tokens: Tokenizer, name: string): number {
  const part = PARTS.get(name) ?? 0;
  return typeof part === 'number' ? part : part(tokens);
}

function partByAttributes(tokens: Tokenizer): number {
  const role = tokens.attribute('role');
  if (role === 'main') return MAIN;
  if (role === 'navigation' || role === 'banner' || role === 'contentinfo') return ASIDE;
  return MOUNT_ID.test(tokens.attribute('id') ?? '') ? MOUNT : 0;
}

/** A place where the content may belong. */
class Region {
  exists = false;
  private text = '';
  private hasMedia = false;

  add(text: string, isMedia: boolean): void {
    if (this.text.length <= MAX_SHELL_TEXT) this.text += text;
    this.hasMedia ||= isMedia;
  }

  get isEmpty(): boolean {
    return this.text === '' ? !this.hasMedia : PLACEHOLDER.test(this.text);
  }

  get isFull(): boolean {
    return this.text.length > MAX_SHELL_TEXT;
  }
}

class Survey {
  private readonly text: VisibleText;
  /** The parts that are open. */
  private parts = 0;
  /** The outermost element of each of them, and how many of its name are open within. */
  private readonly open: { part: number; name: string; depth: number }[] = [];
  private readonly regions = { main: new Region(), mount: new Region(), body: new Region() };
  /** The length of the text that is in no menu or link. */
  private strayLength = 0;
  private refreshes = false;

  constructor(
    private readonly tokens: Tokenizer,
    private readonly xml: boolean,
    private readonly menus: 'skipped' | 'read',
  ) {
    this.text = new VisibleText(tokens.bytes, tokens.latin1);
  }

  run(): ShellKind | undefined {
    const { tokens, regions } = this;
    const skimmer = this.menus === 'skipped' && new Skimmer(tokens.bytes, MENU_STOPS);
    for (let token; token !== 'eof';) {
      // A link that is open may end among the menu's items.
      if (skimmer && (this.parts & (ASIDE | LINK)) === ASIDE) tokens.skim(skimmer);
      token = tokens.next();
      if (tokens.textEnd > tokens.textStart) this.onText();
      if (regions.main.isFull || this.strayLength > MAX_STRAY_TEXT) return undefined;
      if (token === 'start') this.onStartTag(tokens.name());
      else if (token === 'end') this.onEndTag(tokens.name());
    }
    const kind = this.isEmpty() ? 'empty' : this.text.slice().length <= MAX_SHELL_TEXT ? 'short' : undefined;
    return kind && this.refreshes ? 'refresh' : kind;
  }

  /** An empty mount beside real text is only a widget. */
  private isEmpty(): boolean {
    const { main, mount, body } = this.regions;
    if (main.exists) return main.isEmpty;
    return mount.exists ? mount.isEmpty && this.strayLength <= MAX_SHELL_TEXT : body.isEmpty;
  }

  private onText(): void {
    const { tokens, text, parts } = this;
    if (parts & INERT || (parts & ASIDE && this.menus === 'skipped')) return;
    const start = text.length;
    text.add(tokens.textStart, tokens.textEnd, true);
    if (parts & ASIDE || text.length === start) return;
    const isWanted = parts & (MAIN | NOSCRIPT) || !this.regions[parts & MOUNT ? 'mount' : 'body'].isFull;
    const added = isWanted ? text.slice(start) : '';
    // A `noscript` holds either a plea for scripts, or the content itself.
    if (parts & NOSCRIPT && /javascript|scripts/i.test(added)) return;
    if (!(parts & LINK)) this.strayLength += text.length - start;
    if (added) this.addContent(added, false);
  }

  /** A heading alone is no content, since servers often send that with the menus. */
  private addContent(text: string, isMedia: boolean): void {
    const { parts, regions } = this;
    regions.body.add(text, isMedia);
    if (parts & HEADING) return;
    if (parts & MAIN) regions.main.add(text, isMedia);
    if (parts & MOUNT) regions.mount.add(text, isMedia);
  }

  private onStartTag(name: string): void {
    const { tokens, parts } = this;
    const { tag } = tokens;
    if (tag.block) this.text.addGap();
    if (name === 'meta' && !(parts & NOSCRIPT) && tokens.attribute('http-equiv')?.toLowerCase() === 'refresh')
      this.refreshes ||= refreshTarget(tokens.attribute('content') ?? '') !== undefined;
    if (!(parts & (ASIDE | INERT | NOSCRIPT)) && MEDIA.has(name)) this.addContent('', true);
    if (tag.void || (this.xml && tokens.selfClosing)) return;
    if (tag.content !== undefined) return tokens.readContent('start');
    for (const element of this.open) if (element.name === name) element.depth++;
    const part = parts & (ASIDE | INERT) ? 0 : partOf(tokens, name) & ~parts;
    if (part === 0) return;
    this.parts |= part;
    this.open.push({ part, name, depth: 1 });
    if (part === MAIN) this.regions.main.exists = true;
    if (part === MOUNT) this.regions.mount.exists = true;
  }

  /** An end tag also closes the parts inside its element. */
  private onEndTag(name: string): void {
    const { open } = this;
    for (let index = open.length - 1; index >= 0; index--) {
      if (open[index]!.name !== name || --open[index]!.depth > 0) continue;
      while (open.length > index) this.parts &= ~open.pop()!.part;
    }
  }
}

/** Whether the page's title or a heading says what a 404 means. */
export const saysNotFound = (html: Buffer): boolean =>
  /<(?:title|h1|h2)\b[^<>]{0,500}>[^<]{0,100}(?:\b404\b|not found)/i.test(html.toString('latin1'));

/** For a page that has scripts. It overwrites the buffer of any `VisibleText`. */
export function shellKindOf(utf8: Buffer, xml: boolean): ShellKind | undefined {
  const kind = new Survey(new Tokenizer(utf8), xml, 'skipped').run();
  // The text of menus counts only towards whether the whole page is short.
  return kind === undefined || kind === 'empty' ? kind : new Survey(new Tokenizer(utf8), xml, 'read').run();
}
