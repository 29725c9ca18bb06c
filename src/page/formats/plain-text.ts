// Plain text, which has no links and is its own Markdown.
import { decodeBody } from '../../base/charset.js';
import { detectCharset } from '../detect-charset.js';
import { tidyText } from '../html/visible-text.js';
import { emptyReading } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

export function plainTextReader({ settings, textFields }: ReaderTools): FormatReader {
  return ({ body, charsetLabel }) => {
    const charset = detectCharset(body, 'text', charsetLabel);
    const reading = emptyReading('text', charset);
    const source = (): string => decodeBody(body, charset);
    textFields.addTo(reading, () => tidyText(source()), source);
    if (settings.markdown) reading.markdown = source();
    if (settings.meta) reading.meta = {};
    return reading;
  };
}
