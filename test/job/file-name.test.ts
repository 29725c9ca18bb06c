import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fileNamesFor } from '../../src/job/export/file-name.ts';
import { SEED } from '../support/scratch.ts';

const nameOf = (path) => fileNamesFor(new URL(`https://example.com${path}`).href).next().value;

it.each([
  ['/', 'index.md'],
  ['/guide/', 'guide/index.md'],
  ['/guide/Intro.html', 'guide/intro.md'],
  ['/list?page=2', 'list_page_2.md'],
  ['/日本語/ページ', '日本語/ページ.md'],
  ['/notes.md/part', 'notes_md/part.md'],
  ['/aux/NUL.html', '_aux/_nul.md'],
  ['/.git/config', '_git/config.md'],
])('names %s as %s', (path, name) => {
  expect(nameOf(path)).toBe(`example.com/${name}`);
});

it.each([
  ['/Straße', '/STRASSE'],
  ['/caf\u00e9', '/cafe\u0301'],
  ['/οδος', '/ΟΔΟΣ'],
  ['/ab', '/a\u200db'],
])('lets the clash of %s and %s show, which some disks would hide', (one, other) => {
  expect(nameOf(one)).toBe(nameOf(other));
});

it('gives names that are valid on any disk and stay inside their folder', () => {
  const pieces = [
    '/',
    '.',
    '%2e',
    '%2f',
    '%5c',
    '%00',
    '%ff',
    '%20',
    'CON',
    'com¹',
    '.md',
    '?',
    ':',
    '*',
    '~1',
    '．',
    '／',
  ];
  const piece = fc.oneof(fc.constantFrom(...pieces, '語'.repeat(90)), fc.string({ unit: 'binary', maxLength: 3 }));
  const property = fc.property(fc.array(piece, { size: 'medium' }), (path) => {
    const [plain, hashed, numbered] = fileNamesFor(new URL(`http://[::1]:8080/${path.join('')}`).href);
    expect(new Set([plain, hashed, numbered]).size).toBe(3);
    expect(numbered.length).toBeLessThan(220);
    expect(numbered).not.toContain('.md/');
    for (const segment of numbered.split('/')) {
      expect(segment).not.toMatch(/^$|^\.|[. ]$|[\0-\x1f<>:"\\|?*~]|^(con|prn|aux|nul|com[\d¹])(\.|$)/i);
      expect(segment).toBe(segment.toLowerCase().normalize());
      expect(Buffer.byteLength(segment)).toBeLessThanOrEqual(255);
    }
  });
  fc.assert(property, { seed: SEED, numRuns: 500 });
});
