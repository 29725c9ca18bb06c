// The words that differ between two texts, each in its sentence. Sentences are matched first and then the words of
// those that differ, which keeps each search small. Where a search would take too long, whole sentences are given.
import { diffArrays } from 'diff';

export interface Piece {
  kind: 'same' | 'removed' | 'added';
  text: string;
}

/** Some sentences that differ, next to one another. */
export type Passage = Piece[];

/** For one pair of texts. */
const TIME_LIMIT_MS = 1000;
/** Past this many edits, two passages have too little in common for their words to be worth matching. */
const MAX_WORD_EDITS = 1000;
const SENTENCE_END = /\n+|(?<=[.!?]) +|(?<=[。！？])/;
/** These scripts have no spaces between words, so each character is compared. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
/** A word keeps its signs (`$10.50`, `don't`), but not the punctuation around it. */
const TOKEN = new RegExp(String.raw`(?:[^\s.,;:!?()"“”。、，${UNSPACED}]|[.,:](?=\d)){1,100}|\s+|.`, 'gu');

const sentencesOf = (text: string): string[] =>
  text
    .split(SENTENCE_END)
    .map((sentence) => sentence.replace(/\s+/g, ' ').trim())
    .filter(Boolean);

/** Items that are the same in both lists, or items that were replaced by others. */
type Run = { same: string[] } | { removed: string[]; added: string[] };

function runsOf(before: string[], after: string[], deadline: number, maxEditLength: number): Run[] {
  let start = 0;
  while (start < before.length && before[start] === after[start]) start++;
  let end = 0;
  const mostShared = Math.min(before.length, after.length) - start;
  while (end < mostShared && before.at(-1 - end) === after.at(-1 - end)) end++;
  const removed = before.slice(start, before.length - end);
  const added = after.slice(start, after.length - end);

  const timeout = deadline - Date.now();
  const isWorthSearching = timeout > 0 && removed.length > 0 && added.length > 0;
  const edits = isWorthSearching ? diffArrays(removed, added, { timeout, maxEditLength }) : undefined;
  const runs: Run[] = [{ same: before.slice(0, start) }];
  if (!edits) runs.push({ removed, added });
  for (const edit of edits ?? []) {
    if (edit.added) runs.push({ removed: [], added: edit.value });
    else runs.push(edit.removed ? { removed: edit.value, added: [] } : { same: edit.value });
  }
  runs.push({ same: before.slice(before.length - end) });
  return joined(runs);
}

/** Makes one run of edits that are next to each other, or have only a space between them. */
function joined(runs: Run[]): Run[] {
  const result: Run[] = [];
  for (const [index, run] of runs.entries()) {
    const last = result.at(-1);
    const next = runs[index + 1];
    const isGap = 'same' in run && run.same.length === 1 && run.same[0] === ' ' && next && 'added' in next;
    if (!last || 'same' in last || ('same' in run && !isGap)) {
      result.push(run);
      continue;
    }
    for (const item of 'same' in run ? run.same : run.removed) last.removed.push(item);
    for (const item of 'same' in run ? run.same : run.added) last.added.push(item);
  }
  return result;
}

function passageOf(before: string, after: string, deadline: number): Passage {
  const runs = runsOf(before.match(TOKEN) ?? [], after.match(TOKEN) ?? [], deadline, MAX_WORD_EDITS);
  const pieces = runs.flatMap((run): Piece[] =>
    'same' in run
      ? [{ kind: 'same', text: run.same.join('') }]
      : [
          { kind: 'removed', text: run.removed.join('') },
          { kind: 'added', text: run.added.join('') },
        ],
  );
  return pieces.filter(({ text }) => text !== '');
}

/** Empty if the texts differ only in their spaces and line breaks. */
export function wordDiff(before: string, after: string): Passage[] {
  const deadline = Date.now() + TIME_LIMIT_MS;
  return runsOf(sentencesOf(before), sentencesOf(after), deadline, Infinity)
    .flatMap((run) => ('same' in run ? [] : [passageOf(run.removed.join(' '), run.added.join(' '), deadline)]))
    .filter((passage) => passage.some(({ kind, text }) => kind !== 'same' && text.trim() !== ''));
}
