import fc from 'fast-check';
import { expect, it, onTestFinished, vi } from 'vitest';
import { type Passage, wordDiff } from '../../src/job/changes/word-diff.js';
import { RUNS } from '../page/read.js';

const MARKS = { same: ['', ''], removed: ['[-', '-]'], added: ['{+', '+}'] };
const marked = (passage: Passage): string => passage.map(({ kind, text }) => MARKS[kind].join(text)).join('');
const sideOf = (passages: Passage[], without: string): string =>
  passages.flatMap((passage) => passage.flatMap(({ kind, text }) => (kind === without ? [] : text))).join(' ');

it.each([
  [
    'a price in its sentence',
    'Open. It is $10.50 a night. Call.',
    'Open. It is $12 a night. Call.',
    ['It is [-$10.50-]{+$12+} a night.'],
  ],
  ['neighbouring words as one run', 'The old red boat', 'The new blue boat', ['The [-old red-]{+new blue+} boat']],
  ['distant edits apart', 'A b. Same. C d.', 'A x. Same. C y.', ['A [-b-]{+x+}.', 'C [-d-]{+y+}.']],
  ['characters where a script has no spaces', '満潮は正午です。', '干潮は正午です。', ['[-満-]{+干+}潮は正午です。']],
  ['nothing for other line breaks', 'One two.\nThree  four', 'One\ntwo. Three four', []],
])('gives %s', (_, before, after, expected) => expect(wordDiff(before, after).map(marked)).toEqual(expected));

it('accounts for every character by which two texts differ', () => {
  const text = fc
    .array(fc.constantFrom('ebb', 'flood', '$1', '潮', '😀', ' ', ' ', '. ', '。', '\n', ','))
    .map((parts) => parts.join(''));
  const sorted = (characters: string): string[] => characters.match(/\S/gu)?.sort() ?? [];
  fc.assert(
    fc.property(text, text, (before, after) => {
      const passages = wordDiff(before, after);
      expect(sorted(before + sideOf(passages, 'removed'))).toEqual(sorted(after + sideOf(passages, 'added')));
      expect(passages.length === 0 && before.replace(/\s/g, '') !== after.replace(/\s/g, '')).toBe(false);
      expect(wordDiff(before, before)).toEqual([]);
    }),
    RUNS,
  );
});

it('gives whole passages once its time is up', () => {
  const lines = Array.from({ length: 20_000 }, (_, n) => `Berth ${n}.`);
  let readings = 0;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => 10 * readings++);
  onTestFinished(() => clock.mockRestore());
  const passages = wordDiff(lines.join(' '), lines.toReversed().join(' '));
  expect(readings).toBeLessThan(200);
  expect(passages.map((passage) => passage.map(({ kind }) => kind))).toEqual([['same', 'removed', 'added', 'same']]);
});
