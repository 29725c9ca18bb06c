// Whether a page brought anything that its host had not shown. All hosts share one bounded memory of hashes.
//
// What a page adds to that memory is committed with its record, so a page that a kill left pending is new again. To forget
// is safe: a page then seems new, and more is fetched.
import { RecentSet } from '../../base/recent-set.js';
import { resolveUrl } from '../../page/resolve.js';
import { type Remember, hashOfText, unseenIn } from '../../page/unseen.js';
import type { Candidate } from '../../policy/candidate.js';
import { type Novelty, noveltyOf } from '../../policy/endless.js';
import { formOf } from '../../policy/family.js';
import { type PageNotes, type PageRecord, isProblem, isSuccess } from '../../record.js';
import type { QueuedUrl } from '../../store/lease.js';
import type { Store } from '../../store/store.js';
import type { Content } from './content.js';
import { isStoredAsSure } from './links/link-judge.js';

/** 16 MB, which holds the runs of some ten million words. */
const MAX_SLOTS = 1 << 22;
/** A larger page is no filter's result or empty month, and would hold up the main thread. */
const MAX_READ_BYTES = 2_000_000;

/** What one answer showed. */
export interface Showing {
  /** Absent if nothing depends on it, so that nobody looked. The page's links are then sure. */
  novelty: Novelty | undefined;
  /** Of a page that is not new: the links whose own text is. */
  labelled?: string[] | undefined;
  /** Of such a page: the links that say `rel=nofollow`. */
  discouraged?: Set<string> | undefined;
  /** The hashes that it added to the memory. */
  hashes: number[];
}

/** Murmur3's finaliser. */
function mix(hash: number): number {
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** A sure page with no query or number in its URL is read for this only if one of its links could be doubted. */
function mayMatter(url: QueuedUrl, links: readonly Candidate[]): boolean {
  if (url.doubt || formOf(url.id) === 'generated') return true;
  for (const link of links)
    if (link.role === 'page' && !isStoredAsSure(link) && link.queue === url.queue && formOf(link.id) !== 'plain')
      return true;
  return false;
}

/** A recrawl that gets a 304 has no body to read, so the notes say what the page showed. */
export const withShowing = (notes: PageNotes, { novelty, labelled, hashes }: Showing): PageNotes =>
  novelty === undefined ? notes : { ...notes, showed: { novelty, labelled, hashes } };

export class NoveltyMeter {
  private readonly memory = new RecentSet(MAX_SLOTS);

  static async open(store: Pick<Store, 'shown'>): Promise<NoveltyMeter> {
    const meter = new NoveltyMeter();
    for await (const hashes of store.shown()) for (const hash of hashes) meter.memory.add(hash);
    return meter;
  }

  measure(url: QueuedUrl, record: PageRecord, content: Content, links: readonly Candidate[]): Showing {
    const hashes: number[] = [];
    const host = hashOfText(url.queue);
    const keep: Remember = (hash) => this.memory.add(hash) && hashes.push(hash) > 0;
    const recalled: Showing | undefined = content.notes?.showed;
    for (const hash of recalled?.hashes ?? []) keep(hash);
    const { novelty, labelled, discouraged } =
      recalled ?? this.look(url, record, content, links, (hash) => keep(mix(hash ^ host)));
    // A page that is fetched again would be compared with itself.
    return { novelty: url.replaces ? undefined : novelty, labelled, discouraged, hashes };
  }

  private look(
    url: QueuedUrl,
    record: PageRecord,
    { page, leads, failure, redirect }: Content,
    links: readonly Candidate[],
    remember: Remember,
  ): Omit<Showing, 'hashes'> {
    // An outage must not spend a host's allowance.
    if (isProblem(record) && !leads) return { novelty: undefined };
    // A shell that could not be rendered still leads on, as each empty month of a calendar may.
    if (failure || redirect || !(leads || isSuccess(record.status))) return { novelty: 'none' };
    // Every route of an application is sent as the same bytes.
    const isAsSent = !page || page.source.body === page.body;
    if (isAsSent && record.digest !== undefined && !remember(hashOfText(record.digest))) return { novelty: 'copy' };
    if (page?.reading.kind !== 'html') return { novelty: leads?.links.length ? undefined : 'little' };
    if (!mayMatter(url, links)) return { novelty: undefined };
    const { body } = page.source;
    if (body.length > MAX_READ_BYTES) return { novelty: 'new' };
    const unseen = unseenIn(body, url.url, remember);
    const novelty = noveltyOf(unseen);
    if (novelty === 'new') return { novelty };
    const { base = url.url, charset = 'utf-8' } = page.reading;
    const resolved = (hrefs: string[]): string[] => hrefs.flatMap((href) => resolveUrl(href, base, charset) ?? []);
    return { novelty, labelled: resolved(unseen.labelled), discouraged: new Set(resolved(unseen.discouraged)) };
  }
}
