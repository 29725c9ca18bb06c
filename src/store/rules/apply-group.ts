// What a commit does to a job's URLs, seed rules and totals. Each store itself writes the rest of a group: the queues'
// statuses, the cookies and the archives' lengths.
import { costOf } from '../../policy/candidate.js';
import { type PageRecord, isProblem } from '../../record.js';
import type { Group, Result } from '../lease.js';
import { addCount, addCounts, tally } from '../summary.js';
import { Admission } from './admission.js';
import { countFlaw } from './flaws.js';
import { getsFurther } from './merge.js';
import { markProblem, move } from './move.js';
import type { UrlEntry, UrlTable } from './url-table.js';

const hasRecord = (result: Result): result is Result & { record: PageRecord } => result.record !== undefined;

function addRecord<Entry extends UrlEntry>(
  table: UrlTable<Entry>,
  entry: Entry,
  result: Result & { record: PageRecord },
  index: number,
): void {
  const earlier = table.recordOf(entry);
  if (earlier) tally(table.totals, earlier, -1);
  else table.queueCounts(entry.queue).spent += costOf(result.target.url);
  tally(table.totals, result.record, 1);
  // A URL that was removed while in flight. A pending one's flaw is counted when it leaves its queue.
  if (entry.state !== 'pending') {
    countFlaw(table.totals.counts, earlier, -1);
    countFlaw(table.totals.counts, result.record, 1);
  }
  table.addRecord(entry, result, index);
  markProblem(table, entry, isProblem(result.record));
}

/** Takes a fetched URL out of its queue, unless links that came while it was in flight ask for more than it got. */
function leaveQueue<Entry extends UrlEntry>(table: UrlTable<Entry>, entry: Entry, { target, record }: Result): void {
  const stored = table.candidateOf(entry);
  if (getsFurther(stored, target, () => record)) return move(table, entry, entry.state, stored);
  const missedContext = stored.trail?.context !== undefined && target.trail?.context === undefined;
  if (missedContext && stored.role === 'page') addCount(table.totals.skipped, 'context', 1);
  new Admission(table).markFetched(entry, stored, record);
}

export function applyGroup<Entry extends UrlEntry>(table: UrlTable<Entry>, group: Group): void {
  const admission = new Admission(table);
  admission.addSeedRules(group.seedRules);
  for (const { target, tries, retryAt } of group.tries) {
    const entry = table.find(target);
    if (entry?.state === 'pending') table.setTries(entry, tries, retryAt);
  }
  for (const { via, links } of group.found) for (const link of links) admission.admit(link, 0, via);
  group.results.forEach((result, index) => {
    const entry = table.find(result.target)!;
    if (hasRecord(result)) addRecord(table, entry, result, index);
    else if (result.isUnread) markProblem(table, entry, true);
    leaveQueue(table, entry, result);
    admission.admitLinks(entry, result.links);
  });
  for (const target of group.endless) {
    const entry = table.find(target);
    // A better link may have come since the crawler read the URL.
    if (entry?.state !== 'pending' || table.isSure(entry)) continue;
    move(table, entry, 'aside', { ...table.candidateOf(entry), aside: 'endless', doubt: undefined });
  }
  table.totals.retries += group.retries;
  addCounts(table.totals.skipped, group.skipped);
  addCounts(table.totals.counts, group.counts);
}
