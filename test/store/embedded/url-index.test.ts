import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../../src/store/embedded/database.ts';
import { hashOf, hashesOf } from '../../../src/store/embedded/index/hash.ts';
import { UrlIndex } from '../../../src/store/embedded/index/url-index.ts';
import { readHead } from '../../../src/store/embedded/tables.ts';
import { SEED, jobPath, tempDir } from '../../support/scratch.ts';
import { link, startCrawler } from '../driver.ts';

/** The log holds 12 hashes, so a few dozen URLs take it round several times. */
const SMALL = { sliceBits: 2, chunkHashes: 3, bucketPairs: 2 };

function numbersOf(index, hash) {
  const numbers = [];
  index.find(hash, (number) => void numbers.push(number));
  return numbers.toSorted((a, b) => a - b);
}

test("the hash gives HalfSipHash-2-4's published values", () => {
  const key = [0x03020100, 0x07060504];
  const hashes = [0, 1, 2, 3, 4, 5, 8, 9].map((length) =>
    hashOf('\0\x01\x02\x03\x04\x05\x06\x07\x08'.slice(0, length), key),
  );
  const texts = ['http://a.test/', '', 'abc', 'http://a.test/a/longer/path'];
  expect([...hashesOf(texts, key)]).toEqual(texts.map((text) => hashOf(text, key)));
  expect(hashes).toEqual([
    0x5b9f35a9, 0xb85a4727, 0x03a662fa, 0x04e7fe8a, 0x89466e2a, 0x69b6fac5, 0x8f84b8d0, 0x79e706f8,
  ]);
});

test('every hash leads to exactly its numbers, through sweeps, failed transactions and other processes', async () => {
  const edges = [0, 1, 2 ** 29, 2 ** 30 - 1, 2 ** 30, 2 ** 31, 2 ** 32 - 1];
  const anyHash = fc.oneof(fc.constantFrom(...edges), fc.integer({ min: 0, max: 2 ** 32 - 1 }));
  const anyStep = fc.record({
    hashes: fc.array(anyHash, { maxLength: 30, size: 'max' }),
    process: fc.constantFrom(0, 0, 1),
    fails: fc.constantFrom(false, false, true),
  });
  const property = fc.asyncProperty(fc.array(anyStep, { maxLength: 12, size: 'max' }), async (steps) => {
    const db = await Database.open(join(tempDir(), 'index.mdb'));
    const indexes = [new UrlIndex(db, SMALL), new UrlIndex(db, SMALL)];
    const committed = [];
    for (const { hashes, process, fails } of steps) {
      const writing = db.write(() => {
        indexes[process].catchUp(committed.length);
        indexes[process].append(hashes);
        if (fails) throw new Error('rolled back');
      });
      if (fails) await expect(writing).rejects.toThrow('rolled back');
      else await writing.then(() => committed.push(...hashes));
      db.refresh();
      const asked = [...new Set([...edges, ...committed, ...hashes])];
      const expected = asked.map((hash) => committed.flatMap((other, at) => (other === hash ? at + 1 : [])));
      for (const index of [indexes[process], new UrlIndex(db, SMALL)]) {
        index.catchUp(committed.length);
        expect(asked.map((hash) => numbersOf(index, hash))).toEqual(expected);
        const firsts = asked.map((hash) => index.find(hash, (number) => number) ?? 0);
        expect([...index.firstNumbers(Uint32Array.from(asked))]).toEqual(firsts);
      }
    }
    await db.close();
  });
  await fc.assert(property, { seed: SEED, numRuns: 40 });
});

test('two URLs with one hash are both kept, and each is found as itself', async () => {
  const dir = jobPath();
  const { finish, pending, stateOf } = await startCrawler({ dir }, ['/']);
  const db = await Database.open(join(dir, 'store-2.mdb'));
  onTestFinished(() => db.close());
  const { hashKey } = readHead(db);
  const paths = new Map();
  let twins;
  for (let n = 0; !twins; n++) {
    const hash = hashOf(`http://a.test/${n}`, hashKey);
    if (paths.has(hash)) twins = [paths.get(hash), `/${n}`];
    paths.set(hash, `/${n}`);
  }
  await finish('/', [twins[0]]);
  expect(await stateOf(twins[1])).toBeUndefined();
  await finish(twins[0], [twins[1], twins[0]]);
  expect(await pending()).toEqual([twins[1]]);
  expect((await stateOf(twins[0])).state).toBe('done');
  await finish(twins[1], [twins[0], twins[1]]);
  expect(await pending()).toEqual([]);
});

test('a URL is still known after its slice was swept, to this crawler and to the next', async () => {
  const dir = jobPath();
  const links = Array.from({ length: 30_000 }, (_, n) => link(`/${n}`));
  const first = await startCrawler({ dir }, ['/']);
  await first.finish('/', links);
  await first.finish('/0', links);
  await first.stop();
  const second = await startCrawler({ dir });
  await second.finish('/1', links);
  expect((await second.store.summary()).pending).toBe(links.length - 2);
});
