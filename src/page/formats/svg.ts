// SVG files, which are read for the images, fonts, style sheets and other drawings that they use.
import { Lines } from '../lines.js';
import { toUtf8 } from '../../base/charset.js';
import { detectCharset } from '../detect-charset.js';
import { decodeAttribute } from '../html/entities.js';
import { scanHtml } from '../html/scanner.js';
import { assetReference } from '../links.js';
import { READS_NOTHING, emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

const STYLE_SHEET = /<\?xml-stylesheet\s[^<>]*?\bhref\s*=\s*(["'])([^<>]*?)\1/g;
const PROLOGUE_BYTES = 4096;

export function svgReader({ settings, resolver }: ReaderTools): FormatReader {
  const scanSettings = {
    ...READS_NOTHING,
    assets: true,
    linkLines: settings.linkLines,
    robotsAgent: settings.robotsAgent,
  };
  return ({ url, body, charsetLabel }) => {
    const charset = detectCharset(body, 'svg', charsetLabel);
    const utf8 = toUtf8(body, charset);
    const styleSheets = [...utf8.toString('utf8', 0, PROLOGUE_BYTES).matchAll(STYLE_SHEET)].map(([, , href]) =>
      assetReference(decodeAttribute(href!)),
    );
    if (settings.linkLines) new Lines(utf8).number(styleSheets);
    const assets = scanHtml(utf8, scanSettings, true).references.filter(({ asset }) => asset);
    const reading = emptyReading('asset');
    resolver.addTo(reading, [...styleSheets, ...assets], url, charset);
    return reading;
  };
}
