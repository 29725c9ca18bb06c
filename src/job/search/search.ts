// Searches what a job kept, with the crawl's own finder and no request.
import { DraglineError, usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { parseArguments, parseValue } from '../../options/parse.js';
import { flag, oneOf, texts } from '../../options/values.js';
import { Finder, type FoundMatches } from '../../page/find.js';
import { tidyText } from '../../page/html/visible-text.js';
import type { FindSettings } from '../../page/reading.js';
import type { PageRecord } from '../../record.js';
import type { OpenedJob } from '../opened-job.js';

/** The bodies of a run of pages come to about this much. */
const RUN_BYTES = 1_000_000;
/** Runs overlap, so that another thread can read some pages while this one inflates others. */
const RUNS_AT_ONCE = 8;

export interface SearchedPage extends FoundMatches {
  url: string;
  /** Of all the patterns together. */
  count: number;
}

/** A page that matches. */
export interface SearchHit {
  url: string;
  /** Of all the patterns together. */
  count: number;
  snippets: string[];
  /** A regular expression ran out of time on this page, so `count` is a lower bound. */
  matchesCut?: true;
}

export interface SearchOptions {
  /** The patterns are regular expressions, in RE2's syntax. */
  regex?: boolean;
  /** Match upper and lower case alike. */
  ignoreCase?: boolean;
  /** Match whole words only. */
  word?: boolean;
  /** Search what a reader sees, or the page's source, which needs `warc`. Default: `'text'`. */
  in?: 'text' | 'source';
}

/** One of the things that a job can keep of its pages. */
interface Source {
  /** Returns undefined for a record that has no text. */
  find(record: PageRecord): Promise<FoundMatches | undefined> | FoundMatches | undefined;
  /** Warnings about pages that it cannot see. */
  gaps?: string[];
  caveats?: string[];
  close?(): Promise<void>;
}

async function archiveSource(job: OpenedJob, find: FindSettings): Promise<Source> {
  const pages = await (
    await import('../archive/archived-pages.js')
  ).ArchivedPages.open(job, { find, skipsLinks: true });
  return {
    async find(record) {
      const { matches, snippets = [], matchesCut = false } = (await pages.read(record)) ?? {};
      return matches && { matches, snippets, cut: matchesCut };
    },
    gaps: pages.held.warnings,
    caveats: find.in === 'text' ? pages.caveats : [],
    close: () => pages.close(),
  };
}

async function markdownSource({ patterns, regex, ignoreCase }: FindSettings, finder: Finder): Promise<Source> {
  const { sieveFor, textOfMarkdown } = await import('../markdown-text.js');
  const sieve = regex ? undefined : sieveFor(patterns, ignoreCase);
  return {
    find({ markdown, title = '', contentType = 'text/html' }) {
      if (markdown === undefined) return undefined;
      if (!title && !contentType.includes('html')) return finder.find(tidyText(markdown));
      const mayMatch = !sieve || sieve.test(title) || sieve.test(markdown);
      return finder.find(mayMatch ? `${title} ${textOfMarkdown(markdown)}`.trim() : '');
    },
  };
}

function sourceFor(job: OpenedJob, find: FindSettings, finder: Finder): Promise<Source> | Source {
  const { label, settings } = job;
  if (find.in === 'text' && settings.text)
    return { find: ({ text }) => (text === undefined ? undefined : finder.find(text)) };
  const onlyMarkdownIsRendered = find.in === 'text' && settings.render && settings.markdown;
  if (settings.warc && !onlyMarkdownIsRendered) return archiveSource(job, find);
  if (find.in === 'source')
    throw usageError(`${label} did not keep its pages' source. Crawl again with --fresh and --warc.`);
  if (settings.markdown) return markdownSource(find, finder);
  throw usageError(`${label} kept no text to search. Crawl again with --fresh and --text, --warc or --markdown.`);
}

function* inRuns(batch: readonly { json: string }[]): Generator<PageRecord[]> {
  let run: PageRecord[] = [];
  let bytes = 0;
  for (const { json } of batch) {
    const record = JSON.parse(json) as PageRecord;
    run.push(record);
    bytes += record.bytes ?? 0;
    if (bytes < RUN_BYTES) continue;
    yield run;
    run = [];
    bytes = 0;
  }
  yield run;
}

export class Search {
  readonly finder: Finder;
  /** Warnings about pages that other workers hold. */
  gaps: string[] = [];
  /** Notes on how the searched text differs from what the crawl read. */
  caveats: string[] = [];
  /** Pages whose archive is missing or damaged, and why the first could not be read. The search goes on past them. */
  unreadable: { pages: number; cause: string } | undefined;

  /** A bad pattern is a usage error. */
  constructor(
    private readonly job: OpenedJob,
    private readonly find: FindSettings,
  ) {
    this.finder = new Finder(find);
  }

  /** Every page that has text, whether or not it matches, in the order of the records. */
  async *pages(): AsyncGenerator<SearchedPage[]> {
    const { job } = this;
    const source = await sourceFor(job, this.find, this.finder);
    this.gaps = source.gaps ?? [];
    this.caveats = source.caveats ?? [];
    const underWay: Promise<SearchedPage[]>[] = [];
    try {
      for await (const batch of job.store.records()) {
        for (const records of inRuns(batch)) {
          const run = this.searchRun(source, records);
          // Its failure is heard in its turn, unless the search has ended by then.
          run.catch(() => {});
          underWay.push(run);
          if (underWay.length === RUNS_AT_ONCE) yield await underWay.shift()!;
        }
      }
      for (const run of underWay) yield await run;
    } finally {
      await Promise.allSettled(underWay);
      await source.close?.();
    }
  }

  hitOf({ url, count, snippets, cut }: SearchedPage): SearchHit {
    return { url, count, snippets, ...(cut && { matchesCut: true }) };
  }

  private async searchRun(source: Source, records: PageRecord[]): Promise<SearchedPage[]> {
    const results = await Promise.all(
      records.map(async (record) => {
        try {
          return await source.find(record);
        } catch (error) {
          return this.noteUnreadable(error);
        }
      }),
    );
    return results.flatMap((found, n) => {
      if (!found) return [];
      const count = Object.values(found.matches).reduce((sum, each) => sum + each, 0);
      return { url: records[n]!.url, count, ...found };
    });
  }

  private readonly noteUnreadable = (error: unknown): undefined => {
    if (!(error instanceof DraglineError)) throw error;
    this.unreadable ??= { pages: 0, cause: error.message };
    this.unreadable.pages++;
  };
}

const PARSERS = { regex: flag, ignoreCase: flag, word: flag, in: oneOf('text', 'source') };

/** The library's `job.search`. It ends with an error if it could not see every page, so that silence means no match. */
export async function* searchHits(
  job: OpenedJob,
  pattern: unknown,
  options: SearchOptions = {},
): AsyncGenerator<SearchHit> {
  const patterns = parseValue(texts, pattern, 'search');
  const given = parseArguments<SearchOptions>('search', options, PARSERS);
  const search = new Search(job, { patterns, regex: false, ignoreCase: false, word: false, in: 'text', ...given });
  for await (const pages of search.pages()) for (const page of pages) if (page.count > 0) yield search.hitOf(page);
  const { unreadable, gaps } = search;
  if (unreadable)
    throw new DraglineError(
      'damaged',
      `${counted(unreadable.pages, 'page')} could not be searched. ${unreadable.cause}`,
    );
  if (gaps.length > 0) throw new DraglineError('unavailable', gaps.join(' '));
}
