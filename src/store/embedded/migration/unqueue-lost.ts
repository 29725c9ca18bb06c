// In format 2, `unblock` could queue a lost URL (see lost-urls.ts), and no run could then commit.
import { join } from 'node:path';
import { RECORDS_FILE } from '../../../base/job-files.js';
import { table } from '../keys.js';
import { findAgain } from '../lost-urls.js';
import { RecordFile } from '../record-file.js';
import { readRow } from '../row-blocks.js';
import type { Transaction } from '../transaction.js';
import { listedIn } from '../url-lists.js';
import { isLost } from '../url-row.js';
import { EmbeddedUrlTable } from '../url-table.js';

export function unqueueLostUrls(transaction: Transaction, dir: string): void {
  const { db } = transaction;
  const lost = [];
  for (const { number } of listedIn(db, table('q'))) if (isLost(readRow(db, number))) lost.push(number);
  if (lost.length === 0) return;
  const records = new RecordFile(join(dir, RECORDS_FILE));
  try {
    findAgain(
      db,
      new EmbeddedUrlTable(transaction, records),
      lost.map((number) => transaction.rows.at(number)),
    );
  } finally {
    records.close();
  }
}
