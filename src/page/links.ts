// Turns a page's references (`../a.html#top`) into its links: absolute, in the page's order, and each URL at most once as
// a link and once as an asset.
import { hasAssetExtension } from '../policy/asset-extension.js';
import { routeIn } from '../policy/identity.js';
import { detach, shorten } from './detach.js';
import {
  type Link,
  type LinkPlace,
  type MalformedLink,
  type ReadSettings,
  type Reading,
  markTruncated,
} from './reading.js';
import { MAX_BASE_CHARACTERS, baseUrl, parseUrl, resolveUrl, resolverFor } from './resolve.js';
import { isButton, unsafeLink } from './unsafe-links.js';

export interface Reference {
  /** Decoded but not resolved. */
  href: string;
  asset: boolean;
  /** As in a `Link`. */
  frame?: true;
  text: string | undefined;
  /** The `base` of the inline frame that holds it. */
  base?: string | undefined;
  /** A click on it makes a script send another method than GET, or ask for confirmation. Set only with `unsafeLinks`. */
  click?: 'posts' | 'confirms' | undefined;
  /** Set only with `linkLines`. */
  line?: number;
  /** As in a `Link`. */
  fingerprint?: Link['fingerprint'];
}

export const assetReference = (href: string): Reference => ({ href, asset: true, text: undefined });

export type LinkSettings = Pick<ReadSettings, 'linkDetails' | 'linkLines' | 'unsafeLinks' | 'routes'>;

/** A page's links are all in memory until they are committed. */
const MAX_LINKS = 1_000_000;
const MAX_WRITTEN_LENGTH = 500;
const MAX_MALFORMED = 1000;
const MAX_MALFORMED_LENGTH = 2000;
const ON_A_DISK = /^\s*(?:file:|[a-z]:(?:[/\\]|%5c))/i;
const OTHER_SCHEME = /^[\0- ]*(?!https?:)[a-z][a-z\d+.-]*:/i;

/** A space before the `#` is part of the URL, but would be trimmed from the end of one. */
function withoutFragment(href: string): string {
  const hash = href.indexOf('#');
  if (hash <= 0) return hash < 0 ? href : '';
  return href.slice(0, href.charCodeAt(hash - 1) <= 0x20 ? hash + 1 : hash);
}

function fragmentOf(href: string): string | undefined {
  const hash = href.indexOf('#');
  if (hash < 0) return undefined;
  const fragment = href.slice(hash + 1);
  return /^[\w.:-]*$/.test(fragment) ? detach(fragment) : parseUrl(`#${fragment}`, 'http://host/')?.hash.slice(1);
}

/** The route that a reference ends in, with its `#`, or ''. */
export function routeOf(href: string): string {
  const fragment = fragmentOf(href);
  return fragment === undefined ? '' : routeIn(`#${fragment}`);
}

export class LinkResolver {
  constructor(private readonly settings: LinkSettings) {}

  /** Sets the reading's `links`, and its `malformed` links where details are wanted. */
  addTo(reading: Reading, references: Reference[], base: string, charset: string): void {
    const { linkDetails, unsafeLinks = false, routes = false } = this.settings;
    const resolve = resolverFor(base, charset);
    const list = new LinkList(this.settings);
    /** If only URLs are wanted, a run of links to the anchors of one page is resolved once. */
    const skipsRepeats = !linkDetails && !unsafeLinks && !routes;
    let previous: string | undefined;
    let baseCharacters = 0;

    for (const reference of references) {
      const href = withoutFragment(reference.href);
      const isUsual = !reference.asset && reference.base === undefined;
      if (skipsRepeats && isUsual && href === previous) continue;
      previous = isUsual ? href : undefined;
      baseCharacters += base.length + (reference.base?.length ?? 0);
      if (baseCharacters > MAX_BASE_CHARACTERS || list.length === MAX_LINKS) {
        markTruncated(reading, 'links');
        break;
      }
      // An empty source, or a bare fragment as in `url(#gradient)`, asks for nothing.
      if (reference.asset && /^\s*#?$/.test(href)) continue;
      const url =
        reference.base === undefined
          ? resolve(href)
          : resolveUrl(href, baseUrl(reference.base, base, charset), charset);
      if (url !== undefined) list.add(url, reference, href);
      else if (this.settings.linkLines && ON_A_DISK.test(href)) list.addMalformed(reference);
      else if (linkDetails && !OTHER_SCHEME.test(href) && !parseUrl(href, 'http://host/')) list.addMalformed(reference);
    }
    list.addTo(reading);
  }
}

type Draft = { -readonly [Field in keyof Link]: Field extends 'places' ? LinkPlace[] : Link[Field] };

function placeOf(url: string, { line, text, href: whole }: Reference, href: string): LinkPlace {
  const written = href.trim() === url ? undefined : shorten(href.trim(), MAX_WRITTEN_LENGTH);
  return { line, written, fragment: fragmentOf(whole) || undefined, text };
}

/** The links of one page, as they are gathered. */
class LinkList {
  private readonly links: Draft[] = [];
  private readonly byUrl = new Map<string, Draft>();
  private assetsByUrl: Map<string, Draft> | undefined;
  /** For each link, its fragments with the first reference to each that has a text, or else the last. */
  private fragments: Map<Draft, Map<string, Reference>> | undefined;
  /** The URLs of links that ask for confirmation, or say "Delete". Another link to one, such as its icon, does the same. */
  private actions: Set<string> | undefined;
  private malformed: Map<string, MalformedLink> | undefined;

