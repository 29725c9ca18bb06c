// Markdown that a site serves. It stays its own Markdown, since writing it anew would lose its formulas and components.
import { decodeBody } from '../../base/charset.js';
import { detectCharset } from '../detect-charset.js';
import { parseMarkdownFile } from '../documents/markdown-file.js';
import { convertedReader } from './converted.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

export async function markdownReader(tools: ReaderTools): Promise<FormatReader> {
  const { settings } = tools;
  const read = await convertedReader({ ...tools, settings: { ...settings, markdown: false } });
  return ({ url, body, charsetLabel }) => {
    const charset = detectCharset(body, 'text', charsetLabel);
    const source = decodeBody(body, charset);
    const { markdown, html, title, description, headingIds } = parseMarkdownFile(source);
    const { reading } = read(url, { html, title, source });
    reading.charset = charset;
    if (settings.markdown) reading.markdown = markdown;
    if (settings.markdown && headingIds.length > 0) reading.headingIds = headingIds;
    if (reading.meta && description) reading.meta.description = description;
    return reading;
  };
}
