// One pass over a page's UTF-8 bytes for its references, title and text, as a browser with scripts off would find them.
// It builds no tree: it counts open elements, and keeps a stack only inside `svg` and `math`. Time is linear.
import { Lines } from '../lines.js';
import { cssUrls } from '../css-urls.js';
import { detach, shorten } from '../detach.js';
import { refreshTarget, robotsRules } from '../directives.js';
import type { Fingerprint } from '../known-links.js';
import { type Reference, assetReference } from '../links.js';
import { clickOf } from '../unsafe-links.js';
import { findAssets, framesOf, linksToAsset, streamsIn, streamsOf } from './assets.js';
import { decodeText } from './entities.js';
import { ForeignContent } from './foreign.js';
import { translationLanguage } from './meta-tags.js';
import { type Scan, type ScanSettings, emptyScan } from './scan.js';
import { type LinkFilter, Skimmer } from './skimmer.js';
import { NOTABLE_BESIDES_LINKS, TAG_COUNT } from './tags.js';
import { Tokenizer } from './tokenizer.js';
import { VisibleText, tidyText } from './visible-text.js';

export const MAX_TITLE_LENGTH = 1000;
const MAX_LINK_TEXT_LENGTH = 200;
const MAX_SRCDOC_DEPTH = 3;
const FOLLOWED_REL = /(?:^|\s)(?:next|prev|previous|canonical|index|search|up|first|last)(?:\s|$)/i;
const CONNECTION_HINT = /(?:^|\s)(?:preconnect|dns-prefetch)(?:\s|$)/i;
const CANONICAL_REL = /(?:^|\s)canonical(?:\s|$)/i;
const SVG_BLOCKS = new Set(['text', 'title', 'desc', 'foreignobject']);
const SCRIPT_TYPE = /^\s*$|module|script/i;

export function scanHtml(bytes: Buffer, settings: ScanSettings, xml: boolean, filter?: LinkFilter): Scan {
  const scan = Scanner.scan(bytes, settings, xml, 0, filter);
  // The filter took the page's URL for the base of its links.
  return filter && scan.base !== undefined ? Scanner.scan(bytes, settings, xml, 0) : scan;
}

class Scanner {
  private readonly tokens: Tokenizer;
  private readonly settings: ScanSettings;
  private readonly xml: boolean;
  private readonly srcdocDepth: number;
  private readonly scan: Scan;
  private readonly wantsLinkText: boolean;
  private readonly seeksStreams: boolean;
  private readonly foreign = new ForeignContent();
  /** By tag id, start tags less end tags. An element that closes by itself stays counted. */
  private readonly open = Array<number>(TAG_COUNT).fill(0);
  /** How many `template` elements are open. Their content is no part of the page. */
  private inertDepth = 0;
  /** When skimming, tags that cannot hold a link are skipped, so `open` is not kept. `svg` and `math` are never skimmed. */
  private skimming = false;
  /** Skimming met an end tag inside `svg` or `math` whose meaning depends on `open`. */
  private unsure = false;
  private titleSeen = false;
  private readonly lines: Lines | undefined;
  /** The `a` element whose text is being gathered. */
  private link: { reference: Reference; textStart: number } | undefined = undefined;

  constructor(bytes: Buffer, settings: ScanSettings, xml: boolean, srcdocDepth: number) {
    this.tokens = new Tokenizer(bytes);
    this.tokens.allowCdata = xml;
    this.settings = settings;
    this.xml = xml;
    this.lines = settings.linkLines ? new Lines(bytes) : undefined;
    this.srcdocDepth = srcdocDepth;
    this.seeksStreams = settings.embeds === true && (bytes.includes('.m3u8') || bytes.includes('.mpd'));
    this.wantsLinkText = settings.linkDetails || settings.unsafeLinks === true;
    const wantsText = settings.text || this.wantsLinkText || settings.meta;
    const text = wantsText ? new VisibleText(bytes, this.tokens.latin1) : undefined;
    this.scan = emptyScan(settings, text);
  }

