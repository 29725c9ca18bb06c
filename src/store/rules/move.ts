// Every change of a URL's state passes through here, so that the counts always agree with the queues and the problems.
import type { PageRecord } from '../../record.js';
import type { StoredCandidate } from '../lease.js';
import { addOrDrop } from '../summary.js';
import { ASIDE_PREFIX } from './aside.js';
import { countFlaw } from './flaws.js';
import type { EntryState, UrlEntry, UrlTable } from './url-table.js';

export function markProblem<Entry extends UrlEntry>(table: UrlTable<Entry>, entry: Entry, isProblem: boolean): void {
  if (isProblem === table.isProblem(entry)) return;
  // A sitemap has no record, so it is counted apart from the problems that have.
  if (entry.role === 'sitemap') addOrDrop(table.totals.skipped, 'sitemap', isProblem ? 1 : -1);
  else table.totals.problems += isProblem ? 1 : -1;
  table.setProblem(entry, isProblem);
}

function countPending<Entry extends UrlEntry>(table: UrlTable<Entry>, candidate: StoredCandidate, sign: 1 | -1): void {
  table.queueCounts(candidate.queue).pending += sign;
  table.totals.pending += sign;
  if (candidate.trail?.seed) table.totals.seedsPending += sign;
}

/** `latest` is the URL's latest record, from a caller that has it at hand. */
export function move<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  entry: Entry,
  state: EntryState,
  candidate: StoredCandidate,
  latest?: PageRecord,
): void {
  if ((entry.state === 'pending') !== (state === 'pending'))
    countFlaw(table.totals.counts, latest ?? table.recordOf(entry), state === 'pending' ? -1 : 1);
  if (entry.state === 'pending') countPending(table, table.candidateOf(entry), -1);
  if (state === 'pending') {
    countPending(table, candidate, 1);
    markProblem(table, entry, false);
  }
  if (entry.state === 'aside') addOrDrop(table.totals.counts, ASIDE_PREFIX + table.candidateOf(entry).aside!, -1);
  if (state === 'aside') addOrDrop(table.totals.counts, ASIDE_PREFIX + candidate.aside!, 1);
  table.place(entry, state, candidate);
}
