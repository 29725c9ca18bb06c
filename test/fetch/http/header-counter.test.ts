import fc from 'fast-check';
import { expect, test } from 'vitest';
import { countFields, HeaderCounter } from '../../../src/fetch/http/header-counter.ts';
import { SEED } from '../../support/scratch.ts';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');

function frame(type, flags, streamId, payload) {
  const head = Buffer.from([0, 0, 0, type, flags, 0, 0, 0, streamId]);
  head.writeUIntBE(payload.length, 0, 3);
  return Buffer.concat([head, payload]);
}

/** A table size update, an indexed field, and literals with an indexed name, a new name and a value of 200 bytes. */
const BLOCK = hex(`3fe101 88 5f0161 400162 0163 0f0d7f49${'78'.repeat(200)} 100164 00`);

test('counts every kind of field, and no change of table size', () => {
  expect(countFields(BLOCK)).toBe(5);
});

test('gives the same counts however the frames are split', () => {
  const padded = Buffer.concat([hex('02 0000000010'), BLOCK.subarray(0, 9), hex('0000')]);
  const bytes = Buffer.concat([
    frame(4, 0, 0, hex('')),
    frame(1, 0x28, 1, padded),
    frame(9, 0x4, 1, BLOCK.subarray(9)),
    frame(0, 0, 1, frame(1, 0x4, 7, BLOCK)),
    frame(1, 0x5, 3, hex('88')),
  ]);
  fc.assert(
    fc.property(fc.array(fc.nat(bytes.length), { maxLength: 40 }), (cuts) => {
      const blocks = [];
      const counter = new HeaderCounter((...block) => blocks.push(block));
      const ends = [...cuts.toSorted((a, b) => a - b), bytes.length];
      ends.forEach((end, n) => counter.write(bytes.subarray(ends[n - 1] ?? 0, end)));
      expect(blocks).toEqual([
        [1, 5],
        [3, 1],
      ]);
    }),
    { seed: SEED },
  );
});

test('ends on any bytes, and finds no more fields than bytes', () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 400 }), (bytes) => countFields(Buffer.from(bytes)) <= bytes.length),
    { seed: SEED },
  );
});
