// Tells a shell, which its scripts have yet to fill in, from a page that merely has scripts. Every page with a script
// comes here, so the search ends at the first sign of real content.
import { refreshTarget } from '../directives.js';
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

/** What an element is to the page. `aside` stands for menus, headers, footers and the like. */
type Part = 'aside' | 'inert' | 'noscript' | 'main' | 'mount' | 'heading' | 'link';

const PARTS = new Map<string, Part>([
  ...['nav', 'header', 'footer', 'aside', 'dialog'].map((name): [string, Part] => [name, 'aside']),
  ...['h1', 'h2', 'h3'].map((name): [string, Part] => [name, 'heading']),
  ['template', 'inert'],
  ['noscript', 'noscript'],
  ['main', 'main'],
  ['app-root', 'mount'],
  ['a', 'link'],
]);

function partOf(tokens: Tokenizer, name: string): Part | undefined {
  // A declarative shadow root is shown, scripts or no scripts.
  if (name === 'template' && tokens.attribute('shadowrootmode') !== undefined) return undefined;
  if (PARTS.has(name) || !tokens.hasAttributes || tokens.tag.void) return PARTS.get(name);
  const role = tokens.attribute('role');
  if (role === 'main') return 'main';
  if (role === 'navigation' || role === 'banner' || role === 'contentinfo') return 'aside';
  return name === 'div' && MOUNT_ID.test(tokens.attribute('id') ?? '') ? 'mount' : undefined;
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
  /** For each part that is open, the name of its outermost element and how many of that name are open within. */
  private readonly open = new Map<Part, { name: string; depth: number }>();
  private readonly regions = { main: new Region(), mount: new Region(), body: new Region() };
  /** The length of the text that is in no menu or link. */
  private strayLength = 0;
  private refreshes = false;

  constructor(
    private readonly tokens: Tokenizer,
    private readonly xml: boolean,
  ) {
    this.text = new VisibleText(tokens.bytes, tokens.latin1);
  }

  run(): ShellKind | undefined {
    const { tokens, regions } = this;
    for (let token; token !== 'eof';) {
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
    const { tokens, text, open } = this;
    if (open.has('inert')) return;
    const start = text.length;
    text.add(tokens.textStart, tokens.textEnd, true);
    if (open.has('aside') || text.length === start) return;
    const added = text.slice(start);
    // A `noscript` holds either a plea for scripts, or the content itself.
    if (!added || (open.has('noscript') && /javascript|scripts/i.test(added))) return;
    if (!open.has('link')) this.strayLength += added.length;
    this.addContent(added, false);
  }

  /** A heading alone is no content, since servers often send that with the menus. */
  private addContent(text: string, isMedia: boolean): void {
    const { open, regions } = this;
    regions.body.add(text, isMedia);
    if (open.has('heading')) return;
    if (open.has('main')) regions.main.add(text, isMedia);
    if (open.has('mount')) regions.mount.add(text, isMedia);
  }

  private onStartTag(name: string): void {
    const { tokens, open } = this;
    const { tag } = tokens;
    if (tag.block) this.text.addGap();
    if (name === 'meta' && !open.has('noscript') && tokens.attribute('http-equiv')?.toLowerCase() === 'refresh')
      this.refreshes ||= refreshTarget(tokens.attribute('content') ?? '') !== undefined;
    if (MEDIA.has(name) && !open.has('aside') && !open.has('inert') && !open.has('noscript')) this.addContent('', true);
    if (tag.void || (this.xml && tokens.selfClosing)) return;
    if (tag.content !== undefined) return tokens.readContent('start');
    for (const element of open.values()) if (element.name === name) element.depth++;
    const part = partOf(tokens, name);
    if (part === undefined || open.has(part)) return;
    open.set(part, { name, depth: 1 });
    if ((part === 'main' || part === 'mount') && !open.has('inert')) this.regions[part].exists = true;
  }

  private onEndTag(name: string): void {
    for (const [part, element] of this.open) if (element.name === name && --element.depth === 0) this.open.delete(part);
  }
}

/** Whether the page's title or a heading says what a 404 means. */
export const saysNotFound = (html: Buffer): boolean =>
  /<(?:title|h1|h2)\b[^<>]{0,500}>[^<]{0,100}(?:\b404\b|not found)/i.test(html.toString('latin1'));

/** For a page that has scripts. It overwrites the buffer of any `VisibleText`. */
export const shellKindOf = (utf8: Buffer, xml: boolean): ShellKind | undefined =>
  new Survey(new Tokenizer(utf8), xml).run();
