// Searches what a job kept, with the crawl's own finder and no request.
import { DraglineError, usageError } from '../../base/errors.js';
import { counted } from '../../base/units.js';
import { parseArguments, parseValue } from '../../options/parse.js';
import { flag, oneOf, texts } from '../../options/values.js';
import { Finder, type FoundMatches } from '../../page/find.js';
import type { FindSettings } from '../../page/reading.js';
import type { PageRecord } from '../../record.js';
import type { OpenedJob } from '../opened-job.js';
import { isMarkdownFile, isPlainText, sieveFor } from '../markdown-text.js';
import { Pages } from '../pages.js';
import type { RankedChunk } from './rank/rank.js';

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
  /** `['matches']` if a regular expression ran out of time on this page, so that `count` is a lower bound. */
  truncated?: string[];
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

export class Search {
  readonly finder: Finder;
  /** Warnings about pages that other workers hold. */
  lacking: string[] = [];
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
    const { job, find } = this;
    if (find.in === 'source' && !job.settings.warc)
      throw usageError(`${job.label} did not keep its pages' source. Crawl again with --fresh and --warc.`);
    const pages = new Pages(
      job,
      'text',
      { find, text: false, skipsLinks: true },
      find.in === 'source' ? 'archive' : undefined,
    );
    const sieve = find.regex ? undefined : sieveFor(find.patterns, find.ignoreCase);
    try {
      yield* pages.map(async (record) => {
        const found = await this.findIn(record, pages, sieve).catch(this.noteUnreadable);
        if (!found) return undefined;
        return { url: record.url, count: Object.values(found.matches).reduce((sum, each) => sum + each, 0), ...found };
      });
    } finally {
      this.lacking = pages.lacking;
      this.caveats = find.in === 'text' ? pages.caveats : [];
    }
  }

  hitOf({ url, count, snippets, cut }: SearchedPage): SearchHit {
    return { url, count, snippets, ...(cut && { truncated: ['matches'] }) };
  }

  /** An archived page is searched by the thread that reads it, and Markdown loses its marks only if it may match. */
  private async findIn(record: PageRecord, pages: Pages<'text'>, sieve?: RegExp): Promise<FoundMatches | undefined> {
    const source = pages.sourceFor(record);
    if (source === 'archive') {
      const { matches, snippets = [], truncated = [] } = (await pages.readArchived(record)) ?? {};
      return matches && { matches, snippets, cut: truncated.includes('matches') };
    }
    const { markdown, title = '' } = record;
    const isOurs = !isPlainText(record) && !isMarkdownFile(record);
    const canSieve = sieve && source === 'markdown' && markdown !== undefined && isOurs;
    if (canSieve && !sieve.test(title) && !sieve.test(markdown)) return this.finder.find('');
    const page = await pages.read(record);
    return page && this.finder.find(page.text);
  }

  private readonly noteUnreadable = (error: unknown): undefined => {
    if (!(error instanceof DraglineError)) throw error;
    this.unreadable ??= { pages: 0, cause: error.message };
    this.unreadable.pages++;
  };
}

const PARSERS = { rank: flag, regex: flag, ignoreCase: flag, word: flag, in: oneOf('text', 'source') };

/** The library's `job.search`. It ends with an error if it could not see every page, so that silence means no match. */
export async function* searchHits(
  job: OpenedJob,
  pattern: unknown,
  options: SearchOptions & { rank?: boolean } = {},
  warnings: string[],
): AsyncGenerator<SearchHit | RankedChunk> {
  if (options?.rank === true) {
    const ranking = await (await import('./rank/rank.js')).rankPages(job, pattern, { ...options, rank: undefined }, {});
    warnings.push(...ranking.warnings);
    return yield* ranking.results;
  }
  const patterns = parseValue(texts, pattern, 'search');
  const given = parseArguments<typeof options>('search', options, PARSERS);
  const search = new Search(job, { patterns, regex: false, ignoreCase: false, word: false, in: 'text', ...given });
  for await (const pages of search.pages()) for (const page of pages) if (page.count > 0) yield search.hitOf(page);
  const { unreadable, lacking, caveats } = search;
  warnings.push(...caveats);
  if (unreadable)
    throw new DraglineError(
      'damaged',
      `${counted(unreadable.pages, 'page')} could not be searched. ${unreadable.cause}`,
    );
  if (lacking.length > 0) throw new DraglineError('unavailable', lacking.join(' '));
}
