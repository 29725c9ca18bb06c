// A page's text or Markdown, from wherever the job has it. Every reader of content comes here, so all see the same page.
import { isDeepStrictEqual } from 'node:util';
import { usageError } from '../base/errors.js';
import type { ReadSettings, Reading } from '../page/reading.js';
import { type Settings, rendersAnyPage } from '../options/settings.js';
import type { PageRecord } from '../record.js';
import type { ArchivedPages } from './archive/archived-pages.js';
import { readCopies } from './inheritance/copies.js';
import { textOfPage } from './markdown-text.js';
import type { OpenedJob } from './opened-job.js';

export type PageField = 'markdown' | 'text';
/** A page's record, with that field filled in. */
export type PageWith<Field extends PageField, Data = unknown> = PageRecord<Data> & Record<Field, string>;
export type ContentSelectors = Pick<Settings, 'content' | 'drop'>;

/**
 * The archive includes the earlier rounds that hold the bodies of unchanged pages. Text that is made from `markdown` is
 * only the title and the main content.
 */
export type ContentSource = 'record' | 'archive' | 'markdown';

/** The bodies of a run of pages come to about this much. */
const RUN_BYTES = 1_000_000;
/** Runs overlap, so that another thread can read some pages while this one inflates others. */
const RUNS_AT_ONCE = 8;

const ONLY_MARKDOWN =
  'Of the pages whose WARC files other workers hold, only the titles and main content were searched.';

export const haveSameSelectors = (a: ContentSelectors, b: ContentSelectors): boolean =>
  isDeepStrictEqual([new Set(a.content), new Set(a.drop)], [new Set(b.content), new Set(b.drop)]);

/** Where a job has a field, if anywhere. Markdown that was made with other selectors is made again if that is possible. */
export function sourceOf(
  settings: Settings,
  field: PageField,
  selectors: ContentSelectors = settings,
): ContentSource | undefined {
  const fits = field === 'text' || haveSameSelectors(settings, selectors);
  if (settings[field] && (fits || !settings.warc)) return 'record';
  if (settings.warc) return 'archive';
  return settings.markdown ? 'markdown' : undefined;
}

function* inRuns(records: PageRecord[]): Generator<PageRecord[]> {
  let [from, bytes] = [0, 0];
  for (const [n, record] of records.entries()) {
    bytes += record.bytes ?? 0;
    if (bytes < RUN_BYTES && n < records.length - 1) continue;
    yield records.slice(from, n + 1);
    [from, bytes] = [n + 1, 0];
  }
}

/** Fails only once every read has ended, so that none is left with a closed archive. */
async function settled<Result>(reads: Promise<Result | undefined>[]): Promise<Result[]> {
  await Promise.allSettled(reads);
  return (await Promise.all(reads)).filter((result) => result !== undefined);
}

export class Pages<Field extends PageField> implements AsyncIterable<PageWith<Field>> {
  /** What the Markdown is made with. These are the wanted selectors only if the archive allows. */
  readonly selectors: ContentSelectors;
  /** Warnings about pages that other workers hold. */
  lacking: string[] = [];
  /** Notes on how the content differs from what the crawl read. Complete once the pages have been read. */
  caveats: string[] = [];
  /** The WARC files that other workers hold. */
  private elsewhere: ReadonlySet<string> = new Set();
  private archive: Promise<ArchivedPages> | undefined;

  /** `wanted` is what else to read from an archived page. A job that has no source for the field is a usage error. */
  constructor(
    private readonly job: OpenedJob,
    private readonly field: Field,
    private readonly wanted: Partial<ReadSettings> = { meta: field === 'markdown' },
    private readonly source = sourceOf(job.settings, field, { ...job.settings, ...wanted }),
  ) {
    const [what, cure] =
      field === 'text' ? ['text to search', '--text, --warc or --markdown'] : ['Markdown', '--markdown or --warc'];
    if (!source) throw usageError(`${job.label} kept no ${what}. Crawl again with --fresh and ${cure}.`);
    const { content, drop } = source === 'archive' ? { ...job.settings, ...wanted } : job.settings;
    this.selectors = { content, drop };
    // A shared job that was opened by its name alone has none of its archives.
    if (source === 'archive' && job.dir === undefined && this.mayUseMarkdown) {
      this.source = 'markdown';
      this.caveats = [ONLY_MARKDOWN];
    }
  }