  /** Skims where it can, and reads the page again in the rare case that skimming left it unsure. */
  static scan(bytes: Buffer, settings: ScanSettings, xml: boolean, srcdocDepth: number, filter?: LinkFilter): Scan {
    const first = new Scanner(bytes, settings, xml, srcdocDepth);
    const needsEveryTag = first.scan.text || first.lines || settings.assets || settings.anchors;
    const scan = first.run(!needsEveryTag && srcdocDepth === 0, filter);
    return first.unsure ? new Scanner(bytes, settings, xml, srcdocDepth).run(false) : scan;
  }

  private run(skim: boolean, filter?: LinkFilter): Scan {
    const { tokens, scan } = this;
    this.skimming = skim;
    const skimmer = skim && new Skimmer(tokens.bytes, NOTABLE_BESIDES_LINKS, this.onSkimmedLink, filter);
    // A scan with a filter is void once there is a base.
    while (!filter || scan.base === undefined) {
      if (skimmer && this.inertDepth === 0 && this.foreign.current === undefined) tokens.skim(skimmer);
      const start = tokens.offset;
      const known = scan.references.length;
      const token = tokens.next();
      const tagStart = tokens.textEnd;
      if (tokens.textEnd > tokens.textStart) this.onText(true);
      if (token === 'start') this.onStartTag();
      else if (token === 'end') this.onEndTag();
      else if (token === 'eof') break;
      else if (token === 'cdata') {
        tokens.readContent(token);
        this.onText(false);
      }
      if (this.lines && scan.references.length > known)
        this.lines.number(scan.references.slice(known), token === 'start' ? tagStart : start, tokens.offset);
    }
    this.endLink();
    scan.metaTags?.endHeading();
    if (scan.metaTags?.isCut) scan.truncated.push('meta');
    return scan;
  }

  private onText(hasReferences: boolean): void {
    const { tokens, scan } = this;
    if (this.inertDepth > 0) return;
    const parent = this.foreign.current;
    if (parent?.hidden) {
      if (parent.name === 'style') this.onStyleSheet(hasReferences);
      return;
    }
    scan.text?.add(tokens.textStart, tokens.textEnd, hasReferences);
  }

  private onStartTag(): void {
    const { tokens, scan } = this;
    const { tag } = tokens;
    const mayBeForeign =
      this.foreign.current !== undefined || (tag.notable && (tag.name === 'svg' || tag.name === 'math'));
    if (mayBeForeign && this.onForeignStartTag()) return;
    this.open[tag.id]!++;
    if (this.inertDepth === 0) {
      if (tag.block) scan.text?.addGap();
      if (this.settings.assets || scan.anchors || this.link) this.onAnyElement(false);
      if (tag.notable) this.onNotableElement();
      scan.metaTags?.onStartTag(tokens);
    } else if (tag.name === 'template') this.inertDepth++;
    if (!this.xml || !tokens.selfClosing) {
      if (tag.content !== undefined) this.onContent();
    } else if (!tag.void) this.onEndTag();
  }

  /** Returns false if the element is HTML after all. */
  private onForeignStartTag(): boolean {
    const { tokens } = this;
    const namespace = this.foreign.open(tokens);
    this.followNamespace();
    if (namespace === 'html') return false;
    if (this.inertDepth > 0) return true;
    this.onAnyElement(true);
    if (tokens.tag.name === 'a') this.startLink(tokens.attribute('href') ?? tokens.attribute('xlink:href'));
    else if (namespace === 'svg' && SVG_BLOCKS.has(tokens.name())) this.scan.text?.addGap();
    return true;
  }

  private followNamespace(): void {
    this.tokens.allowCdata = this.xml || (this.foreign.current?.namespace ?? 'html') !== 'html';
  }

  private onEndTag(): void {
    const { tag } = this.tokens;
    const wasOpen = this.open[tag.id]! > 0;
    if (this.foreign.current !== undefined && this.onForeignEndTag(wasOpen)) return;
    if (wasOpen) this.open[tag.id]!--;
    if (this.inertDepth > 0) {
      if (tag.name === 'template') this.inertDepth--;
    } else if (tag.block) {
      // A stray end tag is ignored, except that these two make an element (HTML §13.2.6.4.7).
      if (wasOpen || tag.name === 'p' || tag.name === 'br') this.scan.text?.addGap();
      this.scan.metaTags?.onEndTag(tag.name);
    } else if (this.link && tag.name === 'a') this.endLink();
  }

