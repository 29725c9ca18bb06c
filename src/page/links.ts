// Turns a page's references (`../a.html#top`) into links with absolute URLs. A site's pages repeat each other's
// references, so the answers are cached. Each is cached under the part of the base URL that it depends on: the origin for
// `/a`, the directory for `a`, and nothing for an absolute URL. A cached answer always equals what `resolveUrl` gives.
import { detach } from './detach.js';
import type { Link } from './reading.js';
import { MAX_BASE_CHARACTERS, baseUrl, hasUtf8Queries, parseUrl, resolveUrl } from './resolve.js';

export interface Reference {
  /** Decoded but not resolved. */
  href: string;
  asset: boolean;
  text: string | undefined;
  /** The `base` of the inline frame that holds it. */
  base?: string | undefined;
}

export const assetReference = (href: string): Reference => ({ href, asset: true, text: undefined });

/** By reference without its fragment; null for one that is not http(s). */
type Answers = Map<string, Link | null>;

const CACHE_BYTES = 12_000_000;
/** What V8 takes besides the characters: for a link with its two strings, and for an empty map. */
const ANSWER_BYTES = 160;
const MAP_BYTES = 250;
const MAX_CACHED_LENGTH = 2000;

/** A path and query that `URL` would leave as they are: nothing to escape, and no segment that starts with a dot. */
const PLAIN_PATH = /^(?![^?]*(?:^|\/)(?:\.|%2e))[\w!$%&()*+,./;=@~-]*(?:\?[\w!$%&()*+,./:;=?@~-]*)?$/i;
const ORIGIN = /^https?:\/\/[^/@]*(?=\/)/;
const ABSOLUTE = /^https?:\/\//;
const SLASH = 0x2f;

/** A space before the `#` is part of the URL, but would be trimmed from the end of one. */
function withoutFragment(href: string): string {
  const hash = href.indexOf('#');
  if (hash <= 0) return hash < 0 ? href : '';
  return href.slice(0, href.charCodeAt(hash - 1) <= 0x20 ? hash + 1 : hash);
}

export class LinkResolver {
  private readonly cache = new Map<string, Answers>();
  private cacheBytes = 0;

  /** In the page's order, each URL at most once as a link and once as an asset. */
  resolve(references: Reference[], base: string, charset: string, details: boolean): Link[] {
    const lookUp = this.lookUpFor(base, charset);
    const links: Link[] = [];
    const linkIndexes = new Map<string, number>();
    let assetUrls: Set<string> | undefined;
    let fragments: Map<number, Set<string>> | undefined;
    let previous: string | undefined;
    let baseCharacters = 0;

    for (const reference of references) {
      const href = withoutFragment(reference.href);
      const usual = !reference.asset && reference.base === undefined;
      if (usual && href === previous && !details) continue;
      previous = usual ? href : undefined;
      baseCharacters += base.length + (reference.base?.length ?? 0);
      if (baseCharacters > MAX_BASE_CHARACTERS) break;
      const link =
        reference.base === undefined ? lookUp(href) : linkTo(href, baseUrl(reference.base, base, charset), charset);
      if (!link) continue;

      if (reference.asset) {
        // An empty source, or a bare fragment as in `url(#gradient)`, asks for nothing.
        if (/^\s*#?$/.test(href) || assetUrls?.has(link.url)) continue;
        assetUrls ??= new Set();
        assetUrls.add(link.url);
        links.push({ url: link.url, asset: true });
        continue;
      }

      let index = linkIndexes.get(link.url);
      if (index === undefined) {
        index = links.length;
        links.push(link);
        linkIndexes.set(link.url, index);
      }
      if (!details) continue;
      if (reference.text && !links[index]!.text) links[index] = { url: link.url, text: reference.text };
      const fragment = fragmentOf(reference.href);
      if (!fragment) continue;
      fragments ??= new Map();
      fragments.set(index, (fragments.get(index) ?? new Set<string>()).add(fragment));
    }
    for (const [index, set] of fragments ?? []) links[index] = { ...links[index]!, fragments: [...set] };
    return links;
  }

  private lookUpFor(base: string, charset: string): (href: string) => Link | null {
    const origin = ORIGIN.exec(base)?.[0];
    if (origin === undefined) return (href) => linkTo(href, base, charset);
    const pathEnd = base.search(/[?#]|$/);
    const directory = base.slice(0, base.lastIndexOf('/', pathEnd - 1) + 1);
    const encoding = hasUtf8Queries(charset) ? '' : charset;
    let forPage: Answers | undefined;
    let forDirectory: Answers | undefined;
    let forOrigin: Answers | undefined;
    let forAll: Answers | undefined;

    return (href) => {
      if (this.cacheBytes > CACHE_BYTES) {
        this.cache.clear();
        this.cacheBytes = 0;
        forPage = forDirectory = forOrigin = forAll = undefined;
      }
      const first = href === '' ? 0 : href.charCodeAt(0);
      let answers: Answers;
      if (first === SLASH) answers = forOrigin ??= this.answersUnder(encoding + origin);
      else if (first > 0x20 && href[0] !== '?' && !href.includes(':')) {
        answers = forDirectory ??= this.answersUnder(encoding + directory);
      } else if (ABSOLUTE.test(href)) answers = forAll ??= this.answersUnder(encoding);
      else answers = forPage ??= new Map();

      let link = answers.get(href);
      if (link !== undefined) return link;
      if (href.length > MAX_CACHED_LENGTH) return linkTo(href, base, charset);
      const key = detach(href);
      const prefix = answers === forDirectory ? directory : first === SLASH && href[1] !== '/' ? origin : undefined;
      link = prefix !== undefined && PLAIN_PATH.test(key) ? { url: prefix + key } : linkTo(key, base, charset);
      answers.set(key, link);
      if (answers !== forPage) this.cacheBytes += ANSWER_BYTES + key.length + (link?.url.length ?? 0);
      return link;
    };
  }

  private answersUnder(context: string): Answers {
    let answers = this.cache.get(context);
    if (!answers) {
      answers = new Map();
      this.cache.set(detach(context), answers);
      this.cacheBytes += MAP_BYTES + context.length;
    }
    return answers;
  }
}

function linkTo(href: string, base: string, charset: string): Link | null {
  const url = resolveUrl(href, base, charset);
  return url === undefined ? null : { url };
}

function fragmentOf(href: string): string | undefined {
  const hash = href.indexOf('#');
  if (hash < 0) return undefined;
  const fragment = href.slice(hash + 1);
  return /^[\w.:-]*$/.test(fragment) ? detach(fragment) : parseUrl(`#${fragment}`, 'http://host/')?.hash.slice(1);
}
