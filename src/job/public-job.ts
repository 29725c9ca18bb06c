// What programs are promised of a job, for good. Whatever only the command or the dashboard needs stays off it.
import type { Priority } from '../policy/candidate.js';
import type { PageRecord } from '../record.js';
import type { QueueInfo } from '../store/queue.js';
import type { Block } from '../store/store.js';
import type { DiffOptions, PageDiff } from './changes/diff.js';
import type { ExportOptions } from './export/export.js';
import type { Gap, JobSummary } from './gaps/gaps.js';
import type { AsideFamily } from './queues/aside.js';
import type { PageField, PageWith } from './pages.js';
import type {
  Addition,
  FrontierEntry,
  ListOptions,
  RemoveOptions,
  Retried,
  RetryOptions,
  UnblockOptions,
} from './queues/frontier.js';
import type { Explanation } from './queues/why.js';
import type { SiteReport } from './report/forms/json.js';
import type { ReportOptions } from './report/options.js';
import type { Row } from './rows.js';
import type { RankOptions, RankedChunk } from './search/rank/rank.js';
import type { SearchHit, SearchOptions } from './search/search.js';

/** A streamed answer. Once reading has begun, `warnings` tell of the job's gaps that bear on it. */
export type Answers<Item> = AsyncIterable<Item> & { readonly warnings: string[] };

/** A job, at rest or being crawled. An edit reaches a running crawl within a second. */
export interface Job<Data = unknown> {
  /** The job's counts and state, as they stand. */
  summary(): Promise<JobSummary>;
  /** What the job lacks although it was probably wanted. Empty if nothing is. */
  gaps(): Promise<Gap[]>;
  /** Each URL's latest record, streamed. */
  records(): Answers<PageRecord<Data>>;
  /** The pages with their Markdown or text, each content once unless `all` is set. The last `warnings` come at the end. */
  pages<Field extends PageField>(field: Field, options?: { all?: boolean }): Answers<PageWith<Field, Data>>;
  /** A row for each `data` that is an object, and for each element of one that is an array, streamed. */
  rows(): Answers<Row<Data>>;
  /** Writes a file or a folder, which appears only when it is whole. `warnings` say what was left out or changed. */
  export(options: ExportOptions): Promise<{ warnings: string[] }>;
  /** With `rank`: the best pages for a question in plain words, each as its best chunk. The first use builds an index. */
  search(question: string, options: RankOptions & { rank: true }): Answers<RankedChunk>;
  /** The pages that match, from what `text`, `warc` or `markdown` kept. Ends with an error if some could not be read. */
  search(pattern: string | readonly string[], options?: SearchOptions): Answers<SearchHit>;
  /** The findings about the site, as `report --json` prints them. */
  report(options?: ReportOptions): Promise<SiteReport>;
  /** The pages that a recrawl found new, changed or gone, with the words that came and went. */
  diff(options?: DiffOptions): Answers<PageDiff>;
  /** What became of one URL, fetched or not. */
  why(url: string | URL): Promise<Explanation>;
  /** Puts problem pages back in their queues: all, or those that `match`. With `all`, any URL that matches. */
  retry(options?: RetryOptions): Promise<Retried>;
  readonly frontier: {
    /** Every host's queue, by name. */
    queues(): AsyncIterable<QueueInfo>;
    /** Pending URLs by queue, then in the order they will be served. With `aside`, those that are set aside. */
    list(options?: ListOptions): AsyncIterable<FrontierEntry>;
    /** What the URLs that are set aside look like, the largest family first. It reads them all. */
    families(): Promise<AsideFamily[]>;
    /** Queues the URLs that are set aside and match an RE2 pattern. */
    addAside(options: { match: string }): Promise<{ queued: number }>;
    /** Deletes pending URLs. They stay seen, so links do not bring them back. */
    remove(options: RemoveOptions): Promise<{ deleted: number }>;
    /** The patterns that `remove` has blocked. */
    blocks(): Promise<Block[]>;
    /** Lifts a block, and queues the URLs that it kept out. */
    unblock(options: UnblockOptions): Promise<{ queued: number }>;
    /** Adds URLs as seeds, though their hosts get no secrets. */
    add(urls: string | URL | readonly (string | URL)[], options?: { priority?: Priority }): Promise<Addition[]>;
  };
  close(): Promise<void>;
}
