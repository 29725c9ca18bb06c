// Text as the words that ranked search counts. Pages and questions are split alike, whatever their language.

const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** Letters and digits in a row. It may be several words. */
const RUN = /[\p{L}\p{M}\p{N}]{1,200}/gu;
const HAS_NO_SPACES = new RegExp(`(?=\\p{L})[${UNSPACED}\\p{sc=Hangul}]`, 'u');
/** Where a name such as `readHTTPHeader` or `sha256` has its parts. */
const JOINT = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L}{3})(?=\p{N})/u;
/** How much a part counts beside the whole word. */
const PART_WEIGHT = 0.3;

export interface Word {
  /** In lower case. */
  text: string;
  weight: number;
}

let segmenter: Intl.Segmenter | undefined;

export const runsIn = (text: string): string[] => text.match(RUN) ?? [];

/** The text in pieces, each of which is one word or holds none. */
export const piecesOf = (text: string): string[] => text.split(new RegExp(`(${RUN.source})`, 'u')).flatMap(segmented);

function segmented(run: string): string[] {
  if (!HAS_NO_SPACES.test(run)) return [run];
  segmenter ??= new Intl.Segmenter('en', { granularity: 'word' });
  return Array.from(segmenter.segment(run), ({ segment }) => segment);
}

/** A dictionary may split Chinese one way in a page and another way in a question. Korean adds endings to its nouns. */
function partsOf(word: string): string[] {
  if (/^\p{sc=Hangul}{2,}$/u.test(word)) return Array.from(word, (_, at) => word.slice(at === 0 ? 0 : at - 1, at + 1));
  if (/\p{sc=Han}/u.test(word)) return word.match(/\p{sc=Han}/gu)!;
  return word.split(JOINT);
}

/** The words of a run, each followed by its parts. */
export const wordsOf = (run: string): Word[] =>
  segmented(run.normalize('NFKC')).flatMap((word) => [
    { text: word.toLowerCase(), weight: 1 },
    ...partsOf(word).flatMap((part) => (part === word ? [] : { text: part.toLowerCase(), weight: PART_WEIGHT })),
  ]);
