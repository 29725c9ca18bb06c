// The one door to a job. Programs get the small `Job`; the command and the dashboard get the whole `JobHandle`.
// The readers are loaded on first use, so that opening a job stays quick.
import { usageError } from '../base/errors.js';
import type { Settings } from '../options/settings.js';
import type { FindSettings } from '../page/reading.js';
import type { Priority } from '../policy/candidate.js';
import type { PageRecord } from '../record.js';
import type { JobLocation } from '../store/open.js';
import type { QueueInfo } from '../store/queue.js';
import type { SavedJob } from '../store/store.js';
import type { Summary } from '../store/summary.js';
import type { Diff, DiffOptions, PageDiff } from './changes/diff.js';
import type { ExportOptions, ExportPlan, ExportRequest } from './export/export.js';
import type { Exported } from './export/format.js';
import type { Write } from './export/staged-output.js';
import { type Gap, Gaps, type JobSummary, type PagePart, summaryOf } from './gaps/gaps.js';
import { type OpenedJob, openJobAt } from './opened-job.js';
import type { Answers, Job } from './public-job.js';
import { addAside, asideFamilies } from './queues/aside.js';
import { type Limits, limitsReached } from './queues/frontier-limits.js';
import {
  type Addition,
  type FrontierEntry,
  type ListOptions,
  type Retried,
  type RetryOptions,
  addUrls,
  allQueues,
  asEntry,
  pendingUrls,
  removeUrls,
  retryUrls,
  unblock,
  urlsOnLine,
} from './queues/frontier.js';
import { Steps } from './queues/steps.js';
import { type Explanation, explain } from './queues/why.js';
import type { ReportForms } from './report/forms/forms.js';
import type { SiteReport } from './report/forms/json.js';
import type { FaultKind, ReportOptions, ReportRules } from './report/options.js';
import { type Row, Rows } from './rows.js';
import type { RankOptions, RankedChunk, Ranking } from './search/rank/rank.js';
import type { IndexWatcher } from './search/rank/update.js';
import type { Search, SearchHit, SearchOptions } from './search/search.js';
import type { PageField, PageWith } from './pages.js';
import { readRecords } from './records.js';
import { parseArguments, parseValue } from '../options/parse.js';
import { flag, oneOf } from '../options/values.js';

export { JOBS_FOLDER, isJobDirectory } from '../store/job-file.js';
export { gapKinds } from './gaps/gaps.js';
export type { Answers, Job };

async function* each<Item, Result>(
  batches: AsyncIterable<Item[]>,
  convert: (item: Item) => Result,
): AsyncGenerator<Result> {
  for await (const batch of batches) for (const item of batch) yield convert(item);
}

export class JobHandle<Data = unknown> implements Job<Data> {
  /** For people: the directory, or the shared job's name. */
  readonly label: string;
  /** Absent for a shared job that was opened by its name alone. */
  readonly dir: string | undefined;
  readonly settings: Settings;
  #opened: OpenedJob | undefined;

  /** A handle on a running crawl's own store is never closed, since the run closes that store. */
  constructor(opened: OpenedJob) {
    ({ label: this.label, dir: this.dir, settings: this.settings } = opened);
    this.#opened = opened;
  }

  static async open<Data>(location: JobLocation): Promise<JobHandle<Data>> {
    return new JobHandle(await openJobAt(location));
  }

  get #job(): OpenedJob {
    if (this.#opened) return this.#opened;
    throw usageError('This job has been closed. Call openJob again.');
  }

