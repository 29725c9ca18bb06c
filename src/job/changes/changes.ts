// The pages that a recrawl found new, changed or gone, each given once. `diff`, the report and `export --changed` are
// views of this, so their counts agree.
import { isDeepStrictEqual } from 'node:util';
import { DiskMap } from '../../base/disk-map.js';
import { counted } from '../../base/units.js';
import { targetOfRecord } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import { Copies } from '../inheritance/copies.js';
import { InheritedFile } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { readRecords } from '../records.js';
import { requireJobBefore } from '../rounds.js';
import { isUndecided, wasThere } from './answers.js';
import { Fates, type Gone } from './fates.js';

export type Change =
  | { change: 'new'; record: PageRecord }
  | { change: 'changed'; record: PageRecord; last: PageRecord | undefined }
  | { change: 'gone'; gone: Gone; last: PageRecord };

/** A link that was only checked is no page of the site. */
export const isOfPage = (each: Change): boolean => each.change === 'gone' || each.record.role !== 'check';

const essenceOf = ({ status, redirect, title, data, markdown, text, digest }: PageRecord): unknown[] => [
  [status, redirect, title, data],
  markdown ?? text ?? digest,
];

export class Changes {
  /** These counts are final once the changes have been read. `unsought` pages are ruled out by the job's options. */
  readonly counts = { unchanged: 0, undecided: 0, unsought: 0 };

  private constructor(
    private readonly job: OpenedJob,
    readonly summary: Summary,
    readonly before: Copies,
  ) {}

  /** A job that has nothing to be compared with is a usage error. */
  static async open(job: OpenedJob, known?: Summary): Promise<Changes> {
    return new Changes(job, known ?? (await job.store.summary()), new Copies(await requireJobBefore(job)));
  }

  /** The job's gaps tell of the undecided pages. */
  get warnings(): string[] {
    const { unsought } = this.counts;
    return unsought === 0 ? [] : [`This job's options leave out ${counted(unsought, 'page')} of the earlier one.`];
  }

  /** The gone pages come first. An undecided page is left out, since nothing is known of it. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Change[]> {
    const { job, counts } = this;
    const idOf = (record: PageRecord): string => targetOfRecord(record, job.settings.ignoreParam).id;
    const fates = new Fates(job, this.summary, this.before);
    /** The records whose pages are gone or undecided, whatever they are marked as. */
    const settled = new DiskMap<true>();
    const saved = InheritedFile.open(job);
    await saved?.close();
    try {
      for await (const batch of fates.all()) {
        const changes: Change[] = [];
        for (const { last, fate, record } of batch) {
          if (fate === 'decided') continue;
          if (record) settled.add(idOf(last), true);
          if (typeof fate === 'object') changes.push({ change: 'gone', gone: fate, last });
          else if (wasThere(last)) counts[fate]++;
        }
        yield changes;
      }
      for await (const batch of readRecords(job)) {
        const changes: Change[] = [];
        for (const record of batch) {
          if (record.change === undefined || isUndecided(record) || settled.get(idOf(record))) continue;
          const change = await this.changeOf(record, saved !== undefined);
          if (change) changes.push(change);
          else if (record.role !== 'check') counts.unchanged++;
        }
        yield changes;
      }
    } finally {
      fates.close();
      settled.close();
    }
  }

  async close(): Promise<void> {
    await this.before.close();
    await this.before.job.store.close();
  }

  /** A round of format 2 saved no inheritance, and marked a page that was back from an outage against the outage. */
  private async changeOf(record: PageRecord, isMarkedByCopies: boolean): Promise<Change | undefined> {
    if (record.change === 'unchanged') return undefined;
    if (record.change === 'new' && isMarkedByCopies) return { change: 'new', record };
    const last = (await this.before.lookUp([record]))[0]?.record;
    if (!last && record.role !== 'check') return { change: 'new', record: { ...record, change: 'new' } };
    if (!last) return record.change === 'new' ? { change: 'new', record } : { change: 'changed', record, last };
    if (!isMarkedByCopies && last.inherited && isDeepStrictEqual(essenceOf(last), essenceOf(record))) return undefined;
    return { change: 'changed', record: { ...record, change: 'changed' }, last };
  }
}

function asRecord(each: Change): PageRecord {
  if (each.change !== 'gone') return each.record;
  const { url, method, requestBody } = each.last;
  return { url, method, requestBody, change: 'gone' } as unknown as PageRecord;
}

/**
 * What `export --changed` writes: the new and changed records, and `{ url, change: 'gone' }` for each page that has
 * gone. What the user should know is added to `warnings` at the end.
 */
export async function changedRecords(job: OpenedJob, warnings: string[]): Promise<AsyncIterable<PageRecord[]>> {
  // A job that cannot be compared is refused before anything is written.
  await (await requireJobBefore(job)).store.close();
  return readChanged(job, warnings);
}

async function* readChanged(job: OpenedJob, warnings: string[]): AsyncGenerator<PageRecord[]> {
  const changes = await Changes.open(job);
  try {
    for await (const batch of changes) yield batch.map(asRecord);
    warnings.push(...changes.warnings);
  } finally {
    await changes.close();
  }
}
