// Reads one response on the calling thread: picks the reader for its format, then adds what the headers say.
import { messageOf } from '../base/errors.js';
import type { FormatReader } from './formats/format-reader.js';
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
      if (which === 'all' || !row.isCostly(settings)) readers.set(format, await row.load(tools));
    }
    return new PageReader(formats, readers, settings);
  }

  private constructor(
    private readonly formats: Formats,
    private readonly readers: ReadonlyMap<BodyFormat, FormatReader>,
    private readonly settings: ReadSettings,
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

  /** Never throws: a body that cannot be read gives a reading that is `unreadable`. */
  read(source: PageSource): Reading {
    const reading = this.readBody(source);
    addHeaders(reading, source, this.settings.robotsAgent);
    if (this.settings.onePage) reading.links = withOnlyRefreshSelected(reading);
    return reading;
  }

  private readBody(source: PageSource): Reading {
    const format = this.formats.of(source);
    if (format === 'other') return emptyReading('other');
    const { url, headers, body, keepsRoutes } = source;
    const charsetLabel = parseContentType(headers['content-type']).charset;
    try {
      const reading = this.readers.get(format)!({ url, body, keepsRoutes, charsetLabel });
      limitLengths(reading);
      return reading;
    } catch (error) {
      return unreadableReading(`The body could not be read as ${format.toUpperCase()}: ${messageOf(error)}.`);
    }
  }
}
