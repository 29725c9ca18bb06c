// Older formats did not count their records' flaws.
import { join } from 'node:path';
import { countFlaw } from '../../rules/flaws.js';
import { RECORDS_FILE } from '../files.js';
import { RecordFile } from '../record-file.js';
import { readRow } from '../row-blocks.js';
import type { Transaction } from '../transaction.js';
import { NO_RECORD } from '../url-row.js';

export function countStoredFlaws({ db, head, totals }: Transaction, dir: string): void {
  const records = new RecordFile(join(dir, RECORDS_FILE));
  const counts = {};
  try {
    for (let number = 1; number <= head.urls; number++) {
      const { state, recordAt } = readRow(db, number);
      if (state !== 'pending' && recordAt !== NO_RECORD) countFlaw(counts, records.recordAt(recordAt), 1);
    }
  } finally {
    records.close();
  }
  Object.assign(totals.counts, counts);
}
