// The pages that a recrawl found new, changed or gone, each given once. `diff` and `export --changed` are views of this.
import { DiskMap } from '../../base/disk-map.js';
import { counted } from '../../base/units.js';
import { targetOfRecord } from '../../policy/candidate.js';
import type { PageRecord } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import type { OpenedJob } from '../opened-job.js';
import { isBroken } from '../redirect-chain.js';
import { type Held, History } from '../rounds.js';
import { isUnreachable } from './content.js';
import { type Gone, GoneFinder } from './gone.js';
import { readRecords } from '../records.js';

export type Change = { change: 'new' | 'changed'; record: PageRecord } | { change: 'gone'; gone: Gone; last: Held };

export class Changes {
  /** How many pages of the earlier job are not known to be there or gone. It is final once the changes are read. */
  private undecided = 0;
  readonly finder: GoneFinder;

  private constructor(
    private readonly job: OpenedJob,
    readonly summary: Summary,
    readonly history: History,
  ) {
    this.finder = new GoneFinder(job, summary, history);
  }

  /** A job that has nothing to be compared with is a usage error. */
  static async open(job: OpenedJob): Promise<Changes> {
    const summary = await job.store.summary();
    return new Changes(job, summary, await History.require(job));
  }

  get warnings(): string[] {
    if (this.undecided === 0 || this.summary.state !== 'finished') return [];
    return [
      `${counted(this.undecided, 'page')} could not be reached or compared this time, and may have changed or gone.`,
    ];
  }

  /** The gone pages come first. A page that could not be reached is left out, since nothing is known of it. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Change[]> {
    const { ignoreParam } = this.job.settings;
    const idOf = (record: PageRecord): string => targetOfRecord(record, ignoreParam).id;
    /** Gone pages that have a record in this job, which is marked as new or changed. */
    const given = new DiskMap<true>();
    try {
      for await (const batch of this.finder.all()) {
        const changes: Change[] = [];
        for (const { fate, last } of batch) {
          if (fate === 'undecided') this.undecided++;
          if (typeof fate === 'string') continue;
          if (fate.reason === 'broken') given.add(idOf(last.record), true);
          changes.push({ change: 'gone', gone: fate, last });
        }
        yield changes;
      }
      for await (const batch of readRecords(this.job)) {
        const changes: Change[] = [];
        for (const record of batch) {
          const { change } = record;
          if (change === undefined || change === 'unchanged' || isUnreachable(record)) continue;
          const mayBeGone = isBroken(record) || record.redirect !== undefined;
          if (!mayBeGone || !given.get(idOf(record))) changes.push({ change, record });
        }
        yield changes;
      }
    } finally {
      given.close();
    }
  }

  async close(): Promise<void> {
    this.finder.close();
    await this.history.close();
  }
}

function asRecord(each: Change): PageRecord {
  if (each.change !== 'gone') return each.record;
  const { url, method, requestBody } = each.last.record;
  return { url, method, requestBody, change: 'gone' } as unknown as PageRecord;
}

/**
 * What `export --changed` writes: the new and changed records, and `{ url, change: 'gone' }` for each page that has
 * gone. What the user should know is added to `warnings` at the end.
 */
export async function changedRecords(job: OpenedJob, warnings: string[]): Promise<AsyncIterable<PageRecord[]>> {
  // A job that cannot be compared is refused before anything is written.
  await (await History.require(job)).close();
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
