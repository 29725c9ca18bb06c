import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { readSeedFile } from '../../src/cli/input/seed-file.ts';
import { parseSeed } from '../../src/policy/seed.ts';
import { collect, SEED, tempDir } from '../support/scratch.ts';

async function read(content, dir = tempDir(), name = 'seeds') {
  const path = join(dir, name);
  writeFileSync(path, content);
  const bad = [];
  const batches = await collect(readSeedFile(path, (line) => bad.push(line)));
  return { urls: batches.flat().map((text) => parseSeed(text).url), bad };
}

const URLS = ['https://one.test/a', 'http://two.test/b?c=d', 'https://three.test/'];
const [A, B, C] = URLS;

it.each(
  Object.entries({
    'a list with remarks': `# shops\n\n${A}  # main\r\n// later\r\u00a0${B}\u200b\nthree.test\n\x1a`,
    'one column under a title and a header': `My shops\n\nURL\n${A}\n"${B}"\n${C}\n`,
    'quoted lines that end in commas': `"${A}",\n"${B}",\n"${C}"\n`,
    'several URLs on one line': `${A}, ${B}, three.test`,
    'several URLs between spaces': `${A} ${B}\n${C}`,
    'a title that holds a URL': `Export of,https://tool.test/\n\nId,Name,Link\n1,a,${A}\n2,b,${B}\n3,c,${C}`,
    'a sep= line': `sep=|\nname|where\na,b|${A}\nc|${B}\nd|${C}`,
    'semicolons with decimal commas': `Preis;Seite\n1,5;${A}\n;\n2,25;${B}\n3;${C}\n`,
    'no header, URLs last': `1\t${A}\n2\t${B}\n3\tthree.test\n`,
    'ragged rows': `${A},First shop\n${B}\n${C},Third shop,closed\n`,
    'a header in another language': `名前,場所\na,${A}\nb,${B}\nc,${C}\n`,
    'a header that starts with #': `#,Image,URL\n1,${C},${A}\n2,${C},${B}\n3,${A},${C}\n`,
    'several columns of URLs': `Logo URL,Mail,Website\n${C}x,a@b.test,${A}\n${C}y,c@d.test,${B}\n${C}z,,three.test\n`,
    'cells of several lines': `note,url\n"see\n\n# ""${C}x"",\nthen",${A}\nb,"${B}\n${C}"\n`,
    'stray quotes': `name,url\n"Open,${A}\n12" disc,${B}\n"Big" shop,${C}\n`,
    'a comma that should have been quoted': `name,url\nShort,${A}\nSmith, Jones,${B}\nLast,${C}\n`,
    'two files joined': `\ufeffurl,n\n${A},1\n\ufeffurl,n\n${B},2\n${C},3\n`,
    'UTF-16 with a mark': Buffer.from(`\ufeffn\tURL\r\n1\t${A}\r\n2\t${B}\r\n3\t${C}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${URLS.join('\n')}`, 'utf16le').swap16(),
  }),
)('reads %s', async (_, content) => expect(await read(content)).toEqual({ urls: URLS, bad: [] }));

it.each([
  [['https://a.test/map/@1.5,2.5,9z', 'https://a.test/map/@3.5,4.5,9z']],
  [['https://a.test/x;jsessionid=1', 'https://a.test/y;jsessionid=2']],
  [['https://a.test/?ids=1,2', 'https://a.test/?ids=3,4']],
  [['https://a.test/Paris,_Texas', 'https://a.test/Lyon', 'https://a.test/?u=1,https://b.test/']],
  [['https://a.test/one,two']],
  [['https://a.test/tide/51.5,0.12', 'https://a.test/tide/53.4,2.99']],
  [['https://a.test/a|b', 'https://a.test/c|d', 'https://a.test/w_9,https://b.test/e|f']],
])('keeps the separators inside %j', async (urls) => {
  expect(await read(urls.join('\n'))).toEqual({ urls, bad: [] });
  expect(await read(['Address', ...urls].join('\n'))).toEqual({ urls, bad: [] });
});

it('cuts URLs from the columns after them only in a file that is named as a table', async () => {
  const rows = `${A},Home\n${B},News\n${C},Shop\n`;
  expect((await read(rows, tempDir(), 'sites.CSV')).urls).toEqual(URLS);
  expect((await read(rows, tempDir(), 'sites.txt')).urls).toEqual(rows.trim().split('\n'));
});

it.each([
  ['blanks after them', 'list.txt', '', ' \t'],
  ['a blank after them', 'list.txt', '', ' '],
  ['remarks', 'list.txt', '', ' # north, then east'],
  ['a header of one cell', 'list.csv', 'URL\r\n', '\r'],
])('keeps the commas in URLs with %s', async (_, name, header, end) => {
  const urls = ['https://a.test/tide/51.5,0.12', 'https://a.test/tide/53.4,2.99'];
  const content = header + urls.map((url) => `${url}${end}\n`).join('');
  expect(await read(content, tempDir(), name)).toEqual({ urls, bad: [] });
});

