// What one commit writes to the store, once its records are safely in pages.jsonl.
import type { Target } from '../../policy/candidate.js';
import { type Group, MAX_REACHABLE_ORIGINS } from '../lease.js';
import { applyGroup } from '../rules/apply-group.js';
import { MAX_SHOWN, packShown } from '../shown.js';
import type { ArchiveFile } from '../store.js';
import { cookiesKey, packNumber, table } from './keys.js';
import type { RecordFile } from './record-file.js';
import type { Transaction } from './transaction.js';
import { EmbeddedUrlTable } from './url-table.js';

function writeArchiveLength({ db, head }: Transaction, { file, committedBytes }: ArchiveFile): void {
  const known = db.entries(table('a')).find(({ value }) => (value as [string, number])[0] === file);
  db.put(known?.key ?? `a${packNumber(++head.serial)}`, [file, committedBytes]);
}

function writeShown({ db, head }: Transaction, hashes: readonly number[]): void {
  head.shown += hashes.length;
  db.put(`l${packNumber(head.shown)}`, packShown(hashes));
  if (head.shown <= MAX_SHOWN) return;
  for (const key of Array.from(db.keys({ start: 'l', end: `l${packNumber(head.shown - MAX_SHOWN + 1)}` })))
    db.remove(key);
}

/** `offsets` says where each result's record was written. */
export function writeGroup(transaction: Transaction, records: RecordFile, group: Group, offsets: number[]): void {
  const { db, head } = transaction;
  const targets: Target[] = group.found.flatMap(({ links }) => links);
  for (const { target, links } of group.results) {
    targets.push(target);
    for (const link of links) targets.push(link);
  }
  if (targets.length > 0) transaction.rows.expect(targets);
  applyGroup(new EmbeddedUrlTable(transaction, records, offsets), group);
  for (const { name, status } of group.queues) {
    const row = transaction.queue(name);
    if (status.answered.length > row.status.answered.length) {
      head.reachableOrigins = [status.answered.at(-1)!, ...head.reachableOrigins].slice(0, MAX_REACHABLE_ORIGINS);
    }
    row.status = status;
  }
  for (const [site, cookies] of group.cookies) {
    if (cookies === '') db.remove(cookiesKey(site));
    else db.put(cookiesKey(site), cookies);
  }
  if (group.shown.length > 0) writeShown(transaction, group.shown);
  for (const archive of group.archives) writeArchiveLength(transaction, archive);
}
