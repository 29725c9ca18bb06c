// The tree that Markdown is written from. It is a copy of what a page shows, so parts can be cut from it while
// `--select` and `onPage` still see the whole page. Every box knows how much text it holds.
import { CommonAttributes } from '../html/start-tag.js';
import { isBlock } from '../html/tags.js';

const SHORTEST_SENTENCE = 60;
const SCRAP_WEIGHT = 0.3;

/** An element as it is shown. Text is a plain string among its children. */
export interface Box {
  name: string;
  attribs: Readonly<CommonAttributes>;
  parent: Box | undefined;
  children: (Box | string)[];
  /** The length of its text outside links. */
  prose: number;
  linkText: number;
  /** The part of `prose` that stands in runs long enough to be sentences, unlike labels, prices and dates. */
  sentences: number;
  hasBlock: boolean;
  /** It holds a heading, a table or preformatted text, none of which fits in a cell of a Markdown table. */
  hasStructure: boolean;
  /** It is or holds what people look things up in: code, a table with headings, or defined terms. */
  hasReference: boolean;
  /** A bit for each label that it or a box inside it may have. See labels.ts. */
  labels: number;
  /** It is a block, as `isBlock` says of its name. */
  readonly isBlock: boolean;
}

export const isBox = (child: Box | string): child is Box => typeof child !== 'string';

export const isHeading = (name: string): boolean => name.length === 2 && name >= 'h1' && name <= 'h6';

export const isLink = ({ name, attribs }: Box): boolean => name === 'a' && attribs.href !== undefined;

export const looksAlike = (a: Box, b: Box): boolean => a.name === b.name && a.attribs.class === b.attribs.class;

export const lengthOf = ({ prose, linkText }: Box): number => prose + linkText;

/** How much of a page's text a box holds. Scraps count for less than sentences, and links for nothing. */
export const textWeightOf = ({ prose, sentences }: Box): number => sentences + (prose - sentences) * SCRAP_WEIGHT;

export const sum = (boxes: Box[], sizeOf: (box: Box) => number): number =>
  boxes.reduce((total, box) => total + sizeOf(box), 0);

/** One character of Chinese, Japanese or Korean says about as much as three letters. */
const DENSE_SCRIPT = /[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/g;

/** The length of some text, in letters or their equivalent. */
function textLength(text: string): number {
  const { length } = text.trim();
  return length && length + 2 * (text.match(DENSE_SCRIPT)?.length ?? 0);
}

/** Works out a box's sizes from its children's, which must be up to date. */
function measure(box: Box): Box {
  let inlineProse = 0;
  box.prose = box.linkText = box.sentences = 0;
  box.hasBlock = box.hasStructure = false;
  box.hasReference = box.name === 'pre' || box.name === 'th' || box.name === 'dt';
  for (const child of box.children) {
    if (!isBox(child)) {
      inlineProse += textLength(child);
      continue;
    }
    const { name } = child;
    child.parent = box;
    if (child.hasBlock || child.isBlock) {
      box.prose += child.prose;
      box.sentences += child.sentences;
    } else inlineProse += child.prose;
    box.linkText += child.linkText;
    box.hasReference ||= child.hasReference;
    box.hasBlock ||= child.hasBlock || (child.isBlock && name !== 'br');
    box.hasStructure ||= child.hasStructure || name === 'table' || name === 'pre' || isHeading(name);
  }
  box.prose += inlineProse;
  if (inlineProse >= SHORTEST_SENTENCE || box.name === 'pre') box.sentences += inlineProse;
  if (isLink(box)) {
    box.linkText += box.prose;
    box.prose = box.sentences = 0;
  }
  return box;
}

export const attributesWith = (...sets: Partial<CommonAttributes>[]): CommonAttributes =>
  Object.assign(new CommonAttributes(), ...sets) as CommonAttributes;

export const newBox = (name: string, attribs: Box['attribs'], children: Box['children']): Box =>
  measure({
    name,
    attribs,
    parent: undefined,
    children,
    prose: 0,
    linkText: 0,
    sentences: 0,
    hasBlock: false,
    hasStructure: false,
    hasReference: false,
    labels: 0,
    isBlock: isBlock(name),
  });

/** Takes boxes out of the tree below `root`, and brings the sizes of what held them up to date. */
export function remove(root: Box, boxes: Box[]): void {
  const unwanted = new Set<Box | string>(boxes);
  const holders = new Set<Box | string>();
  for (const box of boxes)
    for (let { parent } = box; parent && !holders.has(parent); parent = parent.parent) holders.add(parent);
  const update = (box: Box): void => {
    box.children = box.children.filter((child) => !unwanted.has(child));
    for (const child of box.children) if (isBox(child) && holders.has(child)) update(child);
    measure(box);
  };
  if (boxes.length > 0) update(root);
}

/** The boxes below `root` that pass a test, in the page's order. */
export function findBoxes(root: Box, test: (box: Box) => boolean, found: Box[] = []): Box[] {
  for (const child of root.children) {
    if (!isBox(child)) continue;
    if (test(child)) found.push(child);
    findBoxes(child, test, found);
  }
  return found;
}

/** Like `findBoxes`, but does not look inside a box that passes. */
export function findOutermost(root: Box, test: (box: Box) => boolean, found: Box[] = []): Box[] {
  for (const child of root.children) {
    if (!isBox(child)) continue;
    if (test(child)) found.push(child);
    else findOutermost(child, test, found);
  }
  return found;
}

/** Whether a box, or one inside it, passes a test. */
export const holds = (box: Box, test: (box: Box) => boolean): boolean =>
  test(box) || box.children.some((child) => isBox(child) && holds(child, test));

export const holdsImage = (box: Box): boolean => holds(box, ({ name }) => name === 'img');

export const childrenNamed = (parent: Box, ...names: string[]): Box[] =>
  parent.children.filter(isBox).filter(({ name }) => names.includes(name));

/** The parent first, and the root last. */
export function ancestorsOf(box: Box): Box[] {
  const ancestors = [];
  for (let { parent } = box; parent; parent = parent.parent) ancestors.push(parent);
  return ancestors;
}

export const isInside = (box: Box, ...names: string[]): boolean =>
  ancestorsOf(box).some(({ name }) => names.includes(name));

export const textOf = (child: Box | string): string => (isBox(child) ? child.children.map(textOf).join('') : child);
