// A hyphen at the end of a line either splits a word ("navi-gation") or belongs to it ("well-known"), and a PDF does not
// say which. The document's other words decide where they can, and a list of English words where they cannot.
import { readFileSync } from 'node:fs';
import wordListPath from 'word-list';

/** PDFium's marks for a hyphen at the end of a line, which it has joined to the next. */
const BREAK = /[\x02\ufffe]/;
const BREAKS = new RegExp(BREAK, 'g');
const WORD = /[\p{L}\p{M}\p{N}\x02\ufffe]+(?:-[\p{L}\p{M}\p{N}\x02\ufffe]+)*/gu;
const PREFIXES = new Set(['co', 'multi', 'non', 'pre']);
/** A document is in English if the list has this share of its words. */
const ENGLISH_SHARE = 0.7;

let englishWords: Set<string> | undefined;
const isEnglishWord = (word: string): boolean =>
  (englishWords ??= new Set(readFileSync(wordListPath, 'utf8').split('\n'))).has(word);

/** Returns a function that mends the split words in any part of `text`. */
export function wordJoiner(text: string): (part: string) => string {
  if (!BREAK.test(text)) return (part) => part;
  const words = text.toLowerCase().match(WORD) ?? [];
  const whole = words.filter((word) => !BREAK.test(word));
  const known = new Set(whole.flatMap((word) => [word, ...word.split('-')]));
  const spelt = whole.filter((word) => /^\p{L}{2,}$/u.test(word));
  const isEnglish = spelt.filter(isEnglishWord).length >= spelt.length * ENGLISH_SHARE;
  const splitsWords = words.some((word) => BREAK.test(word) && known.has(word.replace(BREAKS, '')));
  const isWord = (word: string): boolean => known.has(word) || (isEnglish && isEnglishWord(word));

  function keepsHyphen(before: string, after: string): boolean {
    const [left, right] = [before.split('-').at(-1)!.toLowerCase(), after.split('-')[0]!.toLowerCase()];
    if (known.has(`${before}-${after}`.toLowerCase())) return true;
    if (known.has(left + right)) return false;
    if (left.length === 1 || /\p{Ll}-\p{Lu}|\d/u.test(`${before.slice(-1)}-${after[0]}`)) return true;
    if (isWord(left + right)) return false;
    // Other languages join words into compounds, so there two words prove nothing if the document splits any at all.
    return (isEnglish || !splitsWords) && (isWord(left) || PREFIXES.has(left)) && right.length > 1 && isWord(right);
  }

  const mend = (word: string): string =>
    word
      .split(BREAK)
      .reduce((before, after) =>
        before && after && keepsHyphen(before, after) ? `${before}-${after}` : before + after,
      );
  return (part) => (BREAK.test(part) ? part.replace(WORD, mend) : part);
}