  /**
   * Every streamed reader passes through here. `unused` are the parts of a page that its answer does not depend on.
   * `read` may add warnings of its own.
   */
  #answers<Item>(
    unused: PagePart[],
    read: (job: OpenedJob, warnings: string[]) => AsyncIterable<Item> | Promise<AsyncIterable<Item>>,
  ): Answers<Item> {
    const job = (): OpenedJob => this.#job;
    const warnings: string[] = [];
    async function* items(): AsyncGenerator<Item> {
      warnings.push(...(await Gaps.of(job())).lines(unused));
      yield* await read(job(), warnings);
    }
    return Object.assign(items(), { warnings });
  }

  // These are properties, so that a program may take them from the job: `const { summary } = job`.

  readonly summary = async (): Promise<JobSummary> => summaryOf(this.#job);

  readonly gaps = async (): Promise<Gap[]> => (await this.summary()).gaps;

  readonly records = (): Answers<PageRecord<Data>> =>
    this.#answers([], (job) => each(readRecords(job), (record) => record as PageRecord<Data>));

  readonly pages = <Field extends PageField>(
    field: Field,
    options: { all?: boolean } = {},
  ): Answers<PageWith<Field, Data>> =>
    this.#answers(['data'], async function* (job, warnings) {
      parseValue(oneOf('text', 'markdown'), field, 'pages');
      const { all } = parseArguments<typeof options>('pages', options, { all: flag });
      const pages = new (await import('./distinct/distinct-pages.js')).DistinctPages(job, field, all);
      yield* pages as AsyncIterable<PageWith<Field, Data>>;
      warnings.push(...pages.warnings);
    });

  readonly rows = (): Answers<Row<Data>> =>
    this.#answers(['text'], async (job) =>
      each(new Rows((await import('./inheritance/copies.js')).readCopies(job)), (row) => row as Row<Data>),
    );

  readonly export = async (options: ExportOptions): Promise<{ warnings: string[] }> =>
    (await import('./export/export.js')).exportJob(this.#job, options);

  readonly search = ((pattern: unknown, options?: SearchOptions & { rank?: boolean }) =>
    this.#answers<SearchHit | RankedChunk>(['data'], async (job, warnings) =>
      (await import('./search/search.js')).searchHits(job, pattern, options, warnings),
    )) as Job['search'];

  readonly report = async (options?: ReportOptions): Promise<SiteReport> =>
    (await import('./report/forms/json.js')).readReport(this.#job, options);

  readonly diff = (options?: DiffOptions): Answers<PageDiff> =>
    this.#answers([], async (job, warnings) => (await import('./changes/diff.js')).diffJob(job, warnings, options));

  readonly why = async (url: string | URL): Promise<Explanation> => explain(this.#job, url);

  readonly retry = async (options?: RetryOptions): Promise<Retried> => retryUrls(this.#job, { ...options });

  readonly frontier: Job['frontier'] = {
    queues: () => each(allQueues(this.#job), (queue) => queue),
    list: (options = {}) => each(pendingUrls(this.#job, options), asEntry),
    remove: async (options) => removeUrls(this.#job, { ...options }),
    blocks: async () => this.#job.store.blocks(),
    unblock: async (options) => unblock(this.#job, { ...options }),
    families: async () => asideFamilies(this.#job),
    addAside: async (options) => addAside(this.#job, { ...options }),
    add: async (urls, options) => addUrls(this.#job, [urls].flat(), options?.priority),
  };

  readonly close = async (): Promise<void> => {
    const store = this.#opened?.store;
    this.#opened = undefined;
    await store?.close();
  };

  // The rest is for the command and the dashboard, and is promised to no program.

  /** What the job was begun with. Absent once `--fresh` has deleted a shared job. */
  saved(): Promise<SavedJob | undefined> {
    return this.#job.store.saved();
  }

  /** The gaps with their sentences: as they stand, or as of a summary that the store has just given. */
  readGaps(known?: Summary): Promise<Gaps> {
    return Gaps.of(this.#job, known);
  }

  limits(summary: Summary): Promise<Limits> {
    return limitsReached(this.#job, summary);
  }

  async planExport(request: ExportRequest): Promise<ExportPlan> {
    return (await import('./export/export.js')).planExport(request);
  }

  async exportToStream(plan: ExportPlan, write: Write, isSaved: boolean): Promise<Exported> {
    return (await import('./export/export.js')).exportToStream(this.#job, plan, write, isSaved);
  }

  async exportToPath(plan: ExportPlan, out: string, signal: AbortSignal): Promise<Exported & { replaced: number }> {
    return (await import('./export/export.js')).exportToPath(this.#job, plan, out, signal);
  }

  async openSearch(find: FindSettings): Promise<Search> {
    return new (await import('./search/search.js')).Search(this.#job, find);
  }

  async ranking(question: string, options: RankOptions, watcher: IndexWatcher): Promise<Ranking> {
    return (await import('./search/rank/rank.js')).rankPages(this.#job, question, options, watcher);
  }

  async openDiff(ignore: readonly string[]): Promise<Diff> {
    return (await import('./changes/diff.js')).Diff.open(this.#job, ignore);
  }

  async openReport(rules: ReportRules, failOn?: readonly FaultKind[]): Promise<ReportForms> {
    return (await import('./report/forms/forms.js')).ReportForms.open(this.#job, rules, failOn);
  }

  async countBrokenLinks(): Promise<number> {
    return (await import('./report/report.js')).countBrokenLinks(this.#job);
  }

  /** Newest first. */
  recent(limit: number): Promise<PageRecord[]> {
    return this.#job.store.recent(limit);
  }

  /** The records of the first problem pages. */
  async problems(limit: number): Promise<PageRecord[]> {
    const { store } = this.#job;
    return (await store.lookUp(await store.problems({ limit }))).flatMap((state) => state?.record ?? []);
  }

  queue(host: string): Promise<QueueInfo | undefined> {
    return this.#job.store.queue(host);
  }

  queueBatches(): AsyncIterable<QueueInfo[]> {
    return allQueues(this.#job);
  }

  async *pendingBatches(options: ListOptions): AsyncIterable<FrontierEntry[]> {
    for await (const urls of pendingUrls(this.#job, options)) yield urls.map(asEntry);
  }

  /** As `frontier.add`, for lines that a person typed, which may hold several URLs each. */
  addLines(lines: string[], priority?: Priority): Promise<Addition[]> {
    return addUrls(this.#job, lines.flatMap(urlsOnLine), priority);
  }

  get steps(): Steps {
    return new Steps(this.#job);
  }

  askToStop(): Promise<void> {
    return this.#job.store.askToStop();
  }
}

/** Opens the job in a directory, or a shared job by its database and name. Rejects with a `DraglineError` if it cannot. */
export async function openJob<Data = unknown>(location: string | { store: string; name: string }): Promise<Job<Data>> {
  if (typeof location !== 'string' && typeof location?.store !== 'string')
    throw usageError('openJob needs a directory, or { store, name }.');
  return JobHandle.open(typeof location === 'string' ? { dir: location } : location);
}
