// A site's pages repeat each other's references, so what they resolve to is cached. Each answer is cached under the part
// of the base URL that it depends on: the origin for `/a`, the directory for `a`, and nothing for an absolute URL. A
// cached answer always equals what `resolveUrl` gives.
import { CacheGauge } from '../base/cache-gauge.js';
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

const NOTHING_TO_ESCAPE = /^[\w!$%&()*+,./;=@~-]*(?:\?[\w!$%&()*+,./:;=?@~-]*)?$/;
const DOT_SEGMENT = /(?:^|\/)(?:\.|%2[eE])/;
const ORIGIN = /^https?:\/\/[^/@]*(?=\/)/;
const ABSOLUTE = /^https?:\/\//;
const SLASH = 0x2f;

/** Whether `URL` would leave a path and query as they are. */
const isPlain = (href: string): boolean =>
  href.length <= MAX_CACHED_LENGTH && NOTHING_TO_ESCAPE.test(href) && !DOT_SEGMENT.test(href);

export class LinkCache {
  private readonly cache = new Map<string, Answers>();
  private readonly gauge = new CacheGauge(CACHE_BYTES);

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
      if (this.gauge.isFull) {
        this.cache.clear();
        this.gauge.startRound();
        forPage = forDirectory = forOrigin = forAll = undefined;
      }
      const first = href === '' ? 0 : href.charCodeAt(0);
      const isInDirectory = first !== SLASH && first > 0x20 && href[0] !== '?' && !href.includes(':');
      const prefix = isInDirectory ? directory : first === SLASH && href[1] !== '/' ? origin : undefined;
      if (prefix !== undefined && this.gauge.restsFor(1) && isPlain(href)) return { url: prefix + href };

      let answers: Answers;
      if (first === SLASH) answers = forOrigin ??= this.answersUnder(encoding + origin);
      else if (isInDirectory) answers = forDirectory ??= this.answersUnder(encoding + directory);
      else if (ABSOLUTE.test(href)) answers = forAll ??= this.answersUnder(encoding);
      else answers = forPage ??= new Map();

      let link = answers.get(href);
      if (link !== undefined) {
        this.gauge.noteHit();
        return link;
      }
      if (href.length > MAX_CACHED_LENGTH) return linkTo(href, base, charset);
      const key = detach(href);
      link = prefix !== undefined && isPlain(key) ? { url: prefix + key } : linkTo(key, base, charset);
      answers.set(key, link);
      if (answers !== forPage) this.gauge.noteMiss(ANSWER_BYTES + key.length + (link?.url.length ?? 0));
      return link;
    };
  }

  private answersUnder(context: string): Answers {
    let answers = this.cache.get(context);
    if (!answers) {
      answers = new Map();
      this.cache.set(detach(context), answers);
      this.gauge.noteMiss(MAP_BYTES + context.length);
    }
    return answers;
  }
}

export function linkTo(href: string, base: string, charset: string): Link | null {
  const url = resolveUrl(href, base, charset);
  return url === undefined ? null : { url };
}
