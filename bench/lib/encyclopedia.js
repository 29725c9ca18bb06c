// Links as an encyclopedia has them: a few articles are named everywhere and most are named rarely, and titles that
// are neighbours in the alphabet have nothing else in common. So each page's links fall all over the set of URLs.

const CONSONANTS = 'b d f g h k l m n p r s t v w z'.split(' ');
const VOWELS = ['a', 'e', 'i', 'o', 'u', 'an', 'er', 'is'];
/** The higher this is, the more of the links go to the first articles. */
const SKEW = 5;

/** Murmur3's finaliser, which maps each 32-bit number to another. */
function scramble(number) {
  let bits = Math.imul(number ^ (number >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return (bits ^ (bits >>> 16)) >>> 0;
}

const SYLLABLES = CONSONANTS.flatMap((consonant) => VOWELS.map((vowel) => consonant + vowel));
const word = (bits) => SYLLABLES[bits & 127] + SYLLABLES[(bits >> 7) & 127] + SYLLABLES[(bits >> 14) & 127];

export const pathOfArticle = (article) =>
  `/wiki/${word(scramble(article + 1))}_${word(scramble(~article))}_${article.toString(36)}`;

export const articleAt = (url) => Number.parseInt(url.slice(url.lastIndexOf('_') + 1), 36);

export const hostOfArticle = (article, hosts) => scramble(article ^ 0x5bd1e995) % hosts;

/** From 100 to 300 of the numbers below `articles`, always the same for one article. */
export function linksOfArticle(article, articles) {
  const start = scramble(article + 0x9e3779b9);
  return Array.from({ length: 100 + (start % 201) }, (_, n) =>
    Math.floor(articles * (scramble(start + Math.imul(n + 1, 0x9e3779b9)) / 2 ** 32) ** SKEW),
  );
}
