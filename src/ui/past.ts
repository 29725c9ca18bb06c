// The timeline from before the dashboard began, rebuilt from a bounded number of the job's last records.
//
// A job keeps no history of its pending count. A URL is taken to have been pending since the page that led to it was
// fetched, and a sample stands in for those that are pending still, so that curve is an estimate.
import type { JobHandle } from '../job/job.js';
import type { PageRecord } from '../record.js';
import { type Slice, countsBy, kindOf } from './timeline.js';

const MAX_RECORDS = 20_000;
/** Records that hold their pages' text are large, and the embedded store reads them without a pause. */
const MAX_CHARACTERS = 8_000_000;
const FIRST_READ = 20;
const MAX_PENDING_SAMPLED = 2000;
const SLICES = 80;
/** With fewer records in a slice, a steady crawl would look jagged. */
const LEAST_RECORDS_A_SLICE = 12;
/** A longer silence is taken for time between two runs, unless it is usual for this job. */
const PAUSE_MS = 15_000;
const PAUSE_IN_USUAL_GAPS = 3;

async function lastRecords(job: JobHandle): Promise<PageRecord[]> {
  const few = await job.recent(FIRST_READ);
  if (few.length < FIRST_READ) return few;
  const affordable = Math.floor((MAX_CHARACTERS * few.length) / JSON.stringify(few).length);
  return affordable > FIRST_READ ? job.recent(Math.min(affordable, MAX_RECORDS)) : few;
}

/** Turns sorted clock times into time spent crawling, which leaves out the pauses between runs. */
function crawlTimes(times: number[]): number[] {
  const gaps = times.map((at, n) => at - (times[n - 1] ?? at));
  const usualMs = gaps.toSorted((a, b) => a - b)[(gaps.length - 1) >> 1]!;
  const pauseMs = Math.max(PAUSE_MS, usualMs * PAUSE_IN_USUAL_GAPS);
  let elapsedMs = 0;
  return gaps.map((gapMs) => {
    elapsedMs += gapMs > pauseMs ? usualMs : gapMs;
    return elapsedMs;
  });
}

/** `waitingVia` holds the `via` of a sample of the `pending` URLs. */
export function slicesOf(records: PageRecord[], pending: number, waitingVia: (string | undefined)[]): Slice[] {
  if (records.length === 0) return [];
  const ended = records
    .map((record) => ({ record, at: Date.parse(record.fetchedAt) + record.durationMs }))
    .sort((a, b) => a.at - b.at);
  const elapsed = crawlTimes(ended.map(({ at }) => at));
  const spanMs = Math.max(elapsed.at(-1)! + ended[0]!.record.durationMs, 1);
  const count = Math.min(SLICES, Math.ceil(records.length / LEAST_RECORDS_A_SLICE));
  const lengthMs = spanMs / count;
  const slices = Array.from({ length: count }, (): Slice => ({
    at: 0,
    lengthMs,
    added: countsBy(() => 0),
    pending: 0,
  }));
  const sliceOfUrl = new Map<string | undefined, number>();
  const growth = slices.map(() => 0);
  ended.forEach(({ record, at }, n) => {
    const index = count - 1 - Math.min(count - 1, Math.floor((elapsed.at(-1)! - elapsed[n]!) / lengthMs));
    slices[index]!.at = at;
    slices[index]!.added[kindOf(record)]++;
    sliceOfUrl.set(record.url, index);
    growth[sliceOfUrl.get(record.via) ?? 0]!++;
    growth[index]!--;
  });
  for (const via of waitingVia) growth[sliceOfUrl.get(via) ?? 0]! += pending / waitingVia.length;
  let level = 0;
  slices.forEach((slice, n) => {
    slice.at ||= n === 0 ? ended[0]!.at : slices[n - 1]!.at + lengthMs;
    level += growth[n]!;
    slice.pending = Math.max(0, Math.round(level));
  });
  return slices;
}

export async function readPast(job: JobHandle, pending: number): Promise<{ slices: Slice[]; records: number }> {
  const records = await lastRecords(job);
  if (records.length === 0) return { slices: [], records: 0 };
  const waitingVia = await job.steps.pendingVia(MAX_PENDING_SAMPLED);
  return { slices: slicesOf(records, pending, waitingVia), records: records.length };
}
