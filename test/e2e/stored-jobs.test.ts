// Jobs that earlier releases stored. Their files never change, so whatever fails here is a broken promise.
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { archivedPages } from '../warc/warc-check.ts';
import { dragline, exported, linesOf, statusOf } from '../support/command.ts';
import { hasPostgres, usePostgres } from '../support/postgres.ts';
import { jobPath, tempDir } from '../support/scratch.ts';
import { startStoredSite } from '../support/stored-site.ts';

const FORMAT_1 = fileURLToPath(new URL('../fixtures/format-1', import.meta.url));
const one = (...paths) => paths.map((path) => `http://one.example${path}`);
const two = (...paths) => paths.map((path) => `http://two.example${path}`);
const urlsOf = (items) => items.map(({ url }) => url);

function copyOf(name) {
  const dir = jobPath();
  cpSync(join(FORMAT_1, name), dir, { recursive: true });
  return dir;
}

async function opensWhole(dir, name) {
  const stored = linesOf(readFileSync(join(FORMAT_1, `${name}.jsonl`), 'utf8'));
  const printed = async (...args) => linesOf((await dragline([...args, dir, '--json'])).stdout);
  expect(await exported(dir)).toMatchObject(stored);
  expect(await statusOf(dir)).toMatchObject({ state: 'stopped', fetched: 6, blocked: 1, matches: { word: 3 } });
  expect(urlsOf(await printed('frontier', 'ls'))).toEqual([...one('/urgent', '/b?page=2'), ...two('/c', '/d')]);
  expect(await printed('search', '--in', 'source', '<h1>')).toHaveLength(3);
  const { broken } = JSON.parse((await dragline(['report', dir, '--json'])).stdout);
  expect(broken.find(({ status }) => status === 404).from.toSorted()).toEqual(one('/', '/a'));
}

async function goesOn(dir) {
  const { env, asked } = await startStoredSite({ isMended: true });
  await dragline(['retry', dir]);
  await dragline(['resume', dir, '--max-pages', 'none', '--max-depth', 2], { env });
  expect(asked().toSorted((a, b) => a.localeCompare(b))).toEqual(one('/b?page=2', '/deep', '/flaky', '/urgent'));

  const config = join(tempDir(), 'config.json');
  writeFileSync(config, JSON.stringify({ hosts: { 'two.example': { budget: 10 } } }));
  await dragline(['resume', dir, '--config', config], { env });
  expect(asked().slice(4)).toEqual(two('/c', '/d'));
  expect(await statusOf(dir)).toMatchObject({ state: 'finished', fetched: 11, problems: 0, matches: { word: 9 } });
  const records = await exported(dir);
  expect(records.find(({ title }) => title === 'Deep')).toMatchObject({ depth: 2, data: { heading: ['Deep'] } });
  const fetched = records.filter(({ outcome }) => outcome === 'fetched');
  expect(new Set(urlsOf(await archivedPages(dir)))).toEqual(new Set(urlsOf(fetched)));
}

test('a job directory of format 1 opens whole, and goes on', async () => {
  const dir = copyOf('job');
  await opensWhole(dir, 'job');
  await goesOn(dir);
});

describe.runIf(hasPostgres)('a database of format 1', () => {
  const server = usePostgres();

  test('opens whole, and goes on', async () => {
    await server.query(readFileSync(join(FORMAT_1, 'database.sql'), 'utf8'));
    const dir = copyOf('worker');
    await dragline(['resume', dir, '--store', server.url(), '--name', 'stored']);
    await opensWhole(dir, 'worker');
    await goesOn(dir);
    expect(await server.query(`select title from dragline.pages where url = $1`, one('/a'))).toEqual([{ title: 'A' }]);
  });
});
