import { randomBytes } from 'node:crypto';
import { strToU8, zipSync } from 'fflate';
import { expect, test } from 'vitest';

import { linksTo, startSite } from '../support/site.ts';
import { crawled } from '../support/web.ts';
import { documentReaderWith, pathsOf } from './read.js';

const SCHEMAS = 'http://schemas.openxmlformats.org';
const RELATIONSHIPS = `${SCHEMAS}/officeDocument/2006/relationships`;
const NAMESPACES = `xmlns:w="${SCHEMAS}/wordprocessingml/2006/main" xmlns:r="${RELATIONSHIPS}"`;

/** Each target has its type as its id. */
function related(targets: Record<string, string>) {
  const rows = Object.entries(targets).map(
    ([id, target]) =>
      `<Relationship Id="${id}" Type="${RELATIONSHIPS}/${id.replace(/\d$/, '')}" Target="${target}"${id === 'hyperlink' ? ' TargetMode="External"' : ''}/>`,
  );
  return `<Relationships xmlns="${SCHEMAS}/package/2006/relationships">${rows.join('')}</Relationships>`;
}

function fileOf(parts: Record<string, string>) {
  const root = related({ officeDocument: Object.keys(parts)[0], 'core-properties': 'docProps/core.xml' });
  const entries = Object.entries({ '_rels/.rels': root, ...parts }).map(([name, xml]) => [name, strToU8(xml)]);
  return Buffer.from(zipSync(Object.fromEntries(entries)));
}

const WORD = fileOf({
  'word/document.xml': `<w:document ${NAMESPACES}><w:body><w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Hives &amp; bees</w:t></w:r></w:p>
    <w:p><w:r><w:t>Hon</w:t></w:r><w:hyperlink r:id="hyperlink"><w:r><w:t>ey</w:t></w:r></w:hyperlink></w:p></w:body></w:document>`,
  'word/_rels/document.xml.rels': related({ hyperlink: '/jars', footer: 'footer1.xml' }),
  'word/footer1.xml': `<w:ftr ${NAMESPACES}><w:p><w:r><w:t>Draft</w:t></w:r></w:p></w:ftr>`,
  'docProps/core.xml': '<cp:coreProperties><dc:creator>The club</dc:creator></cp:coreProperties>',
});

const line = (text, level = 0) => `<a:p><a:pPr lvl="${level}"/><a:r><a:t>${text}</a:t></a:r></a:p>`;
const shape = (type, lines) => `<p:sp><p:ph type="${type}"/><p:txBody>${lines}</p:txBody></p:sp>`;
const SLIDES = fileOf({
  'ppt/presentation.xml':
    '<p:presentation><p:sldId id="9" r:id="slide2"/><p:sldId id="8" r:id="slide1"/></p:presentation>',
  'ppt/_rels/presentation.xml.rels': related({ slide1: 'slides/a.xml', slide2: '/ppt/slides/b.xml' }),
  'ppt/slides/a.xml': `<p:sld><a:tbl><a:tr><a:tc>${line('Jar')}</a:tc><a:tc>${line('Price')}</a:tc></a:tr></a:tbl></p:sld>`,
  'ppt/slides/b.xml': `<p:sld>${shape('body', line('Honey') + line('&lt;b>raw', 1))}${shape('title', line('Sales'))}${shape('sldNum', line('1'))}</p:sld>`,
  'ppt/slides/_rels/b.xml.rels': related({ notesSlide: '../notes.xml' }),
  'ppt/notes.xml': `<p:notes>${shape('body', line('Smile.'))}</p:notes>`,
});

