// Reads one response on the calling thread: picks the reader for its format, then adds what the headers say.
import { refreshTarget, saysNofollow } from './directives.js';
import type { FormatReader } from './formats/format-reader.js';
import { FORMATS, type Format } from './formats/table.js';
import { LinkResolver } from './links.js';
import { formatOf, parseContentType } from './media-type.js';
import { type Link, type PageSource, type ReadSettings, type Reading, emptyReading } from './reading.js';
import { escapeHighBytes, resolveUrl } from './resolve.js';
import { TextFields } from './text-fields.js';

export class PageReader {
  /**
   * Loads only what `settings` need. With `cheap`, it leaves out the formats that are costly under these settings.
   * A bad pattern or selector is a usage error.
   */
  static async create(settings: ReadSettings, formats: 'all' | 'cheap' = 'all'): Promise<PageReader> {
    const tools = { settings, resolver: new LinkResolver(), textFields: new TextFields(settings) };
    const readers = new Map<Format, FormatReader>();
    for (const [format, row] of FORMATS) {
      if (formats === 'all' || !row.isCostly(settings)) readers.set(format, await row.load(tools));
    }
    return new PageReader(readers, settings.robotsAgent);
  }

  private constructor(
    private readonly readers: ReadonlyMap<Format, FormatReader>,
    private readonly robotsAgent: string,
  ) {}

  /** False if the response is in a format that this reader left out. */
  canRead({ headers, body }: PageSource): boolean {
    const format = formatOf(parseContentType(headers['content-type']).essence, body);
    return format === 'other' || this.readers.has(format);
  }

  read({ url, headers, body }: PageSource): Reading {
    const { essence, charset: charsetLabel } = parseContentType(headers['content-type']);
    const format = formatOf(essence, body);
    const reading = format === 'other' ? emptyReading('other') : this.readers.get(format)!({ url, body, charsetLabel });
    const robotsTags = headers['x-robots-tag']?.split('\n');
    if (robotsTags?.some((rules) => saysNofollow(rules, this.robotsAgent))) reading.nofollow = true;
    if (format !== 'other' && headers.refresh !== undefined) addRefresh(reading.links, headers.refresh, url);
    return reading;
  }
}

/** A browser reads the header before any `base` element, so its target is resolved against the page's own URL. */
function addRefresh(links: Link[], header: string, pageUrl: string): void {
  const target = refreshTarget(header);
  const url = target && resolveUrl(escapeHighBytes(target), pageUrl);
  if (url && !links.some((link) => link.url === url && !link.asset)) links.unshift({ url });
}
