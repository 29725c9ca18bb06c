import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, expect, it, vi } from 'vitest';
import { LineSorter } from '../../src/base/line-sorter.ts';
import { SEED, collect, tempDir } from '../support/scratch.ts';

afterEach(() => vi.unstubAllEnvs());

async function sorted(lines, runBytes) {
  const sorter = new LineSorter(runBytes);
  try {
    for (const line of lines) sorter.add(line);
    return (await collect(sorter.sorted())).flat();
  } finally {
    sorter.close();
  }
}

it('orders any lines as an in-memory sort does, wherever it spills', async () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '\r', '\0', 'é', '\uff5e', '😀'), maxLength: 5 });
  const property = fc.asyncProperty(fc.array(line, { size: 'medium' }), fc.nat(600), async (lines, runBytes) => {
    expect(await sorted(lines, runBytes)).toEqual(lines.toSorted());
  });
  await fc.assert(property, { seed: SEED });
});

it('merges runs of many blocks, with lines longer than a block', async () => {
  const lines = Array.from({ length: 20_000 }, (_, n) => `${(n * 7919) % 20_011}é`.repeat(n % 5000 ? 3 : 9000));
  expect(await sorted(lines, 200_000)).toEqual(lines.toSorted());
});

it('shows no temporary file, and names the folder when it cannot have one', () => {
  const dir = tempDir();
  vi.stubEnv('TMPDIR', dir);
  const sorter = new LineSorter(1);
  sorter.add('spilt');
  expect(readdirSync(dir)).toEqual([]);
  sorter.close();
  vi.stubEnv('TMPDIR', join(dir, 'absent'));
  expect(() => new LineSorter(1).add('spilt')).toThrow(/absent.*TMPDIR/);
});
