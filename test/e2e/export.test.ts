import * as fs from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { storedJob } from '../job/stored-job.ts';
import { crawlInto, dragline, launch, linesOf } from '../support/command.ts';
import { tempDir, waitFor } from '../support/scratch.ts';
import { linksTo, startSite } from '../support/site.ts';

const at = (path) => `https://example.com${path}`;
const read = (...path) => fs.readFileSync(join(...path), 'utf8');
const locsIn = (xml) => [...xml.matchAll(/<loc>(.*?)<\/loc>/g)].map(([, loc]) => loc);
const filesUnder = (dir) =>
  fs
    .readdirSync(dir, { recursive: true })
    .filter((name) => fs.statSync(join(dir, name)).isFile())
    .map(String)
    .filter((name) => name !== '.dragline-markdown')
    .sort();
const many = (count, more) => Array.from({ length: count }, (_, n) => ({ url: at(`/${n}`), ...more }));

describe('JSON Lines', () => {
  it('keeps every value, and sends no control code to a terminal', async () => {
    const title = 'a\x1b[31m\x9b\u202e\u2028b';
    const { stdout } = await dragline(['export', await storedJob([{ url: at('/'), title }])]);
    expect(linesOf(stdout)).toMatchObject([{ url: at('/'), title }]);
    expect(stdout).toMatch(/^[ -~]+\n$/);
  });

  it('ends quietly when its reader has had enough', async () => {
    const { child, ended } = launch(['export', await storedJob(many(2000, { text: 'x'.repeat(2000) }))]);
    child.stdout.once('data', () => child.stdout.destroy());
    expect(await ended).toMatchObject({ code: 0, stderr: '' });
  });
});

describe('CSV', () => {
  it('reads back with a column for each selector, and never as a formula', async () => {
    const formulas = ['=1+1', '+A1', '-1+1', '@SUM(A1)', '\t=1', '  =1', '＝1'];
    const titles = [...formulas, 'a;=1', '"quoted", é\nnext'];
    const records = titles.map((title, n) => ({ url: at(`/${n}`), title, data: { price: ['=2', '3'] } }));
    const out = join(tempDir(), 'pages.csv');
    await dragline(['export', await storedJob(records, { select: { price: 'b' } }), '--out', out]);
    expect(read(out)).toMatch(/^\ufeffurl,depth,.*\r\n[^]*"a;=1"/);
    const rows = parse(read(out), { bom: true, columns: true });
    expect(rows.map(({ title }) => title)).toEqual(
      titles.map((title) => (formulas.includes(title) ? `'${title}` : title)),
    );
    expect(rows[0]).toMatchObject({ status: '200', 'data.price': "'=2\n3", data: '{"price":["=2","3"]}' });
  });

  it('cuts a cell that a spreadsheet would spill, and says so', async () => {
    const dir = await storedJob([{ url: at('/'), text: 'x'.repeat(40_000) }], { text: true });
    const { stdout, stderr } = await dragline(['export', dir, '--format', 'csv']);
    expect(parse(stdout, { columns: true })[0].text).toHaveLength(32_767);
    expect(stderr).toContain('Cut 1 cell');
  });
});

describe('sitemap', () => {
  it('lists only the 2xx pages that the protocol can take', async () => {
    const dir = await storedJob(
      [
        { url: at("/it's?a=1&b=2"), lastModified: 'Tue, 03 Mar 2020 10:00:00 GMT' },
        { url: at('/undated'), lastModified: 'soon' },
        { url: at('/gone'), status: 404 },
        { url: at('/logo.png'), contentType: 'image/png' },
        { url: 'https://example.org/site.css', role: 'asset' },
        { url: 'https://example.org/', role: 'check' },
        { url: at(`/${'a'.repeat(2100)}`) },
      ],
      { assets: true },
    );
    const { stdout, stderr } = await dragline(['export', dir, '--format', 'sitemap']);
    expect(locsIn(stdout)).toEqual([at('/it&apos;s?a=1&amp;b=2'), at('/undated')]);
    expect(stdout.match(/<lastmod>[^<]*/g)).toEqual(['<lastmod>2020-03-03T10:00:00Z']);
    expect(stderr).toContain('1 URL too long');
  });

  it('splits after 50,000 URLs, under an index', async () => {
    const dir = await storedJob(many(50_001));
    expect((await dragline(['export', dir, '--format', 'sitemap'], { exit: 2 })).stdout).toBe('');
    const out = tempDir();
    const args = ['export', dir, '--out', join(out, 'map.xml')];
    fs.writeFileSync(join(out, 'map-2.xml'), 'mine');
    expect((await dragline(args, { exit: 2 })).stderr).toContain('map-2.xml is in the way');
    expect(fs.readdirSync(out)).toEqual(['map-2.xml']);
    fs.rmSync(join(out, 'map-2.xml'));
    await dragline(args);
    expect(locsIn(read(out, 'map.xml'))).toEqual([at('/map-1.xml'), at('/map-2.xml')]);
    expect([1, 2].map((n) => locsIn(read(out, `map-${n}.xml`)).length)).toEqual([50_000, 1]);
    await dragline([...args, '--base-url', at('/maps')]);
    expect(locsIn(read(out, 'map.xml'))[0]).toBe(at('/maps/map-1.xml'));
  });

  it('splits before 50 MB', async () => {
    const dir = await storedJob(many(5200).map(({ url }) => ({ url: `${url}?${'&'.repeat(2000)}` })));
    const out = tempDir();
    await dragline(['export', dir, '--out', join(out, 'map.xml')]);
    expect(fs.statSync(join(out, 'map-1.xml')).size).toBeLessThanOrEqual(50_000_000);
    expect([1, 2].flatMap((n) => locsIn(read(out, `map-${n}.xml`)))).toHaveLength(5200);
  });
});

