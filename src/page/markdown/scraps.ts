// Dates, names and tags stand between an article's title and its text. More follow the text, with the headings of the
// boxes that earlier steps have removed.
import {
  type Box,
  ancestorsOf,
  findOutermost,
  holdsImage,
  isBox,
  isHeading,
  lengthOf,
  remove,
  sum,
  textOf,
} from './box.js';
import type { PageOutline } from './outline.js';
import { isNotes, isSection } from './sections.js';

/** More than this in a run of short lines is a list of prices, a poem or an address. */
const MOST_SCRAPS = 200;
const WHOLES = new Set(['ul', 'ol', 'dl', 'table', 'blockquote', 'figure', 'pre', 'details']);

const endsAsSentence = (box: Box): boolean => /[\p{Sentence_Terminal}…]["'”’»)]?$/u.test(textOf(box).trim());

const isScrap = (box: Box): boolean =>
  box.sentences === 0 &&
  !box.hasReference &&
  (box.linkText > box.prose || (!box.hasBlock && !endsAsSentence(box))) &&
  !holdsImage(box);

const hasOwnText = ({ children }: Box): boolean => children.some((child) => !isBox(child) && child.trim() !== '');

/** `text` is the box that holds the article's paragraphs. */
export function removeScrapsAround({ title }: PageOutline, root: Box, text: Box): void {
  const isWhole = (box: Box): boolean => !box.hasBlock || WHOLES.has(box.name) || isHeading(box.name) || isNotes(box);
  // A box with text of its own, outside any paragraph, is taken whole.
  const blocks = findOutermost(root, (box) => isWhole(box) || hasOwnText(box)).filter(
    (box) => box !== title && lengthOf(box) > 0,
  );
  const first = blocks.findIndex((box) => box === text || ancestorsOf(box).includes(text));
  const last = blocks.findLastIndex((box) => !isHeading(box.name) && (!isScrap(box) || isNotes(box) || isSection(box)));
  if (first < 0 || last < first || hasOwnText(root)) return;
  const before = blocks.slice(0, first).filter((box) => isScrap(box) && !isHeading(box.name));
  const tail = blocks.slice(last + 1);
  // Under a heading, a few words are a short section.
  const heading = tail.findIndex(({ name }) => isHeading(name));
  const words = tail.findLastIndex(({ name, prose, linkText }) => !isHeading(name) && prose > linkText);
  const runs = [before, heading >= 0 && heading < words ? tail.slice(words + 1) : tail];
  remove(root, runs.filter((lines) => sum(lines, ({ prose }) => prose) < MOST_SCRAPS).flat());
}
