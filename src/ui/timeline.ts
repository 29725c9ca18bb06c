// The data of the charts, in a bounded number of time slices. Pauses between runs are left out.
import type { PageRecord } from '../record.js';
import type { Totals } from '../store/summary.js';

export const ANSWER_KINDS = ['2xx', '3xx', '4xx', '5xx', 'failed', 'blocked'] as const;
export type Kind = (typeof ANSWER_KINDS)[number];
export type KindCounts = Record<Kind, number>;

export interface Slice {
  /** When it ended, in milliseconds since 1970. */
  at: number;
  lengthMs: number;
  /** Records that it added. */
  added: KindCounts;
  /** Pending URLs at its end. */
  pending: number;
}

export const MAX_SLICES = 160;

export const countsBy = (count: (kind: Kind) => number): KindCounts =>
  Object.fromEntries(ANSWER_KINDS.map((kind) => [kind, count(kind)])) as KindCounts;

export const totalOf = (counts: KindCounts): number => ANSWER_KINDS.reduce((sum, kind) => sum + counts[kind], 0);

/** Servers may send any three digits. Those past 599 are problems, as 5xx are. */
const kindOfStatus = (status: number): Kind => ANSWER_KINDS[Math.min(Math.max(Math.floor(status / 100), 2), 5) - 2]!;

export const kindOf = ({ outcome, status }: Pick<PageRecord, 'outcome' | 'status'>): Kind =>
  outcome === 'fetched' ? kindOfStatus(status!) : outcome;

export function countsOf({ statuses, failed, blocked }: Totals): KindCounts {
  const counts = { ...countsBy(() => 0), failed, blocked };
  for (const [status, count] of Object.entries(statuses)) counts[kindOfStatus(Number(status))] += count;
  return counts;
}

export class Timeline {
  slices: Slice[] = [];
  /** A slice shorter than this is merged with the next one. */
  private leastMs = 0;

  add(slice: Slice): void {
    this.append(slice);
    if (this.slices.length <= MAX_SLICES) return;
    const fine = this.slices;
    this.leastMs = fine.reduce((sum, { lengthMs }) => sum + lengthMs, 0) / (MAX_SLICES / 2);
    this.slices = [];
    for (const each of fine) this.append(each);
  }

  private append(slice: Slice): void {
    const last = this.slices.at(-1);
    if (!last || last.lengthMs >= this.leastMs) {
      this.slices.push(slice);
      return;
    }
    this.slices[this.slices.length - 1] = {
      ...slice,
      lengthMs: last.lengthMs + slice.lengthMs,
      added: countsBy((kind) => last.added[kind] + slice.added[kind]),
    };
  }
}
