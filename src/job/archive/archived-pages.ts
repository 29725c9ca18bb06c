// Reads pages from a job's archive with the same reader that the crawl uses, so that both see the same text.
import { READS_NOTHING, type ReadSettings, type Reading } from '../../page/reading.js';
import { ReadingThreads } from '../../page/threads/reading-threads.js';
import type { Settings } from '../../options/settings.js';
import { type PageRecord, isSuccess } from '../../record.js';
import type { OpenedJob } from '../opened-job.js';
import { ArchivedBodies } from './archived-bodies.js';
import type { HeldArchives } from './held-archives.js';

const MAX_CAVEATS = 10;
const UNRENDERED = 'The archive has some pages only as they were before their scripts ran.';

/** A reader that takes nothing from a page but what is wanted. */
export function readerOfOnly(
  wanted: Partial<ReadSettings>,
  { robotsAgent, pdf = true, office }: Settings,
): Promise<ReadingThreads> {
  return ReadingThreads.create({ ...READS_NOTHING, robotsAgent, pdf, office, ...wanted });
}

export class ArchivedPages {
  /** What the user should know about the pages that have been read so far. */
  readonly caveats: string[] = [];

  private constructor(
    private readonly bodies: ArchivedBodies,
    private readonly reader: ReadingThreads,
    private readonly rendersAll: boolean,
  ) {}

  static async open(job: OpenedJob, wanted: Partial<ReadSettings>): Promise<ArchivedPages> {
    const bodies = await ArchivedBodies.open(job);
    return new ArchivedPages(bodies, await readerOfOnly(wanted, job.settings), job.settings.render === true);
  }

  get held(): HeldArchives {
    return this.bodies.held;
  }

  /**
   * A rendered page is read as its scripts left it. Returns undefined if the record has no body to read, or if another
   * worker holds its WARC file.
   */
  async read(record: PageRecord): Promise<Reading | undefined> {
    const { bodies, reader } = this;
    if (!bodies.holds(record) || !(isSuccess(record.status) || record.rendered) || record.role === 'check')
      return undefined;
    if (!reader.needsBody(record.contentType, record.url)) return undefined;
    const rendered = await bodies.readRendered(record);
    if (!rendered && this.wasRendered(record)) this.warn(UNRENDERED);
    const { url, contentType, body } = rendered ?? (await bodies.read(record));
    const reading = await reader.read({ url, headers: { 'content-type': contentType }, body });
    if (reading.unreadable === undefined) return reading;
    this.warn(`Left out ${record.url}: ${reading.unreadable}`);
    return undefined;
  }

  close(): Promise<void> {
    this.reader.close();
    return this.bodies.close();
  }

  private warn(caveat: string): void {
    const { caveats } = this;
    if (caveats.length > MAX_CAVEATS || caveats.includes(caveat)) return;
    caveats.push(caveats.length < MAX_CAVEATS ? caveat : 'More pages were left out.');
  }

  private wasRendered({ role, redirect, contentType }: PageRecord): boolean {
    return this.rendersAll && role === undefined && redirect === undefined && contentType === 'text/html';
  }
}
