// The public API. Whatever is exported here is promised for good.
export { type CheckOptions, type CheckResult, check } from './tasks/check/library.js';
export { type GetOptions, get } from './tasks/get/library.js';
export { type Crawl, type RecrawlOptions, crawl, recrawl } from './tasks/library.js';
export type { CrawlOptions, Seed } from './crawl/options.js';
export type { FormRequest, FormValues, Page } from './crawl/visit/hooks/page.js';
export { DraglineError, type ErrorKind } from './base/errors.js';
export type { DiffOptions, PageDiff } from './job/changes/diff.js';
export type { Chunk } from './job/chunks/chunks.js';
export type { ExportOptions } from './job/export/export.js';
export type { FormatName } from './job/export/formats.js';
export type {
  Addition,
  FrontierEntry,
  ListOptions,
  RemoveOptions,
  RetryOptions,
  UnblockOptions,
} from './job/queues/frontier.js';
export { type Job, openJob } from './job/job.js';
export type { SiteReport } from './job/report/forms/json.js';
export type { FaultKind, ReportOptions } from './job/report/options.js';
export type { Row } from './job/rows.js';
export type { RankOptions, RankedChunk } from './job/search/rank/rank.js';
export type { SearchHit, SearchOptions } from './job/search/search.js';
export type { AsideFamily } from './job/queues/aside.js';
export type { Explanation } from './job/queues/why.js';
export type { LoginForm, LoginFunction } from './options/values.js';
export type { PageMeta } from './page/reading.js';
export type { Priority } from './policy/candidate.js';
export type { Failure } from './policy/failure.js';
export type { CrawlRequest, RequestOptions } from './policy/request.js';
export type { PageRecord } from './record.js';
export type { QueueInfo } from './store/queue.js';
export type { Block } from './store/store.js';
export type { Gap, GapKind, JobSummary as Summary } from './job/gaps/gaps.js';
