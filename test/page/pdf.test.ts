import { expect, onTestFinished, test } from 'vitest';
import { ReadingThreads } from '../../src/page/threads/reading-threads.js';
import { OFF, documentReaderWith, pathsOf, readerWith } from './read.js';

const PICTURE = 'q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q';

/** Each page is a list of `[size, y, text]` with `[]` for a picture, or null for a page whose object is missing. PDFium needs no cross-reference table. */
function pdfOf(pages, { info = '', links = [], trailer = '' } = {}) {
  const annotations = links.map((uri) => `<</Subtype/Link/Rect[0 0 9 9]/A<</S/URI/URI(${String(uri)})>>>>`).join('');
  const bodies = pages.map((lines, n) => {
    if (!lines) return '';
    const stream = lines
      .map(([size, y, text]) =>
        text === undefined ? PICTURE : `BT /F 1 Tf ${size} 0 0 ${size} 50 ${y} Tm (${text}) Tj ET`,
      )
      .join('\n');
    return `${10 + n} 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents ${50 + n} 0 R/Annots[${annotations}]
      /Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Times-Roman/Encoding/WinAnsiEncoding>>>>>>>>endobj
      ${50 + n} 0 obj<</Length ${stream.length}>>stream\n${stream}\nendstream endobj`;
  });
  const file = `%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
    2 0 obj<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, n) => `${10 + n} 0 R`).join(' ')}]>>endobj
    3 0 obj<<${info}>>endobj\n${bodies.join('\n')}\ntrailer<</Root 1 0 R/Info 3 0 R${trailer}>>\n%%EOF`;
  return Buffer.from(file, 'latin1');
}

const PDF = { 'content-type': 'application/pdf' };
const find = { patterns: ['navigation'], regex: false, ignoreCase: false, word: true, in: 'text' };
const SETTINGS = { pdf: true, text: true, markdown: true, meta: true, find };
const read = await documentReaderWith(SETTINGS);
const NOTICE = [
  [20, 740, 'Notice to mariners'],
  [10, 700, 'The buoy at the bar is a hazard to navi-'],
  [10, 688, 'gation until it has been moved, which'],
  [10, 676, 'will be *soon*.'],
  [10, 652, 'Keep to the caf\xe9 side of the channel.'],
  [14, 620, 'Bring'],
  [10, 600, '\x95 a chart'],
  [10, 40, '1'],
];

test('reads a PDF for its text, matches, links, metadata and Markdown', async () => {
  const info = "/Title(Bar buoy)/Author(The pilots)/CreationDate(D:20230102030405+01'30')";
  const reading = await read(pdfOf([NOTICE], { info, links: ['../chart#bar', 'mailto:a@site.test'] }), PDF);
  expect(reading).toMatchObject({ kind: 'text', title: 'Bar buoy', matches: { navigation: 1 } });
  expect(reading.meta).toEqual({ author: 'The pilots', published: '2023-01-02T03:04:05+01:30' });
  expect(pathsOf(reading)).toEqual(['/chart']);
  expect(reading.text).toMatch(/^Notice to mariners The buoy .* \*soon\*\. Keep to the café side/);
  expect(reading.markdown.split('\n\n')).toEqual([
    '# Notice to mariners',
    'The buoy at the bar is a hazard to navigation until it has been moved, which will be \\*soon\\*.',
    'Keep to the café side of the channel.',
    '## Bring',
    '- a chart',
  ]);
});

test('takes the largest heading for a missing title', async () => {
  expect((await read(pdfOf([NOTICE]), PDF)).title).toBe('Notice to mariners');
});

test('knows a PDF by its first bytes where its label is vague, and only when PDFs are wanted', async () => {
  const kinds = ['application/octet-stream', undefined, 'image/png'].map(
    async (type) => (await read(pdfOf([NOTICE]), { 'content-type': type })).kind,
  );
  expect(await Promise.all(kinds)).toEqual(['text', 'text', 'other']);
  expect(await read('PK', { 'content-type': 'application/octet-stream' })).not.toHaveProperty('unreadable');
  expect((await readerWith({ text: true }))(pdfOf([NOTICE]), PDF).kind).toBe('other');
});

test('says that a PDF with a damaged page was cut', async () => {
  const { text, truncated } = await read(pdfOf([NOTICE, null]), PDF);
  expect([text.endsWith('a chart 1'), truncated]).toEqual([true, ['links', 'text', 'matches', 'markdown']]);
});

test('a broken or locked PDF costs only itself', async () => {
  const threads = await ReadingThreads.create({ ...OFF, ...SETTINGS });
  onTestFinished(() => threads.close());
  const trailer = `/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<${'11'.repeat(32)}>/U<${'22'.repeat(32)}>>>`;
  const bodies = [pdfOf([NOTICE]).subarray(0, 60), Buffer.alloc(0), pdfOf([NOTICE], { trailer }), pdfOf([NOTICE])];
  const readings = await Promise.all(
    bodies.map(async (body) => threads.read({ url: 'http://site.test/', headers: PDF, body })),
  );
  expect(readings.map(({ unreadable, title }) => unreadable ?? title)).toEqual([
    expect.stringContaining('damaged'),
    expect.stringContaining('damaged'),
    expect.stringContaining('password'),
    'Notice to mariners',
  ]);
});

const textOf = async (...lines) => (await read(pdfOf([lines.map((line, n) => [10, 700 - 12 * n, line])]), PDF)).text;

test('keeps the hyphen that belongs to a word, and drops the one that only splits it', async () => {
  expect(
    await textOf(
      'Our long-',
      'term plan is an inter-',
      'national one, by e-',
      'mail to Baden-',
      'Baden, with-',
      'out a multi-',
      'tenant',
    ),
  ).toBe('Our long-term plan is an international one, by e-mail to Baden-Baden, without a multi-tenant');
  expect(await textOf('A data-', 'base is a data-base, and a zorb-', 'lat is a zorblat')).toBe(
    'A data-base is a data-base, and a zorblat is a zorblat',
  );
  expect(await textOf('Wir gaben auf, nachdem unsere Auf-', 'gaben wuchsen, und nach-', 'dem nichts gelang')).toBe(
    'Wir gaben auf, nachdem unsere Aufgaben wuchsen, und nachdem nichts gelang',
  );
});

test('keeps the letters of a right-to-left ligature in order', async () => {
  // The glyphs of a word stand from left to right. B is a ligature spelt in letters, and D one with its own code point.
  const map =
    '1 begincodespacerange <00> <ff> endcodespacerange 4 beginbfchar <41> <0645> <42> <06440627> <43> <0633> <44> <fefb> endbfchar';
  const withMap = (text) =>
    pdfOf([[[10, 700, text]]])
      .toString('latin1')
      .replace('/Encoding/WinAnsiEncoding', '/ToUnicode 4 0 R')
      .replace('trailer', `4 0 obj<</Length ${map.length}>>stream\n${map}\nendstream endobj trailer`);
  expect([(await read(withMap('ABC'), PDF)).text, (await read(withMap('ADC'), PDF)).text]).toEqual(['سلام', 'سلام']);
});

test('says that a scan is unread, but not a book with a cover', async () => {
  const [scan, stamped] = [[[]], [[], [8, 20, 'Scanned in May']]];
  const books = [[scan], [stamped, stamped], [NOTICE, scan, scan], [scan, NOTICE]];
  expect(await Promise.all(books.map(async (pages) => (await read(pdfOf(pages), PDF)).unread))).toEqual([
    expect.stringContaining('scan'),
    expect.stringContaining('scan'),
    'Of its 3 pages, 2 are scans.',
    undefined,
  ]);
});
