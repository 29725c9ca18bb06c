// HTML and XHTML. One pass of the scanner gives the links, title, text and metadata. A tree is built only for Markdown
// and selectors.
import { Lines } from '../lines.js';
import { decodeBody, toUtf8 } from '../../base/charset.js';
import { detectCharset } from '../detect-charset.js';
import type { ScanSettings } from '../html/scan.js';
import { scanHtml } from '../html/scanner.js';
import { shellKindOf } from '../html/shell.js';
import { KnownLinks } from '../known-links.js';
import { LinkResolver, assetReference } from '../links.js';
import { type ReadSettings, emptyReading, markTruncated } from '../reading.js';
import { baseUrl, resolveUrl } from '../resolve.js';
import { selectsData } from '../selector-names.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

export const buildsTree = ({ markdown, follow = [], ...others }: ReadSettings): boolean =>
  markdown || follow.length > 0 || selectsData(others);

/** XHTML is told apart from HTML because `<script/>` and CDATA mean something in it. */
export async function htmlReader(
  { settings, resolver, textFields }: ReaderTools,
  syntax: 'html' | 'xhtml',
): Promise<FormatReader> {
  const xml = syntax === 'xhtml';
  const scanSettings: ScanSettings = { ...settings, text: textFields.needsText };
  const treeFields = buildsTree(settings) ? await (await import('./tree-fields.js')).treeFields(settings) : undefined;
  const metaOf = settings.meta ? (await import('../html/meta.js')).metaOf : undefined;
  const urlsInScript = settings.assets ? await (await import('./javascript.js')).scriptLexer() : undefined;

  const resolverOfRoutes = new LinkResolver({ ...settings, routes: true });
  const known = settings.knownLinks && new KnownLinks(settings.knownLinks);

  return ({ url, body, charsetLabel, linkDepth: depth, keepsRoutes = settings.routes }) => {
    const charset = detectCharset(body, syntax, charsetLabel);
    const utf8 = toUtf8(body, charset);
    const scan = scanHtml(utf8, scanSettings, xml, known && depth ? { known, url, depth } : undefined);
    const base = baseUrl(scan.base, url, charset);
    const lines = settings.linkLines ? new Lines(utf8) : undefined;
    for (const { source, isImportMap, start } of scan.inlineScripts) {
      const references = urlsInScript!(source, isImportMap).map(assetReference);
      lines?.number(references, start, start + Buffer.byteLength(source));
      for (const reference of references) scan.references.push(reference);
    }

    const reading = emptyReading('html', charset);
    if (!settings.skipsLinks)
      (keepsRoutes ? resolverOfRoutes : resolver).addTo(reading, scan.references, base, charset);
    if (base !== url) reading.base = base;
    reading.nofollow = scan.nofollow;
    if (scan.noindex) reading.noindex = true;
    if (scan.canonical !== undefined) reading.canonical = resolveUrl(scan.canonical, base, charset);
    if (scan.refreshTargets.length > 0) reading.refresh = resolveUrl(scan.refreshTargets[0]!, base, charset);
    if (scan.title !== undefined) reading.title = scan.title;
    if (scan.loadsModules) reading.loadsModules = true;
    for (const field of scan.truncated) markTruncated(reading, field);
    if (metaOf) reading.meta = metaOf(scan.metaTags!, (href) => resolveUrl(href, base, charset));
    textFields.addTo(
      reading,
      () => scan.text!.slice(),
      () => decodeBody(body, charset),
    );
    const shell = scan.hasScripts && !settings.skipsLinks ? shellKindOf(utf8, xml) : undefined;
    if (shell && shell !== 'refresh') reading.shell = shell;
    // The script of a page that only redirects commonly hands the fragment on, so its own anchors tell nothing.
    if (scan.anchors && shell !== 'refresh') reading.anchors = [...scan.anchors];
    // A page that refreshes to its own path only reloads.
    const leaves = reading.refresh !== undefined && reading.refresh.split('?', 1)[0] !== url.split('?', 1)[0];
    if (leaves && (settings.anchors || settings.meta) && shellKindOf(utf8, xml) === 'refresh')
      reading.refreshesTo = reading.refresh;
    treeFields?.(reading, { utf8, xml, base, charset, keepsRoutes, refreshTargets: scan.refreshTargets });
    return reading;
  };
}
