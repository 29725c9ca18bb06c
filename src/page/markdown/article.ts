// Steps for a page that is an article. Its text is a run of paragraphs, so it has a start and an end.
import { isBlock } from '../html/tags.js';
import {
  type Box,
  ancestorsOf,
  attributesWith,
  findOutermost,
  holds,
  isBox,
  isHeading,
  lengthOf,
  looksAlike,
  remove,
  sum,
  textOf,
} from './box.js';
import type { PageOutline } from './outline.js';
import { removeScrapsAround } from './scraps.js';
import { isNotes, isSection } from './sections.js';

const SHORTEST_TEXT = 500;
/** A run of paragraphs with this share of the sentences is the article. */
const TEXT_SHARE = 0.4;
/** A page that does not say it is an article needs a longer run, with a larger share, and near its title. */
const SHORTEST_UNDECLARED_TEXT = 800;
const DATED_SHARE = 0.5;
const UNDATED_SHARE = 0.8;
const LONGEST_OPENING = 700;
const SHORTEST_LEAD = 80;
const LONGEST_CAPTION = 400;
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

/** The box with the longest run of paragraphs, if that is a good part of the text. */
function textIn(root: Box): Box | undefined {
  let text = root;
  let longest = 0;
  const search = (box: Box): void => {
    const length = paragraphText(box);
    if (length > longest) [text, longest] = [box, length];
    for (const child of box.children) if (isBox(child) && child.sentences >= SHORTEST_TEXT) search(child);
  };
  search(root);
  return longest < SHORTEST_TEXT || text.sentences < root.sentences * TEXT_SHARE ? undefined : text;
}

/** Whether a page has the shape of an article. One with code or defined terms may be a manual's, which must lose no line. */
export function isArticle(outline: PageOutline): boolean {
  const { body, title } = outline;
  const text = body.hasReference ? undefined : textIn(body);
  if (!text) return false;
  const isDated =
    articleAround(text) !== undefined || holds(body, (box) => box.name === 'time' || outline.hasLabel(box, 'byline'));
  const needed = Math.max(SHORTEST_UNDECLARED_TEXT, body.sentences * (isDated ? DATED_SHARE : UNDATED_SHARE));
  if (paragraphText(text) < needed) return false;
  // A shop puts such a text below its goods.
  const blocks = findOutermost(body, (box) => box === text || box === title || !box.hasBlock);
  return sum(blocks.slice(blocks.indexOf(title!) + 1, blocks.indexOf(text)), lengthOf) < LONGEST_OPENING;
}

/** Sidebars and rows of other stories follow the text. Where advertisements split a text, its parts look alike. */
function removeBoxesAfterText(outline: PageOutline, root: Box, text: Box): void {
  const isPart = (box: Box): boolean => box.sentences > 0 && looksAlike(box, text);
  const continuesText = (box: Box): boolean =>
    !box.hasBlock || box.hasReference || PARTS_OF_TEXT.has(box.name) || holds(box, isPart);
  const after = boxesAfter(text, root);
  const sections = new Set(sectionsAfter(text, after));
  const beyond = after.slice(after.findLastIndex((box) => box.sentences > 0 && continuesText(box)) + 1);
  remove(
    root,
    beyond.filter((box) => !continuesText(box) && !sections.has(box) && !isSection(box) && !outline.isWrapper(box)),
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
    image.attribs = attributesWith(image.attribs, { alt: text.includes(alt) ? text : `${alt} ${text}` });
    folded.push(box);
    image = undefined;
  }
  remove(root, folded);
}

export function trimArticle(outline: PageOutline, root: Box): void {
  const text = textIn(root);
  if (text) removeBoxesAfterText(outline, root, text);
  foldCaptions(outline, root);
  if (text) removeScrapsAround(outline, root, text);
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
