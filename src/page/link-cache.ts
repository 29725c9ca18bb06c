// A site's pages repeat each other's references, so what they resolve to is cached. Each answer is cached under the part
// of the base URL that it depends on: the origin for `/a`, the directory for `a`, and nothing for an absolute URL. A
// cached answer always equals what `resolveUrl` gives.
import { CacheSize } from '../cache-size.js';
import { detach } from './detach.js';
import type { Link } from './reading.js';
import { hasUtf8Queries, resolveUrl } from './resolve.js';

/** By reference without its fragment; null for one that is not http(s). */
type Answers = Map<string, Link | null>;

const CACHE_BYTES = 10_000_000;
/** What V8 takes besides the characters: for a link with its two strings, and for an empty map. */
const ANSWER_BYTES = 160;
const MAP_BYTES = 250;
const MAX_CACHED_LENGTH = 2000;

/** A path and query that `URL` would leave as they are: nothing to escape, and no segment that starts with a dot. */
const PLAIN_PATH = /^(?![^?]*(?:^|\/)(?:\.|%2e))[\w!$%&()*+,./;=@~-]*(?:\?[\w!$%&()*+,./:;=?@~-]*)?$/i;
const ORIGIN = /^https?:\/\/[^/@]*(?=\/)/;
const ABSOLUTE = /^https?:\/\//;
const SLASH = 0x2f;

export class LinkCache {
  private readonly cache = new Map<string, Answers>();
  private readonly size = new CacheSize(CACHE_BYTES);

  /** Returns a function that resolves one page's references, which must have no fragment. */
  lookUpFor(base: string, charset: string): (href: string) => Link | null {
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
      if (this.size.isFull) {
        this.cache.clear();
        this.size.startRound();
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
      if (link !== undefined) {
        this.size.noteHit();
        return link;
      }
      if (href.length > MAX_CACHED_LENGTH) return linkTo(href, base, charset);
      const key = detach(href);
      const prefix = answers === forDirectory ? directory : first === SLASH && href[1] !== '/' ? origin : undefined;
      link = prefix !== undefined && PLAIN_PATH.test(key) ? { url: prefix + key } : linkTo(key, base, charset);
      answers.set(key, link);
      if (answers !== forPage) this.size.noteMiss(ANSWER_BYTES + key.length + (link?.url.length ?? 0));
      return link;
    };
  }

  private answersUnder(context: string): Answers {
    let answers = this.cache.get(context);
    if (!answers) {
      answers = new Map();
      this.cache.set(detach(context), answers);
      this.size.noteMiss(MAP_BYTES + context.length);
    }
    return answers;
  }
}

export function linkTo(href: string, base: string, charset: string): Link | null {
  const url = resolveUrl(href, base, charset);
  return url === undefined ? null : { url };
}
