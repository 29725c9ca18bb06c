// `--follow CSS`: which of a page's links a selector matches or holds.
import { routeOf } from '../links.js';
import { type Reading, unselected } from '../reading.js';
import { resolveUrl } from '../resolve.js';
import { markMatched, nameOfFollow } from '../selector-names.js';
import { type Document, type Element, isElement } from './dom.js';
import { findAll } from './query.js';
import { assertSelector } from './select.js';

/** The attribute in which each kind of link has its target. */
const TARGETS = new Map([
  ['a', 'href'],
  ['area', 'href'],
  ['link', 'href'],
  ['frame', 'src'],
  ['iframe', 'src'],
]);

const targetOf = ({ name, attribs }: Element): string | undefined => {
  const attribute = TARGETS.get(name);
  return attribute && attribs[attribute];
};

/** Adds the targets of `element` and of all that it holds. `seen` keeps matches within matches from being walked again. */
function gatherTargets(element: Element, seen: Set<Element>, targets: Set<string>): void {
  if (seen.has(element)) return;
  seen.add(element);
  const target = targetOf(element);
  if (target !== undefined) targets.add(target);
  for (const child of element.children) if (isElement(child)) gatherTargets(child, seen, targets);
}

export interface LinkContext {
  /** What the page's links are resolved against. */
  base: string;
  charset: string;
  keepsRoutes: boolean | undefined;
  /** Where its `meta` tags refresh to, unresolved. */
  refreshTargets: string[];
}

export class LinkSelector {
  constructor(private readonly selectors: readonly string[]) {
    for (const css of selectors) assertSelector(css, '--follow');
  }

  /** Marks the reading's other links `unselected`. A refresh is a kind of redirect, so it needs no selector. */
  addTo(reading: Reading, document: Document, { base, charset, keepsRoutes, refreshTargets }: LinkContext): void {
    const urlOf = (href: string): string | undefined => {
      const url = resolveUrl(href, base, charset);
      return url && keepsRoutes ? url + routeOf(href) : url;
    };
    const seen = new Set<Element>();
    const targets = new Set(refreshTargets);
    const linkElements: Element[] = [];
    for (const css of this.selectors) {
      const matches = findAll(document, css);
      if (matches.length > 0) markMatched(reading, nameOfFollow(css));
      for (const match of matches) {
        gatherTargets(match, seen, targets);
        if (match.name === 'link' && match.attribs.href !== undefined) linkElements.push(match);
      }
    }
    const selected = new Set([...targets].map(urlOf));
    reading.links = reading.links.map((link) => (link.asset || selected.has(link.url) ? link : unselected(link)));

    // Most `link` elements are not links to follow, such as `rel=amphtml`, until a selector names them.
    const known = new Set(linkElements.length > 0 ? reading.links.flatMap(({ url, asset }) => (asset ? [] : url)) : []);
    for (const url of new Set(linkElements.map(({ attribs }) => urlOf(attribs.href!)))) {
      if (url !== undefined && !known.has(url)) reading.links.push({ url });
    }
  }
}
