// Every change of a URL's state passes through here, so that the counts always agree with the queues.
import type { Candidate } from '../../policy/candidate.js';
import type { UrlEntry, UrlTable } from './url-table.js';

export function move<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  entry: Entry,
  state: UrlEntry['state'],
  candidate?: Candidate,
): void {
  const pendingChange = Number(state === 'pending') - Number(entry.state === 'pending');
  if (pendingChange !== 0) {
    table.queueCounts(entry.queue).pending += pendingChange;
    table.totals.pending += pendingChange;
  }
  if (state === 'pending' && table.isProblem(entry)) table.setProblem(entry, false);
  table.place(entry, state, candidate);
}
