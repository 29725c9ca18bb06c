// What a commit does to a job's URLs and totals. Each store itself writes the rest of a group: the seed rules, the
// queues' statuses and the archives' lengths.
import { costOf } from '../../policy/candidate.js';
import { type PageRecord, isProblem } from '../../record.js';
import type { Group, Result } from '../lease.js';
import { addCounts, tally } from '../summary.js';
import { Admission } from './admission.js';
import { move } from './move.js';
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
  table.addRecord(entry, result, index);
  if (isProblem(result.record) !== table.isProblem(entry)) table.setProblem(entry, isProblem(result.record));
}

export function applyGroup<Entry extends UrlEntry>(table: UrlTable<Entry>, group: Group): void {
  const admission = new Admission(table);
  for (const { target, tries, retryAt } of group.tries) {
    const entry = table.find(target);
    if (entry?.state === 'pending') table.setTries(entry, tries, retryAt);
  }
  for (const { via, links } of group.found) for (const link of links) admission.admit(link, 0, via);
  group.results.forEach((result, index) => {
    const entry = table.find(result.target)!;
    if (hasRecord(result)) addRecord(table, entry, result, index);
    move(table, entry, 'done');
    admission.admitLinks(entry, result.links);
  });
  table.totals.retries += group.retries;
  addCounts(table.totals.skipped, group.skipped);
}
