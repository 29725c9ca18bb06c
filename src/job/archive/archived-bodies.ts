// Reads the bodies that a job's archive holds, with their `Content-Encoding` undone.
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { codingsOf, decode, decodeAtOnce } from '../../fetch/body/content-coding.js';
import type { PageRecord } from '../../record.js';
import { BASE_FIELD } from '../../warc/format.js';
import { type WarcHead, hasPayload, httpHeader } from '../../warc/reader.js';
import type { OpenedJob } from '../opened-job.js';
import { ArchiveChain, type ArchivedRecord } from './archive-chain.js';
import { type HeldArchives, heldArchives } from './held-archives.js';

/** The reads are synchronous, so the event loop gets a turn after this many, or Ctrl-C would not be heard. */
const READS_PER_TURN = 16;

export interface ArchivedBody {
  /** What its links are relative to. */
  url: string;
  contentType: string | undefined;
  /** The `Refresh` header. */
  refresh?: string | undefined;
  body: Buffer;
}

const codingsIn = (head: WarcHead): ReturnType<typeof codingsOf> =>
  hasPayload(head) ? codingsOf(httpHeader(head, 'content-encoding')) : [];

export class ArchivedBodies {
  private readonly chain: ArchiveChain;
  private reads = 0;

  private constructor(
    job: OpenedJob,
    readonly held: HeldArchives,
  ) {
    this.chain = new ArchiveChain(job);
  }

  static async open(job: OpenedJob): Promise<ArchivedBodies> {
    return new ArchivedBodies(job, await heldArchives(job));
  }

  /** False if the record has no response, or if another worker holds its WARC file. */
  holds({ warc }: Pick<PageRecord, 'warc'>): boolean {
    return warc !== undefined && !this.held.elsewhere.has(warc.file);
  }

  async headOf(record: ArchivedRecord): Promise<WarcHead> {
    await this.takeTurns();
    const { read } = await this.chain.findResponse(record);
    return read;
  }

  /** The body as the server sent it. */
  async read(record: ArchivedRecord): Promise<ArchivedBody> {
    await this.takeTurns();
    const response = await this.chain.readResponse(record);
    const { payload } = response;
    const codings = codingsIn(response);
    let body = codings.length === 0 ? payload : decodeAtOnce(codings, payload);
    body ??= await buffer(decode(codings, Readable.from([payload]), false));
    return {
      url: record.url,
      contentType: httpHeader(response, 'content-type'),
      refresh: httpHeader(response, 'refresh'),
      body,
    };
  }

  /** The page as its scripts left it. Returns undefined if the archive has no such copy. */
  async readRendered({
    url,
    renderedWarc,
  }: Pick<PageRecord, 'url' | 'renderedWarc'>): Promise<ArchivedBody | undefined> {
    if (!renderedWarc || !this.holds({ warc: renderedWarc })) return undefined;
    await this.takeTurns();
    const { fields, payload } = await this.chain.recordAt(renderedWarc, url);
    return { url: fields[BASE_FIELD.toLowerCase()]!, contentType: fields['content-type'], body: payload };
  }

  /** Like `read`, for a body that may not fit in memory. */
  async *pieces(record: ArchivedRecord): AsyncGenerator<Buffer> {
    const { file, location, read } = await this.chain.findResponse(record);
    const payload = file.payloadPieces(location.offset, location.length);
    const codings = codingsIn(read);
    yield* codings.length === 0 ? payload : decode(codings, Readable.from(payload, { objectMode: false }), false);
  }

  close(): Promise<void> {
    return this.chain.close();
  }

  private async takeTurns(): Promise<void> {
    if (++this.reads % READS_PER_TURN === 0) await nextTurn();
  }
}
