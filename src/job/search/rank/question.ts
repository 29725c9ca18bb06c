// A question as the terms to look up, and the lines of a chunk that bear on it.
import { linesOfMarkdown } from '../../markdown-text.js';
import { stopWordsOf, termOf, termsInPage } from './languages.js';
import { piecesOf, runsIn, wordsOf } from './words.js';

const MAX_WORDS = 64;
/** A stop word may be the point, as in "the with statement", so it still counts a little. */
const STOP_WEIGHT = 0.15;
const EXCERPT_LINES = 3;
const EXCERPT_LENGTH = 200;
/** How much of a long line is shown before its first marked word. */
const LEAD_LENGTH = 50;

export interface AskedWord {
  /** Its term in each language of the index. */
  terms: string[];
  weight: number;
  /** A page that has only such words is no answer. */
  isMinor: boolean;
}

/** A line, as pieces of which the question's words are marked. */
export type MarkedLine = { text: string; isMarked: boolean }[];

export class Question {
  readonly words: AskedWord[];

  /** `languages` are the index's, the commonest first. */
  constructor(
    text: string,
    private readonly languages: string[],
  ) {
    const words = runsIn(text).flatMap(wordsOf).slice(0, MAX_WORDS);
    const hitsIn = (list: Set<string>): number => words.filter((word) => list.has(word.text)).length;
    // A question is in the language that has most of its words as stop words.
    const stopWords = languages
      .map(stopWordsOf)
      .reduce((best, list) => (hitsIn(list) > hitsIn(best) ? list : best), new Set());
    const hasOnlyStopWords = hitsIn(stopWords) === words.length;
    const asked = new Map<string, AskedWord>();
    for (const word of words) {
      const terms = languages.map((language) => termOf(word.text, language));
      const isMinor = !hasOnlyStopWords && stopWords.has(word.text);
      const weight = word.weight * (isMinor ? STOP_WEIGHT : 1);
      if (weight > (asked.get(terms.join())?.weight ?? 0)) asked.set(terms.join(), { terms, weight, isMinor });
    }
    this.words = [...asked.values()];
  }

  /** The few sentences of some Markdown that have most of the question's words, in their order. */
  excerptOf(markdown: string): MarkedLine[] {
    const body = markdown.replace(/^#{1,6} .*\n+/, '');
    const sentences = linesOfMarkdown(body).flatMap((line) => line.trim().split(/(?<=[.!?]) +(?=\p{Lu})|(?<=。)/u));
    const wordsIn = new Map<string, AskedWord[]>();
    const judged = sentences.filter(Boolean).map((sentence, position) => {
      const found = new Set<AskedWord>();
      const line = piecesOf(sentence).map((text) => {
        if (!wordsIn.has(text)) wordsIn.set(text, this.wordsIn(text));
        for (const word of wordsIn.get(text)!) found.add(word);
        return { text, isMarked: wordsIn.get(text)!.length > 0 };
      });
      return { line, position, weight: [...found].reduce((sum, { weight }) => sum + weight, 0) };
    });
    const best = judged.sort((a, b) => b.weight - a.weight).slice(0, EXCERPT_LINES);
    return best.sort((a, b) => a.position - b.position).map(({ line }) => clipped(line));
  }

  private wordsIn(piece: string): AskedWord[] {
    const own = runsIn(piece)
      .flatMap(wordsOf)
      .flatMap(({ text }) => this.languages.flatMap((language) => termsInPage(text, language)));
    return this.words.filter(({ terms, isMinor }) => !isMinor && terms.some((term) => own.includes(term)));
  }
}

function clipped(line: MarkedLine): MarkedLine {
  const ellipsis = { text: '…', isMarked: false };
  const lengthOf = (pieces: MarkedLine): number => pieces.reduce((sum, { text }) => sum + text.length, 0);
  if (lengthOf(line) <= EXCERPT_LENGTH) return line;
  let from = Math.max(
    0,
    line.findIndex(({ isMarked }) => isMarked),
  );
  for (let lead = 0; from > 0 && lead + line[from - 1]!.text.length <= LEAD_LENGTH;) lead += line[--from]!.text.length;
  let to = from;
  while (to < line.length && lengthOf(line.slice(from, to + 1)) <= EXCERPT_LENGTH) to++;
  return [...(from > 0 ? [ellipsis] : []), ...line.slice(from, to), ...(to < line.length ? [ellipsis] : [])];
}
