// Word, PowerPoint and Excel files, which are read as pages. The file's main part tells which it is, whatever its label.
import { OfficeFile, elementsIn, textIn } from '../documents/office-file.js';
import { decodeText } from '../html/entities.js';
import { tidyText } from '../html/visible-text.js';
import { emptyReading } from '../reading.js';
import { convertedReader } from './converted.js';
import type { DocumentReader, ReaderTools } from './format-reader.js';

interface Converter {
  htmlOf(file: OfficeFile, mainPart: string): string | Promise<string>;
}

/** By the folder of the main part. */
const CONVERTERS = new Map<string | undefined, () => Promise<Converter>>([
  ['word', () => import('../documents/word.js')],
  ['ppt', () => import('../documents/slides.js')],
  ['xl', () => import('../documents/sheets.js')],
]);

/** What templates call every file that is made from them. */
const NO_TITLE = /^(?:PowerPoint Presentation|Word Document|Presentation|Title|Untitled)?$/i;

const firstHeading = (html: string): string =>
  decodeText((/<h[12]>(.{0,5000}?)<\/h[12]>/.exec(html)?.[1] ?? '').replaceAll('<br>', ' ').replace(/<[^>]*>/g, ''));

export async function officeReader(tools: ReaderTools): Promise<DocumentReader> {
  const { settings } = tools;
  const wanted = { drop: [...(settings.drop ?? []), 'footer'], anchors: false, meta: false };
  const read = await convertedReader({ ...tools, settings: { ...settings, ...wanted } });
  const readForHandler = settings.hasHandler
    ? await convertedReader({ ...tools, settings: { ...settings, ...wanted, markdown: true } })
    : undefined;
  return async ({ url, body }) => {
    const file = new OfficeFile(body);
    const [mainPart = ''] = file.targets('', 'officeDocument');
    const converter = await CONVERTERS.get(/^(\w+)\/.*\.xml$/.exec(mainPart)?.[1])?.();
    // Other programs pack their files in the same way.
    if (!converter) return emptyReading('other');
    const html = await converter.htmlOf(file, mainPart);

    const properties = file.root(file.targets('', 'core-properties')[0] ?? '');
    const property = (name: string): string => tidyText(textIn(elementsIn(properties, name)[0]));
    const title = NO_TITLE.test(property('title')) ? firstHeading(html) : property('title');
    const { text, reading } = read(url, { html, title });
    if (text === '' && html.includes('<img')) reading.unread = 'It has only pictures, and no text.';
    const fields = {
      description: property('description') || property('subject'),
      author: property('creator'),
      published: property('created'),
    };
    const meta = Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
    if (settings.meta) reading.meta = meta;
    if (readForHandler)
      reading.forHandler = { text, markdown: reading.markdown ?? readForHandler(url, { html }).reading.markdown, meta };
    return reading;
  };
}
