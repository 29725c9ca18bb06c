// What is known of a page before anything is cut from it: its kind, its title, and its `main` element.
import { isBlock } from '../html/tags.js';
import { type Box, ancestorsOf, childrenNamed, findBoxes, findOutermost, lengthOf, textOf } from './box.js';
import { type Label, Labeller, bitOf } from './labels.js';
import type { Declarations, PageKind } from './page-kind.js';
import { lettersOf } from './sections.js';

const longestFirst = (a: Box, b: Box): number => lengthOf(b) - lengthOf(a);
const withAncestors = (box: Box | undefined): Set<Box> => new Set(box && [box, ...ancestorsOf(box)]);
const MAX_TITLE_LENGTH = 500;

const leadsToInnerPage = (box: Box): boolean =>
  box.linkText > 0 && /(?:^|[^/])\/[^/]+\/[^/]/.test(box.attribs.href ?? '');

/** An `h1` that only links to the top of the site is the site's name. Of the others, the best is one that `title` repeats. */
function findTitle(body: Box, main: Box | undefined, declared: string): Box | undefined {
  const isTitle = (box: Box): boolean =>
    box.name === 'h1' && (box.prose > 0 || findBoxes(box, leadsToInnerPage).length > 0);
  const inMain = main && findOutermost(main, isTitle)[0];
  if (inMain) return inMain;
  const titles = findOutermost(body, isTitle);
  const letters = lettersOf(declared.slice(0, MAX_TITLE_LENGTH));
  return titles.filter((box) => letters.includes(lettersOf(textOf(box)))).sort(longestFirst)[0] ?? titles.at(-1);
}

export class PageOutline {
  /** What it says it is, until its shape shows otherwise. */
  kind: PageKind;
  readonly body: Box;
  readonly main: Box | undefined;
  readonly title: Box | undefined;
  /** The title, and every box that holds it. */
  readonly aroundTitle: ReadonlySet<Box>;
  private readonly aroundMain: ReadonlySet<Box>;
  private readonly labeller = new Labeller();

  constructor(html: Box, { kind, title }: Declarations) {
    this.kind = kind;
    this.body = childrenNamed(html, 'body')[0] ?? html;
    this.labeller.mark(this.body);
    this.main = findBoxes(this.body, ({ name, attribs }) => name === 'main' || attribs.role === 'main').sort(
      longestFirst,
    )[0];
    this.title = findTitle(this.body, this.main, title);
    this.aroundTitle = withAncestors(this.title);
    this.aroundMain = withAncestors(this.main);
  }

  /** Whether a box holds the title or `main`. A wrapper around the whole page may well be called `sidebar`. */
  isWrapper(box: Box): boolean {
    return this.aroundTitle.has(box) || this.aroundMain.has(box);
  }

  hasLabel(box: Box, label: Label): boolean {
    return this.labeller.wordFor(box, label) !== undefined;
  }

  /** The outermost boxes below `root` that have a label and pass a test, by the word that gives them the label. */
  labelled(root: Box, label: Label, test: (box: Box) => boolean = () => true): Box[][] {
    const byWord = new Map<string, Box[]>();
    const bit = bitOf(label);
    findOutermost(root, (box) => {
      if ((box.labels & bit) === 0 || box.name === 'pre' || box.name === 'code') return true;
      const word = this.labeller.wordFor(box, label);
      if (word === undefined || this.isWrapper(box) || isInSentence(box) || !test(box)) return false;
      if (!byWord.has(word)) byWord.set(word, []);
      byWord.get(word)!.push(box);
      return true;
    });
    return [...byWord.values()];
  }
}

/** `<span class="menu">File</span>` in a line of text is a part of that text. */
export function isInSentence(box: Box): boolean {
  if (isBlock(box.name) || box.hasBlock) return false;
  const line = ancestorsOf(box).find(({ name, hasBlock }) => hasBlock || isBlock(name));
  return line !== undefined && !line.hasBlock && (line.prose > box.prose || line.name !== 'div');
}
