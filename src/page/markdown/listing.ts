// Knows a page that lists other things: a shop's shelf, an archive, a directory. Its content is a grid of cards, which
// beside an article would be teasers. Few such pages say what they are, and many say that they are an article or a product.
import { type Box, findOutermost, holdsImage, isBox, lengthOf, sum } from './box.js';
import type { PageOutline } from './outline.js';

const FEWEST_CARDS = 3;
const LONGEST_CARD = 800;
/** Cards with this share of a page's text make it a listing. A page that says it is something else needs more. */
const LISTING_SHARE = 0.4;
const DECLARED_SHARE = 0.6;
/** What is no sentence counts for less, outside the cards. */
const SCRAP_WEIGHT = 0.3;
/** An article has more than this in sentences of its own. */
const SHORTEST_TEXT = 400;

const isCard = (box: Box): boolean =>
  box.linkText > 0 && box.hasBlock && lengthOf(box) <= LONGEST_CARD && (box.hasStructure || holdsImage(box));

function isGrid(box: Box): boolean {
  if (box.children.length < FEWEST_CARDS || box.linkText === 0) return false;
  const cards = box.children.filter(isBox).filter(isCard);
  return cards.length >= FEWEST_CARDS && sum(cards, lengthOf) > lengthOf(box) * 0.7;
}

export function isListing({ body, kind }: PageOutline): boolean {
  if (kind === 'discussion') return false;
  const grids = findOutermost(body, isGrid);
  const inCards = sum(grids, lengthOf);
  const otherSentences = body.sentences - sum(grids, ({ sentences }) => sentences);
  if (kind === 'article' && otherSentences > SHORTEST_TEXT) return false;
  const outside = otherSentences + (lengthOf(body) - inCards - otherSentences) * SCRAP_WEIGHT;
  return inCards > (inCards + outside) * (kind === 'other' ? LISTING_SHARE : DECLARED_SHARE);
}
