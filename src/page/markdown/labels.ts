// What a box is for, going by the words in its class and id. Authors write those in English whatever the language of
// the page. A label is only a hint: each step that acts on one first checks that the box is not the content.
import { type Box, findBoxes, isBox, isHeading } from './box.js';
import { isNamedAfterHeading, openingHeading } from './sections.js';

const WORDS = {
  navigation: `nav navigation navbar navheader navfooter subnav topnav menu menubar submenu megamenu flyout footer
    colophon copyright sidebar breadcrumb breadcrumbs pagination pager skip toolbar topbar modal popup popover dialog
    offcanvas filters facets facet`,
  masthead: 'header masthead logo',
  consent: 'cookie cookies consent gdpr cookiebot cookieconsent cookiebar onetrust',
  promotion: `share sharing sharedaddy sharebar shareblock socials outbrain taboola social newsletter subscribe signup login related relatedposts recommended
    recommendations trending popular advert advertisement ad ads sponsored nocontent`,
  comments: 'comments comment commentlist respond disqus',
  reviews: 'reviews review ratings upsells',
  /** What stands around an article's text. */
  byline: `author bio byline meta tags categories cta promo prev next previous recent latest disclaimer disclosure
    authors postmetadata timestamp dateline paywall donate teasers noprint credit credits date published rating testimonials`,
  caption: 'caption',
  /** What a forum puts around its posts. */
  profile: `signature extras stats reactions userinfo postprofile profile badge badges notices actions controls rank
    similar suggested votes vote joined details notice warning banner form editor`,
};

export type Label = keyof typeof WORDS;

const LABELS = new Map(
  Object.entries(WORDS).flatMap(([label, words]) => words.split(/\s+/).map((word) => [word, label as Label] as const)),
);
/** These names give a topic (`tag-cookies`), a state (`has-sidebar`) or a style (`md:top-[var(--nav)]`). */
const NOT_A_PURPOSE = /^(?:tag|category|has|with|no|is|hide|show)[-_]|[:[.]/;
/** A longer name is a title that was made into an id. */
const MAX_WORDS = 5;

const BITS = new Map(Object.keys(WORDS).map((label, n) => [label, 1 << n]));
export const bitOf = (label: Label): number => BITS.get(label)!;

const isLowerCase = (code: number): boolean => code >= 0x61 && code <= 0x7a;
const isUpperCase = (code: number): boolean => code >= 0x41 && code <= 0x5a;
const isInWord = (code: number): boolean => isLowerCase(code) || isUpperCase(code) || (code >= 0x30 && code <= 0x39);
const hashWith = (hash: number, code: number): number => (Math.imul(hash, 31) + (code | 0x20)) & 0xffff;

const HAS_WORD = new Uint8Array(0x10000);
for (const word of LABELS.keys()) HAS_WORD[Buffer.from(word).reduce(hashWith, 0)] = 1;

/** A quick first test, which most class names fail. It makes no strings, and goes by the hashes of their words. */
function mayHaveLabel(names: string): boolean {
  let hash = 0;
  let previous = 0;
  for (let at = 0; at < names.length; at++) {
    const code = names.charCodeAt(at);
    if (!isInWord(code) || (isUpperCase(code) && isLowerCase(previous))) {
      if (HAS_WORD[hash]) return true;
      hash = 0;
    }
    if (isInWord(code)) hash = hashWith(hash, code);
    previous = code;
  }
  return HAS_WORD[hash] === 1;
}

/** The words of one name that give a label. */
function wordsIn(name: string): string[] {
  if (!mayHaveLabel(name) || NOT_A_PURPOSE.test(name)) return [];
  const words = name.split(/[^a-zA-Z\d]+|(?<=[a-z])(?=[A-Z])/);
  return words.length > MAX_WORDS ? [] : words.map((word) => word.toLowerCase()).filter((word) => LABELS.has(word));
}

/** Labels the boxes of one page, whose class names repeat a great deal. */
export class Labeller {
  private readonly bitsByNames = new Map<string, number>();

  /** The word that gives a box this label. Returns undefined if it has none. */
  wordFor(box: Box, label: Label): string | undefined {
    if ((box.labels & bitOf(label)) === 0) return undefined;
    const inClass = this.wordIn(box.attribs.class, label);
    if (inClass !== undefined) return inClass;
    const inId = this.wordIn(box.attribs.id, label);
    return inId === undefined || this.isTopic(box, label) ? undefined : inId;
  }

  /** In a manual, `<section id="comments">` is about comments. Real comments have parts that are named so too. */
  private isTopic(box: Box, label: Label): boolean {
    if (isHeading(box.name) || box.name === 'dt') return true;
    if (
      (box.linkText > box.prose && !(label !== 'navigation' && isNamedAfterHeading(box))) ||
      !(box.hasReference || openingHeading(box))
    )
      return false;
    return findBoxes(box, ({ attribs }) => this.wordIn(attribs.class, label) !== undefined).length === 0;
  }

  /** Sets the `labels` of a box and of all that it holds, so that a search can pass by the parts that have none. */
  mark(box: Box): number {
    box.labels = this.bitsOf(box.attribs.class) | this.bitsOf(box.attribs.id);
    for (const child of box.children) if (isBox(child)) box.labels |= this.mark(child);
    return box.labels;
  }

  private wordIn(names: string | undefined, label: Label): string | undefined {
    if ((this.bitsOf(names) & bitOf(label)) === 0) return undefined;
    return names!
      .split(/\s+/)
      .flatMap(wordsIn)
      .findLast((word) => LABELS.get(word) === label);
  }

  private bitsOf(names: string | undefined): number {
    if (names === undefined || !mayHaveLabel(names)) return 0;
    let bits = this.bitsByNames.get(names);
    if (bits !== undefined) return bits;
    bits = 0;
    for (const word of names.split(/\s+/).flatMap(wordsIn)) bits |= bitOf(LABELS.get(word)!);
    this.bitsByNames.set(names, bits);
    return bits;
  }
}