  private onForeignEndTag(wasOpen: boolean): boolean {
    const { tag } = this.tokens;
    const name = this.tokens.name();
    this.unsure ||= this.skimming && !this.foreign.isOpen(name);
    const closesAncestor = wasOpen && !tag.void && !['', 'html', 'head', 'body'].includes(tag.name);
    const namespace = this.foreign.close(name, closesAncestor);
    this.followNamespace();
    if (namespace !== 'html' && this.inertDepth === 0) {
      if (name === 'a') this.endLink();
      else if (namespace === 'svg' && SVG_BLOCKS.has(name)) this.scan.text?.addGap();
    }
    return namespace !== 'html';
  }

  private onAnyElement(foreign: boolean): void {
    const { tokens, scan } = this;
    if (this.settings.assets) findAssets(tokens, foreign, this.addAsset);
    if (this.settings.embeds && !foreign) this.addEmbeds();
    if (this.link && tokens.tag.name === 'img') this.link.reference.text ||= tokens.attribute('alt');
    if (!scan.anchors) return;
    const id = tokens.attribute('id');
    const name = tokens.tag.name === 'a' && tokens.attribute('name');
    if (id) scan.anchors.add(detach(id));
    if (name) scan.anchors.add(detach(name));
  }

  private addEmbeds(): void {
    const { tokens, scan } = this;
    const frames = framesOf(tokens);
    if (frames) for (const href of frames) scan.references.push({ href, asset: true, frame: true, text: undefined });
    if (this.seeksStreams) streamsOf(tokens).forEach(this.addAsset);
  }

  private onNotableElement(): void {
    const { tokens, scan } = this;
    switch (tokens.tag.name) {
      case 'a':
        return this.startLink(tokens.attribute('href'));
      case 'area':
        return this.addLink(tokens.attribute('href'), linkText(tokens.attribute('alt')));
      case 'link':
        return this.onLinkElement();
      case 'frame':
      case 'iframe':
        return this.onFrame();
      case 'meta':
        return this.onMeta();
      case 'base':
        scan.base ??= tokens.attribute('href');
        return;
      case 'script':
        return this.onScriptElement();
      case 'template':
        // A declarative shadow root is shown, scripts or no scripts.
        if (!/^(?:open|closed)$/i.test(tokens.attribute('shadowrootmode') ?? '')) this.inertDepth = 1;
    }
  }

  private onLinkElement(): void {
    const { tokens, scan } = this;
    const rel = tokens.attribute('rel') ?? '';
    if (FOLLOWED_REL.test(rel) || translationLanguage(tokens)) this.addLink(tokens.attribute('href'));
    else if (this.settings.everyLinkElement && !CONNECTION_HINT.test(rel) && !linksToAsset(tokens))
      this.addAsset(tokens.attribute('href') ?? '');
    if (CANONICAL_REL.test(rel)) scan.canonical ??= tokens.attribute('href');
  }

  private onScriptElement(): void {
    const type = this.tokens.attribute('type') ?? '';
    this.scan.hasScripts ||= SCRIPT_TYPE.test(type);
    this.scan.loadsModules ||= /^\s*module\s*$/i.test(type);
  }

  private onMeta(): void {
    const { tokens, settings } = this;
    const name = tokens.attribute('name')?.trim().toLowerCase();
    if (name === 'robots' || name === settings.robotsAgent.toLowerCase()) {
      const { nofollow, noindex } = robotsRules(tokens.attribute('content') ?? '', settings.robotsAgent);
      this.scan.nofollow ||= nofollow;
      this.scan.noindex ||= noindex;
    }
    if (tokens.attribute('http-equiv')?.toLowerCase() === 'refresh') {
      const target = refreshTarget(tokens.attribute('content') ?? '');
      this.addLink(target);
      if (target !== undefined) this.scan.refreshTargets.push(target);
    }
  }

