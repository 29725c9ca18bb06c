// Copies a format 1 store into an empty one of format 2, in steps that are short enough to stop between.
import { dirname } from 'node:path';
import type { Totals } from '../../summary.js';
import { type Database, type KeyValue, type Reader, assertRoom } from '../database.js';
import { fileBytes } from '../files.js';
import { type Range, past, table } from '../keys.js';
import type { RecordFile } from '../record-file.js';
import { HEAD, OLD_TOTALS } from '../tables.js';
import { Transaction } from '../transaction.js';
import { UrlCopier, copyOutlinks } from './copy-urls.js';
import { type OldHead, UNCHANGED_TABLES } from './format-1.js';

const STEP_MS = 150;
/** A generous guess at what one step adds to the new store. */
const STEP_BYTES = 8_000_000;

type Copy = (transaction: Transaction, entry: KeyValue) => void;

const copyAsItIs: Copy = ({ db }, { key, value }) => {
  if (key !== HEAD && key !== OLD_TOTALS) db.put(key, value);
};

/** Yields how many entries each transaction has copied. */
async function* inSteps(old: Reader, range: Range, db: Database, copy: Copy): AsyncGenerator<number> {
  let lastKey: string | undefined;
  while (old.entries(past(range, lastKey), 1).length > 0) {
    assertRoom(dirname(db.path), Math.min(STEP_BYTES, fileBytes(old.path)));
    yield await Transaction.run(db, (transaction) => {
      const endAt = performance.now() + STEP_MS;
      let copied = 0;
      for (const entry of old.scan(past(range, lastKey))) {
        copy(transaction, entry);
        lastKey = entry.key;
        copied++;
        if (performance.now() > endAt) break;
      }
      return copied;
    });
  }
}

/** Yields the fraction that is done after each step. */
export async function* convert(old: Reader, records: RecordFile, db: Database): AsyncGenerator<number> {
  await Transaction.run(db, ({ head, totals }) => {
    const { witnesses, ...rest } = old.getJson<OldHead>(HEAD)!;
    Object.assign(head, rest, { format: 2, holder: null, reachableOrigins: witnesses });
    // What depends on the records is counted anew as they are met, since format 2 counts more.
    const { pending, retries, skipped, matches } = old.getJson<Totals>(OLD_TOTALS)!;
    Object.assign(totals, { pending, retries, skipped });
    totals.matches = Object.fromEntries(Object.keys(matches).map((pattern) => [pattern, 0]));
  });
  const urls = new UrlCopier(old, records);
  const passes: [letter: string, copy: Copy][] = [
    ...UNCHANGED_TABLES.map((letter): [string, Copy] => [letter, copyAsItIs]),
    // Pending URLs are numbered in the order of their queues, so that a crawl goes through their rows from front to back.
    ['q', (transaction, entry) => urls.copyPending(transaction, entry)],
    ['s', (transaction, entry) => urls.copyUnlessPending(transaction, entry)],
    ['e', copyOutlinks],
  ];
  const inAll = old.entryCount();
  let done = 0;
  for (const [letter, copy] of passes) {
    for await (const copied of inSteps(old, table(letter), db, copy)) {
      done += copied;
      yield Math.min(1, done / inAll);
    }
  }
}
