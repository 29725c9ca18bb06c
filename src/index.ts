// The public API. Whatever is exported here is promised for good.
export { type Crawl, crawl } from './crawl/crawl.js';
export type { CrawlOptions } from './crawl/options.js';
export type { Page } from './crawl/visit/page.js';
export { DraglineError } from './errors.js';
export { type Job, openJob } from './job/job.js';
export type { PageRecord } from './record.js';
export type { Summary } from './store/summary.js';
