// From a response to what it holds. The body is read as it came, or as Chromium left it, or is recalled after a 304.
import type { Response } from '../../fetch/exchange.js';
import { type PageSource, type Reading, linkUrls } from '../../page/reading.js';
import type { ReadingThreads } from '../../page/threads/reading-threads.js';
import type { Failure } from '../../policy/failure.js';
import { type Settings, keepsNotes } from '../../policy/settings.js';
import { type FieldName, type PageNotes, type PageRecord, pickFields, readingFields } from '../../record.js';
import type { PackedExchange } from '../../warc/pack.js';
import { redirectIn } from '../hosts/answer.js';
import type { Recollection } from './earlier-job.js';
import type { Redirect } from './redirects.js';
import type { Rendition } from './rendering.js';

/** Every part is absent where it does not apply. */
export interface Content {
  /** What it adds to the record. */
  fields?: Partial<PageRecord>;
  failure?: Failure;
  redirect?: Redirect;
  /** The links to follow. */
  leads?: PageNotes;
  /** The links and anchors to keep for reports and recrawls. */
  notes?: PageNotes;
  /** What a handler is shown. `source` is what was read, which is not the body if the page was rendered. */
  page?: { body: Buffer; source: PageSource; reading: Reading };
  /** The exchanges of a rendered page's own requests. */
  requested?: PackedExchange[];
}

/** Returns undefined for a response that is not to be rendered. */
export type Render = (url: string, response: Response) => Promise<Rendition | undefined>;

/** Whether a response says that the earlier job's copy still stands. */
export const isNotModified = ({ status }: Response, earlier: Recollection | undefined): earlier is Recollection =>
  status === 304 && earlier !== undefined && earlier.conditions.length > 0;

const leadsOf = ({ links, anchors, nofollow }: Reading): PageNotes => ({
  links,
  anchors,
  nofollow: nofollow || undefined,
});

export class ContentReader {
  private readonly fieldNames: FieldName[];

  constructor(
    private readonly settings: Settings,
    private readonly reader: Pick<ReadingThreads, 'read'>,
    private readonly render: Render | undefined,
  ) {
    this.fieldNames = readingFields(settings);
  }

  async read(url: string, response: Response, isPage: boolean, earlier: Recollection | undefined): Promise<Content> {
    if (isNotModified(response, earlier)) return { fields: earlier.fields, leads: earlier.notes, notes: earlier.notes };
    const to = redirectIn(response, url);
    if (to !== undefined) return { redirect: { to, setsCookie: 'set-cookie' in response.headers } };
    if (!response.body) return {};
    const rendition = isPage && this.render ? await this.render(url, response) : undefined;
    const body = response.body.inMemory ?? (await response.body.read());
    const source = { url, headers: response.headers, body };
    if (!rendition) return this.contentOf(body, source, await this.reader.read(source), isPage);
    try {
      return { ...(await this.readRendition(rendition, source)), requested: rendition.exchanges };
    } catch (error) {
      for (const exchange of rendition.exchanges) exchange.free();
      throw error;
    }
  }

  private async readRendition(rendition: Rendition, sent: PageSource): Promise<Content> {
    switch (rendition.kind) {
      case 'failure':
        return { failure: rendition };
      case 'redirect':
        // The target may turn out to be a download, which leaves a browser on the page and its links.
        return { redirect: rendition, leads: leadsOf(await this.reader.read(sent)) };
      case 'unshown':
        return this.contentOf(sent.body, sent, await this.reader.read(sent), true);
      case 'page': {
        const content = this.contentOf(sent.body, rendition.source, await this.reader.read(rendition.source), true);
        return { ...content, fields: { ...content.fields, charset: rendition.charset } };
      }
    }
  }

  private contentOf(body: Buffer, source: PageSource, reading: Reading, isPage: boolean): Content {
    const fields = pickFields(reading, this.fieldNames);
    if (fields.snippets?.length === 0) delete fields.snippets;
    const isReadable = reading.kind !== 'other';
    if (this.settings.links && isReadable) fields.links = linkUrls(reading.links);
    // An asset leads nowhere, unless it is a style sheet, which has assets of its own.
    const leads = isReadable && (isPage || reading.kind === 'css') ? leadsOf(reading) : undefined;
    return { fields, leads, notes: keepsNotes(this.settings) ? leads : undefined, page: { body, source, reading } };
  }
}
