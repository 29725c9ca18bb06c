// Where an image, a video or an embedded player really is. Pages that load them lazily put a placeholder in `src`.
import { isElement, type Element } from '../html/dom.js';

const LAZY_SOURCE = /^data-(?:[\w-]+-)?(?:src|original|lazy|lazyload|echo)$/;
const LAZY_SOURCE_SET = /^data-(?:[\w-]+-)?srcset$/;
/** A URL, which may hold commas, and then its width or density (HTML §4.8.4.3.10). */
const CANDIDATE = /([^\s,]\S*?)(?:,+(?:\s|$)|\s+([\d.]+)?[^,]*|$)/g;
const PLAYER = /embed|player|video/i;
const ZOOM = /zoom|lightbox|enlarge/i;
const LARGEST_ICON = 128;
const LABELS = new Map([
  ['video', 'Video'],
  ['audio', 'Audio'],
]);

/** Lazy loaders also use their attributes as flags, as in `data-lazy="true"`. */
const isAddress = (value: string | undefined): value is string =>
  value !== undefined && /[./]/.test(value) && !/^\s*(?:data:|about:|[[{])/.test(value);

function lazyValue({ attribs }: Element, pattern: RegExp): string | undefined {
  for (const name in attribs) if (pattern.test(name) && isAddress(attribs[name])) return attribs[name];
  return undefined;
}

function largestIn(sourceSet: string | undefined): string | undefined {
  const candidates = [...(sourceSet ?? '').matchAll(CANDIDATE)].filter(([, url]) => isAddress(url));
  return candidates.sort((a, b) => Number(b[2] ?? 1) - Number(a[2] ?? 1))[0]?.[1];
}

const sourcesIn = (parent: Element): Element[] =>
  parent.children.filter(isElement).filter(({ name }) => name === 'source');

const plainSource = ({ attribs: { src } }: Element): string | undefined =>
  src?.trim() && !/^\s*(?:data|about):/.test(src) ? src : undefined;

/** Counters and trackers are a pixel in size. */
const isPixel = ({ attribs: { width, height } }: Element): boolean => /^[01]$/.test(width ?? height ?? '');

const pictureSource = ({ parent }: Element): Element | undefined =>
  (parent as Element).name === 'picture' ? sourcesIn(parent as Element)[0] : undefined;

const lazySource = (image: Element, source = pictureSource(image)): string | undefined =>
  lazyValue(image, LAZY_SOURCE) ??
  largestIn(lazyValue(image, LAZY_SOURCE_SET) ?? (source && lazyValue(source, LAZY_SOURCE_SET)));

/** The image's `src` or, if that only holds a place, the address that will replace it. */
export const realSource = (image: Element): string | undefined =>
  lazySource(image) ?? plainSource(image) ?? imageSource(image);

export function imageSource(image: Element): string | undefined {
  const source = pictureSource(image);
  const lazy = lazySource(image, source);
  if (lazy !== undefined || isPixel(image)) return lazy;
  return largestIn(image.attribs.srcset) ?? plainSource(image) ?? largestIn(source?.attribs.srcset);
}

const imagesIn = (parent: Element): Element[] =>
  parent.children.filter(isElement).flatMap((child) => (child.name === 'img' ? child : imagesIn(child)));

/** The picture that a button enlarges. Returns undefined if the button has no image, or only an icon. */
export function zoomedImage(button: Element): Element | undefined {
  const zooms = (button.parent as Element).name === 'figure' || ZOOM.test(Object.entries(button.attribs).join());
  return imagesIn(button).find(({ attribs: { width } }) =>
    /^\d+$/.test(width ?? '') ? Number(width) > LARGEST_ICON : zooms,
  );
}

/** A link to stand for a `video`, `audio`, `iframe` or `embed`. Returns undefined for frames that are not players. */
export function mediaLink(element: Element): { href: string; label: string } | undefined {
  const { name, attribs } = element;
  const href = [element, ...sourcesIn(element)]
    .map((each) => lazyValue(each, LAZY_SOURCE) ?? plainSource(each))
    .find((source) => source !== undefined);
  if (href === undefined || isPixel(element)) return undefined;
  const isPlayer =
    LABELS.has(name) ||
    attribs.allowfullscreen !== undefined ||
    /fullscreen|autoplay|encrypted-media/.test(attribs.allow ?? '') ||
    PLAYER.test(`${href} ${attribs.type ?? ''} ${attribs.title ?? ''}`);
  if (!isPlayer) return undefined;
  return { href, label: attribs.title?.trim() || attribs['aria-label']?.trim() || (LABELS.get(name) ?? 'Media') };
}
