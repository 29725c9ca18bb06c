// HTML and XHTML. One pass of the scanner gives the links, title and text. A tree is built only for Markdown and selectors.
import { decodeBody, toUtf8 } from '../charset.js';
import { detectCharset } from '../detect-charset.js';
import { parseDocument } from '../html/dom.js';
import { type Scan, type ScanSettings, scanHtml } from '../html/scanner.js';
import { type Link, emptyReading } from '../reading.js';
import { baseUrl } from '../resolve.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

/** A page that scripts fill in may still have a canonical link, and a link for visitors without scripts. */
const MAX_LINKS_OF_A_SHELL = 2;
/** Room for a notice that asks for scripts to be turned on. */
const MAX_TEXT_OF_A_SHELL = 200;

/** XHTML is told apart from HTML because `<script/>` and CDATA mean something in it. */
export async function htmlReader(
  { settings, resolver, textFields }: ReaderTools,
  syntax: 'html' | 'xhtml',
): Promise<FormatReader> {
  const xml = syntax === 'xhtml';
  const scanSettings: ScanSettings = { ...settings, text: textFields.needsText };
  const { select = {} } = settings;
  const selector =
    Object.keys(select).length > 0 ? new (await import('../html/select.js')).Selector(select) : undefined;
  const toMarkdown = settings.markdown ? (await import('../markdown/blocks.js')).toMarkdown : undefined;

  /** Whether the page is an empty shell that its scripts would fill in. */
  function isShell(scan: Scan, links: Link[], utf8: Buffer): boolean {
    if (!scan.hasScripts || links.filter(({ asset }) => !asset).length > MAX_LINKS_OF_A_SHELL) return false;
    const text = scan.text ?? scanHtml(utf8, { ...scanSettings, text: true }, xml).text!;
    return text.length - (scan.title?.length ?? 0) <= MAX_TEXT_OF_A_SHELL;
  }

  return ({ url, body, charsetLabel }) => {
    const charset = detectCharset(body, syntax, charsetLabel);
    const source = (): string => decodeBody(body, charset);
    const utf8 = toUtf8(body, charset);
    const scan = scanHtml(utf8, scanSettings, xml);
    const base = baseUrl(scan.base, url, charset);

    const reading = emptyReading('html', charset);
    reading.links = resolver.resolve(scan.references, base, charset, settings.linkDetails);
    reading.nofollow = scan.nofollow;
    if (scan.title !== undefined) reading.title = scan.title;
    if (scan.anchors) reading.anchors = [...scan.anchors];
    textFields.addTo(reading, () => scan.text!.slice(), source);
    reading.madeByScripts = isShell(scan, reading.links, utf8);

    if (!selector && !toMarkdown) return reading;
    const document = parseDocument(source(), xml);
    if (selector) reading.data = selector.select(document);
    if (toMarkdown) reading.markdown = toMarkdown(document, base, charset);
    return reading;
  };
}