  /** `srcdoc` takes the place of `src`. Its links count as the page's; its text, being an attribute, does not. */
  private onFrame(): void {
    const { tokens } = this;
    const srcdoc = tokens.tag.name === 'iframe' ? tokens.attribute('srcdoc') : undefined;
    if (srcdoc === undefined) return this.addLink(tokens.attribute('src')?.trim() || undefined);
    if (this.srcdocDepth === MAX_SRCDOC_DEPTH) {
      this.scan.truncated.push('links');
      return;
    }
    const settings = {
      ...this.settings,
      text: false,
      linkDetails: false,
      anchors: false,
      meta: false,
    };
    const inner = Scanner.scan(Buffer.from(srcdoc), settings, false, this.srcdocDepth + 1);
    for (const reference of inner.references) this.scan.references.push({ base: inner.base, ...reference });
    if (inner.truncated.includes('links')) this.scan.truncated.push('links');
  }

  private onContent(): void {
    const { tokens } = this;
    const { name, content } = tokens.tag;
    tokens.readContent('start');
    if (this.inertDepth > 0) return;
    if (name === 'style') this.onStyleSheet(this.xml);
    else if (name === 'script') this.onScript();
    else if (name === 'title') this.onTitle();
    else if (name === 'textarea' || name === 'xmp' || name === 'plaintext') this.onText(content === 'rcdata');
  }

  private onScript(): void {
    const { tokens, scan } = this;
    if (!scan.metaTags && !this.settings.assets) return;
    const type = tokens.attribute('type')?.trim().toLowerCase() ?? '';
    if (type.startsWith('application/ld+json')) return scan.metaTags?.addJsonLd(tokens);
    if (this.seeksStreams) for (const href of streamsIn(tokens.text())) scan.references.push(assetReference(href));
    const isImportMap = type === 'importmap';
    if (this.settings.assets && (isImportMap || SCRIPT_TYPE.test(type)) && tokens.attribute('src') === undefined)
      scan.inlineScripts.push({ source: tokens.text(), isImportMap, start: tokens.textStart });
  }

  private onTitle(): void {
    if (this.titleSeen) return;
    this.titleSeen = true;
    const { bytes, textStart, textEnd } = this.tokens;
    this.scan.text?.add(textStart, textEnd, true);
    const title = tidyText(decodeText(bytes.toString('utf8', textStart, textEnd)));
    this.scan.title = shorten(title, MAX_TITLE_LENGTH) || undefined;
    if (title.length > MAX_TITLE_LENGTH) this.scan.truncated.push('title');
  }

  private onStyleSheet(hasReferences: boolean): void {
    if (!this.settings.assets) return;
    const css = this.tokens.bytes.toString('utf8', this.tokens.textStart, this.tokens.textEnd);
    for (const href of cssUrls(hasReferences ? decodeText(css) : css)) this.scan.references.push(assetReference(href));
  }

  /** An asset of the start tag just read. */
  private readonly addAsset = (href: string): void => {
    const text = this.settings.linkDetails ? linkText(this.tokens.attribute('alt')) : undefined;
    this.scan.references.push({ href, asset: true, text });
  };

  private readonly onSkimmedLink = (href: string, fingerprint?: Fingerprint): void => {
    this.scan.references.push({ href, asset: false, text: undefined, fingerprint });
  };

  private addLink(href: string | undefined, text?: string): void {
    if (href !== undefined) this.scan.references.push({ href, asset: false, text });
  }

  private startLink(href: string | undefined): void {
    if (!this.wantsLinkText) return this.addLink(href);
    this.endLink();
    if (href === undefined) return;
    const { tokens } = this;
    const reference: Reference = { href, asset: false, text: tokens.attribute('aria-label') };
    if (this.settings.unsafeLinks) reference.click = clickOf(tokens);
    this.scan.references.push(reference);
    this.link = { reference, textStart: this.scan.text!.length };
  }

  /** A link with no text of its own keeps the text that it has so far: its `aria-label`, or an image's `alt`. */
  private endLink(): void {
    if (!this.link) return;
    const { reference, textStart } = this.link;
    const text = this.scan.text!;
    const own = text.slice(textStart, Math.min(text.length, textStart + 2 * MAX_LINK_TEXT_LENGTH));
    reference.text = own ? shorten(own, MAX_LINK_TEXT_LENGTH) : linkText(reference.text);
    this.link = undefined;
  }
}

const linkText = (label: string | undefined): string | undefined =>
  shorten(tidyText(label ?? ''), MAX_LINK_TEXT_LENGTH) || undefined;