it('takes a comma and a space for a part of the URL, unless the file is named as a table', async () => {
  const content = 'https://a.test/Hull, East Riding\nhttps://a.test/St Ives, Cornwall\n';
  const pathsIn = async (name) => (await read(content, tempDir(), name)).urls.map((url) => decodeURI(url).slice(15));
  expect(await pathsIn('ports.txt')).toEqual(['Hull, East Riding', 'St Ives, Cornwall']);
  expect(await pathsIn('ports.csv')).toEqual(['Hull', 'St Ives']);
});

it('reads UTF-8 with one accent among English words', async () =>
  expect((await read('Note,URL\nThe page that is the start of the section on the things,a.test/é')).urls).toEqual([
    'https://a.test/%C3%A9',
  ]));

it('reads windows-1252 that first shows far into a file', async () => {
  const { urls } = await read(Buffer.from(`${`${A}\n`.repeat(9000)}https://a.test/caf\xe9\n${B}`, 'latin1'));
  expect(urls.slice(-2)).toEqual(['https://a.test/caf%C3%A9', B]);
});

it('reads windows-1252', async () =>
  expect((await read(Buffer.from('a.test/\x80\xe9', 'latin1'))).urls).toEqual(['https://a.test/%E2%82%AC%C3%A9']));

it('finds no seed in an empty file or a lone header', async () => {
  for (const content of ['', '\n\n', 'url\n']) expect(await read(content)).toEqual({ urls: [], bad: [] });
});

describe('bad lines', () => {
  it('are reported by number, even at the top of a list', async () =>
    expect(await read(`htp:/x\n\n${A}\r\nftp://f.test\r${B}\n${'x'.repeat(3e6)}\n${C}`)).toEqual({
      urls: URLS,
      bad: [1, 4, 6],
    }));

  it('are numbered as an editor shows them, below cells of several lines', async () =>
    expect(await read(`note,url\nfirst,n/a\n"x\ny",${A}\nnone,\nz,${B}\n`)).toEqual({ urls: [A, B], bad: [2, 5] }));

  it('keep their numbers far into a long file', async () => {
    const urls = Array.from({ length: 9000 }, (_, n) => `https://a.test/${n}`);
    const rows = urls.map((url) => `"two\r\nlines",${url}\r\n`);
    expect(await read(`note,url\r\n${rows.join('')}last,?\r\n`)).toEqual({ urls, bad: [18_002] });
  });
});

describe('a file that cannot be used', () => {
  const refusal = (cause) => ({ kind: 'usage', message: expect.stringMatching(cause) });

  it.each([
    ['a workbook', Buffer.from('PK\x03\x04\x14\x00'), /Save it as CSV/],
    ['gzip', gzipSync(A), /compressed/],
    ['JSON', JSON.stringify(URLS), /it is JSON/],
    ['a sitemap', '<?xml version="1.0"?><urlset/>', /--sitemaps/],
    ['an old workbook', Buffer.from('d0cf11e0a1b11ae10000000000', 'hex'), /Save it as CSV/],
    ['UTF-16 with no mark', Buffer.from(A, 'utf16le'), /in UTF-8/],
    ['a picture', Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex'), /not a text file/],
  ])('is refused: %s', (_, content, cause) => expect(read(content)).rejects.toMatchObject(refusal(cause)));

  it('is refused when it is missing, or a directory', async () => {
    const seedsAt = (path) => collect(readSeedFile(path, () => {}));
    await expect(seedsAt(join(tempDir(), 'gone.txt'))).rejects.toMatchObject(refusal(/gone\.txt.*no such file/));
    await expect(seedsAt(tempDir())).rejects.toMatchObject(refusal(/is a directory/));
  });
});

it('gives back the URL column of any table that a CSV writer saves', async () => {
  const dir = tempDir();
  const text = (...units) => fc.string({ unit: fc.constantFrom(...units) });
  const note = text('a', '7', 'é', ' ', ',', ';', '|', '\t', '"', '\n');
  const url = text('a', '/', ',', ';', '|', '?', '=').map((path) => new URL(`https://a.test/${path}`).href);
  const form = fc.record({
    delimiter: fc.constantFrom(',', ';', '\t', '|'),
    record_delimiter: fc.constantFrom('\r\n', '\n'),
    quoted_match: fc.constant(/\n/),
    quoted: fc.boolean(),
    bom: fc.boolean(),
    columns: fc.shuffledSubarray(['Name', 'URL', 'Note'], { minLength: 3 }),
  });
  const rows = fc.array(fc.record({ Name: note, URL: url, Note: note }), { minLength: 1 });
  await fc.assert(
    fc.asyncProperty(rows, form, async (table, options) => {
      const found = await read(stringify(table, { ...options, header: true }), dir);
      expect(found).toEqual({ urls: table.map((row) => row.URL), bad: [] });
    }),
    { seed: SEED, numRuns: 300 },
  );
});

it('counts a CRLF once when it is split between two reads', async () =>
  expect(await read(`# ${'x'.repeat(65_533)}\r\n${A}\r\nnothing\r`)).toEqual({ urls: [A], bad: [3] }));
