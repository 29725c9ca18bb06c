// Removes what stands around a page's own text: comments, teasers for other pages, bylines and lists of links. Each
// of these is the content of some other page, so a step acts only where enough text of another sort remains.
import { isBlock } from '../html/tags.js';
import { removeLabelled } from './boilerplate.js';
import {
  type Box,
  findOutermost,
  holds,
  holdsImage,
  isBox,
  isHeading,
  isLink,
  lengthOf,
  remove,
  sum,
  textOf,
  textWeightOf,
} from './box.js';
import type { PageOutline } from './outline.js';
import { isNotes, isSection } from './sections.js';

/** How much text must remain, for what was removed to have stood beside something. */
const SHORTEST_ARTICLE = 200;
const SHORTEST_UNDECLARED_ARTICLE = 1000;
const LONGEST_TEASER = 500;
const LONGEST_HEADING = 80;
const SHORTEST_COPY = 100;
/** Their parts are not cut out one by one. */
const WHOLES = new Set(['table', 'dl', 'li', 'pre', 'blockquote']);

/** A word that labels most of a discussion's text names its posts, the short ones as well as the long. */
function removeProfiles(outline: PageOutline): void {
  const { body } = outline;
  const groups = outline.labelled(body, 'profile').filter((boxes) => sum(boxes, textWeightOf) < textWeightOf(body) / 2);
  remove(
    body,
    groups.flat().filter((box) => textWeightOf(box) <= textWeightOf(body) * 0.2),
  );
}

/** A forum's posts are often named comments too, but then little else is on the page. */
export function removeComments(outline: PageOutline): void {
  const { body, kind } = outline;
  if (kind === 'product') removeLabelled(outline, body, 'reviews', 0.9);
  if (kind === 'discussion') return removeProfiles(outline);
  const comments = outline.labelled(body, 'comments', (box) => box.hasBlock || isBlock(box.name)).flat();
  const rest = body.sentences - sum(comments, ({ sentences }) => sentences);
  if (rest > (kind === 'article' ? SHORTEST_ARTICLE : SHORTEST_UNDECLARED_ARTICLE)) remove(body, comments);
}

/** A link to another page that is a whole heading, or that wraps blocks. */
const isHeadline = (box: Box): boolean =>
  isLink(box) &&
  !box.attribs.href!.includes('#') &&
  box.linkText > 10 &&
  (box.hasBlock || [box.parent, box.parent!.parent].some((line) => line && isHeading(line.name) && line.prose === 0));

/** A picture and some words that both lead to one page. */
function isPictureAndLink(box: Box): boolean {
  const links = findOutermost(box, isLink);
  const picture = links.find((link) => link.linkText === 0 && holdsImage(link));
  return (
    picture !== undefined &&
    links.some(({ linkText, attribs }) => linkText > 20 && attribs.href === picture.attribs.href)
  );
}

const isTeaser = (box: Box): boolean =>
  box.hasBlock &&
  box.linkText > 0 &&
  lengthOf(box) <= LONGEST_TEASER &&
  (holds(box, isHeadline) || isPictureAndLink(box));

/** The box together with a heading such as "Read next", if a wrapper holds just the two. */
function withHeading(box: Box, outline: PageOutline): Box {
  let whole = box;
  while (whole.parent && !outline.isWrapper(whole.parent) && lengthOf(whole.parent) - lengthOf(box) < LONGEST_HEADING)
    whole = whole.parent;
  return whole;
}

/** A teaser is a headline that links to another page, with a line or two about it. They come in rows. */
export function removeTeasers(outline: PageOutline): void {
  const { body, kind } = outline;
  const rows = findOutermost(body, (box) => {
    if (box.linkText === 0 || box.hasReference || outline.isWrapper(box)) return false;
    const parts = box.children.filter(isBox);
    const teasers = parts.length > 1 ? parts.filter(isTeaser) : [];
    return teasers.length > 1 && sum(teasers, lengthOf) > lengthOf(box) * 0.7;
  });
  const rest = body.sentences - sum(rows, ({ sentences }) => sentences);
  const enough = Math.max(2 * SHORTEST_ARTICLE, sum(rows, lengthOf) * (kind === 'other' ? 8 : 1));
  if (rest > enough)
    remove(
      body,
      rows.map((row) => withHeading(row, outline)),
    );
}

/** A heading, or a wrapper that holds little else. */
const isHeadingLine = (box: Box): boolean =>
  isHeading(box.name) || (lengthOf(box) < LONGEST_HEADING && holds(box, ({ name }) => isHeading(name)));

/**
 * Pages hold a part twice to lay it out for two sizes of screen, and carousels copy their slides. What is repeated under
 * another heading, as in a changelog, is no copy.
 */
export function removeCopies(root: Box): void {
  const byLength = new Map<number, { box: Box; heading: Box | undefined }>();
  const copies: Box[] = [];
  const lettersOf = (box: Box): string => textOf(box).replace(/\s+/g, '');
  const search = (parent: Box, outerHeading: Box | undefined): void => {
    let heading = outerHeading;
    for (const box of parent.children.filter(isBox)) {
      if (isHeadingLine(box)) heading = box;
      const length = lengthOf(box);
      if (length < SHORTEST_COPY || !box.hasBlock || WHOLES.has(box.name)) continue;
      const mayBeCopy = !box.hasReference && lengthOf(parent) !== length;
      const earlier = mayBeCopy ? byLength.get(length) : undefined;
      if (mayBeCopy) byLength.set(length, { box, heading });
      if (earlier && earlier.heading === heading && lettersOf(earlier.box) === lettersOf(box)) copies.push(box);
      else search(box, heading);
    }
  };
  search(root, undefined);
  remove(root, copies);
}

export function removeBylines(outline: PageOutline, root: Box): void {
  const isByline = (box: Box): boolean => (box.hasBlock || isBlock(box.name)) && !box.hasReference;
  removeLabelled(outline, root, 'byline', 0.25, isByline);
}

/** Blocks that are nearly all links, in a text that is mostly sentences. */
export function removeLinkLists(outline: PageOutline, root: Box): void {
  if (root.sentences < Math.max(2 * SHORTEST_ARTICLE, root.linkText)) return;
  const isLinkList = (box: Box): boolean =>
    box.hasBlock && box.linkText > box.prose * 2 && !box.hasReference && !outline.isWrapper(box);
  const stays = (box: Box): boolean => WHOLES.has(box.name) || isNotes(box);
  const found = findOutermost(root, (box) => stays(box) || isLinkList(box));
  remove(
    root,
    found.filter((box) => !stays(box) && !isSection(box)),
  );
}

/** Scraps above the title are breadcrumbs, banners and the name of the section. */
export function removeScrapsAboveTitle({ title, aroundTitle }: PageOutline, root: Box): void {
  if (!title || !aroundTitle.has(root)) return;
  const above: Box[] = [];
  for (let box = title; box !== root; box = box.parent!) {
    const siblings = box.parent!.children.filter(isBox);
    for (const sibling of siblings.slice(0, siblings.indexOf(box))) above.push(sibling);
  }
  const scraps = above.filter((box) => lengthOf(box) > 0 && box.sentences === 0 && !box.hasStructure);
  if (sum(above, textWeightOf) < textWeightOf(root) * 0.15) remove(root, scraps);
}
