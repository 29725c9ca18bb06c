// Every change of a URL's state passes through here, so that the counts always agree with the queues and the problems.
import type { StoredCandidate } from '../lease.js';
import type { EntryState, UrlEntry, UrlTable } from './url-table.js';

export function markProblem<Entry extends UrlEntry>(table: UrlTable<Entry>, entry: Entry, isProblem: boolean): void {
  if (isProblem === table.isProblem(entry)) return;
  table.totals.problems += isProblem ? 1 : -1;
  table.setProblem(entry, isProblem);
}

function countPending<Entry extends UrlEntry>(table: UrlTable<Entry>, candidate: StoredCandidate, sign: 1 | -1): void {
  table.queueCounts(candidate.queue).pending += sign;
  table.totals.pending += sign;
  if (candidate.trail?.seed) table.totals.seedsPending += sign;
}

export function move<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  entry: Entry,
  state: EntryState,
  candidate: StoredCandidate,
): void {
  if (entry.state === 'pending') countPending(table, table.candidateOf(entry), -1);
  if (state === 'pending') {
    countPending(table, candidate, 1);
    markProblem(table, entry, false);
  }
  table.place(entry, state, candidate);
}
