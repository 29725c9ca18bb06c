// Rewrites an HTML page or an SVG file for a mirror. It uses the crawl's own tokenizer, so it finds the references that
// the crawl found, and it copies every byte that needs no change.
import {
  LAZY_BACKGROUNDS,
  LAZY_BACKGROUND_SET,
  LAZY_POSTER,
  LAZY_SOURCES,
  LAZY_SRCSETS,
  SVG_PAINTS,
} from '../../../page/html/assets.js';
import { Tokenizer } from '../../../page/html/tokenizer.js';
import type { Destination } from './contents.js';
import { isPlaceholder, loadedLazily } from './lazy-pictures.js';
import type { Edit, References } from './references.js';
import type { SitePolicies } from './script-policy.js';

export interface MarkupKind {
  isXml: boolean;
  /** Scripts are taken out: the page is as they left it, or it is XML, which cannot be given a policy. */
  dropsScripts: boolean;
  /** Those of the response's headers. The page's own are added as they are met. */
  policies?: SitePolicies;
  /** Takes the icon that a `use` element names into the page, and returns its id there. */
  embed?: (icon: Destination) => string | undefined;
}

export interface RewrittenMarkup {
  bytes: Buffer;
  /** Module scripts were taken out, and the page may need them. */
  lostModules: boolean;
}

