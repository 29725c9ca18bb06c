import { randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Spool } from '../../../src/fetch/body/spool.ts';
import { tempDir } from '../../support/scratch.ts';

function spoolOf(bytes, pieceBytes = 50_000) {
  const spool = new Spool(tempDir());
  for (let at = 0; at < bytes.length; at += pieceBytes) spool.write(bytes.subarray(at, at + pieceBytes));
  return spool;
}

test.each([
  [0, 1],
  [3000, 1],
  [5e6, 999],
])('gives back %i bytes written %i at a time', async (length, pieceBytes) => {
  const bytes = randomBytes(length);
  const body = spoolOf(bytes, pieceBytes).finish();
  expect([(await body.read()).equals(bytes), (await buffer(body.stream())).equals(bytes)]).toEqual([true, true]);
  body.free();
});

test('keeps a file for as long as a twin or a stream needs it', async () => {
  const bytes = randomBytes(5e6);
  const [one, twin] = spoolOf(bytes).finishTwice();
  one.free();
  one.free();
  const stream = twin.stream();
  twin.free();
  expect((await buffer(stream)).equals(bytes)).toBe(true);
  await expect(twin.read()).rejects.toThrow('freed');
});

test('uses the disk while too much is in memory, and memory again once that is freed', () => {
  const bytes = Buffer.alloc(1e6);
  const bodies = Array.from({ length: 40 }, () => spoolOf(bytes).finish());
  const inMemory = bodies.filter((body) => body.inMemory).length;
  for (const body of bodies) body.free();
  const later = spoolOf(bytes).finish();
  expect([inMemory, later.inMemory?.length]).toEqual([25, 1e6]);
  later.free();
});

test('leaves what was read from a body as it was when other bodies take its memory', async () => {
  const bytes = randomBytes(30_000);
  const body = spoolOf(bytes, 1000).finish();
  const kept = [await body.read(), await buffer(body.stream())];
  body.free();
  spoolOf(randomBytes(30_000), 1000).discard();
  expect(kept).toEqual([bytes, bytes]);
});
