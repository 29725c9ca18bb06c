// Where a page's file goes. A name is valid on Linux, macOS and Windows and cannot leave its folder. Its case and
// accents are normalized, so two names that some disk would take for the same are equal here, and the clash is seen.
import { createHash } from 'node:crypto';
import { BoundedCache } from '../../base/bounded-cache.js';

const MAX_SEGMENT_BYTES = 100;
/** Leaves room for the export's own folder within Windows' 260. */
const MAX_FOLDER_LENGTH = 100;
const DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)/;
const PAGE_EXTENSION = /\.(?:[sx]?html?|md|txt)$/i;

const unescaped = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, (escapes) => Buffer.from(escapes.replaceAll('%', ''), 'hex').toString());

/** One part of a path. */
export function safeSegment(text: string): string {
  const folded = unescaped(text).normalize('NFKC').toLowerCase().toUpperCase().toLowerCase().normalize();
  const letters = folded.replace(/\p{DI}/gu, '').replace(/[^\p{L}\p{N}\p{M}_.-]+/gu, '_');
  const short = Buffer.from(letters.normalize()).toString('utf8', 0, MAX_SEGMENT_BYTES).replace('\ufffd', '');
  const visible = short.replace(/^[.-]|\.$/g, '_') || '_';
  return DEVICE.test(visible) ? `_${visible}` : visible;
}

/** The URL's host and folders, as many of them as fit. */
export function folderSegmentsOf(url: string): string[] {
  const { host, pathname } = new URL(url);
  const names: string[] = [];
  let length = 0;
  for (const segment of [host, ...pathname.split('/').slice(1, -1)]) {
    const name = safeSegment(segment);
    if (names.length > 0 && length + name.length > MAX_FOLDER_LENGTH) break;
    names.push(name);
    length += name.length + 1;
  }
  return names;
}

/** The URL that a route would have as a path: `/docs/#/guide/csv` is as `/docs/guide/csv`. */
function withRouteAsPath(url: string): string {
  const { origin, pathname, search, hash } = new URL(url);
  if (!hash) return url;
  const app = pathname.replace(/\/index\.html?$/i, '/').replace(PAGE_EXTENSION, '') + search.replace('?', '_');
  return `${origin}${app.replace(/\/$/, '')}/${hash.replace(/^#!?\/?/, '').replaceAll('#', '_')}`;
}

/** The names for a page, best first: `host/folder/page.md`, then the same with a hash of its URL, then numbered. */
export function* fileNamesFor(url: string, firstNumber = 2): Generator<string> {
  const address = withRouteAsPath(url);
  const { pathname, search } = new URL(address);
  const page = pathname.split('/').pop()!.replace(PAGE_EXTENSION, '') || 'index';
  // No folder ends in `.md`, so none can take a file's name.
  const folders = folderSegmentsOf(address).map((name) => name.replace(/\.md$/, '_md'));
  const stem = [...folders, safeSegment(page + search)].join('/');
  yield `${stem}.md`;
  const hash = createHash('sha256').update(url).digest('hex').slice(0, 8);
  yield `${stem}-${hash}.md`;
  for (let number = firstNumber; ; number++) yield `${stem}-${hash}-${number}.md`;
}

const URLS_REMEMBERED = 20_000;

/** Names the pages of one export. Many POSTs can share a URL, so its numbers are not tried from 2 each time. */
export class FileNames {
  private readonly nextNumbers = new BoundedCache<number>(URLS_REMEMBERED);

  /** `take` is given one name after another, until it returns true. */
  claim(url: string, take: (name: string) => boolean): void {
    const firstNumber = this.nextNumbers.get(url) ?? 2;
    let tried = 0;
    for (const name of fileNamesFor(url, firstNumber)) {
      tried++;
      if (take(name)) break;
    }
    // The first two names have no number.
    if (tried > 2) this.nextNumbers.set(url, firstNumber + tried - 2);
  }
}
