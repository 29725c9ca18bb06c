// Reads a response's body for what the crawl asked of it. Only `--markdown` and `--select` cost a tree.
import { decodeBody, toUtf8 } from './charset.js';
import { cssUrls } from './formats/css.js';
import { detectCharset } from './detect-charset.js';
import { refreshTarget, saysNofollow } from './directives.js';
import { parseDocument } from './html/dom.js';
import { Finder } from './find.js';
import { LinkResolver, type Reference } from './links.js';
import type { toMarkdown } from './markdown/blocks.js';
import { formatOf, parseContentType } from './media-type.js';
import type { Link, PageSource, ReadSettings, Reading } from './reading.js';
import { baseUrl, escapeHighBytes, resolveUrl } from './resolve.js';
import { scanHtml, type ScanSettings } from './html/scanner.js';
import type { Selector } from './html/select.js';
import { tidyText } from './html/visible-text.js';

/** The shell of a page that scripts fill in may still have a canonical link and one for those without scripts. */
const LINKS_OF_A_SHELL = 2;
/** Room for a notice that asks for scripts to be turned on. */
const TEXT_OF_A_SHELL = 200;

export class PageReader {
  private readonly settings: ReadSettings;
  private readonly scanSettings: ScanSettings;
  private readonly finder: Finder | undefined;
  private readonly resolver = new LinkResolver();
  private selector: Selector | undefined;
  private toMarkdown: typeof toMarkdown | undefined;

  /** Loads only what `settings` need. A bad pattern or selector is a usage error. */
  static async create(settings: ReadSettings): Promise<PageReader> {
    const reader = new PageReader(settings);
    if (settings.select && Object.keys(settings.select).length > 0) {
      reader.selector = new (await import('./html/select.js')).Selector(settings.select);
    }
    if (settings.markdown) reader.toMarkdown = (await import('./markdown/blocks.js')).toMarkdown;
    return reader;
  }

  private constructor(settings: ReadSettings) {
    this.settings = settings;
    this.finder = settings.find?.patterns.length ? new Finder(settings.find) : undefined;
    this.scanSettings = {
      ...settings,
      text: settings.text || (this.finder !== undefined && settings.find?.in === 'text'),
    };
  }

  read(source: PageSource): Reading {
    const { headers, body } = source;
    const contentType = parseContentType(headers['content-type']);
    const format = formatOf(contentType.essence, body);
    const robots = headers['x-robots-tag'];
    const nofollow = robots?.split('\n').some((rules) => saysNofollow(rules, this.settings.robotsAgent)) ?? false;
    const reading: Reading = { kind: format === 'xhtml' ? 'html' : format, links: [], nofollow, madeByScripts: false };
    if (format === 'other') return reading;

    const charset = detectCharset(body, format, contentType.charset);
    reading.charset = charset;
    if (format === 'css') this.readCss(source, charset, reading);
    else if (format === 'text') this.readText(body, charset, reading);
    else this.readHtml(source, charset, format === 'xhtml', reading);
    if (headers.refresh !== undefined) addRefresh(reading.links, headers.refresh, source.url);
    return reading;
  }

  private readHtml({ url, body }: PageSource, charset: string, xml: boolean, reading: Reading): void {
    const utf8 = toUtf8(body, charset);
    const scan = scanHtml(utf8, this.scanSettings, xml);
    const base = baseUrl(scan.base, url, charset);
    reading.links = this.resolver.resolve(scan.references, base, charset, this.settings.linkDetails);
    reading.nofollow ||= scan.nofollow;
    if (scan.title !== undefined) reading.title = scan.title;
    if (scan.anchors) reading.anchors = [...scan.anchors];
    this.useText(this.scanSettings.text ? scan.text!.slice() : '', body, charset, reading);
    if (scan.hasScripts && reading.links.filter(({ asset }) => !asset).length <= LINKS_OF_A_SHELL) {
      const text = scan.text ?? scanHtml(utf8, { ...this.scanSettings, text: true }, xml).text!;
      reading.madeByScripts = text.length - (scan.title?.length ?? 0) <= TEXT_OF_A_SHELL;
    }

    if (!this.selector && !this.toMarkdown) return;
    const document = parseDocument(decodeBody(body, charset), xml);
    if (this.selector) reading.data = this.selector.select(document);
    if (this.toMarkdown) reading.markdown = this.toMarkdown(document, base, charset);
  }

  /** Plain text is its own Markdown. */
  private readText(body: Buffer, charset: string, reading: Reading): void {
    this.useText(this.scanSettings.text ? tidyText(decodeBody(body, charset)) : '', body, charset, reading);
    if (this.settings.markdown) reading.markdown = decodeBody(body, charset);
  }

  /** Unlike a page's, the queries of a style sheet are always sent as UTF-8 (CSS Values 4 §4.5). */
  private readCss({ url, body }: PageSource, charset: string, reading: Reading): void {
    if (!this.settings.assets) return;
    const references = cssUrls(decodeBody(body, charset)).map((href): Reference => ({
      href,
      asset: true,
      text: undefined,
    }));
    reading.links = this.resolver.resolve(references, url, 'utf-8', false);
  }

  private useText(text: string, body: Buffer, charset: string, reading: Reading): void {
    if (this.settings.text) reading.text = text;
    if (!this.finder) return;
    const found = this.finder.find(this.settings.find?.in === 'source' ? decodeBody(body, charset) : text);
    reading.matches = found.matches;
    reading.snippets = found.snippets;
    if (found.cut) reading.matchesCut = true;
  }
}

/** The header is read before any `base` element is. */
function addRefresh(links: Link[], header: string, pageUrl: string): void {
  const target = refreshTarget(header);
  const url = target && resolveUrl(escapeHighBytes(target), pageUrl);
  if (url && !links.some((link) => link.url === url && !link.asset)) links.unshift({ url });
}
