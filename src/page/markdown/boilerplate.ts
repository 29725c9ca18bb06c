// Removes what a site puts on all of its pages: menus, footers, dialogs, forms, consent notices and promotions.
import {
  type Box,
  ancestorsOf,
  childrenNamed,
  findBoxes,
  findOutermost,
  isInside,
  lengthOf,
  remove,
  sum,
  textOf,
  textWeightOf,
} from './box.js';
import type { Label } from './labels.js';
import { type PageOutline, isInSentence } from './outline.js';
import { openingHeading } from './sections.js';

const BOILERPLATE_ROLE = /^(?:navigation|banner|contentinfo|complementary|search|menu|menubar|toolbar|tooltip)$/;
const FOR_SCREEN_READERS = /(?<!\S)(?:sr-only|visually-?hidden|screen-reader-text)(?!\S)/;
const BUTTON_CLASS = /(?<![a-z])(?:btn|button)(?![a-z])/i;
const SECTIONS = new Set(['article', 'section', 'main']);
const LONGEST_BUTTON = 40;
const SHORTEST_SECTION = 120;
/** A form or a `noscript` with more text than this is how the site wraps its content. */
const LONGEST_NOTICE = 300;
/** Boilerplate that has this share of the page's text was marked up wrongly, or its end tag is missing. */
const MISTAKEN_SHARE = 0.8;
const MISTAKEN_WRAPPER_SHARE = 0.3;
/** If the boxes that one word labels have this share of the page's text, the word names the content. */
const CONTENT_SHARE = 0.5;

const isDialog = ({ name, attribs: { role } }: Box): boolean =>
  name === 'dialog' || role === 'dialog' || role === 'alertdialog';

const isInContent = (box: Box): boolean =>
  ancestorsOf(box).some(({ name, attribs }) => SECTIONS.has(name) || attribs.role === 'main');

/** A manual's "sidebar" is a box with an example. */
const isExample = (box: Box): boolean =>
  box.hasReference &&
  box.prose > box.linkText &&
  isInContent(box) &&
  findBoxes(box, ({ name }) => name === 'pre').length > 0;

/** A heading and a short answer, which a script shows as a whole. */
function isFoldedSection(box: Box): boolean {
  const heading = openingHeading(box);
  return heading !== undefined && box.prose > heading.prose && /\p{Sentence_Terminal}$/u.test(textOf(box).trim());
}

/** Hidden sentences are usually behind a tab or "read more". Hidden scraps are the states of a widget. */
function isHiddenScrap(box: Box): boolean {
  const { attribs, sentences, hasReference } = box;
  if (sentences > 0 || hasReference) return false;
  const isHidden =
    attribs['aria-hidden'] === 'true' || (attribs.style !== undefined && /display: ?none/.test(attribs.style));
  if (isHidden && box.hasStructure && isInContent(box) && isFoldedSection(box)) return false;
  // MediaWiki hides a formula's MathML, and shows a picture of it.
  return isHidden && childrenNamed(box, 'math').length === 0;
}

const isButton = (link: Box): boolean =>
  (link.attribs.role === 'button' || BUTTON_CLASS.test(link.attribs.class ?? '')) &&
  link.attribs['aria-expanded'] === undefined &&
  lengthOf(link) < LONGEST_BUTTON &&
  !isInSentence(link);

function isMarkedAsBoilerplate(box: Box, outline: PageOutline): boolean {
  if (BOILERPLATE_ROLE.test(box.attribs.role ?? '') || isHiddenScrap(box)) return true;
  switch (box.name) {
    case 'nav':
      return true;
    case 'footer':
      return !isInside(box, 'blockquote', 'figure');
    case 'header':
      return !outline.aroundTitle.has(box) && !isInContent(box);
    // Inside the content an aside is a note. Beside it, it is a sidebar.
    case 'aside':
      return !isNote(box) && (box.linkText > box.prose || !isInContent(box));
    case 'form':
      return box.sentences < LONGEST_NOTICE && !box.hasReference && !outline.isWrapper(box);
    case 'noscript':
      return box.prose > 0 && box.prose < LONGEST_NOTICE;
    case 'a':
      return isButton(box);
  }
  return box !== outline.title && FOR_SCREEN_READERS.test(box.attribs.class ?? '');
}

const isNote = ({ attribs }: Box): boolean => /note/.test(`${attribs.role} ${attribs.class}`);

/** Goes by what HTML's elements and ARIA's roles mean. */
export function removeMarkedBoilerplate(outline: PageOutline): void {
  const { prose } = outline.body;
  const boilerplate = findOutermost(outline.body, (box) => {
    if (isDialog(box) && !outline.aroundTitle.has(box)) return true;
    if (!isDialog(box) && !isMarkedAsBoilerplate(box, outline)) return false;
    return box.prose <= prose * (outline.isWrapper(box) ? MISTAKEN_WRAPPER_SHARE : MISTAKEN_SHARE);
  });
  remove(outline.body, boilerplate);
}

/** A sign-up box is a field for an e-mail address with a few lines around it. */
export function removeSignUpBoxes(outline: PageOutline): void {
  const { body } = outline;
  const isSmall = (box: Box): boolean =>
    lengthOf(box) < Math.min(LONGEST_NOTICE, body.prose / 3) && !box.hasReference && !outline.isWrapper(box);
  const fields = findBoxes(body, ({ name, attribs }) => name === 'input' && attribs.type === 'email');
  remove(
    body,
    fields.flatMap((field) => ancestorsOf(field).findLast(isSmall) ?? []),
  );
}

/** Removes the boxes below `root` with a label, unless those that share a word have over `share` of its text. */
export function removeLabelled(
  outline: PageOutline,
  root: Box,
  label: Label,
  share: number,
  test?: (box: Box) => boolean,
): void {
  const most = textWeightOf(root) * share;
  const groups = outline.labelled(root, label, (box) => textWeightOf(box) <= most && (test?.(box) ?? true));
  const isContent = (boxes: Box[]): boolean =>
    sum(boxes, textWeightOf) > textWeightOf(root) * Math.max(share, CONTENT_SHARE);
  remove(
    root,
    groups.flatMap((boxes) => (isContent(boxes) ? boxes.filter((box) => box.linkText > box.prose) : boxes)),
  );
}

/** A section of text whose class names its topic, as `section-sharing` does in a manual. */
const isTextSection = (box: Box): boolean =>
  box.name === 'section' &&
  box.sentences >= SHORTEST_SECTION &&
  box.prose > box.linkText * 4 &&
  openingHeading(box) !== undefined;

/** Goes by class names and ids. */
export function removeNamedBoilerplate(outline: PageOutline): void {
  const { body, main } = outline;
  const isInMain = (box: Box): boolean => main !== undefined && ancestorsOf(box).includes(main);
  // A cookie policy lists its cookies in a table.
  const isPolicy = (box: Box): boolean => (box.hasReference || isInside(box, 'table')) && isInMain(box);
  // A consent panel can be far longer than the page that it covers.
  const mayBePanel = (box: Box): boolean => !isInContent(box) || textWeightOf(box) < textWeightOf(body) / 2;
  removeLabelled(outline, body, 'consent', 1, (box) => mayBePanel(box) && !isPolicy(box));
  removeLabelled(outline, body, 'navigation', 0.5, (box) => !isExample(box));
  removeLabelled(outline, body, 'promotion', 0.5, (box) => !(isTextSection(box) && isInMain(box)));
  removeLabelled(outline, body, 'masthead', 0.2, (box) => box.linkText > box.prose && !isInContent(box));
}