describe('Markdown', () => {
  it('gives each page a file of its own, with front matter', async () => {
    const paths = ['/a', '/A', '/a.html', '/a/', '/a/index.html', '/a.md/b', '/%2e%2e%2fup'];
    const records = paths.map((path) => ({ url: at(path), title: 'x: "y"\n---', markdown: `# ${path}` }));
    const dir = await storedJob([...records, { url: at('/gone'), status: 404 }], { markdown: true });
    const out = join(tempDir(), 'new', 'docs');
    await dragline(['export', dir, '--format', 'markdown', '--out', out]);
    const headings = filesUnder(out).map((name) => /^# (.*)/m.exec(read(out, name))[1]);
    expect(headings.sort()).toEqual(paths.toSorted());
    expect(read(out, 'example.com/a.md')).toBe(
      `---\nurl: "${at('/a')}"\ntitle: "x: \\"y\\"\\n---"\nfetchedAt: "2026-01-01T00:00:00.000Z"\n---\n\n# /a\n`,
    );
  });

  it("replaces an earlier export's files, but nobody else's, and follows no link out", async () => {
    const dir = await storedJob(many(2, { markdown: 'page' }), { markdown: true });
    const out = tempDir();
    const args = ['export', dir, '--format', 'markdown', '--all', '--out', out];
    fs.writeFileSync(join(out, 'notes.md'), 'mine');
    await dragline(args);
    expect((await dragline(args)).stderr).toContain('replacing 2 files');
    fs.writeFileSync(join(out, 'example.com/1.md'), 'mine too');
    expect((await dragline(args, { exit: 2 })).stderr).toContain('1.md is in the way');
    expect(filesUnder(out)).toEqual(['example.com/0.md', 'example.com/1.md', 'notes.md']);
    expect(read(out, 'example.com/1.md')).toBe('mine too');

    const elsewhere = tempDir();
    fs.rmSync(join(out, 'example.com'), { recursive: true });
    fs.symlinkSync(elsewhere, join(out, 'example.com'));
    await dragline(args, { exit: 2 });
    expect(fs.readdirSync(elsewhere)).toEqual([]);
  });

  it('is the same from an archive as from the crawl', async () => {
    const site = await startSite({ '/': `<main><h1>Harbour</h1>${linksTo('/quay')}</main>`, '/quay': '<b>wet</b>' });
    const bodies = [];
    for (const option of ['--markdown', '--warc']) {
      const out = tempDir();
      await dragline(['export', (await crawlInto([site.url(), option])).dir, '--format', 'markdown', '--out', out]);
      bodies.push(filesUnder(out).map((name) => read(out, name).split('---\n')[2]));
    }
    expect(bodies[0]).toEqual([expect.stringContaining('# Harbour'), '\n**wet**\n']);
    expect(bodies[1]).toEqual(bodies[0]);
  });
});

describe('--out', () => {
  it('refuses what cannot work before it writes anything', async () => {
    const dir = await storedJob(many(1));
    const cwd = tempDir();
    fs.symlinkSync(join(dir, 'pages.jsonl'), join(cwd, 'link'));
    const notes = join(tempDir(), 'notes');
    fs.writeFileSync(notes, '');
    const before = read(dir, 'pages.jsonl');
    for (const [args, message] of [
      [['--format', 'pdf'], 'jsonl, csv, markdown'],
      [['--out', 'absent/a.csv'], 'no such file'],
      [['--out', join(notes, 'a.csv')], 'is a file'],
      [['--out', '.'], 'is a directory'],
      [['--format', 'jsonl', '--out', join(dir, 'store.mdb')], "job's own"],
      [['--out', 'link'], "job's own"],
      [['--format', 'markdown'], '--out'],
      [['--format', 'markdown', '--out', 'new/docs'], '--markdown'],
      [['--out', 'a.wacz'], '--warc'],
    ])
      expect((await dragline(['export', dir, args].flat(), { cwd, exit: 2 })).stderr).toContain(message);
    expect(fs.readdirSync(cwd)).toEqual(['link']);
    expect(read(dir, 'pages.jsonl')).toBe(before);
  });

  it('keeps the earlier file when an export fails half way', async () => {
    const dir = await storedJob(many(5000));
    const out = join(tempDir(), 'pages.jsonl');
    fs.writeFileSync(out, 'earlier');
    fs.writeFileSync(join(dir, 'pages.jsonl'), read(dir, 'pages.jsonl').replace(/\n\{(?=.*\/4000")/, '\n#'));
    await dragline(['export', dir, '--out', out], { exit: 1 });
    expect(fs.readdirSync(join(out, '..'))).toEqual(['pages.jsonl']);
    expect(read(out)).toBe('earlier');
  });

  it('leaves nothing after Ctrl-C, and clears up after kill -9', async () => {
    const dir = await storedJob(many(20_000, { markdown: 'page' }), { markdown: true });
    const home = tempDir();
    async function stopWith(signal) {
      const { child, ended } = launch(['export', dir, '--format', 'markdown', '--out', join(home, 'docs')]);
      await waitFor('the draft', () => fs.readdirSync(home).length > 0);
      child.kill(signal);
      return ended;
    }
    expect((await stopWith('SIGINT')).code).toBe(130);
    expect(fs.readdirSync(home)).toEqual([]);
    await stopWith('SIGKILL');
    await dragline(['export', dir, '--out', join(home, 'pages.jsonl')]);
    expect(fs.readdirSync(home)).toEqual(['pages.jsonl']);
  });
});
