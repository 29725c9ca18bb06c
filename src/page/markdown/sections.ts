// Tells the closing sections of a text, such as "See also" and "References", from the boxes that a site puts after it.
// Both are mostly links. But a section is written as the text's other sections are, or its id is made from its heading.
import { type Box, findBoxes, holds, isBox, isHeading, lengthOf, looksAlike, textOf } from './box.js';

const MAX_HEADING_LENGTH = 80;
const PERMALINK_LENGTH = 2;
/** Looking no further back keeps the work in proportion to the page. */
const NEAREST_SIBLINGS = 100;
const NOTES = /\b(?:doc-(?:endnotes|footnote|bibliography)|footnotes)\b/;
const LISTS = new Set(['ul', 'ol', 'dl']);

export const lettersOf = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');

const isShown = (child: Box | string): boolean => (isBox(child) ? lengthOf(child) > 0 : child.trim() !== '');

/** The heading that a box is or starts with. */
export function openingHeading(box: Box): Box | undefined {
  if (isHeading(box.name)) return box;
  const first = box.children.find(isShown);
  return first !== undefined && isBox(first) ? openingHeading(first) : undefined;
}

/** Generators of manuals make the id of a section, or of its heading, from the heading's words. */
export function isNamedAfterHeading(box: Box): boolean {
  const heading = openingHeading(box);
  if (!heading || lengthOf(heading) > MAX_HEADING_LENGTH) return false;
  const letters = lettersOf(textOf(heading).replace(/^[\d.\s]+/, ''));
  const named = [box, heading, ...findBoxes(heading, () => true)];
  return letters !== '' && named.some(({ attribs }) => lettersOf(attribs.id ?? attribs.name ?? '') === letters);
}

export const isNotes = ({ attribs }: Box): boolean => NOTES.test(`${attribs.role} ${attribs.class}`);

const hasCards = (box: Box): boolean =>
  holds(box, ({ name, linkText, prose }) => name === 'img' || (isHeading(name) && linkText > prose + PERMALINK_LENGTH));

/** Whether a box that opens with a heading begins a section of the text that its earlier siblings hold. */
function opensSection(box: Box, heading: Box, earlier: Box[]): boolean {
  if (heading.name === 'h1') return false;
  if (isNamedAfterHeading(box)) return true;
  if (heading.prose === 0) return false;
  const isPlain = box.attribs.class === undefined && heading.attribs.class === undefined;
  if (box === heading) return isPlain && earlier.some(({ name, sentences }) => name === 'p' && sentences > 0);
  return earlier.some((other) => {
    if (other.sentences === 0) return false;
    const itsHeading = openingHeading(other);
    return (
      (isPlain && box.name === 'section') || (itsHeading && looksAlike(other, box) && looksAlike(itsHeading, heading))
    );
  });
}

/** The box and the nearest of those before it. */
function upTo(box: Box): Box[] {
  const siblings = box.parent?.children ?? [box];
  const end = siblings.indexOf(box) + 1;
  return siblings.slice(Math.max(0, end - NEAREST_SIBLINGS), end).filter(isBox);
}

/** Whether a box is a section of a text, or the heading, a list or a line of one that has no box of its own. */
export function isSection(box: Box): boolean {
  const isPart = box.name === 'p' || [box, ...box.children.filter(isBox)].some(({ name }) => LISTS.has(name));
  if (!isPart && !openingHeading(box)) return false;
  const siblings = upTo(box);
  const opener = siblings.findLast(openingHeading);
  if (!opener || (opener !== box && lengthOf(opener) > MAX_HEADING_LENGTH)) return false;
  if (hasCards(box)) return false;
  if (opensSection(opener, openingHeading(opener)!, siblings.slice(0, siblings.indexOf(opener)))) return true;
  const { parent } = box;
  return parent !== undefined && parent.sentences === 0 && openingHeading(parent) === opener && isSection(parent);
}
