// Reads one response on the calling thread: picks the reader for its format, then adds what the headers say.
import { bodyDigest } from '../base/body-digest.js';
import { messageOf } from '../base/errors.js';
import type { BodyToRead, DocumentReader, FormatReader, ReaderTools } from './formats/format-reader.js';
import { BODY_FORMATS, type BodyFormat } from './formats/table.js';
import { addHeaders } from './headers.js';
import { LinkResolver } from './links.js';
import { Formats, parseContentType } from './media-type.js';
import {
  type PageSource,
  type ReadSettings,
  type Reading,
  emptyReading,
  unreadableReading,
  unselected,
} from './reading.js';
import { TextFields, limitLengths } from './text-fields.js';

const withOnlyRefreshSelected = ({ links, refreshesTo }: Reading): Reading['links'] =>
  links.map((link) => (link.url === refreshesTo ? link : unselected(link)));

export class PageReader {
  /**
   * Loads only what `settings` need. With `cheap`, it leaves out the formats that are costly under these settings.
   * A bad pattern or selector is a usage error.
   */
  static async create(settings: ReadSettings, which: 'all' | 'cheap' = 'all'): Promise<PageReader> {
    const tools = { settings, resolver: new LinkResolver(settings), textFields: new TextFields(settings) };
    const formats = new Formats(settings);
    const readers = new Map<BodyFormat, FormatReader>();
    for (const format of formats.wanted) {
      const row = BODY_FORMATS.get(format)!;
      if ('load' in row && (which === 'all' || !row.isCostly(settings))) readers.set(format, await row.load(tools));
    }
    return new PageReader(formats, readers, tools);
  }

  private readonly documentReaders = new Map<string, DocumentReader>();

  private constructor(
    private readonly formats: Formats,
    private readonly readers: ReadonlyMap<BodyFormat | 'other', FormatReader>,
    private readonly tools: ReaderTools,
  ) {}

  /** Whether a 2xx response with this Content-Type may have anything to read. The URL helps where that label is vague. */
  needsBody(contentType: string | undefined, url = ''): boolean {
    return this.formats.mayRead(contentType, url);
  }

  /** What reading a response takes: `nothing`, this reader, or one that has the `costly` formats too. */
  workFor(source: PageSource): 'nothing' | 'here' | 'costly' {
    const format = this.formats.of(source);
    if (format === 'other') return 'nothing';
    return this.readers.has(format) ? 'here' : 'costly';
  }

  /** Never throws: a body that cannot be read gives a reading that is `unreadable`. It reads no documents. */
  read(source: PageSource): Reading {
    const format = this.formats.of(source);
    let reading: Reading;
    try {
      reading = this.readers.get(format)?.(bodyOf(source)) ?? emptyReading('other');
    } catch (error) {
      reading = failed(format, error);
    }
    return this.finish(reading, source);
  }

  /** Like `read`, and for documents too. */
  async readAny(source: PageSource): Promise<Reading> {
    const format = this.formats.of(source);
    const row = format === 'other' ? undefined : BODY_FORMATS.get(format);
    if (!row || 'load' in row) return this.read(source);
    const reader = this.documentReaders.get(format) ?? (await row.loadOnFirstUse(this.tools));
    this.documentReaders.set(format, reader);
    try {
      return this.finish(await reader(bodyOf(source)), source);
    } catch (error) {
      // A reader that failed may have been left in a bad state, as PDFium is once it has run out of memory.
      this.documentReaders.delete(format);
      return this.finish(failed(format, error), source);
    }
  }

  private finish(reading: Reading, source: PageSource): Reading {
    limitLengths(reading);
    if (this.tools.settings.digest) reading.digest = bodyDigest(source.body);
    addHeaders(reading, source, this.tools.settings.robotsAgent);
    if (this.tools.settings.onePage) reading.links = withOnlyRefreshSelected(reading);
    return reading;
  }
}

const bodyOf = ({ url, headers, body, keepsRoutes, linkDepth }: PageSource): BodyToRead => ({
  url,
  body,
  keepsRoutes,
  linkDepth,
  charsetLabel: parseContentType(headers['content-type']).charset,
});

function failed(format: string, error: unknown): Reading {
  const name = format === 'office' ? 'a Word, PowerPoint or Excel file' : format.toUpperCase();
  return unreadableReading(`The body could not be read as ${name}: ${messageOf(error).split('\n', 1)[0]}.`);
}
