// Finds the response record that holds a page's body. After a 304 a job has only a revisit record, and the body is in
// the job that it was compared with (`--since`), or in a still earlier one. That body is used only if its digest matches.
import { join } from 'node:path';
import { DraglineError } from '../errors.js';
import type { PageRecord } from '../record.js';
import { WarcFile, type WarcHead, type WarcRecord, damagedArchive } from './reader.js';
import { WARC_FOLDER, type WarcLocation } from './writer.js';

/** Each job on the way stays open, so a recrawl fetches a body again rather than refer further back than this. */
export const MAX_JOBS_BACK = 32;

/** What the chain needs from one job. */
export interface ChainedJob {
  dir: string;
  /** The job's name in messages. */
  label: string;
  /** The directory of the job that this one was compared with. */
  since: string | undefined;
  /** This job's record for the same request as a later job's record. */
  recordLike(later: PageRecord): Promise<PageRecord | undefined>;
  /** Returns undefined if the job in `since` is gone. */
  openEarlier(): Promise<ChainedJob | undefined>;
  close(): Promise<void>;
}

export interface FoundResponse<Read extends WarcHead = WarcHead> {
  file: WarcFile;
  location: WarcLocation;
  read: Read;
  /** 0 if the job holds the body itself. */
  jobsBack: number;
}

export class ArchiveChain {
  private readonly files = new Map<string, WarcFile>();
  private earlier: Promise<ArchiveChain | undefined> | undefined;

  constructor(private readonly job: ChainedJob) {}

  /** Finds the response without inflating its body. `record` must have a `warc` location. */
  findResponse(record: PageRecord): Promise<FoundResponse> {
    return this.responseOf(record, (file, { offset, length }) => file.headAt(offset, length));
  }

  /** Reads the whole response into memory. `record` must have a `warc` location. */
  async readResponse(record: PageRecord): Promise<WarcRecord> {
    const { read } = await this.responseOf(record, (file, { offset, length }) => file.recordAt(offset, length));
    return read;
  }

  /** Closes the earlier jobs that the chain opened, but not the job that it was made with. */
  async close(): Promise<void> {
    for (const file of this.files.values()) file.close();
    this.files.clear();
    const earlier = await this.earlier?.catch(() => undefined);
    await earlier?.close();
    await earlier?.job.close();
  }

  async responseOf<Read extends WarcHead>(
    record: PageRecord,
    readAt: (file: WarcFile, location: WarcLocation) => Read,
    jobsBack = 0,
  ): Promise<FoundResponse<Read>> {
    const location = record.warc!;
    const file = this.file(location.file);
    const read = readAt(file, location);
    if (read.fields['warc-target-uri'] !== record.url) throw damagedArchive(file.path, location.offset);
    if (read.fields['warc-type'] !== 'revisit') return { file, location, read, jobsBack };

    const earlier = jobsBack < MAX_JOBS_BACK ? await this.earlierChain() : undefined;
    const before = await earlier?.job.recordLike(record);
    if (before?.warc && before.digest === record.digest) return earlier!.responseOf(before, readAt, jobsBack + 1);
    throw new DraglineError(
      'damaged',
      `${record.url} had not changed, so ${this.job.label} left its body in ${this.job.since}, which ` +
        `${earlier ? 'no longer holds it' : 'is gone'}. Put that job back, or crawl again without --since.`,
    );
  }

  private file(name: string): WarcFile {
    if (!this.files.has(name)) this.files.set(name, new WarcFile(join(this.job.dir, WARC_FOLDER, name)));
    return this.files.get(name)!;
  }

  private earlierChain(): Promise<ArchiveChain | undefined> {
    this.earlier ??= this.job.openEarlier().then((job) => job && new ArchiveChain(job));
    return this.earlier;
  }
}
