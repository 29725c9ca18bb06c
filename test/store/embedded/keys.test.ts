import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Database } from '../../../src/store/embedded/database.ts';
import { MAX_NUMBER, packNumber, unpackNumber } from '../../../src/store/embedded/keys.ts';
import { Transaction } from '../../../src/store/embedded/transaction.ts';
import { SEED, jobPath } from '../../support/scratch.ts';
import { startCrawler } from '../driver.ts';

test('packed numbers sort as bytes the way they do as numbers', () => {
  const anyNumber = fc.integer({ min: 0, max: MAX_NUMBER });
  const bytes = (number) => Buffer.from(packNumber(number), 'latin1');
  const property = fc.property(anyNumber, anyNumber, (a, b) => {
    expect(unpackNumber(packNumber(a), 0)).toBe(a);
    expect(Buffer.compare(bytes(a), bytes(b))).toBe(Math.sign(a - b));
  });
  fc.assert(property, { seed: SEED, numRuns: 2000 });
});

test('the largest ordinal stays last in its own queue, and the next is an error that changes nothing', async () => {
  const dir = jobPath();
  const { add, pending, store } = await startCrawler({ dir }, ['/first', '//a.test./']);
  const db = await Database.open(join(dir, 'store-2.mdb'));
  // A seed takes two numbers: one for the list of seeds, and then its ordinal.
  await Transaction.run(db, ({ head }) => void (head.serial = MAX_NUMBER - 2));
  await db.close();
  await add(['/last']);
  const last = (await store.pending({ queue: 'a.test', limit: 9 })).at(-1);
  expect(last.key).toBe('0201ffffffffffff');
  expect(await store.pending({ queue: 'a.test', after: last, limit: 9 })).toEqual([]);
  await expect(add(['/over'])).rejects.toMatchObject({ kind: 'damaged' });
  expect(await pending()).toEqual(['/first', '/last', 'http://a.test./']);
});
