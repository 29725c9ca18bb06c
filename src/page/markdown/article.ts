// Steps for a page that says it is an article. Its text is a run of paragraphs, so it has a start and an end.
import { isBlock } from '../html/tags.js';
import {
  type Box,
  ancestorsOf,
  findBoxes,
  findOutermost,
  isBox,
  isHeading,
  lengthOf,
  looksAlike,
  remove,
  sum,
  textOf,
} from './box.js';
import type { PageOutline } from './outline.js';

const SHORTEST_TEXT = 500;
/** A run of paragraphs with this share of the sentences is the article. */
const TEXT_SHARE = 0.4;
const SHORTEST_LEAD = 80;
const LONGEST_CAPTION = 400;
const NOTES = /\b(?:doc-(?:endnotes|footnote|bibliography)|footnotes)\b/;
const PARTS_OF_TEXT = new Set(['ul', 'ol', 'table', 'blockquote', 'figure']);

const isParagraph = (box: Box): boolean => isBlock(box.name) && !box.hasBlock;

/** The length of the sentences in a box's own paragraphs. */
const paragraphText = (box: Box): number =>
  sum(box.children.filter(isBox).filter(isParagraph), ({ sentences }) => sentences);

/** The boxes that follow `start` inside `root`, outermost ones only. */
function boxesAfter(start: Box, root: Box): Box[] {
  const path = [start, ...ancestorsOf(start)];
  return path.slice(0, path.indexOf(root)).flatMap((box) => {
    const siblings = box.parent!.children.filter(isBox);
    return siblings.slice(siblings.indexOf(box) + 1);
  });
}

export const isNotes = ({ attribs }: Box): boolean => NOTES.test(`${attribs.role} ${attribs.class}`);
const holds = (box: Box, test: (box: Box) => boolean): boolean => test(box) || findOutermost(box, test).length > 0;
const articleAround = (box: Box): Box | undefined => [box, ...ancestorsOf(box)].find(({ name }) => name === 'article');

/** Of the boxes that follow a text, its notes and the further sections of its `article`, such as a recipe's method. */
export function sectionsAfter(text: Box, after: Box[]): Box[] {
  const article = articleAround(text);
  const isTitle = ({ name }: Box): boolean => isHeading(name) || name === 'summary';
  const isSection = (box: Box, before: Box = text): boolean =>
    box.hasBlock &&
    box.prose > box.linkText * 4 &&
    articleAround(box) === article &&
    (isTitle(before) || holds(box, isTitle));
  return after.filter((box, n) => holds(box, isNotes) || (article && isSection(box, after[n - 1])));
}

/** Sidebars and rows of other stories follow the text. Where advertisements split a text, its parts look alike. */
function removeBoxesAfterText(outline: PageOutline, root: Box): void {
  let text = root;
  let longest = paragraphText(root);
  for (const box of findBoxes(root, ({ sentences }) => sentences >= SHORTEST_TEXT)) {
    const length = paragraphText(box);
    if (length > longest) [text, longest] = [box, length];
  }
  if (longest < SHORTEST_TEXT || text.sentences < root.sentences * TEXT_SHARE) return;
  const isPart = (box: Box): boolean => box.sentences > 0 && looksAlike(box, text);
  const continuesText = (box: Box): boolean =>
    !box.hasBlock || box.hasReference || PARTS_OF_TEXT.has(box.name) || holds(box, isPart);
  const after = boxesAfter(text, root);
  const sections = new Set(sectionsAfter(text, after));
  const beyond = after.slice(after.findLastIndex((box) => box.sentences > 0 && continuesText(box)) + 1);
  remove(
    root,
    beyond.filter((box) => !continuesText(box) && !sections.has(box) && !outline.isWrapper(box)),
  );
}

/** A picture's caption would interrupt the text. It becomes the image's description, as in Pandoc's Markdown. */
function foldCaptions(outline: PageOutline, root: Box): void {
  const isShort = (box: Box): boolean => lengthOf(box) < LONGEST_CAPTION && !box.hasReference;
  const isImage = ({ name }: Box): boolean => name === 'img';
  const isCaption = (box: Box): boolean =>
    (box.name === 'figcaption' || outline.hasLabel(box, 'caption')) &&
    isShort(box) &&
    findOutermost(box, isImage).length === 0;
  const folded: Box[] = [];
  let image: Box | undefined;
  for (const box of findOutermost(root, (each) => isImage(each) || isCaption(each))) {
    if (isImage(box)) image = box;
    if (!image || image === box) continue;
    const figures = new Set(ancestorsOf(image).filter(isShort));
    if (!ancestorsOf(box).some((each) => figures.has(each))) continue;
    const [alt = '', text] = [image.attribs.alt?.trim(), textOf(box).trim()];
    image.attribs.alt = text.includes(alt) ? text : `${alt} ${text}`;
    folded.push(box);
    image = undefined;
  }
  remove(root, folded);
}

export function trimArticle(outline: PageOutline, root: Box): void {
  removeBoxesAfterText(outline, root);
  foldCaptions(outline, root);
}

/** The paragraph that sums a text up. It often stands with the title, outside the box that holds the text. */
export function leadOf(outline: PageOutline, root: Box): Box | undefined {
  const aroundRoot = new Set([root, ...ancestorsOf(root)]);
  const isAside = (box: Box): boolean =>
    box.name === 'figure' || outline.hasLabel(box, 'caption') || outline.hasLabel(box, 'byline');
  const isLead = (box: Box): boolean => !box.hasBlock && box.sentences >= SHORTEST_LEAD && box.prose > box.linkText * 3;
  const boxes = findOutermost(
    outline.body,
    (box) =>
      box === root ||
      box === outline.title ||
      (!aroundRoot.has(box) && !outline.isWrapper(box) && (isAside(box) || isLead(box))),
  );
  const between = boxes.slice(boxes.indexOf(outline.title!) + 1, boxes.indexOf(root));
  return between.find((box) => !isAside(box));
}
