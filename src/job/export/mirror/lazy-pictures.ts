// The script that would load a lazy picture may have been taken out of a mirror, or may never have been in it. So each
// picture that the mirror holds is given the attributes that its loader would have set.
import {
  IMAGE_NAME,
  LAZY_BACKGROUNDS,
  LAZY_BACKGROUND_SET,
  LAZY_POSTER,
  LAZY_SOURCES,
  LAZY_SRCSETS,
  srcsetReferences,
} from '../../../page/html/assets.js';
import { cssUrls } from '../../../page/css-urls.js';
import type { References } from './references.js';

/** By name. */
type Attributes = ReadonlyMap<string, string>;
/** New values by name. Undefined takes the attribute out. */
type Changes = Map<string, string | undefined>;

const MEDIA_TAGS = new Set(['img', 'source', 'iframe', 'video', 'audio']);
/** On these, `data-src` names what a click opens. */
const OPENS_PICTURE = /^(?:a|button|script)$|fancybox|lightbox|gallery|zoom/i;
/** Style sheets hide or blur a picture until its loader has marked it, each by a class or an attribute of its own. */
const SHOWN = 'opacity:1!important;visibility:visible!important;filter:none!important';

export const isPlaceholder = (source: string | undefined): boolean => /^\s*(?:data:|about:|#?\s*$)/i.test(source ?? '');

const valuesOf = (attributes: Attributes, names: readonly string[]): string[] =>
  names.flatMap((name) => attributes.get(name) || []);

const isHeld = (references: References, value: string): boolean =>
  !/^\s*(?:#|$)/.test(value) && references.isHeld(value);

const heldIn = (references: References, srcset: string): string[] =>
  srcsetReferences(srcset).flatMap(({ url }) => (isHeld(references, url) ? url : []));

/** As a value of `background-image`, not yet rewritten. */
function backgroundOf(tagName: string, attributes: Attributes, references: References): string | undefined {
  const values = valuesOf(attributes, LAZY_BACKGROUNDS);
  const css = values.find((value) => value.includes('url(') && cssUrls(value).some((url) => isHeld(references, url)));
  if (css !== undefined) return css.replace(/^\s*background(?:-image)?\s*:|;\s*$/g, '');
  const source = attributes.get('data-src') ?? '';
  const hints = [tagName, attributes.get('class') ?? '', ...attributes.keys()];
  if (!MEDIA_TAGS.has(tagName) && IMAGE_NAME.test(source) && !hints.some((hint) => OPENS_PICTURE.test(hint)))
    values.push(source);
  const url =
    values.find((value) => isHeld(references, value)) ??
    heldIn(references, attributes.get(LAZY_BACKGROUND_SET) ?? '').at(-1);
  return url === undefined ? undefined : `url(${JSON.stringify(url)})`;
}

function loadedSources(tagName: string, attributes: Attributes, references: References): Changes {
  const changes: Changes = new Map();
  const held = (value: string): boolean => isHeld(references, value);
  // An image that has no source of its own may keep one under any name.
  const isBlank = tagName === 'img' && isPlaceholder(attributes.get('src')) && isPlaceholder(attributes.get('srcset'));
  const others = isBlank ? [...attributes.keys()].filter((name) => name.startsWith('data-')) : [];
  const otherSets = others.filter((name) => name.endsWith('srcset'));
  const srcset = valuesOf(attributes, [...LAZY_SRCSETS, ...otherSets]).find(
    (set) => heldIn(references, set).length > 0,
  );
  const src =
    valuesOf(attributes, LAZY_SOURCES).find(held) ??
    (tagName === 'img' && srcset !== undefined ? heldIn(references, srcset)[0] : undefined) ??
    valuesOf(attributes, others).find((value) => held(value) && IMAGE_NAME.test(references.source(value)));
  const poster = valuesOf(attributes, [LAZY_POSTER]).find(held);
  if (poster !== undefined) changes.set('poster', references.source(poster));
  if (src !== undefined) changes.set('src', references.source(src));
  if (srcset !== undefined) {
    changes.set('srcset', references.srcset(srcset));
    // `auto` has the loader measure the picture. Until then, `sizes` may be a single pixel.
    const [sizes] = valuesOf(attributes, ['data-sizes', 'data-lazy-sizes']);
    if (sizes !== undefined) changes.set('sizes', sizes === 'auto' ? undefined : sizes);
  } else if (src !== undefined && tagName === 'source' && IMAGE_NAME.test(changes.get('src')!))
    changes.set('srcset', changes.get('src'));
  else if (src !== undefined && !heldIn(references, attributes.get('srcset') ?? '').includes(src))
    changes.set('srcset', undefined);
  return changes;
}

/** As a slide or a dialog is, which the page's scripts show in its turn. */
const isHiddenOnPurpose = (attributes: ReadonlyMap<string, string>): boolean =>
  /opacity\s*:\s*0(?![.\d])|visibility\s*:\s*hidden/i.test(attributes.get('style') ?? '') &&
  !/lazy/i.test(attributes.get('class') ?? '');

/**
 * What to change in an element's attributes. Nothing, unless it stands for a picture that the mirror holds.
 * `followsLazySource` is for an `img` whose `picture` has a `source` that has been changed.
 */
export function loadedLazily(
  tagName: string,
  attributes: Attributes,
  references: References,
  followsLazySource: boolean,
): Changes {
  const changes: Changes = MEDIA_TAGS.has(tagName) ? loadedSources(tagName, attributes, references) : new Map();
  const background = backgroundOf(tagName, attributes, references);
  const own = attributes.get('src');
  const isLoaded = !isPlaceholder(own) && references.link(own!) === changes.get('src');
  // A rendered page has its pictures loaded, and may hide one on purpose, as a carousel does.
  if (isLoaded && !attributes.get('class')?.includes('lazyload')) return new Map();
  const styles = background === undefined ? [] : [`background-image:${background}!important`];
  // A blank `source` would win over the `img` after it. With `media`, that is how a page leaves a picture out.
  const isBlankSource =
    tagName === 'source' && !attributes.has('media') && attributes.get('srcset')?.startsWith('data:');
  if (isBlankSource && !changes.has('srcset')) changes.set('srcset', undefined);
  if (tagName === 'source' || (changes.size === 0 && styles.length === 0 && !followsLazySource)) return changes;
  if (!isLoaded && (tagName === 'img' || tagName === 'iframe' || (styles.length > 0 && !isHiddenOnPurpose(attributes))))
    styles.push(SHOWN);
  const style =
    tagName === 'img'
      ? attributes.get('style')?.replace(/\bdisplay\s*:\s*none\b/i, 'display:inline')
      : attributes.get('style');
  if (styles.length > 0) changes.set('style', references.css([style ?? [], styles].flat().join(';')));
  const waiting = tagName === 'img' ? /(?<!\S)lazy(?:load|loading)?(?!\S)/g : /(?<!\S)lazyload(?:ing)?(?!\S)/g;
  const classes = attributes.get('class');
  if (classes !== undefined) changes.set('class', classes.replace(waiting, 'lazyloaded'));
  return changes;
}
