// Turns the references in one file of a mirror into what the copy needs: a relative path where the mirror holds the
// target, and the absolute URL where it does not.
import { posix } from 'node:path';
import { cssReferences } from '../../../page/css-urls.js';
import { refreshTarget } from '../../../page/directives.js';
import { readPlaylist } from '../../../page/formats/stream.js';
import { srcsetReferences } from '../../../page/html/assets.js';
import { baseUrl, parseUrl } from '../../../page/resolve.js';
import type { Destination } from './contents.js';

export interface Edit {
  start: number;
  end: number;
  text: string;
}

interface Rewritten {
  href: string;
  /** Absent if the mirror lacks the target. */
  destination?: Destination;
}

export type FindFile = (url: string) => Destination | undefined;

/** A fragment that needs no escaping and is no route. */
const PLAIN_FRAGMENT = /#[\w.:-]*$/;

/** A name holds only letters, digits and `_.-/`, so only its non-ASCII letters are escaped. */
export const relativeHref = (from: string, { name, fragment }: Omit<Destination, 'url'>): string =>
  encodeURI(posix.relative(`/${posix.dirname(from)}`, `/${name}`)) + fragment;

/** Safe in quotes of either kind, in a bare `url()`, and in a `style` element. */
const cssEscaped = (url: string): string =>
  url.replace(/["'()\\<>& ]/g, (mark) => `\\${mark.charCodeAt(0).toString(16)} `);

function edited(text: string, edits: Edit[]): string {
  let result = '';
  let at = 0;
  for (const edit of edits) {
    result += text.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return result + text.slice(at);
}

export class References {
  /** A page repeats its references, often with nothing but the fragment changed. */
  private readonly known = new Map<string, Rewritten>();

  /** `name` is the file's path in the mirror. `charset` is the one that the server sent it in, which its queries use. */
  constructor(
    private readonly find: FindFile,
    private readonly name: string,
    private readonly base: string,
    private readonly charset: string,
    /** Gathers the URLs of the images, styles and the like that the mirror lacks. */
    readonly fromWeb = new Set<string>(),
  ) {}

  /** For a document that has a `base` element with this `href`. */
  under(baseHref: string): References {
    return new References(this.find, this.name, baseUrl(baseHref, this.base, this.charset), this.charset, this.fromWeb);
  }

  isHeld(reference: string): boolean {
    return this.destinationOf(reference) !== undefined;
  }

  destinationOf(reference: string): Destination | undefined {
    return this.lookUp(reference).destination;
  }

  absolute(reference: string): string {
    return parseUrl(reference, this.base, this.charset)?.href ?? reference;
  }

  /** For a link, where an empty reference or a bare fragment means the base. */
  link(reference: string): string {
    const fragment = PLAIN_FRAGMENT.exec(reference)?.[0] ?? '';
    const address = reference.slice(0, reference.length - fragment.length);
    if (/#|\s$/.test(address)) return this.lookUp(reference).href;
    const { href } = this.lookUp(address);
    // The fragment of a redirect wins over the link's own.
    return href.includes('#') ? href : href + fragment;
  }

  /** For an image or the like, where an empty reference or a bare fragment, as in `url(#gradient)`, fetches nothing. */
  source(reference: string): string {
    if (/^\s*(?:#|$)/.test(reference)) return reference;
    const href = this.link(reference);
    if (/^https?:/.test(href)) this.fromWeb.add(href);
    return href;
  }

  srcset(srcset: string): string {
    const edits = srcsetReferences(srcset).map(({ url, start, end }) => ({ start, end, text: this.source(url) }));
    return edited(srcset, edits);
  }

  /** For the value of a `Refresh` header or its `meta` element. */
  refresh(content: string): string {
    const target = refreshTarget(content);
    return target ? `${Number.parseInt(content) || 0}; url=${this.link(target)}` : content;
  }

  css(css: string): string {
    const edits = cssReferences(css).flatMap(({ url, start, end }) => {
      const href = this.source(url);
      return href === url ? [] : { start, end, text: cssEscaped(href) };
    });
    return edited(css, edits);
  }

  /** For an HLS playlist. The variants that a crawl does not take are left out, or a player would switch to one. */
  playlist(playlist: string): string {
    const taken = new Set(readPlaylist(playlist).uris);
    const variant =
      /^#EXT-X-STREAM-INF:.*[\r\n]+([^#\r\n].*)[\r\n]*|^#EXT-X-(?:I-FRAME-STREAM-INF|MEDIA):.*\bURI="([^"]*)".*[\r\n]*/gm;
    return playlist
      .replace(variant, (whole, uri?: string, named?: string) => (taken.has((uri ?? named)!.trim()) ? whole : ''))
      .replace(/^[^#\r\n].*|(?<=[:,]URI=")[^"\r\n]*/gm, (uri) => this.source(uri.trim()));
  }

  private lookUp(reference: string): Rewritten {
    let found = this.known.get(reference);
    if (found) return found;
    const url = parseUrl(reference, this.base, this.charset);
    if (url?.protocol === 'http:' || url?.protocol === 'https:') {
      const { href } = url;
      if (url.username || url.password) url.username = url.password = '';
      const destination = this.find(url.href);
      found = destination ? { href: relativeHref(this.name, destination), destination } : { href };
    } else found = { href: reference };
    this.known.set(reference, found);
    return found;
  }
}
