// Which attributes of which elements name something that a page needs in order to be shown.
import { type UrlSpan, cssUrls } from '../css-urls.js';
import type { Tokenizer } from './tokenizer.js';

/** Where the common lazy loaders keep an image's address until it scrolls into view. */
export const LAZY_SOURCES = [
  'data-src',
  'data-lazy-src',
  'data-original',
  'data-original-src',
  'data-lazy',
  'data-lazyload',
  'data-echo',
];
export const LAZY_SRCSETS = ['data-srcset', 'data-lazy-srcset', 'data-original-set'];
const IMAGE_SOURCES = ['src', 'srcset', ...LAZY_SOURCES, ...LAZY_SRCSETS];
export const LAZY_BACKGROUNDS = ['data-bg', 'data-bg-src', 'data-background', 'data-background-image'];
export const LAZY_BACKGROUND_SET = 'data-bgset';
export const LAZY_POSTER = 'data-poster';
/** On any other element, `data-src` may as well name a page or an action, so it counts only if it names an image. */
export const IMAGE_NAME = /\.(?:avif|gif|jpe?g|png|svg|webp)(?:[?#]|\s*$)/i;
/** The attributes of an SVG element that may hold a `url()`, as the CSS properties of the same names do. */
export const SVG_PAINTS = ['fill', 'stroke', 'filter', 'mask', 'clip-path'];
/** Pages also use the lazy attributes for flags (`true`), colours and templates (`a_{width}.jpg`). */
const LAZY_ADDRESS = /^(?![^]*[{}<>]|\s*(?:#|[\w-]+\())[^]*(?:\/|\.[a-z])/i;
const PREVIEW_IMAGE = /^\s*(?:og:image(?::url|:secure_url)?|twitter:image(?::src)?)\s*$/i;
const FEED_TYPE = /^\s*application\/(?:(?:rss|atom|rdf)\+xml|feed\+json)/i;
const HTML_SOURCES = new Map([
  ['img', IMAGE_SOURCES],
  ['image', IMAGE_SOURCES],
  ['source', IMAGE_SOURCES],
  ['script', ['src']],
  ['video', ['src', 'poster', 'data-src', LAZY_POSTER]],
  ['audio', ['src', 'data-src']],
  ['track', ['src']],
  ['embed', ['src']],
  ['object', ['data']],
  ['body', ['background']],
  ['table', ['background']],
  ['tr', ['background']],
  ['td', ['background']],
  ['th', ['background']],
]);
const SVG_SOURCES = new Set(['image', 'use', 'script', 'feimage']);
const ASSET_REL =
  /(?:^|\s)(?:stylesheet|icon|apple-touch-icon(?:-precomposed)?|mask-icon|manifest|preload|modulepreload|prefetch|image_src)(?:\s|$)/i;

/** The URL of each candidate. A URL runs to the next white space, so it may hold commas (HTML §4.8.4.3.10). */
export function srcsetReferences(srcset: string): UrlSpan[] {
  const urls: UrlSpan[] = [];
  const url = /[^\t\n\f\r ,][^\t\n\f\r ]*/g;
  for (let found = url.exec(srcset); found; found = url.exec(srcset)) {
    let end = url.lastIndex;
    while (srcset[end - 1] === ',') end--;
    urls.push({ url: srcset.slice(found.index, end), start: found.index, end });
    if (end === url.lastIndex) url.lastIndex = endOfDescriptors(srcset, end);
  }
  return urls;
}

function endOfDescriptors(srcset: string, from: number): number {
  let inParentheses = false;
  let at = from;
  for (; at < srcset.length && (inParentheses || srcset[at] !== ','); at++) {
    if (srcset[at] === '(' || srcset[at] === ')') inParentheses = srcset[at] === '(';
  }
  return at;
}

export function linksToAsset(tokens: Tokenizer): boolean {
  const rel = tokens.attribute('rel') ?? '';
  return ASSET_REL.test(rel) || (/alternate/i.test(rel) && FEED_TYPE.test(tokens.attribute('type') ?? ''));
}

const namesPreviewImage = (tokens: Tokenizer): boolean =>
  PREVIEW_IMAGE.test(tokens.attribute('property') ?? '') || PREVIEW_IMAGE.test(tokens.attribute('name') ?? '');

function sourceAttributes(tokens: Tokenizer, foreign: boolean): string[] | undefined {
  if (foreign) {
    if (!SVG_SOURCES.has(tokens.name())) return SVG_PAINTS;
    return [tokens.attribute('href') === undefined ? 'xlink:href' : 'href'];
  }
  const { name } = tokens.tag;
  if (name === 'link') return linksToAsset(tokens) ? ['href', 'imagesrcset'] : undefined;
  if (name === 'meta') return namesPreviewImage(tokens) ? ['content'] : undefined;
  if (name === 'input') return tokens.attribute('type')?.toLowerCase() === 'image' ? ['src'] : undefined;
  return HTML_SOURCES.get(name);
}

function urlsIn(attribute: string, value: string): string[] {
  const isLazy = attribute.startsWith('data-');
  const isCss = attribute === 'style' || SVG_PAINTS.includes(attribute) || (isLazy && value.includes('url('));
  if (isCss) return value.includes('(') ? cssUrls(value) : [];
  const urls = attribute.endsWith('set') ? srcsetReferences(value).map(({ url }) => url) : [value];
  return isLazy ? urls.filter((url) => LAZY_ADDRESS.test(url)) : urls;
}

const FRAME_SOURCES = new Map([
  ['iframe', ['src', ...LAZY_SOURCES]],
  ['frame', ['src']],
  ['embed', ['src']],
  ['object', ['data']],
]);

/** The pages that the HTML start tag which `tokens` stands on may show within this one, unresolved. */
export function framesOf(tokens: Tokenizer): string[] | undefined {
  const attributes = FRAME_SOURCES.get(tokens.tag.name);
  if (!attributes || tokens.attribute('srcdoc') !== undefined) return undefined;
  return attributes.flatMap((attribute) => urlsIn(attribute, tokens.attribute(attribute) ?? ''));
}

const MAY_NAME_STREAM = /\.(?:m3u8|mpd)\b/;
/** A string that is a manifest's whole address. One beside a `+` is only a part of it. */
const QUOTED_STREAM = /(?<!\+\s?)(["'`])([^"'`\s<>{}]{1,2000}\.(?:m3u8|mpd)(?:\?[^"'`\s<>{}]{0,4000})?)\1(?!\s?\+)/g;

/** The streams that a script or JSON hands to a player, unresolved. */
export function streamsIn(code: string): string[] {
  if (!MAY_NAME_STREAM.test(code)) return [];
  return [...code.matchAll(QUOTED_STREAM)].map(([, , url]) => url!.replaceAll('\\/', '/').replaceAll('\\u0026', '&'));
}

/** The streams that a start tag names for a player's script: in `data-hls`, in `data-setup`'s JSON, as a custom element's `src`. */
export const streamsOf = (tokens: Tokenizer): string[] =>
  tokens.attributes().flatMap(({ name, value }) => (/^(?:data-|src$)/.test(name) ? streamsIn(`"${value}"`) : []));

const ON_ANY_ELEMENT = ['style', ...LAZY_BACKGROUNDS, LAZY_BACKGROUND_SET];

/** Reports the assets of the start tag that `tokens` stands on, unresolved. */
export function findAssets(tokens: Tokenizer, foreign: boolean, onAsset: (href: string) => void): void {
  if (!tokens.hasAttributes) return;
  const sources = sourceAttributes(tokens, foreign);
  for (const attribute of sources ? [...sources, ...ON_ANY_ELEMENT] : ON_ANY_ELEMENT) {
    const value = tokens.attribute(attribute);
    if (value) for (const href of urlsIn(attribute, value)) onAsset(href);
  }
  const lazy = sources?.includes('data-src') ? undefined : tokens.attribute('data-src');
  if (lazy && IMAGE_NAME.test(lazy) && LAZY_ADDRESS.test(lazy)) onAsset(lazy);
}
