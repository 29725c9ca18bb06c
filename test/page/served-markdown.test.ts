import { expect, test } from 'vitest';
import { textOfPage } from '../../src/job/markdown-text.js';
import { pathsOf, readerWith } from './read.js';

const ALL = { text: true, markdown: true, assets: true, anchors: true, meta: true, linkDetails: true, linkLines: true };
const readAs = await readerWith(ALL);
const read = (markdown) => readAs(markdown, { 'content-type': 'text/markdown' });

test('has a title, links, and text without marks, and stays its own Markdown', () => {
  const file = 'Bees\n====\n\nA _queen_ lays [eggs][e] &amp; `rests`, $a_1$.\n\n[e]: eggs.md\n';
  const reading = read(file);
  const text = 'Bees A queen lays eggs & rests, $a_1$.';
  expect(reading).toMatchObject({ title: 'Bees', text, markdown: file, headingIds: ['bees'] });
  expect(pathsOf(reading)).toEqual(['/dir/eggs.md']);
  expect(textOfPage({ url: 'http://site.test/', contentType: 'text/markdown', markdown: file })).toBe(text);
});

test('is known by its URL where the label is vague, unless the body is something else', () => {
  const links = (path, type, body = '[a](/a)') =>
    readAs(body, { 'content-type': type }, `http://site.md${path}`).links.length;
  expect(['/llms.txt', '/v2/llms-full.txt', '/a.MD?raw=1'].map((path) => links(path, 'text/plain'))).toEqual([1, 1, 1]);
  expect(links('/a.md', 'application/octet-stream')).toBe(1);
  expect(['/', '/notes.txt', '/get?file=a.md'].map((path) => links(path, 'text/plain'))).toEqual([0, 0, 0]);
  expect(links('/game.md', 'application/octet-stream', '\0[a](/a)')).toBe(0);
  expect(links('/a.md', undefined, '<!doctype html>\n\n[a](/a)')).toBe(0);
});

test('code, footnotes and the names of files hold no links, and a stray tag hides none', () => {
  const file =
    '`[a](a)` README.md[^1] <textarea> <iframe>\n\n    [b](b)\n\n[^1]: Ibid.\n\nSee http://site.test/c, <a href=d>d</a>.';
  expect(pathsOf(read(file))).toEqual(['/c', '/dir/d']);
});

test('each link has the line that it stands on', () => {
  const lines = [
    ['---', 'title: "Hives"', 'description: All about them', '---', '[5](5) `a', 'b` ![6](6)', '```', 'x', '```'],
    [
      '- a',
      '  - [11](11)',
      '',
      '  > [13](13#x)',
      '',
      '| a | b |',
      '|-|-|',
      '| c | [17](17) |',
      '',
      '    code',
      '<div>',
    ],
    ['<img src=21>', '</div>', '', '## [24](24)', 'words', 'http://site.test/dir/26 [again](13#y)'],
  ];
  const reading = read(lines.flat().join('\r\n'));
  expect(reading.links.map(({ places }) => places[0].line)).toEqual([5, 6, 11, 13, 17, 21, 24, 26]);
  expect(reading.links[3]).toMatchObject({ fragments: ['x', 'y'], places: [{ line: 13 }, { line: 26 }] });
  expect(reading).toMatchObject({ title: 'Hives', meta: { description: 'All about them' } });
  expect(reading.markdown).toMatch(/^# Hives\n\n\[5\]/);
  expect(readAs('<p>\n<a\nhref=a>a</a>\n<a href="http://b c/">').malformed).toEqual([
    { written: 'http://b c/', line: 4 },
  ]);
});

test("headings have GitHub's ids", () => {
  const reading = read(
    '# Who’s `there`?\n## Größe & *Form*\n## Größe & Form\n> # Quoted\n## Own {#mine}\n<a name=old></a>',
  );
  expect(reading.anchors).toEqual(['whos-there', 'größe--form', 'größe--form-1', 'quoted', 'mine', 'old']);
  expect(reading.headingIds).toEqual(['whos-there', 'größe--form', 'größe--form-1', 'mine']);
});
