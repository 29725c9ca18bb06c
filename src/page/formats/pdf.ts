// PDFs, which are read as pages: for a title, text, links, metadata and Markdown.
import { shorten } from '../detach.js';
import { MAX_TITLE_LENGTH } from '../html/scanner.js';
import { tidyText } from '../html/visible-text.js';
import { paragraphOf } from '../markdown/markdown.js';
import { type PdfBlock, blocksOf } from '../pdf/blocks.js';
import { type PdfContent, Pdfium } from '../pdf/pdfium.js';
import { type PageMeta, emptyReading, markTruncated, unselected } from '../reading.js';
import type { FormatReader, ReaderTools } from './format-reader.js';

/** `D:20240305100000+01'00'`, in which all after the year is optional (ISO 32000 §7.9.4). */
const PDF_DATE = /^(?:D:)?(\d{4})(\d\d)?(\d\d)?(?:(\d\d)(\d\d)(\d\d)?(?:(Z)|([+-]\d\d)'?(\d\d)?)?)?/;

function isoDate(pdfDate: string): string | undefined {
  const [, year, month, day, hour, minute, second = '00', utc, offsetHours, offsetMinutes = '00'] =
    PDF_DATE.exec(pdfDate) ?? [];
  if (year === undefined) return undefined;
  const date = [year, month, day].filter(Boolean).join('-');
  const zone = utc ?? (offsetHours ? `${offsetHours}:${offsetMinutes}` : '');
  return hour === undefined ? date : `${date}T${hour}:${minute}:${second}${zone}`;
}

function metaOf({ Subject, Author, CreationDate }: PdfContent['info']): PageMeta {
  const fields = { description: tidyText(Subject), author: tidyText(Author), published: isoDate(CreationDate) };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value));
}

function markdownOf({ text, level, isListItem }: PdfBlock): string {
  if (level > 0) return `${'#'.repeat(level)} ${paragraphOf(text)}`;
  return isListItem ? `- ${paragraphOf(text)}` : paragraphOf(text);
}

/** Most PDFs have no title in their metadata. The largest heading on the first two pages then stands for it. */
function titleOf({ info, pages }: PdfContent): string {
  return tidyText(info.Title) || (blocksOf(pages.slice(0, 2)).find(({ level }) => level === 1)?.text ?? '');
}

/** A cover or an odd full-page picture does not make a scan of a document. */
function whyUnread({ pages, scans }: PdfContent, text: string): string | undefined {
  if (text === '' || scans.length === pages.length) return 'It has no text but in pictures, as in a scan.';
  if (scans.filter((page) => page > 1).length * 4 < pages.length) return undefined;
  return `Of its ${pages.length} pages, ${scans.length} ${scans.length === 1 ? 'is a scan' : 'are scans'}.`;
}

export async function pdfReader({ settings, resolver, textFields }: ReaderTools): Promise<FormatReader> {
  const pdfium = await Pdfium.load();
  return ({ url, body }) => {
    const pdf = pdfium.read(body);
    const text = tidyText(pdf.pages.flatMap((lines) => lines.map((line) => line.text)).join(' '));
    const wantsMarkdown = settings.markdown || settings.hasHandler;
    const markdown = wantsMarkdown ? blocksOf(pdf.pages).map(markdownOf).join('\n\n') : undefined;
    const title = titleOf(pdf);

    const reading = emptyReading('text');
    const unread = whyUnread(pdf, text);
    if (unread) reading.unread = unread;
    if (title) reading.title = shorten(title, MAX_TITLE_LENGTH);
    if (title.length > MAX_TITLE_LENGTH) markTruncated(reading, 'title');
    const references = pdf.links.map((href) => ({ href, asset: false, text: undefined }));
    resolver.addTo(reading, references, url, 'utf-8');
    // No selector can match in a PDF.
    if (settings.follow?.length) reading.links = reading.links.map(unselected);
    // A PDF's source is compressed, so a search in the source is one in its text.
    textFields.addTo(
      reading,
      () => text,
      () => text,
    );
    if (settings.markdown) reading.markdown = markdown;
    if (settings.meta) reading.meta = metaOf(pdf.info);
    if (settings.hasHandler) reading.forHandler = { text, markdown, meta: metaOf(pdf.info) };
    if (pdf.isCut) {
      for (const field of ['links', 'text', 'matches', 'markdown'] as const) {
        if (reading[field] !== undefined) markTruncated(reading, field);
      }
    }
    return reading;
  };
}
