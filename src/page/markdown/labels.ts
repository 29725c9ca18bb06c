// What a box is for, going by the words in its class and id. Authors write those in English whatever the language of
// the page. A label is only a hint: each step that acts on one first checks that the box is not the content.
import { type Box, findBoxes, isBox, isHeading, lengthOf } from './box.js';

const WORDS = {
  navigation: `nav navigation navbar navheader navfooter subnav topnav menu menubar submenu megamenu flyout footer
    colophon copyright sidebar breadcrumb breadcrumbs pagination pager skip toolbar topbar modal popup popover dialog
    offcanvas filters facets facet`,
  masthead: 'header masthead logo',
  consent: 'cookie cookies consent gdpr cookiebot cookieconsent cookiebar onetrust',
  promotion: `share sharing sharedaddy social newsletter subscribe signup login related relatedposts recommended
    recommendations trending popular advert advertisement ad ads sponsored nocontent`,
  comments: 'comments comment commentlist respond disqus',
  reviews: 'reviews review ratings upsells',
  /** What stands around an article's text. */
  byline: `author bio byline meta tags categories cta promo prev next previous recent latest disclaimer disclosure
    credit credits date published rating testimonials`,
  caption: 'caption',
  /** What a forum puts around its posts. */
  profile: `signature extras stats reactions userinfo postprofile profile badge badges notices actions controls rank
    similar suggested votes vote joined details notice warning banner form editor`,
};

export type Label = keyof typeof WORDS;

const LABELS = new Map(
  Object.entries(WORDS).flatMap(([label, words]) => words.split(/\s+/).map((word) => [word, label as Label] as const)),
);
/** A quick first test, which most class names fail. */
const ANY_WORD = new RegExp([...LABELS.keys()].join('|'), 'i');
/** These names give a topic (`tag-cookies`), a state (`has-sidebar`) or a style (`md:top-[var(--nav)]`). */
const NOT_A_PURPOSE = /^(?:tag|category|has|with|no|is|hide|show)[-_]|[:[.]/;
/** A longer name is a title that was made into an id. */
const MAX_WORDS = 5;
const NONE: ReadonlyMap<Label, string> = new Map();

function labelsIn(names: string): ReadonlyMap<Label, string> {
  let labels: Map<Label, string> | undefined;
  for (const name of names.split(/\s+/)) {
    if (!ANY_WORD.test(name) || NOT_A_PURPOSE.test(name)) continue;
    const words = name.split(/[^a-zA-Z\d]+|(?<=[a-z])(?=[A-Z])/);
    if (words.length > MAX_WORDS) continue;
    for (const word of words) {
      const label = LABELS.get(word.toLowerCase());
      if (label !== undefined) (labels ??= new Map()).set(label, word.toLowerCase());
    }
  }
  return labels ?? NONE;
}

export function startsWithHeading(box: Box): boolean {
  const first = box.children.find((child) => (isBox(child) ? lengthOf(child) > 0 : child.trim() !== ''));
  return first !== undefined && isBox(first) && (isHeading(first.name) || startsWithHeading(first));
}

/** Labels the boxes of one page, whose class names repeat a great deal. */
export class Labeller {
  private readonly byNames = new Map<string, ReadonlyMap<Label, string>>();

  /** The word that gives a box this label. Returns undefined if it has none. */
  wordFor(box: Box, label: Label): string | undefined {
    const inClass = this.labelsIn(box.attribs.class).get(label);
    if (inClass !== undefined) return inClass;
    const inId = this.labelsIn(box.attribs.id).get(label);
    return inId === undefined || this.isTopic(box, label) ? undefined : inId;
  }

  /** In a manual, `<section id="comments">` is about comments. Real comments have parts that are named so too. */
  private isTopic(box: Box, label: Label): boolean {
    if (isHeading(box.name) || box.name === 'dt') return true;
    if (box.linkText > box.prose || !(box.hasReference || startsWithHeading(box))) return false;
    return findBoxes(box, ({ attribs }) => this.labelsIn(attribs.class).has(label)).length === 0;
  }

  private labelsIn(names: string | undefined): ReadonlyMap<Label, string> {
    if (names === undefined) return NONE;
    let labels = this.byNames.get(names);
    if (!labels) this.byNames.set(names, (labels = labelsIn(names)));
    return labels;
  }
}
