// What a page says that it is. An article is one text with other things around it, a discussion is many texts, and
// what would be clutter beside an article may be the content of any other page.
import { isElement, textOfNode, type Element } from '../html/dom.js';

export type PageKind = 'article' | 'discussion' | 'product' | 'listing' | 'other';

export interface Declarations {
  kind: PageKind;
  /** The text of the `title` element. */
  title: string;
}

// Types from schema.org, and `og:type` with that prefix.
const DISCUSSION_TYPE = /\b(?:DiscussionForumPosting|QAPage)\b/;
const ARTICLE_TYPE = /\b(?:\w*Article|BlogPosting|Recipe)\b/;
const PRODUCT_TYPE = /\b(?:Product|ProductGroup|og:product)\b/;
const JSON_LD_TYPE = /"@type"\s{0,9}:[\s[]{0,40}"\w+"/g;
// What publishing systems put in the class of `body`.
const DISCUSSION_CLASS = /(?<![a-z])(?:forums?|viewtopic|showthread|threads?|discussions?)(?![a-z])/i;
const ARTICLE_CLASS = /(?<!\S)(?:single-post|single|article|post-template|node-type-article)(?!\S)/;

function kindOf(types: string, bodyNames: string): PageKind {
  if (DISCUSSION_TYPE.test(types) || DISCUSSION_CLASS.test(bodyNames)) return 'discussion';
  if (ARTICLE_TYPE.test(types)) return 'article';
  if (PRODUCT_TYPE.test(types)) return 'product';
  return types.includes('og:article') || ARTICLE_CLASS.test(bodyNames) ? 'article' : 'other';
}

const ownText = ({ children: [first] }: Element): string => (first && textOfNode(first)) ?? '';

export function declarationsOf(html: Element): Declarations {
  let types = '';
  let bodyNames = '';
  let title: string | undefined;
  const visit = (element: Element): void => {
    const { name, common } = element;
    if (name === 'title') title ??= ownText(element);
    if (name === 'body') bodyNames = `${common.id ?? ''} ${common.class ?? ''}`;
    if (name === 'meta' && element.attribs.property === 'og:type') types += ` og:${element.attribs.content}`;
    if (name === 'script' && common.type === 'application/ld+json')
      types += ownText(element).match(JSON_LD_TYPE)?.join() ?? '';
    if (common.itemtype !== undefined) types += ` ${common.itemtype}`;
    for (const child of element.children) if (isElement(child)) visit(child);
  };
  visit(html);
  return { kind: kindOf(types, bodyNames), title: title ?? '' };
}
