// A round's good copies: its own record of each page that it decided, and the last good copy of each that it could not.
//
// What a round inherits follows from its records and the copies of the round before. It is saved when the round ends, and
// from then on no earlier round is needed. For a round that has changed since, or is still under way, it is worked out anew.
import { closeSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import { diskError } from '../../base/errors.js';
import { openNameless } from '../../base/line-sorter.js';
import type { Settings } from '../../options/settings.js';
import { targetOfRecord } from '../../policy/candidate.js';
import { type PageRecord, isProblem } from '../../record.js';
import type { Summary } from '../../store/summary.js';
import { isUndecided, metNoTrouble, wasThere } from '../changes/answers.js';
import { Fates } from '../changes/fates.js';
import type { OpenedJob } from '../opened-job.js';
import { type RecordKey, readRecords } from '../records.js';
import { MAX_JOBS_BACK, openJobBehind } from '../rounds.js';
import {
  type CopySource,
  type GoodCopy,
  type InheritedCopy,
  InheritedFile,
  type InheritedTotals,
  MAX_EXAMPLE_LENGTH,
  stateOfRound,
} from './inherited-file.js';

/** A link that was only checked is no page of the site. */
const isGood = (record: PageRecord): boolean => record.role !== 'check' && !isUndecided(record);

/** Of the record of an undecided page, such as a 403 or a blank. */
export const isInNoOtherGap = (own: PageRecord): boolean =>
  own.outcome === 'fetched' && !isProblem(own) && !own.unrendered;

/** Whether a `data` of one job means the same in the other. */
export const selectAlike = (a: Settings, b: Settings): boolean =>
  a.each === b.each && a.table === b.table && isDeepStrictEqual(a.select, b.select);

export class Copies implements CopySource {
  private file: Promise<InheritedFile | undefined> | undefined;

  /** `jobsBack` counts the later rounds that are waiting for this one, because none of them has saved what it inherits. */
  constructor(
    readonly job: OpenedJob,
    private readonly jobsBack = 0,
  ) {}

  get settings(): Settings {
    return this.job.settings;
  }

  /** Returns undefined for a job that has nothing to inherit from. */
  inherited(): Promise<InheritedFile | undefined> {
    return (this.file ??= this.openInherited());
  }

  /** The round's records with the inherited copy in place of each undecided one, and then the other inherited copies. */
  async *records(): AsyncGenerator<PageRecord[]> {
    const inherited = await this.inherited();
    if (!inherited) return yield* readRecords(this.job);
    for await (const records of readRecords(this.job)) {
      const copies = await inherited.lookUp(records);
      // A running crawl may have fetched a page since it was inherited. It must not come twice.
      yield records.flatMap((record, n) => (copies[n] ? (copies[n].replaces ? copies[n].record : []) : record));
    }
    for await (const copies of inherited.copies())
      yield copies.flatMap(({ record, replaces }) => (replaces ? [] : record));
  }

  async *all(): AsyncGenerator<PageRecord[]> {
    for await (const records of this.records()) yield records.filter(isGood);
  }

  async lookUp(requests: readonly RecordKey[]): Promise<(GoodCopy | undefined)[]> {
    const inherited = await (await this.inherited())?.lookUp(requests);
    const targets = requests.map((request) => targetOfRecord(request, this.settings.ignoreParam));
    const states = await this.job.store.lookUp(targets, { notes: true });
    return states.map((state, n) => {
      const own = state?.record && isGood(state.record) ? { record: state.record, notes: state.notes } : undefined;
      return inherited?.[n] ?? own;
    });
  }

  /** Does not close the job. */
  async close(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await (await file?.catch(() => undefined))?.close();
  }

  private async openInherited(): Promise<InheritedFile | undefined> {
    const { job, jobsBack } = this;
    if (job.settings.since === undefined) return undefined;
    const summary = await job.store.summary();
    const asOf = await stateOfRound(job, summary);
    const saved = InheritedFile.open(job);
    if (saved?.totals.asOf === asOf) return saved;
    // The rounds of a job of format 2 have saved nothing. Only a run of troubled ones has to be read to its start.
    if (!saved && jobsBack > 0 && (jobsBack === MAX_JOBS_BACK || metNoTrouble(summary))) return undefined;
    await saved?.close();
    let fd: number | undefined;
    try {
      fd = openNameless();
      await writeInherited(fd, job, summary, { jobsBack });
    } catch (error) {
      if (fd !== undefined) closeSync(fd);
      throw (error as NodeJS.ErrnoException).syscall ? diskError(tmpdir(), error) : error;
    }
    return new InheritedFile(fd, tmpdir(), job.settings);
  }
}

/** What the readers of content read in place of the job's records. */
export async function* readCopies(job: OpenedJob): AsyncGenerator<PageRecord[]> {
  const copies = new Copies(job);
  try {
    yield* copies.records();
  } finally {
    await copies.close();
  }
}

interface InheritOptions {
  jobsBack?: number;
  stop?: AbortSignal | undefined;
  /** Is told of each copy, and of the directory of the job that it comes from. */
  onCopy?: (record: PageRecord, from: string) => void;
}

/** Works out what `job` inherits, and writes that to `fd`. */
export async function writeInherited(
  fd: number,
  job: OpenedJob,
  summary: Summary,
  { jobsBack = 0, stop, onCopy }: InheritOptions,
): Promise<void> {
  const totals: InheritedTotals = { asOf: await stateOfRound(job, summary), pages: 0, displaced: 0 };
  const earlier = await openJobBehind(job);
  // Once the round before has been deleted, what was saved is all that is left of it.
  const before = earlier ? new Copies(earlier, jobsBack + 1) : InheritedFile.open(job);
  const fates = before && new Fates(job, summary, before, stop);
  try {
    const file = before instanceof Copies ? await before.inherited() : before;
    const keepsData = before !== undefined && selectAlike(before.settings, job.settings);
    let oldest: string | undefined;
    let hasLeftOut = false;
    for await (const batch of fates?.all() ?? []) {
      for (const { last, fate } of batch) {
        if (oldest === undefined || last.fetchedAt < oldest) oldest = last.fetchedAt;
        hasLeftOut ||= fate === 'unsought';
      }
      const undecided = batch.filter(({ fate }) => fate === 'undecided');
      const copies = await before!.lookUp(undecided.map(({ last }) => last));
      const lines = undecided.map(({ last, record: own }, n) => {
        const record: PageRecord = { ...last, change: undefined, inherited: true };
        if (!keepsData) record.data = undefined;
        if (wasThere(record)) totals.pages++;
        if (wasThere(record) && own && isInNoOtherGap(own)) {
          totals.displaced++;
          if (own.url.length <= MAX_EXAMPLE_LENGTH) totals.example ??= own.url;
        }
        if (earlier) onCopy?.(record, earlier.dir!);
        const copy: InheritedCopy = { record, notes: copies[n]?.notes, replaces: own && true };
        return `${JSON.stringify(copy)}\n`;
      });
      writeFileSync(fd, lines.join(''));
    }
    if (!hasLeftOut) totals.knownSince = file?.totals.knownSince ?? oldest;
    writeFileSync(fd, `${JSON.stringify(totals)}\n`);
  } finally {
    fates?.close();
    await before?.close();
    await earlier?.store.close();
  }
}