  /** Whether a search may read the Markdown in place of an archive that is not here. */
  private get mayUseMarkdown(): boolean {
    return this.job.settings.markdown && this.wanted.find?.in === 'text';
  }

  get warnings(): string[] {
    return [...this.lacking, ...this.caveats];
  }

  /** The site's pages that have the field, in the order of their records, inherited ones included. Assets and checked links are not pages. */
  async *[Symbol.asyncIterator](): AsyncGenerator<PageWith<Field>> {
    for await (const pages of this.map(async (record) => (record.role ? undefined : this.read(record)))) yield* pages;
  }

  /** What `each` makes of every record, several at a time but in order. It closes the archive when it ends. */
  async *map<Result>(each: (record: PageRecord) => Promise<Result | undefined>): AsyncGenerator<Result[]> {
    const underWay: Promise<Result[]>[] = [];
    try {
      if (this.source === 'archive') await this.openArchive();
      for await (const batch of readCopies(this.job)) {
        for (const records of inRuns(batch)) {
          const run = settled(records.map(each));
          // Its failure is heard in its turn, unless the reading has ended by then.
          run.catch(() => {});
          underWay.push(run);
          if (underWay.length === RUNS_AT_ONCE) yield await underWay.shift()!;
        }
      }
      for (const run of underWay) yield await run;
    } finally {
      await Promise.allSettled(underWay);
      await this.close();
    }
  }

  /** An archive may lack a page as its scripts left it, and the Markdown is then nearer to what a visitor saw. */
  sourceFor({ markdown, rendered, warc, renderedWarc }: PageRecord): ContentSource {
    if (warc && this.elsewhere.has(warc.file)) return 'markdown';
    const onlyMarkdownIsRendered =
      (rendered ?? rendersAnyPage(this.job.settings)) && markdown !== undefined && !renderedWarc;
    const wantsText = this.field === 'text' && this.wanted.find?.in !== 'source';
    return this.source === 'archive' && wantsText && onlyMarkdownIsRendered ? 'markdown' : this.source!;
  }

  /** Returns undefined for a record that has no such content, as of an image or a redirect. */
  async read(record: PageRecord): Promise<PageWith<Field> | undefined> {
    const source = this.sourceFor(record);
    let page = record;
    if (source === 'markdown') page = { ...record, text: textOfPage(record) };
    if (source === 'archive') {
      const reading = await this.readArchived(record);
      page = { ...record, [this.field]: reading?.[this.field], ...(reading?.meta && { meta: reading.meta }) };
      if (reading?.markdown !== undefined) Object.assign(page, { headingIds: reading.headingIds, lang: reading.lang });
    }
    return page[this.field] === undefined ? undefined : (page as PageWith<Field>);
  }

  /** All that the reader takes from the archived page, with what was `wanted`. */
  async readArchived(record: PageRecord): Promise<Reading | undefined> {
    return (await this.openArchive()).read(record);
  }

  async close(): Promise<void> {
    const { archive } = this;
    this.archive = undefined;
    await (await archive?.catch(() => undefined))?.close();
  }

  private openArchive(): Promise<ArchivedPages> {
    return (this.archive ??= import('./archive/archived-pages.js').then(async ({ ArchivedPages }) => {
      const archive = await ArchivedPages.open(this.job, { [this.field]: true, ...this.selectors, ...this.wanted });
      this.lacking = archive.held.warnings;
      this.caveats = archive.caveats;
      if (this.lacking.length > 0 && this.mayUseMarkdown) {
        [this.lacking, this.elsewhere] = [[], archive.held.elsewhere];
        this.caveats.push(ONLY_MARKDOWN);
      }
      return archive;
    }));
  }
}
