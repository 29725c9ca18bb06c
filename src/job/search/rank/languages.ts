// Which language a page is in, and the term that stands for all forms of a word in that language.
import { lazy } from '../../../base/lazy.js';

/** By ISO 639-1 code, as the packages name them. */
const STEMMED: Record<string, string> = {
  en: 'english',
  ar: 'arabic',
  bg: 'bulgarian',
  da: 'danish',
  de: 'german',
  el: 'greek',
  es: 'spanish',
  fi: 'finnish',
  fr: 'french',
  ga: 'irish',
  hi: 'indian',
  hu: 'hungarian',
  hy: 'armenian',
  id: 'indonesian',
  it: 'italian',
  lt: 'lithuanian',
  ne: 'nepali',
  nl: 'dutch',
  no: 'norwegian',
  pt: 'portuguese',
  ro: 'romanian',
  ru: 'russian',
  sr: 'serbian',
  sv: 'swedish',
  ta: 'tamil',
  tr: 'turkish',
  uk: 'ukrainian',
};
const WITH_STOP_WORDS: Record<string, string> = { ...STEMMED, ja: 'japanese', sl: 'slovenian', zh: 'mandarin' };
const SAME_AS: Record<string, string> = { nb: 'no', nn: 'no' };

/** Latin words in a page in one of these are mostly English. */
const OTHER_SCRIPTS = new Set('ar bg el fa he hi hy ja ko ne ru ta th uk zh'.split(' '));
/** For a page that says too little to tell by its words. */
const BY_SCRIPT: [RegExp, string][] = [
  [/\p{sc=Cyrillic}{3}/u, 'ru'],
  [/\p{sc=Arabic}{3}/u, 'ar'],
  [/\p{sc=Devanagari}{3}/u, 'hi'],
  [/\p{sc=Greek}{3}/u, 'el'],
];
/** In a language that has no stemmer, words that begin alike for this long count as one. */
const PREFIX_LENGTH = 5;
/** A page is taken to be in another language than it says only if that has this many times the stop words, and then some. */
const OVERRULES = 2;

function loader<Package>(names: Record<string, string>, from: string): Map<string, () => Package> {
  return new Map(Object.entries(names).map(([code, name]) => [code, lazy<Package>(`${from}/${name}`)]));
}

const STEMMERS = loader<{ stemmer(word: string): string }>(STEMMED, '@orama/stemmers');
const STOP_WORDS = loader<{ stopwords: string[] }>(WITH_STOP_WORDS, '@orama/stopwords');

/** The commonest words of a language, which say little of what a text is about. */
export const stopWordsOf = (language: string): Set<string> =>
  // The list of English lacks "a". Words are split at apostrophes, so "don't" gives two.
  new Set(
    [...(STOP_WORDS.get(language)?.().stopwords ?? []), ...(language === 'en' ? ['a'] : [])].flatMap((word) =>
      word.split("'"),
    ),
  );

let languagesByStopWord: Map<string, string[]> | undefined;

function votesFor(words: readonly string[]): Map<string, number> {
  if (!languagesByStopWord) {
    languagesByStopWord = new Map();
    for (const language of STOP_WORDS.keys())
      for (const word of stopWordsOf(language))
        languagesByStopWord.set(word, [...(languagesByStopWord.get(word) ?? []), language]);
  }
  const votes = new Map<string, number>();
  // Single Latin letters and digits are mostly names in code.
  for (const word of new Set(words))
    if (!/^(?:\w|\d+)$/.test(word))
      for (const language of languagesByStopWord.get(word) ?? []) votes.set(language, (votes.get(language) ?? 0) + 1);
  return votes;
}

/** Many pages declare no language, or their theme's, so the stop words among the first `words` have a say. */
export function languageOf(declared: string | undefined, words: readonly string[]): string {
  const code = /^[a-z]{2,3}\b/.exec(declared?.toLowerCase().replace('_', '-') ?? '')?.[0];
  const votes = votesFor(words);
  const sample = words.join(' ');
  const byScript = BY_SCRIPT.find(([script]) => script.test(sample))?.[1];
  const assumed = code === undefined ? (byScript ?? 'en') : (SAME_AS[code] ?? code);
  if (!STOP_WORDS.has(assumed)) return assumed;
  const [likeliest, most] = [...votes].reduce((best, each) => (each[1] > best[1] ? each : best), [assumed, 0]);
  const needed = OVERRULES * (votes.get(assumed) ?? 0) + (code === undefined ? 2 : 4);
  return most >= needed ? likeliest : assumed;
}

/** People often type without accents. In other scripts than these, a mark is part of its letter. */
const withoutAccents = (word: string): string =>
  word
    .normalize('NFD')
    .replace(/(?<=[\p{sc=Latin}\p{sc=Greek}\p{sc=Hebrew}\p{sc=Arabic}])\p{M}+/gu, '')
    .normalize();

function stemOf(word: string, language: string): string {
  if (/\p{N}/u.test(word)) return word;
  const stemmer = STEMMERS.get(OTHER_SCRIPTS.has(language) && /^[a-z]+$/.test(word) ? 'en' : language);
  return withoutAccents(stemmer ? stemmer().stemmer(word) || word : Array.from(word).slice(0, PREFIX_LENGTH).join(''));
}

/** `word` is in lower case. */
export const termOf = (word: string, language: string): string => `${language}:${stemOf(word, language)}`;

/** The terms that a page's word is found by. Without its accents a word may have another stem, as "configuracion" has. */
export function termsInPage(word: string, language: string): string[] {
  const bare = /^\w+$/.test(word) ? word : withoutAccents(word);
  return bare === word ? [termOf(word, language)] : [...new Set([termOf(word, language), termOf(bare, language)])];
}