/** Most tags have nothing to change, and this tells so without decoding their attributes. */
const MAY_NEED_CHANGE = /href|src|data|action|poster|background|\(|integrity|crossorigin|^<(?:meta|script|base|img)/i;
const SOURCES = new Set(['src', 'poster', 'background', 'href', 'xlink:href']);
const LINKING_TAGS = new Set(['a', 'area']);
/** A browser refuses a file that it is asked to fetch with CORS, and a rewritten file no longer has its hash. */
const DROPPED_ATTRIBUTES = new Set(['integrity', 'crossorigin']);
const DROPPED_HEADERS = /^\s*(?:content-security-policy(?:-report-only)?|content-type)\s*$/i;
const LAZY_ATTRIBUTES = new Set([
  ...LAZY_SOURCES,
  ...LAZY_SRCSETS,
  ...LAZY_BACKGROUNDS,
  LAZY_BACKGROUND_SET,
  LAZY_POSTER,
]);
/** What stands around an `img` that is alone in a `noscript`, as a lazy loader's fallback is. */
const FALLBACK_START = /(<noscript>)\s*(?:<picture[^<>]*>\s*(?:<source[^<>]*>\s*)*)?$/i;
const FALLBACK_END = /^\s*(?:<\/picture>\s*)?(<\/noscript>)/i;
const FALLBACK_BYTES = 2000;
/** The lazy attributes may also hold flags, colours and templates, which must stay as they are. */
const PLAIN_PATH = /^[^{}<>(]*\/[^{}<>]*$/;
const SCRIPTED_URL = /^\s*(?:javascript:|data:(?:text\/html|application\/xhtml))/i;
const MAX_SRCDOC_DEPTH = 3;

const hasWord = (words: string | undefined, pattern: RegExp): boolean =>
  (words ?? '').split(/\s+/).some((word) => pattern.test(word));

export const attributeText = (name: string, value: string): string =>
  `${name}="${value.replaceAll('&', '&amp;').replaceAll('"', '&quot;').replaceAll('<', '&lt;')}"`;

export const policyElements = (policies: string[]): string =>
  policies.map((policy) => `<meta http-equiv="Content-Security-Policy" ${attributeText('content', policy)}>`).join('');

/** Only the first `base` element with an `href` counts, and it counts for what comes before it too (HTML §4.2.3). */
function baseHrefOf(bytes: Buffer): string | undefined {
  const tokens = new Tokenizer(bytes);
  if (!/<base[\s/]/i.test(bytes.toString('latin1'))) return undefined;
  for (let token = tokens.next(); token !== 'eof'; token = tokens.next()) {
    if (token !== 'start') continue;
    if (tokens.tag.name === 'base' && tokens.attribute('href') !== undefined) return tokens.attribute('href');
    if (tokens.tag.content !== undefined && !tokens.selfClosing) tokens.readContent(token);
  }
  return undefined;
}

/** `bytes` are UTF-8, and so is the result. Any `meta` that declared a charset is taken out. */
export const rewriteMarkup = (bytes: Buffer, references: References, kind: MarkupKind): RewrittenMarkup =>
  new Rewriter(bytes, references, kind, 0).run();

class Rewriter {
  private readonly tokens: Tokenizer;
  private readonly references: References;
  private readonly hasBase: boolean;
  private readonly edits: Edit[] = [];
  /** The sources of the page's pictures, and the pictures in `noscript` with the edits that would bring each out. */
  private readonly shown = new Set<string>();
  private readonly fallbacks: { href: string; tags: Edit[] }[] = [];
  /** How many `svg` and `math` elements are open. Inside them, as in XML, `<style/>` has no content. */
  private foreignDepth = 0;
  private lostModules = false;
  /** The `picture` that is open has a `source` which was lazy. */
  private hasLazySource = false;

  constructor(
    private readonly bytes: Buffer,
    references: References,
    private readonly kind: MarkupKind,
    private readonly srcdocDepth: number,
  ) {
    const baseHref = baseHrefOf(bytes);
    this.tokens = new Tokenizer(bytes);
    this.hasBase = baseHref !== undefined;
    this.references = baseHref === undefined ? references : references.under(baseHref);
  }

  run(): RewrittenMarkup {
    const { tokens, bytes } = this;
    tokens.allowCdata = this.kind.isXml;
    for (let token = tokens.next(); token !== 'eof'; token = tokens.next()) {
      if (token === 'start') this.onStartTag();
      else if (token === 'cdata') tokens.readContent(token);
      else if (token === 'end' && this.foreignDepth > 0 && this.isForeignRoot()) this.foreignDepth--;
    }
    for (const { href, tags } of this.fallbacks) if (!this.shown.has(href)) this.edits.push(...tags);
    const pieces: Buffer[] = [];
    let at = 0;
    for (const { start, end, text } of this.edits.sort((a, b) => a.start - b.start)) {
      pieces.push(bytes.subarray(at, start), Buffer.from(text));
      at = end;
    }
    pieces.push(bytes.subarray(at));
    return { bytes: Buffer.concat(pieces), lostModules: this.lostModules };
  }

  private isForeignRoot(): boolean {
    return this.tokens.tag.name === 'svg' || this.tokens.tag.name === 'math';
  }

  private onStartTag(): void {
    const { tokens, kind } = this;
    const { tag, textEnd: start } = tokens;
    const isEmpty = tokens.selfClosing && (kind.isXml || this.foreignDepth > 0 || this.isForeignRoot());
    if (this.isForeignRoot() && !isEmpty) this.foreignDepth++;
    const mayChange = kind.dropsScripts || MAY_NEED_CHANGE.test(tokens.latin1.slice(start, tokens.offset));
    if (mayChange && this.isUnwanted()) return this.removeElement(start, isEmpty);
    if (mayChange) this.rewriteAttributes();
    if (tag.content === undefined || isEmpty) return;
    tokens.readContent('start');
    if (tag.name === 'style') this.rewriteStyle();
  }

  /** Whether the element cannot work from a file, or would keep others from working. */
  private isUnwanted(): boolean {
    const { tokens, kind } = this;
    switch (tokens.tag.name) {
      case 'script': {
        const type = tokens.attribute('type')?.trim().toLowerCase();
        this.lostModules ||= type === 'module' && !kind.dropsScripts;
        const src = tokens.attribute('src');
        if (src && kind.policies?.allows(this.references.absolute(src), tokens.attribute('nonce')) === false)
          return true;
        return kind.dropsScripts || type === 'module' || type === 'importmap' || type === 'speculationrules';
      }
      case 'link': {
        const rel = tokens.attribute('rel');
        if (hasWord(rel, /^stylesheet$/i)) return false;
        if (hasWord(rel, /^(?:modulepreload|manifest|prefetch|prerender|preconnect|dns-prefetch)$/i)) return true;
        // A preload only saves time, unless its handler turns it into a style sheet.
        return hasWord(rel, /^preload$/i) && tokens.attribute('onload') === undefined;
      }
      case 'meta':
        return tokens.attribute('charset') !== undefined || DROPPED_HEADERS.test(tokens.attribute('http-equiv') ?? '');
      case 'base':
        return tokens.attribute('target') === undefined;
      default:
        return false;
    }
  }

  private removeElement(start: number, isEmpty: boolean): void {
    const { tokens } = this;
    const isPolicy =
      tokens.tag.name === 'meta' && /^\s*content-security-policy\s*$/i.test(tokens.attribute('http-equiv') ?? '');
    const text = isPolicy ? policyElements(this.kind.policies?.add(tokens.attribute('content') ?? '') ?? []) : '';
    // In XML even `meta` and `link` may have an end tag.
    const hasEndTag = !isEmpty && (this.kind.isXml || !tokens.tag.void);
    if (hasEndTag && tokens.tag.content !== undefined) tokens.readContent('start');
    const nextIsEndTag = tokens.latin1
      .slice(tokens.offset, tokens.offset + 100)
      .trimStart()
      .startsWith(`</`);
    if (hasEndTag && nextIsEndTag) tokens.next();
    this.edits.push({ start, end: tokens.offset, text });
  }

  private rewriteStyle(): void {
    const { textStart: start, textEnd: end } = this.tokens;
    const css = this.bytes.toString('utf8', start, end);
    const text = this.references.css(css);
    if (text !== css) this.edits.push({ start, end, text });
  }

  private rewriteAttributes(): void {
    const tagName = this.tokens.name();
    const attributes = this.tokens.attributes();
    const followsLazySource = tagName === 'img' && this.hasLazySource;
    const mayBeLazy =
      followsLazySource ||
      tagName === 'source' ||
      attributes.some(({ name }) => (tagName === 'img' ? name.startsWith('data-') : LAZY_ATTRIBUTES.has(name)));
    const byName = mayBeLazy ? new Map(attributes.toReversed().map(({ name, value }) => [name, value])) : undefined;
    const loaded = byName && loadedLazily(tagName, byName, this.references, followsLazySource);
    this.hasLazySource = tagName === 'source' && (this.hasLazySource || loaded?.get('srcset') !== undefined);
    if (tagName === 'img')
      this.notePicture(loaded?.get('src') ?? this.references.link(this.tokens.attribute('src') ?? ''));
    for (const { name, value, start, end } of attributes) {
      const newValue = loaded?.has(name) ? loaded.get(name) : this.newValueOf(tagName, name, value);
      loaded?.delete(name);
      if (newValue !== value)
        this.edits.push({ start, end, text: newValue === undefined ? '' : attributeText(name, newValue) });
    }
    for (const [name, value] of loaded ?? []) {
      const { end } = attributes.at(-1)!;
      if (value !== undefined) this.edits.push({ start: end, end, text: ` ${attributeText(name, value)}` });
    }
  }

  /** `href` is the rewritten source of the `img` element that has just been read. */
  private notePicture(href: string): void {
    const { latin1, textEnd: start, offset: end } = this.tokens;
    const before = FALLBACK_START.exec(latin1.slice(Math.max(start - FALLBACK_BYTES, 0), start));
    const after = before && FALLBACK_END.exec(latin1.slice(end, end + FALLBACK_BYTES));
    const source = this.tokens.attribute('src');
    if (!after) this.shown.add(href);
    else if (!isPlaceholder(source) && this.references.isHeld(source!)) {
      const opening = start - before[0].length;
      const closing = end + after[0].length;
      const tags = [
        { start: opening, end: opening + before[1]!.length, text: '' },
        { start: closing - after[1]!.length, end: closing, text: '' },
      ];
      this.fallbacks.push({ href, tags });
    }
  }

  /** Returns undefined to take the attribute out. */
  private newValueOf(tagName: string, name: string, value: string): string | undefined {
    const { references, tokens } = this;
    if (DROPPED_ATTRIBUTES.has(name) || (tagName === 'base' && name === 'href')) return undefined;
    if (this.kind.dropsScripts && name.startsWith('on')) return undefined;
    if (this.kind.isXml && (name === 'srcdoc' || SCRIPTED_URL.test(value))) return undefined;
    if (SOURCES.has(name) && LINKING_TAGS.has(tagName)) {
      const staysOnPage = !this.hasBase && /^(?:#(?![/!])|$)/.test(value);
      return staysOnPage ? value : references.link(value);
    }
    if (tagName === 'use' && SOURCES.has(name) && !value.startsWith('#')) {
      const icon = references.destinationOf(value);
      const id = icon && this.kind.embed?.(icon);
      if (id !== undefined) return `#${id}`;
    }
    if (tagName === 'link' && name === 'href' && hasWord(tokens.attribute('rel'), /^canonical$/i))
      return references.absolute(value);
    if (tagName === 'script' && name === 'src' && value.trim()) return references.link(value);
    if (SOURCES.has(name) || name === 'action' || name === 'formaction') return references.source(value);
    if (tagName === 'object' && name === 'data') return references.source(value);
    if (name === 'srcset' || name === 'imagesrcset') return references.srcset(value);
    if (LAZY_ATTRIBUTES.has(name) && value.includes('url(')) return references.css(value);
    if (LAZY_SRCSETS.includes(name) || name === LAZY_BACKGROUND_SET)
      return value.includes('{') ? value : references.srcset(value);
    if (LAZY_ATTRIBUTES.has(name))
      return PLAIN_PATH.test(value) || references.isHeld(value) ? references.source(value) : value;
    if (name === 'style' || SVG_PAINTS.includes(name)) return references.css(value);
    if (tagName === 'iframe' && name === 'srcdoc') return this.srcdoc(value);
    if (tagName === 'meta' && name === 'content' && tokens.attribute('http-equiv')?.toLowerCase() === 'refresh')
      return references.refresh(value);
    return value;
  }

  private srcdoc(html: string): string {
    if (this.srcdocDepth === MAX_SRCDOC_DEPTH) return html;
    // The frame's scripts made nothing that the page's markup holds, so they stay.
    const kind = { isXml: false, dropsScripts: false, policies: this.kind.policies };
    return new Rewriter(Buffer.from(html), this.references, kind, this.srcdocDepth + 1).run().bytes.toString();
  }
}
