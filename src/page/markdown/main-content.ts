// Finds a page's main content by cutting away what is surely something else. When in doubt, text is kept: code, tables
// with headings and defined terms are only ever removed with a menu, a footer or the like that holds them.
// No rule may name a site or depend on a language. `bench/content.js` scores a change against labelled pages.
import { NO_ATTRIBUTES } from '../html/start-tag.js';
import { isArticle, leadOf, sectionsAfter, trimArticle } from './article.js';
import { removeMarkedBoilerplate, removeNamedBoilerplate, removeSignUpBoxes } from './boilerplate.js';
import { type Box, findBoxes, findOutermost, isBox, lengthOf, looksAlike, newBox, textWeightOf } from './box.js';
import { isListing } from './listing.js';
import { PageOutline } from './outline.js';
import type { Declarations } from './page-kind.js';
import { isSection } from './sections.js';
import {
  removeBylines,
  removeComments,
  removeCopies,
  removeLinkLists,
  removeScrapsAboveTitle,
  removeTeasers,
} from './surroundings.js';

/** A `main` with less of the page's sentences than this is a teaser or a dialog. */
const MAIN_SHARE = 0.3;
/** A part with this share of an article's text is its body. */
const ARTICLE_SHARE = 0.8;
const OTHER_SHARE = 0.95;
const SHORTEST_BODY = 200;
/** A closing section is looked for among this many boxes after the text. */
const NEAREST_BOXES = 8;
const LISTS = new Set(['ul', 'ol', 'dl', 'pre', 'blockquote']);
const TABLE_PARTS = new Set(['table', 'tbody', 'tr']);

/** Cuts `html` down, and returns the box that holds the content. */
export function findMainContent(html: Box, declarations: Declarations): Box {
  const outline = new PageOutline(html, declarations);
  // On a product's page such a box may say that it is sold out.
  if (outline.kind !== 'product') removeSignUpBoxes(outline);
  removeMarkedBoilerplate(outline);
  removeNamedBoilerplate(outline);
  removeComments(outline);
  if (isListing(outline)) outline.kind = 'listing';
  else removeTeasers(outline);
  if (outline.kind === 'other' && isArticle(outline)) outline.kind = 'article';

  const root = narrow(outline, trustedMain(outline) ?? loneArticle(outline) ?? outline.body);
  removeCopies(root);
  removeScrapsAboveTitle(outline, root);
  if (outline.kind === 'article') removeBylines(outline, root);
  if (outline.kind !== 'other' && outline.kind !== 'listing') removeLinkLists(outline, root);
  if (outline.kind === 'article') trimArticle(outline, root);

  const { title, aroundTitle } = outline;
  if (!title || aroundTitle.has(root)) return root;
  const lead = leadOf(outline, root);
  return newBox('div', NO_ATTRIBUTES, lead ? [title, lead, root] : [title, root]);
}

function trustedMain({ body, main }: PageOutline): Box | undefined {
  if (!main || lengthOf(main) === 0 || main.sentences < body.sentences * MAIN_SHARE) return undefined;
  return findBoxes(body, (box) => box === main)[0];
}

function loneArticle({ body, title, aroundTitle }: PageOutline): Box | undefined {
  const [article, another] = findOutermost(body, ({ name }) => name === 'article');
  if (!article || another || (title && !aroundTitle.has(article))) return undefined;
  return textWeightOf(article) > textWeightOf(body) * ARTICLE_SHARE ? article : undefined;
}

/** Goes down into the child that holds nearly all of the text, for as long as there is one. */
function narrow(outline: PageOutline, start: Box): Box {
  const isText = outline.kind === 'article';
  const sizeOf = (box: Box): number => textWeightOf(box) + (isText ? 0 : box.linkText * 0.3);
  const needed = sizeOf(start) * (isText ? ARTICLE_SHARE : OTHER_SHARE);
  if (needed < SHORTEST_BODY) return start;

  let root = start;
  for (let box = start; ;) {
    const parts = box.children.filter(isBox);
    const next = parts.find((part) => part.hasBlock && !LISTS.has(part.name) && sizeOf(part) >= needed);
    if (!next || parts.some((part) => part !== next && belongsToText(part, next))) return root;
    if (!isText && !outline.aroundTitle.has(next)) return root;
    const after = parts.slice(parts.indexOf(next) + 1);
    if (isText && sectionsAfter(next, after).length > 0) return root;
    if (after.slice(0, NEAREST_BOXES).some(isSection)) return root;
    box = next;
    if (!TABLE_PARTS.has(box.name)) root = box;
  }
}

/** Whether a small neighbour of the largest part is a piece of the same text, or another post like it. */
const belongsToText = (box: Box, largest: Box): boolean =>
  box.hasReference ||
  (box.name === 'p' && box.sentences > 0) ||
  (box.prose > box.linkText && box.attribs.class !== undefined && looksAlike(box, largest));
