// A round's changes, to be paged through. They can only be worked out from start to end, so that is done once, in the
// background, into a temporary file. The words of a page are compared only when it is listed.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DiskMap } from '../../base/disk-map.js';
import { messageOf, usageError } from '../../base/errors.js';
import { shorten } from '../../page/detach.js';
import type { PageRecord } from '../../record.js';
import { wasThere } from '../changes/answers.js';
import type { Change } from '../changes/changes.js';
import { type DetailedDiff, Diff } from '../changes/diff.js';
import type { Piece } from '../changes/word-diff.js';
import { isInNoOtherGap } from '../inheritance/copies.js';
import { InheritedFile, inheritedTotals } from '../inheritance/inherited-file.js';
import type { OpenedJob } from '../opened-job.js';
import { STEP_MS, type ScanStep, matching, scan } from '../queues/scan.js';
import { type RecordKey, recordsIn } from '../records.js';

const MAX_PASSAGES = 3;
const MAX_PIECES = 20;
const CONTEXT_LENGTH = 40;
const MAX_TEXT_LENGTH = 200;

export interface ChangeRow extends RecordKey {
  /** `kept`: the round could not decide the page, and has its last good copy. */
  change: Change['change'] | 'kept';
  /** Its title, or why it is gone or kept. */
  remark: string;
  /** It counts in the gap `undecided`. */
  isUndecided?: boolean;
  /** Of a changed page: the first of its passages, shortened, and how many more there are. */
  passages?: DetailedDiff['passages'];
  morePassages?: number;
}

export interface ChangeCounts {
  new: number;
  changed: number;
  gone: number;
  /** The counts are still rising. */
  isCounting: boolean;
  /** Why the changes are not known. */
  unknown?: string;
}

export interface ChangeFilter {
  /** A row's `change`, or `undecided`. By default, all that `diff` gives. */
  change?: string;
  match?: string;
  after?: string;
}

type Answer = Pick<PageRecord, 'status' | 'redirect'> & { error?: { message: string } };

const keyOf = ({ url, method, requestBody }: RecordKey): RecordKey => ({ url, method, requestBody });

const answerOf = ({ error, status, redirect }: Answer): string =>
  error?.message ?? (redirect === undefined ? `answered ${status}` : `redirects to ${redirect}`);

function rowOf(each: Change): ChangeRow {
  if (each.change !== 'gone')
    return { ...keyOf(each.record), change: each.change, remark: each.record.title || answerOf(each.record) };
  const { reason, error, status } = each.gone;
  const remark = reason === 'unlinked' ? 'no longer linked' : answerOf({ error, status });
  return { ...keyOf(each.last), change: 'gone', remark };
}

function shortened({ kind, text }: Piece, index: number, { length }: Piece[]): Piece {
  if (kind !== 'same' || text.length <= 2 * CONTEXT_LENGTH) return { kind, text: shorten(text, MAX_TEXT_LENGTH) };
  const start = index > 0 ? text.slice(0, CONTEXT_LENGTH) : '';
  const end = index < length - 1 ? text.slice(-CONTEXT_LENGTH) : '';
  return { kind, text: `${start}…${end}`.toWellFormed() };
}

export class ChangeList {
  readonly counts: ChangeCounts = { new: 0, changed: 0, gone: 0, isCounting: true };
  /** Never rejects. */
  readonly counted: Promise<void>;
  private readonly rows = new DiskMap<ChangeRow>();
  private length = 0;
  private diff: Diff | undefined;
  /** Listings take turns, and `close` waits for the last. */
  private listing: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  constructor(private readonly job: OpenedJob) {
    const explain = (error: unknown): void => void (this.counts.unknown ??= messageOf(error));
    this.counted = this.addChanged()
      .catch(explain)
      .then(() => this.addKept())
      .catch(explain)
      .then(() => void (this.counts.isCounting = false));
  }

  list(filter: ChangeFilter, limit: number): Promise<ScanStep<ChangeRow>> {
    const step = this.listing.then(() => (this.isClosed ? { rows: [], scanned: 0 } : this.step(filter, limit)));
    this.listing = step.catch(() => {});
    return step;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([this.counted, this.listing]);
    this.rows.close();
    await this.diff?.close();
  }

  private add(row: ChangeRow): void {
    this.rows.add(String(this.length), { ...row, remark: shorten(row.remark, MAX_TEXT_LENGTH) });
    this.length++;
  }

  private async addChanged(): Promise<void> {
    this.diff = await Diff.open(this.job, []);
    for await (const changes of this.diff.pages()) {
      for (const each of changes) {
        this.add(rowOf(each));
        this.counts[each.change]++;
      }
      await nextTurn();
      if (this.isClosed) return;
    }
  }

  private async addKept(): Promise<void> {
    const { job } = this;
    const totals = await inheritedTotals(job, await job.store.summary());
    if (this.isClosed || !totals) return;
    const file = InheritedFile.open(job);
    try {
      for await (const batch of file?.all() ?? []) {
        if (this.isClosed) return;
        const copies = batch.filter(wasThere);
        for (const [n, own] of (await recordsIn(job, copies)).entries()) {
          // Where no page was displaced, the gap `undecided` can only stand for all of them.
          const isUndecided = totals.displaced === 0 || (own !== undefined && isInNoOtherGap(own));
          this.add({ ...keyOf(copies[n]!), change: 'kept', remark: own ? answerOf(own) : 'not reached', isUndecided });
        }
        await nextTurn();
      }
    } finally {
      await file?.close();
    }
  }

  private async step({ change, match, after }: ChangeFilter, limit: number): Promise<ScanStep<ChangeRow>> {
    if (after !== undefined && !/^\d{1,15}$/.test(after)) throw usageError('That is not a cursor of the changes.');
    const isMatch = matching(match);
    const isWanted = (row: ChangeRow): boolean =>
      change === 'undecided' ? row.isUndecided === true : change ? row.change === change : row.change !== 'kept';
    const found = await scan<[index: number, row: ChangeRow]>(
      {
        cursorOf: ([index]) => String(index),
        read: async (cursor = '-1', count) => {
          const first = Number(cursor) + 1;
          const length = Math.max(0, Math.min(count, this.length - first));
          return Array.from({ length }, (_, n) => [first + n, this.rows.get(String(first + n))!]);
        },
      },
      { after, limit, keep: ([, row]) => isWanted(row) && (!isMatch || isMatch(row)) },
    );
    const giveUpAt = performance.now() + STEP_MS;
    const rows: ChangeRow[] = [];
    for (const [index, row] of found.rows) {
      if (rows.length > 0 && performance.now() > giveUpAt) return { ...found, rows, next: String(index - 1) };
      rows.push(row.change === 'changed' ? await this.withPassages(row) : row);
    }
    return { ...found, rows };
  }

  private async withPassages(row: ChangeRow): Promise<ChangeRow> {
    const all = await this.diff!.passagesOf(row);
    const passages = all
      .slice(0, MAX_PASSAGES)
      .map(({ part, pieces }) => ({ part, pieces: pieces.slice(0, MAX_PIECES).map(shortened) }));
    return { ...row, passages, morePassages: all.length - passages.length };
  }
}
