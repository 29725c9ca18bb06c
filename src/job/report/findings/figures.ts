// The report's counts and top-ten lists. They take the same memory however many records there are.
import { type PageRecord, isSuccess } from '../../../record.js';
import { addCount } from '../../../store/summary.js';

const RANKED = 10;
/** Deeper pages are counted with those at this depth. */
export const DEEPEST = 20;
const TIME_BOUNDS_MS = [10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];

export type Measured = Pick<PageRecord, 'url' | 'status' | 'contentType' | 'durationMs' | 'bytes'>;

/** A response with no type has a charset if its bytes showed it to be a page or text. */
export const isHtmlPage = ({ outcome, status, role, contentType, charset }: PageRecord): boolean =>
  outcome === 'fetched' && isSuccess(status) && !role && (contentType?.includes('html') ?? charset !== undefined);

const isMarkdownPage = ({ outcome, status, role, contentType }: PageRecord): boolean =>
  outcome === 'fetched' && isSuccess(status) && !role && contentType === 'text/markdown';

function rank(list: Measured[], record: PageRecord, by: 'durationMs' | 'bytes'): void {
  if (list.length === RANKED && record[by]! <= list.at(-1)![by]!) return;
  const { url, status, contentType, durationMs, bytes } = record;
  list.push({ url, status, contentType, durationMs, bytes });
  list.sort((a, b) => b[by]! - a[by]!).splice(RANKED);
}

/** How often something happened, and the first URL to which it did. */
class Occurrences {
  count = 0;
  example: string | undefined;

  add(url: string): void {
    this.count++;
    this.example ??= url;
  }
}

export class Figures {
  records = 0;
  /** The site's own HTML and Markdown pages that were read. */
  pages = 0;
  readonly tooLarge = new Occurrences();
  bytes = 0;
  /** When the latest request began, in ISO 8601. */
  lastFetchedAt: string | undefined;
  /** The first seed that answered with a page, after its redirects. */
  home: string | undefined;
  /** By status code, `failed` or `blocked`. */
  readonly statuses: Record<string, number> = {};
  readonly depths: number[] = [];
  /** A histogram. Its last bucket has no upper bound. */
  readonly responseTimes = [...TIME_BOUNDS_MS, undefined].map((underMs) => ({ underMs, count: 0 }));
  readonly slowest: Measured[] = [];
  readonly largest: Measured[] = [];

  add(record: PageRecord): void {
    const { outcome, status, durationMs, fetchedAt, bytes } = record;
    this.records++;
    this.bytes += bytes ?? 0;
    if (fetchedAt > (this.lastFetchedAt ?? '')) this.lastFetchedAt = fetchedAt;
    addCount(this.statuses, outcome === 'fetched' ? String(status) : outcome, 1);
    const depth = Math.min(record.depth, DEEPEST);
    while (this.depths.length <= depth) this.depths.push(0);
    this.depths[depth]!++;
    if (isHtmlPage(record) || isMarkdownPage(record)) this.pages++;
    if (record.error?.code === 'too-large' && !record.role) this.tooLarge.add(record.url);

    // How fast and large other people's pages are is no concern of the site's owner.
    if (outcome !== 'fetched' || record.role === 'check') return;
    this.responseTimes.find(({ underMs = Infinity }) => durationMs < underMs)!.count++;
    rank(this.slowest, record, 'durationMs');
    if (!isSuccess(status)) return;
    if (depth === 0) this.home ??= record.url;
    if (bytes) rank(this.largest, record, 'bytes');
  }
}