  constructor(private readonly settings: LinkSettings) {}

  get length(): number {
    return this.links.length;
  }

  add(resolved: string, reference: Reference, href: string): void {
    const { linkDetails, routes, unsafeLinks } = this.settings;
    const route = routes && !reference.asset ? routeOf(reference.href) : '';
    const url = resolved + route;
    const known = reference.asset ? (this.assetsByUrl ??= new Map<string, Draft>()) : this.byUrl;
    let link = known.get(url);
    if (!link) {
      link = this.newLink(url, reference, href);
      known.set(url, link);
      this.links.push(link);
    } else if (link.unsafe && !unsafeLink(url, reference)) delete link.unsafe;
    if (reference.frame) link.frame = true;
    if (unsafeLinks && !reference.asset) {
      const { click, text } = reference;
      if (click ? click === 'confirms' : isButton(url, text)) (this.actions ??= new Set()).add(url);
    }

    if (!linkDetails) return;
    if (this.settings.linkLines) (link.places ??= []).push(placeOf(url, reference, href));
    if (reference.text && !link.text) link.text = reference.text;
    if (!reference.asset && !route) this.addFragment(link, reference);
  }

  addMalformed({ href, text, line }: Reference): void {
    this.malformed ??= new Map();
    const written = shorten(href.trim(), MAX_MALFORMED_LENGTH);
    const key = `${line} ${written}`;
    if (this.malformed.size === MAX_MALFORMED || this.malformed.has(key)) return;
    this.malformed.set(key, { written, ...(text && { text }), ...(line && { line }) });
  }

  addTo(reading: Reading): void {
    for (const [link, byFragment] of this.fragments ?? []) {
      link.fragments = [...byFragment.keys()];
      const references = [...byFragment.values()];
      const texts = references.map(({ text = '' }) => text);
      if (texts.some((text) => text !== (link.text ?? ''))) link.fragmentTexts = texts;
      const spellings = references.map(({ href }) => href.slice(0, href.indexOf('#')).trimStart());
      if (spellings.some((spelling) => spelling !== (link.written ?? link.url)))
        link.fragmentSpellings = spellings.map((spelling) => shorten(spelling, MAX_WRITTEN_LENGTH));
    }
    if (this.settings.unsafeLinks) this.spreadUnsafe();
    reading.links = this.links;
    if (this.malformed) reading.malformed = [...this.malformed.values()];
  }

  /** A prefetch of an unsafe link would follow it. */
  private spreadUnsafe(): void {
    for (const url of this.actions ?? []) this.byUrl.get(url)!.unsafe ??= 'aside';
    for (const [url, asset] of this.assetsByUrl ?? []) {
      const unsafe = this.byUrl.get(url)?.unsafe;
      if (unsafe && !hasAssetExtension(url)) asset.unsafe = unsafe;
    }
  }

  private newLink(url: string, reference: Reference, href: string): Draft {
    const link: Draft = reference.fingerprint ? { url, fingerprint: reference.fingerprint } : { url };
    if (reference.asset) link.asset = true;
    const unsafe = this.settings.unsafeLinks && unsafeLink(url, reference);
    if (unsafe) link.unsafe = unsafe;
    if (this.settings.linkDetails && href.trim() !== url) link.written = shorten(href.trim(), MAX_WRITTEN_LENGTH);
    return link;
  }

  private addFragment(link: Draft, reference: Reference): void {
    const fragment = fragmentOf(reference.href);
    if (!fragment) return;
    this.fragments ??= new Map();
    const byFragment = this.fragments.get(link) ?? new Map<string, Reference>();
    if (!byFragment.get(fragment)?.text) byFragment.set(fragment, reference);
    this.fragments.set(link, byFragment);
  }
}
