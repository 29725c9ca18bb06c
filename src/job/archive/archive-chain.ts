// Finds the WARC record that holds a page's body. That is in the job's own archive, unless the page's record is inherited or
// a revisit. Then the job has taken the body over, or the job before it knows where the body is.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DraglineError } from '../../base/errors.js';
import { WARC_FOLDER } from '../../base/job-files.js';
import { withoutRoute } from '../../policy/identity.js';
import type { PageRecord } from '../../record.js';
import { type WarcLocation, originalLocationIn } from '../../warc/location.js';
import { WarcFile, type WarcHead, type WarcRecord, damagedArchive } from '../../warc/reader.js';
import { Copies } from '../inheritance/copies.js';
import type { OpenedJob } from '../opened-job.js';
import { recordsIn } from '../records.js';
import { MAX_JOBS_BACK, openJobBehind } from '../rounds.js';
import { TakenBodies } from './taken-bodies.js';

/** A body may be the limit away when a round inherits it, and is inherited for at most as long again before it is taken over. */
const LONGEST_CHAIN = 2 * MAX_JOBS_BACK + 1;

/** The part of a record that leads to its body. `warc` must be present. */
export type ArchivedRecord = Pick<PageRecord, 'url' | 'digest' | 'warc'>;

export interface FoundRecord {
  file: WarcFile;
  location: WarcLocation;
  /** 0 if the job holds it itself. */
  jobsBack: number;
  /** It is in one of the files that the job's own crawl wrote. */
  isOwn: boolean;
}

export type FoundResponse<Read extends WarcHead = WarcHead> = FoundRecord & { read: Read };

export interface ArchivedAnswer {
  httpHead: string;
  /** Still in its `Content-Encoding`. */
  payload: Buffer;
  truncated: boolean;
}

type ReadAt<Read> = (file: WarcFile, location: WarcLocation) => Read;

const readHead: ReadAt<WarcHead> = (file, { offset, length }) => file.headAt(offset, length);
const readWhole: ReadAt<WarcRecord> = (file, { offset, length }) => file.recordAt(offset, length);

/** Only a GET is ever a revisit of another job's response. The job's own record is quicker to find than its inheritance. */
async function recordWith(copies: Copies, url: string, digest: string | undefined): Promise<PageRecord | undefined> {
  const ifSame = (record: PageRecord | undefined): PageRecord | undefined =>
    record?.warc && record.digest === digest ? record : undefined;
  const [own] = await recordsIn(copies.job, [{ url }]);
  return ifSame(own) ?? ifSame((await copies.lookUp([{ url }]))[0]?.record);
}

export class ArchiveChain {
  private readonly files = new Map<string, WarcFile>();
  /** By a file's name, whether this job wrote it. No two jobs give a file the same name. */
  private readonly wrote = new Map<string, boolean>();
  private readonly copies: Copies;
  private taken: Promise<TakenBodies | undefined> | undefined;
  private earlier: Promise<ArchiveChain | undefined> | undefined;

  /** The job must have been opened by its directory. */
  constructor(
    private readonly job: OpenedJob,
    private readonly jobsBack = 0,
  ) {
    this.copies = new Copies(job);
  }

  /** Finds the response without inflating its body. */
  findResponse(record: ArchivedRecord): Promise<FoundResponse> {
    return this.responseOf(record, readHead);
  }

  /** Reads the whole response into memory. */
  async readResponse(record: ArchivedRecord): Promise<WarcRecord> {
    const { read } = await this.responseOf(record, readWhole);
    return read;
  }

  /** Finds the WARC record that a record of `url` names, without following a revisit. */
  async find(location: WarcLocation, url: string): Promise<FoundRecord & { holder: ArchiveChain }> {
    const { jobsBack } = this;
    const copy = (await this.takenBodies())?.copyOf(location);
    if (copy) return { file: this.file('', copy), location: copy, jobsBack, isOwn: false, holder: this };
    if (!(await this.hasWritten(location.file))) return (await this.earlierChain(url)).find(location, url);
    return { file: this.file(WARC_FOLDER, location), location, jobsBack, isOwn: jobsBack === 0, holder: this };
  }

  /** Reads that record whole. */
  async recordAt(named: WarcLocation, url: string): Promise<WarcRecord> {
    const { file, location } = await this.find(named, url);
    return readWhole(file, location);
  }

  /** Reads the response at a location in this job, or the original if a revisit is there. */
  async answerAt(location: WarcLocation): Promise<ArchivedAnswer> {
    let read = readWhole(this.file(WARC_FOLDER, location), location);
    if (read.fields['warc-type'] === 'revisit') {
      const url = read.fields['warc-target-uri']!;
      const [record] = originalLocationIn(read.fields) ? [] : await recordsIn(this.job, [{ url }]);
      read = await this.readResponse({ url, digest: record?.digest, warc: location });
    }
    return { httpHead: read.httpHead, payload: read.payload, truncated: 'warc-truncated' in read.fields };
  }

  takenBodies(): Promise<TakenBodies | undefined> {
    return (this.taken ??= TakenBodies.open(this.job.dir!));
  }

  /** Closes the earlier jobs that the chain opened, but not the job that it was made with. */
  async close(): Promise<void> {
    for (const file of this.files.values()) file.close();
    this.files.clear();
    (await this.taken?.catch(() => undefined))?.close();
    await this.copies.close();
    const earlier = await this.earlier?.catch(() => undefined);
    await earlier?.close();
    await earlier?.job.store.close();
  }

  private async responseOf<Read extends WarcHead>(
    record: ArchivedRecord,
    readAt: ReadAt<Read>,
  ): Promise<FoundResponse<Read>> {
    const { url, digest } = record;
    const { holder, ...found } = await this.find(record.warc!, url);
    const { file, location } = found;
    const read = readAt(file, location);
    if (read.fields['warc-target-uri'] !== withoutRoute(url)) throw damagedArchive(file.path, location.offset);
    if (read.fields['warc-type'] !== 'revisit') return { read, ...found };

    const original = originalLocationIn(read.fields);
    if (original) return holder.responseOf({ ...record, warc: original }, readAt);
    const earlier = await holder.earlierChain(url);
    const before = await recordWith(earlier.copies, url, digest);
    if (!before) throw holder.lacks(url, 'no longer holds it');
    return earlier.responseOf(before, readAt);
  }

  private async hasWritten(name: string): Promise<boolean> {
    if (!this.wrote.has(name)) {
      const { dir, store } = this.job;
      const isThere = existsSync(join(dir!, WARC_FOLDER, name));
      this.wrote.set(name, isThere || (await store.archives()).some(({ file }) => file === name));
    }
    return this.wrote.get(name)!;
  }

  private file(folder: string, { file: name }: WarcLocation): WarcFile {
    if (!this.files.has(name)) this.files.set(name, new WarcFile(join(this.job.dir!, folder, name)));
    return this.files.get(name)!;
  }

  private async earlierChain(url: string): Promise<ArchiveChain> {
    const { job, jobsBack } = this;
    if (jobsBack === LONGEST_CHAIN) throw this.lacks(url, 'no longer holds it');
    this.earlier ??= openJobBehind(job).then((before) => before && new ArchiveChain(before, jobsBack + 1));
    const earlier = await this.earlier;
    if (!earlier) throw this.lacks(url, 'is gone');
    return earlier;
  }

  private lacks(url: string, how: string): DraglineError {
    const { label, settings } = this.job;
    return new DraglineError(
      'damaged',
      `${label} left the body of ${url} in ${settings.since}, which ${how}. Put that job back, or crawl again.`,
    );
  }
}
