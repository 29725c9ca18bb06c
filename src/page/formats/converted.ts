// Formats that are turned into HTML and then read as any page is, so that links, selectors and Markdown work alike in all.
import { shorten } from '../detach.js';
import { MAX_TITLE_LENGTH } from '../html/scanner.js';
import { tidyText } from '../html/visible-text.js';
import { type Reading, markTruncated } from '../reading.js';
import { TextFields } from '../text-fields.js';
import type { ReaderTools } from './format-reader.js';
import { htmlReader } from './html.js';

export interface Converted {
  html: string;
  title?: string | undefined;
  /** What `--in source` searches. By default that is the text. */
  source?: string;
}

export async function convertedReader(
  tools: ReaderTools,
): Promise<(url: string, converted: Converted) => { reading: Reading; text: string }> {
  const { settings, textFields } = tools;
  // Such a file has no menus to leave out: all of it is content.
  const readHtml = await htmlReader(
    { ...tools, settings: { ...settings, content: ['body'] }, textFields: new TextFields({ text: true }) },
    'html',
  );
  return (url, { html, title, source }) => {
    const read = readHtml({ url, body: Buffer.from(`<!doctype html><body>${html}`), charsetLabel: 'utf-8' });
    const { text = '', ...fields } = read;
    const reading: Reading = { ...fields, kind: 'text', charset: undefined };
    const tidyTitle = tidyText(title ?? '');
    if (tidyTitle) reading.title = shorten(tidyTitle, MAX_TITLE_LENGTH);
    if (tidyTitle.length > MAX_TITLE_LENGTH) markTruncated(reading, 'title');
    textFields.addTo(
      reading,
      () => text,
      () => source ?? text,
    );
    return { reading, text };
  };
}