const workbook = (rows) =>
  fileOf({
    'xl/workbook.xml': `<workbook ${NAMESPACES}><sheets><sheet name="Stock" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': related({ worksheet: 'worksheets/sheet1.xml', styles: 'styles.xml' }),
    'xl/styles.xml': '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>',
    'xl/worksheets/sheet1.xml': `<worksheet><sheetData>${rows}</sheetData></worksheet>`,
  });
const cell = (address, text) => `<c r="${address}" t="inlineStr"><is><t>${text}</t></is></c>`;
const SHEETS = workbook(`<row r="2">${cell('B2', 'Honey')}${cell('D2', 'When')}</row>
  <row r="9"><c r="B9"><v>0.30000000000000004</v></c><c r="D9" s="1"><v>45000</v></c></row>`);

const LABELLED = { 'content-type': 'application/vnd.openxmlformats-officedocument.wordprocessingml.document' };
const VAGUE = { 'content-type': 'application/octet-stream' };
const read = await documentReaderWith({ text: true, markdown: true, meta: true });

test('reads a Word file, whose footer is in its text but not in its Markdown', async () => {
  const reading = await read(WORD, LABELLED);
  expect(reading).toMatchObject({
    title: 'Hives & bees',
    text: 'Hives & bees Honey Draft',
    meta: { author: 'The club' },
  });
  expect([reading.markdown, pathsOf(reading)]).toEqual(['# Hives & bees\n\nHon[ey](http://site.test/jars)', ['/jars']]);
});

test('reads slides in the order in which they are shown, with their notes', async () => {
  expect((await read(SLIDES, VAGUE)).markdown).toBe(
    '## Sales\n\n- Honey\n  - \\<b>raw\n\n> Smile.\n\n| Jar | Price |\n| --- | --- |',
  );
});

test('reads a sheet as a table of its filled rows and columns', async () => {
  expect((await read(SHEETS, { 'content-type': 'application/vnd.ms-excel' })).markdown).toBe(
    '## Stock\n\n| Honey | When |\n| --- | --- |\n| 0.3 | 2023-03-15 |',
  );
});

test('leaves other archives alone', async () => {
  const others = [zipSync({ 'a.xml': strToU8('<a/>') }), fileOf({ 'visio/document.xml': '<a/>' })];
  for (const body of others) expect(await read(body, VAGUE)).toEqual(await read('\0', VAGUE));
});

test('refuses a file that would unpack or spread past the limits, whatever size it declares', async () => {
  const declaring = (bytes) => {
    const file = fileOf({ 'word/document.xml': `<a>${randomBytes(200_000).toString('hex')}</a>` });
    file.writeUInt32LE(bytes, file.lastIndexOf('word/document.xml') - 22);
    return file;
  };
  expect((await read(declaring(150e6), LABELLED)).unreadable).toMatch(/more than 100 MB/);
  expect((await read(declaring(200), LABELLED)).unreadable).toMatch(/could not be read as a Word/);
  expect((await read(workbook(`<row r="900000">${cell('XA900000', 'far')}</row>`), LABELLED)).unreadable).toMatch(
    /10 million cells/,
  );
});

test('a crawl that wants text reads documents, and counts those that it cannot read as a gap', async () => {
  const site = await startSite({
    '/': linksTo('/a', '/b', '/c', '/torn', '/old', '/named', '/font'),
    '/a': { headers: LABELLED, body: WORD },
    '/b': { headers: VAGUE, body: SLIDES },
    '/c': { headers: VAGUE, body: SHEETS },
    '/torn': { headers: LABELLED, body: WORD.subarray(0, 300) },
    '/old': { headers: { 'content-type': 'application/msword' }, body: '\0' },
    '/named': { headers: { ...VAGUE, 'content-disposition': 'attachment; filename="a.odt"' }, body: '\0' },
    '/font': { headers: VAGUE, body: '\0' },
  });
  const { at, summary } = await crawled({ seeds: site.url(), find: 'Honey' });
  expect([summary.matches.Honey, at['/torn'].error.code, at['/jars'].status]).toEqual([3, 'unreadable', 404]);
  expect(summary.gaps.find(({ kind }) => kind === 'unread').count).toBe(2);
  const plain = await crawled({ seeds: site.url() });
  expect([plain.summary.gaps, plain.at['/jars']]).toEqual([[], undefined]);
});
