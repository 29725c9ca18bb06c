import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { openJob } from '../../src/index.ts';
import { SEED, collect, tempDir } from '../support/scratch.ts';
import { storedJob } from './stored-job.ts';

const at = (n) => `https://shop.example/${n}`;

async function jobWith(data, settings, more = () => ({})) {
  const job = await openJob(
    await storedJob(
      data.map((each, n) => ({ url: at(n), data: each, ...more(n) })),
      settings,
    ),
  );
  onTestFinished(() => job.close());
  return job;
}

async function csvOf(data) {
  const out = join(tempDir(), 'rows.csv');
  const { warnings } = await (await jobWith(data)).export({ out, rows: true });
  return { table: parse(readFileSync(out), { bom: true }), warnings };
}

it('gives a row for an object and for each element of an array, with its page', async () => {
  const job = await jobWith([{ a: 1 }, undefined, [{ a: 2 }, 'word', null, [3]], [], { pageUrl: 'mine' }]);
  expect(await collect(job.rows())).toEqual([
    { a: 1, pageUrl: at(0) },
    { a: 2, pageUrl: at(2) },
    ...['word', null, [3]].map((value) => ({ value, pageUrl: at(2) })),
    { 'data.pageUrl': 'mine', pageUrl: at(4) },
  ]);
});

it('orders the columns as first met, dots nested ones, and leaves null empty', async () => {
  const { table } = await csvOf([[{ z: 1, box: null }], { box: { w: 2, lid: { h: 3 } }, tags: ['a', 'b'], z: null }]);
  expect(table).toEqual([
    ['z', 'box.w', 'box.lid.h', 'tags', 'pageUrl'],
    ['1', '', '', '', at(0)],
    ['', '2', '3', 'a\nb', at(1)],
  ]);
});

it('keeps both values when a dotted key meets a nested one', async () =>
  expect((await csvOf([{ 'a.b': 1, a: { b: 2 } }])).table[1]).toEqual(['1', '2', at(0)]));

it('leaves signed numbers alone, and guards formulas in cells and in the header', async () => {
  const { table } = await csvOf([{ '=x': '-7', b: '-1,200.50', c: '-1-1', d: -4 }]);
  expect(table.map((row) => row.slice(0, 4))).toEqual([
    ["'=x", 'b', 'c', 'd'],
    ['-7', '-1,200.50', "'-1-1", '-4'],
  ]);
});

it('says so when there are no rows, or when data makes none', async () => {
  expect((await csvOf([undefined])).warnings).toEqual([expect.stringMatching(/no rows/)]);
  expect((await csvOf(['a title', { a: 1 }])).warnings).toEqual([expect.stringMatching(/Left out 1 page/)]);
});

it('warns of pages whose rows were cut or never came', async () => {
  const more = [{ truncated: ['data'] }, { status: 500 }, { status: 500, role: 'asset' }, { status: 404 }];
  const job = await jobWith([[{ a: 1 }], undefined, undefined, undefined], undefined, (n) => more[n]);
  const { warnings } = await job.export({ out: join(tempDir(), 'rows.jsonl'), rows: true });
  expect(warnings).toEqual([
    expect.stringMatching(/2 URLs could not be fetched/),
    expect.stringMatching(/1 page passed a limit/),
  ]);
});

it('refuses rows whose keys would make too many columns', async () => {
  const wide = Object.fromEntries(Array.from({ length: 17_000 }, (_, n) => [`id${n}`, n]));
  await expect(csvOf([wide])).rejects.toMatchObject({ kind: 'usage', message: expect.stringMatching(/jsonl/) });
});

it('puts every value under its own key, whatever keys each row has', async () => {
  const row = fc.dictionary(fc.constantFrom('a', 'b', 'é', 'c d'), fc.stringMatching(/^\w[\w ,;"\n]{0,5}$/));
  const pages = fc.sample(fc.array(row, { maxLength: 900, size: 'max' }), { seed: SEED, numRuns: 8 });
  const [names, ...lines] = (await csvOf(pages)).table;
  const found = lines.map((cells) => Object.fromEntries(cells.flatMap((cell, n) => (cell ? [[names[n], cell]] : []))));
  expect(found).toEqual(pages.flatMap((rows, n) => rows.map((each) => ({ ...each, pageUrl: at(n) }))));
});

it.each([
  [{ out: 'rows.parquet' }, /does not write \.parquet/],
  [{ out: 'rows.tsv' }, /does not write \.tsv/],
  [{ out: 'rows.MD' }, /does not write \.md/],
  [{ out: 'rows.csv', baseUrl: 'https://example.com/' }, /--base-url does not go with --format csv/],
  [{ out: 'rows.csv', hosts: true, rows: true }, /--hosts does not go with --rows/],
  [{ out: 'rows.xml', rows: true }, /--rows does not go with --format sitemap/],
  [{ out: 'rows.csv', row: true }, /no option "row"/],
])('refuses to export %j, and writes nothing', async (options, cause) => {
  const out = join(tempDir(), options.out);
  const exporting = (await jobWith([{ a: 1 }])).export({ ...options, out });
  await expect(exporting).rejects.toMatchObject({ kind: 'usage', message: expect.stringMatching(cause) });
  expect(existsSync(out)).toBe(false);
});

it('searches a job from a program', async () => {
  const job = await jobWith([1, 2], { text: true }, (n) => ({ text: ['Oolong and oolong', 'Assam'][n] }));
  expect(await collect(job.search('OOLONG', { ignoreCase: true }))).toMatchObject([{ url: at(0), count: 2 }]);
  await expect(collect(job.search('(', { regex: true }))).rejects.toMatchObject({ kind: 'usage' });
});
