// Style sheets, which are read for the assets that they name.
import { Lines } from '../lines.js';
import { decodeBody } from '../../base/charset.js';
import { cssUrls } from '../css-urls.js';
import { detectCharset } from '../detect-charset.js';
import { assetReference } from '../links.js';
import { emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

export function cssReader({ settings, resolver }: ReaderTools): FormatReader {
  return ({ url, body, charsetLabel }) => {
    const charset = detectCharset(body, 'css', charsetLabel);
    const reading = emptyReading('asset', charset);
    if (!settings.assets) return reading;
    const references = cssUrls(decodeBody(body, charset)).map(assetReference);
    if (settings.linkLines) new Lines(body).number(references);
    // Unlike a page's, the queries of a style sheet are always sent as UTF-8 (CSS Values 4 §4.5).
    resolver.addTo(reading, references, url, 'utf-8');
    return reading;
  };
}
