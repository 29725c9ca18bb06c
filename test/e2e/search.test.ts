import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { storedJob } from '../job/stored-job.ts';
import { crawlInto, dragline, exported, linesOf } from '../support/command.ts';
import { linksTo, startSite } from '../support/site.ts';

const PAGES = {
  '/markup': '<title>Marée</title><p>ma<b>rée</b> haute, MARÉE <i>basse</i>, marées<style>marée</style>',
  '/latin': { headers: { 'content-type': 'text/html; charset=latin1' }, body: Buffer.from('<p>marée', 'latin1') },
  '/zipped': { headers: { 'content-encoding': 'gzip' }, body: gzipSync('<p>mar&eacute;e\n basse') },
  '/stacked': { headers: { 'content-encoding': ['gzip', 'br'] }, body: brotliCompressSync(gzipSync('<p>marée')) },
  '/plain': { headers: { 'content-type': 'text/plain' }, body: 'mare\u0301e [x](marée)' },
  '/linked': '<p><a href="https://example.invalid/haute" title="haute">elsewhere</a>',
  '/gone': { status: 404, body: 'marée' },
  '/image': { headers: { 'content-type': 'image/png' }, body: 'marée' },
};
const startTides = () => startSite({ ...PAGES, '/': linksTo(...Object.keys(PAGES)) });

const found = async (args, options) => linesOf((await dragline(['search', '--json', ...args], options)).stdout);
const countsOf = (pages) => Object.fromEntries(pages.map(({ url, count }) => [url, count]));

async function liveCounts(dir, pattern) {
  const pages = (await exported(dir)).map(({ url, matches }) => ({ url, count: matches?.[pattern] }));
  return countsOf(pages.filter(({ count }) => count > 0));
}

it.each([
  ['--text', 'marée', []],
  ['--warc', 'marée', ['-i', '-w']],
  ['--warc', 'marée|haute', ['--regex', '--in', 'source']],
  ['--markdown', 'marée basse', ['-i']],
  ['--markdown', 'marée|haute', ['--regex']],
])('counts as --find does, with no request, after %s: %s %j', async (kept, pattern, flags) => {
  const site = await startTides();
  const { dir } = await crawlInto([site.url(), kept, '--find', pattern, ...flags]);
  const requests = site.log.length;
  const pages = await found([pattern, dir, ...flags]);
  expect(pages.length).toBeGreaterThan(1);
  expect(countsOf(pages)).toEqual(await liveCounts(dir, pattern));
  expect(site.log).toHaveLength(requests);
});

it('keeps the order of the records through an archive that is not read all at once, and can end early', async () => {
  const filler = '<p>Slack water.'.repeat(20_000);
  const pages = Array.from({ length: 50 }, (_, n) => [`/${n}`, `${filler}${'<p>ebb'.repeat(n + 1)}`]);
  const site = await startSite({ ...Object.fromEntries(pages), '/': linksTo(...pages.map(([path]) => path)) });
  const { dir } = await crawlInto([site.url(), '--warc', '--find', 'ebb']);
  const expected = Object.entries(await liveCounts(dir, 'ebb'));
  expect(expected).toHaveLength(50);
  expect(Object.entries(countsOf(await found(['ebb', dir])))).toEqual(expected);
  expect(Object.entries(countsOf(await found(['ebb', dir, '-m', '2'])))).toEqual(expected.slice(0, 2));
});

it("has grep's flags and exit status", async () => {
  const texts = { a: 'ebb and flow and ebb', b: 'flow -x\x1b[2J', c: 'slack' };
  const records = Object.entries(texts).map(([host, text]) => ({ url: `http://${host}/`, text }));
  const dir = await storedJob(records, { text: true });
  for (const [args, stdout, exit] of [
    [['ebb'], 'http://a/  2 matches\n  ebb and flow and ebb\n', 0],
    [['-e', '-x'], 'http://b/  1 match\n  flow -x\ufffd[2J\n', 0],
    [['-l', 'flow'], 'http://a/\nhttp://b/\n', 0],
    [['-L', 'flow'], 'http://c/\n', 0],
    [['-ci', '-e', 'EBB', '-e', 'flow'], 'http://a/:3\nhttp://b/:1\n', 0],
    [['-l', '-m', '1', 'flow'], 'http://a/\n', 0],
    [['-lE', 'sl.ck'], 'http://c/\n', 0],
    [['-q', 'ebb'], '', 0],
    [['sl.ck'], '', 1],
    [['-E', '('], '', 2],
    [[''], '', 2],
    [['--in', 'source', 'ebb'], '', 2],
  ])
    expect((await dragline(['search', args, dir].flat(), { exit })).stdout).toBe(stdout);
});

it('says what to crawl with when the job kept no text', async () => {
  const { stderr } = await dragline(['search', 'a', await storedJob([{ url: 'http://a/' }])], { exit: 2 });
  expect(stderr).toMatch(/--text, --warc or --markdown/);
});

it('goes on past a damaged record, and does not pass a missing archive off as no match', async () => {
  const site = await startTides();
  const { dir } = await crawlInto([site.url(), '--warc']);
  const { warc } = (await exported(dir)).find(({ url }) => url === site.url('/markup'));
  const path = join(dir, 'warc', warc.file);
  writeFileSync(path, readFileSync(path).fill(0, warc.offset + 100, warc.offset + 120));
  const { stdout, stderr } = await dragline(['search', '-l', 'basse', dir], { exit: 2 });
  expect(stdout).toBe(`${site.url('/zipped')}\n`);
  expect(stderr).toContain(`1 page could not be searched. ${path} is damaged`);
  rmSync(path);
  expect((await dragline(['search', 'basse', dir], { exit: 2 })).stderr).toContain(`${path} is missing`);
});
