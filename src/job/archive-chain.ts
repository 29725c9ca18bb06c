// Finds the response record that holds a page's body. After a 304 a job has only a revisit record, and the body lies in
// the job that it was a recrawl of, or further back. A body is taken from there only if its digest is the same.
import { join } from 'node:path';
import { DraglineError } from '../errors.js';
import type { PageRecord } from '../record.js';
import { WarcFile, type WarcHead, damagedArchive } from '../warc/reader.js';
import { WARC_FOLDER, type WarcPlace } from '../warc/writer.js';
import { targetOf } from '../policy/candidate.js';
import { type OpenedJob, findEarlierJob, openJobAt } from './opened-job.js';

/** A recrawl fetches a body again rather than refer further back than this, since each job on the way stays open. */
export const MAX_JOBS_BACK = 32;

export interface Archived<Read extends WarcHead> {
  file: WarcFile;
  place: WarcPlace;
  read: Read;
  /** 0 if the job holds the body itself. */
  jobsBack: number;
}

async function recordIn({ store, settings }: OpenedJob, url: string): Promise<PageRecord | undefined> {
  const [state] = await store.lookUp([targetOf(url, settings.ignoreParam)]);
  return state?.record;
}

export class ArchiveChain {
  private readonly files = new Map<string, WarcFile>();
  private earlier: Promise<ArchiveChain | undefined> | undefined;

  constructor(private readonly job: OpenedJob) {}

  /** `record` must have a `warc` place. `read` is tried on each record along the way. */
  async responseOf<Read extends WarcHead>(
    record: PageRecord,
    read: (file: WarcFile, place: WarcPlace) => Read,
    jobsBack = 0,
  ): Promise<Archived<Read>> {
    const place = record.warc!;
    const file = this.file(place.file);
    const found = read(file, place);
    if (found.fields['warc-target-uri'] !== record.url) throw damagedArchive(file.path, place.offset);
    if (found.fields['warc-type'] !== 'revisit') return { file, place, read: found, jobsBack };

    const earlier = jobsBack < MAX_JOBS_BACK ? await (this.earlier ??= this.openEarlier()) : undefined;
    const before = earlier && (await recordIn(earlier.job, record.url));
    if (before?.warc && before.digest === record.digest) return earlier!.responseOf(before, read, jobsBack + 1);
    throw new DraglineError(
      'damaged',
      `${record.url} had not changed, so ${this.job.label} left its body in ${this.job.settings.since}, which ` +
        `${earlier ? 'no longer holds it' : 'is gone'}. Put that job back, or crawl again without --since.`,
    );
  }

  /** Closes all but the job that it was made with. */
  async close(): Promise<void> {
    for (const file of this.files.values()) file.close();
    this.files.clear();
    const earlier = await this.earlier?.catch(() => undefined);
    await earlier?.close();
    await earlier?.job.store.close();
  }

  private file(name: string): WarcFile {
    if (!this.files.has(name)) this.files.set(name, new WarcFile(join(this.job.dir!, WARC_FOLDER, name)));
    return this.files.get(name)!;
  }

  private async openEarlier(): Promise<ArchiveChain | undefined> {
    const { since } = this.job.settings;
    const dir = since && findEarlierJob(since, this.job.dir);
    return dir ? new ArchiveChain(await openJobAt({ dir })) : undefined;
  }
}
