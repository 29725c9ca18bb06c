// What one commit does to the store, once its records are safely in pages.jsonl.
import { isProblem } from '../../record.js';
import { costOf } from '../../policy/candidate.js';
import { Intake } from '../rules/intake.js';
import { type Group, MAX_REACHABLE_ORIGINS, type Result } from '../lease.js';
import type { ArchiveFile } from '../store.js';
import { addCounts, tally } from '../summary.js';
import { urlKey } from '../rules/url-key.js';
import { factKey, packNumber, table } from './keys.js';
import type { RecordFile } from './record-file.js';
import { type Seen, packWaiting } from './rows.js';
import { EmbeddedSeenSet } from './seen-set.js';
import { keyInQueue, readSeen, readWaiting } from './tables.js';
import type { Transaction } from './transaction.js';

function applyResult(
  transaction: Transaction,
  intake: Intake<Seen>,
  records: RecordFile,
  result: Result,
  offset: number,
): void {
  const { db, totals } = transaction;
  const { target, record, notes, links } = result;
  const url = urlKey(target);
  const seen = readSeen(db, url)!;
  const isPending = seen.state === 'pending';
  if (record) {
    if (seen.recordAt >= 0) {
      tally(totals, records.recordAt(seen.recordAt), -1);
      db.put(`o${packNumber(seen.recordAt)}`, offset);
      db.remove(`n${packNumber(seen.recordAt)}`);
      db.remove(`b${url}`);
    } else transaction.queue(target.queue).spent += costOf(target.url);
    tally(totals, record, 1);
    seen.recordAt = offset;
    if (notes) db.put(`n${packNumber(offset)}`, JSON.stringify(notes));
    if (isProblem(record)) {
      const role = record.role ?? 'page';
      db.put(
        `b${url}`,
        packWaiting(isPending ? readWaiting(db, target.queue, seen) : { ...target, role, priority: 'normal' }),
      );
    }
  }
  if (isPending) transaction.dequeue(target.queue, seen);
  seen.state = 'done';
  transaction.putSeen(url, seen);
  intake.follow(url, target.url, seen.depth, links);
}

function noteArchive({ db, head }: Transaction, { file, committedBytes }: ArchiveFile): void {
  const known = db.entries(table('a')).find(({ value }) => (value as [string, number])[0] === file);
  db.put(known?.key ?? `a${packNumber(++head.serial)}`, [file, committedBytes]);
}

/** `offsets` says where each result's record was written. */
export function applyGroup(transaction: Transaction, records: RecordFile, group: Group, offsets: number[]): void {
  const { db, head, totals } = transaction;
  const intake = new Intake(new EmbeddedSeenSet(transaction));
  for (const fact of group.seedRules) db.put(factKey(fact), true);
  for (const { target, tries, retryAt } of group.tries) {
    const seen = readSeen(db, urlKey(target));
    if (seen?.state !== 'pending') continue;
    db.put(keyInQueue(target.queue, seen), packWaiting(readWaiting(db, target.queue, seen), tries, retryAt));
  }
  for (const { via, links } of group.found) for (const link of links) intake.admit(link, 0, via);
  group.results.forEach((result, n) => applyResult(transaction, intake, records, result, offsets[n]!));
  for (const { name, status } of group.queues) {
    const row = transaction.queue(name);
    if (status.answered.length > row.status.answered.length) {
      head.witnesses = [status.answered.at(-1)!, ...head.witnesses].slice(0, MAX_REACHABLE_ORIGINS);
    }
    row.status = status;
  }
  for (const archive of group.archives) noteArchive(transaction, archive);
  totals.retries += group.retries;
  addCounts(totals.skipped, group.skipped);
}
