// The pages of a job that have Markdown. A job that kept none has it made from its archive.
import { usageError } from '../../../base/errors.js';
import type { PageMeta } from '../../../page/reading.js';
import type { PageRecord } from '../../../record.js';
import { ArchivedPages } from '../../archive/archived-pages.js';
import type { OpenedJob } from '../../opened-job.js';

export interface MarkdownPage {
  record: PageRecord;
  markdown: string;
  meta: PageMeta | undefined;
}

/** Enough to keep the reading threads busy. */
const PAGES_AT_ONCE = 8;

export class MarkdownPages {
  /** Complete once the pages have been read. */
  readonly warnings: string[] = [];

  constructor(private readonly job: OpenedJob) {
    if (!job.settings.markdown && !job.settings.warc)
      throw usageError(`${job.label} kept no Markdown. Crawl again with --fresh and --markdown or --warc.`);
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<MarkdownPage> {
    const { job } = this;
    const { markdown, content, drop } = job.settings;
    const archived = markdown
      ? undefined
      : await ArchivedPages.open(job, { markdown: true, meta: true, content, drop });
    try {
      for await (const batch of job.store.records()) {
        const records = batch
          .map(({ json }) => JSON.parse(json) as PageRecord)
          .filter(({ role }) => role === undefined);
        for (let from = 0; from < records.length; from += PAGES_AT_ONCE) {
          const some = records.slice(from, from + PAGES_AT_ONCE);
          const readings = archived ? await Promise.all(some.map((record) => archived.read(record))) : some;
          for (const [index, reading] of readings.entries())
            if (reading?.markdown !== undefined)
              yield { record: some[index]!, markdown: reading.markdown, meta: reading.meta };
        }
      }
      if (archived) this.warnings.push(...archived.held.warnings, ...archived.caveats);
    } finally {
      await archived?.close();
    }
  }
}
