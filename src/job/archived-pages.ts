// Reads pages from a job's archive with the same reader that the crawl uses, so that both see the same text.
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codingsOf, decode, decodeAtOnce } from '../fetch/body/content-coding.js';
import { type PageRecord, isSuccess } from '../record.js';
import type { ArchiveChain } from '../warc/chain.js';
import { httpHeader } from '../warc/reader.js';
import { isReadable } from '../page/media-type.js';
import { PageReader } from '../page/reader.js';
import type { ReadSettings, Reading } from '../page/reading.js';
import { archiveChainOf } from './archive-chain.js';
import { type HeldArchives, heldArchives } from './held-archives.js';
import type { OpenedJob } from './opened-job.js';

/** The reads are synchronous, so the event loop gets a turn after this many, or Ctrl-C would not be heard. */
const PAGES_PER_TURN = 16;

async function decoded(payload: Buffer, contentEncoding: string | undefined): Promise<Buffer> {
  const codings = payload.length > 0 ? codingsOf(contentEncoding) : [];
  if (codings.length === 0) return payload;
  return decodeAtOnce(codings, payload) ?? buffer(decode(codings, Readable.from([payload]), false));
}

const UNRENDERED =
  'The archive has pages as they were before scripts ran. To keep what scripts made, crawl with --text or --markdown.';

export class ArchivedPages {
  readonly caveats: string[];
  private readonly chain: ArchiveChain;
  private readonly filesHere: Set<string>;
  private pagesRead = 0;

  private constructor(
    job: OpenedJob,
    private readonly reader: PageReader,
    readonly held: HeldArchives,
  ) {
    this.caveats = job.settings.render ? [UNRENDERED] : [];
    this.chain = archiveChainOf(job);
    this.filesHere = new Set(held.here.map(({ file }) => file));
  }

  static async open(job: OpenedJob, wanted: Partial<ReadSettings>): Promise<ArchivedPages> {
    const nothing = { text: false, markdown: false, assets: false, linkDetails: false, anchors: false };
    const reader = await PageReader.create({ ...nothing, robotsAgent: job.settings.robotsAgent, ...wanted });
    return new ArchivedPages(job, reader, await heldArchives(job));
  }

  /** Returns undefined if the record has no body to read, or if another worker holds its WARC file. */
  async read(record: PageRecord): Promise<Reading | undefined> {
    const { url, warc, status, contentType, role } = record;
    if (!warc || !isSuccess(status) || role === 'check' || !isReadable(contentType)) return undefined;
    if (!this.filesHere.has(warc.file)) return undefined;
    if (++this.pagesRead % PAGES_PER_TURN === 0) await nextTurn();
    const read = await this.chain.readResponse(record);
    const body = await decoded(read.payload, httpHeader(read, 'content-encoding'));
    return this.reader.read({ url, headers: { 'content-type': httpHeader(read, 'content-type') }, body });
  }

  close(): Promise<void> {
    return this.chain.close();
  }
}
