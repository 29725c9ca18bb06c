// Finds the response record that holds a page's body, when the page's own record is a revisit. If the server sent the same
// body again, the original is earlier in the same job. After a 304 it is in the job that this one was compared with
// (`--since`), or in a still earlier one, and it is used only if its digest matches.
import { join } from 'node:path';
import { DraglineError } from '../../base/errors.js';
import { WARC_FOLDER } from '../../base/job-files.js';
import { targetOf } from '../../policy/candidate.js';
import { withoutRoute } from '../../policy/identity.js';
import type { PageRecord } from '../../record.js';
import { type WarcLocation, originalLocationIn } from '../../warc/location.js';
import { WarcFile, type WarcHead, type WarcRecord, damagedArchive } from '../../warc/reader.js';
import type { OpenedJob } from '../opened-job.js';
import { openJobBehind } from '../rounds.js';

/** Each job on the way stays open, so a recrawl fetches a body again rather than refer further back than this. */
export const MAX_JOBS_BACK = 32;

/** The part of a record that leads to its body. `warc` must be present. */
export type ArchivedRecord = Pick<PageRecord, 'url' | 'digest' | 'warc'>;

export interface FoundResponse<Read extends WarcHead = WarcHead> {
  file: WarcFile;
  location: WarcLocation;
  read: Read;
  /** 0 if the job holds the body itself. */
  jobsBack: number;
}

export interface ArchivedAnswer {
  httpHead: string;
  /** Still in its `Content-Encoding`. */
  payload: Buffer;
  truncated: boolean;
}

type ReadAt<Read> = (file: WarcFile, location: WarcLocation) => Read;

const readHead: ReadAt<WarcHead> = (file, { offset, length }) => file.headAt(offset, length);
const readWhole: ReadAt<WarcRecord> = (file, { offset, length }) => file.recordAt(offset, length);

export class ArchiveChain {
  private readonly files = new Map<string, WarcFile>();
  private earlier: Promise<ArchiveChain | undefined> | undefined;

  /** The job must have been opened by its directory. */
  constructor(private readonly job: OpenedJob) {}

  /** Finds the response without inflating its body. */
  findResponse(record: ArchivedRecord): Promise<FoundResponse> {
    return this.responseOf(record, readHead, 0);
  }

  /** Reads the whole response into memory. */
  async readResponse(record: ArchivedRecord): Promise<WarcRecord> {
    const { read } = await this.responseOf(record, readWhole, 0);
    return read;
  }

  /** Reads one of this job's WARC records as it is, even if it is a revisit. */
  recordAt(location: WarcLocation): WarcRecord {
    return readWhole(this.file(location.file), location);
  }

  /** Reads the response at a location in this job, or the original if a revisit is there. */
  async answerAt(location: WarcLocation): Promise<ArchivedAnswer> {
    let read = this.recordAt(location);
    if (read.fields['warc-type'] === 'revisit') {
      const url = read.fields['warc-target-uri']!;
      const digest = originalLocationIn(read.fields) ? undefined : (await this.recordOf(url))?.digest;
      read = await this.readResponse({ url, digest, warc: location });
    }
    return { httpHead: read.httpHead, payload: read.payload, truncated: 'warc-truncated' in read.fields };
  }

  /** Closes the earlier jobs that the chain opened, but not the job that it was made with. */
  async close(): Promise<void> {
    for (const file of this.files.values()) file.close();
    this.files.clear();
    const earlier = await this.earlier?.catch(() => undefined);
    await earlier?.close();
    await earlier?.job.store.close();
  }

  private async responseOf<Read extends WarcHead>(
    record: ArchivedRecord,
    readAt: ReadAt<Read>,
    jobsBack: number,
  ): Promise<FoundResponse<Read>> {
    const location = record.warc!;
    const file = this.file(location.file);
    const read = readAt(file, location);
    if (read.fields['warc-target-uri'] !== withoutRoute(record.url)) throw damagedArchive(file.path, location.offset);
    if (read.fields['warc-type'] !== 'revisit') return { file, location, read, jobsBack };

    const original = originalLocationIn(read.fields);
    if (original) return this.responseOf({ ...record, warc: original }, readAt, jobsBack);

    const earlier = jobsBack < MAX_JOBS_BACK ? await this.earlierChain() : undefined;
    const before = await earlier?.recordOf(record.url);
    if (before?.warc && before.digest === record.digest) return earlier!.responseOf(before, readAt, jobsBack + 1);
    throw new DraglineError(
      'damaged',
      `${record.url} had not changed, so ${this.job.label} left its body in ${this.job.settings.since}, which ` +
        `${earlier ? 'no longer holds it' : 'is gone'}. Put that job back, or crawl again without --since.`,
    );
  }

  /** The record of a GET. No other request is ever conditional. */
  private async recordOf(url: string): Promise<PageRecord | undefined> {
    const [state] = await this.job.store.lookUp([targetOf(url, this.job.settings.ignoreParam)]);
    return state?.record;
  }

  private file(name: string): WarcFile {
    if (!this.files.has(name)) this.files.set(name, new WarcFile(join(this.job.dir!, WARC_FOLDER, name)));
    return this.files.get(name)!;
  }

  private earlierChain(): Promise<ArchiveChain | undefined> {
    this.earlier ??= openJobBehind(this.job).then((job) => job && new ArchiveChain(job));
    return this.earlier;
  }
}
