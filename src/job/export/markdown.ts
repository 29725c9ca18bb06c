// A file for each page, with YAML front matter. A job that kept no Markdown has it made from its archive.
import { usageError } from '../../errors.js';
import type { PageRecord } from '../../record.js';
import { counted } from '../../units.js';
import { ArchivedPages } from '../archived-pages.js';
import { fileNamesFor } from './file-name.js';
import type { Format } from './format.js';
import { withCodesEscaped } from './jsonl.js';

/** A JSON string is also a YAML one. */
function frontMatter({ url, title, fetchedAt, change }: PageRecord): string {
  const lines = Object.entries({ url, title, fetchedAt, change })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}: ${withCodesEscaped(JSON.stringify(value))}\n`);
  return `---\n${lines.join('')}---\n`;
}

export const format: Format = {
  opening: '---\nurl: "http',
  async write(job, { draft }) {
    const { settings } = job;
    if (!settings.markdown && !settings.warc)
      throw usageError(`${job.label} kept no Markdown. Crawl again with --fresh and --markdown or --warc.`);
    const archived = settings.markdown ? undefined : await ArchivedPages.open(job, { markdown: true });
    let pages = 0;
    try {
      for await (const batch of job.store.records()) {
        for (const { json } of batch) {
          const record = JSON.parse(json) as PageRecord;
          if (record.role !== undefined) continue;
          const markdown = (archived ? await archived.read(record) : record)?.markdown;
          if (markdown === undefined) continue;
          const text = `${frontMatter(record)}\n${markdown.trimEnd()}\n`;
          for (const name of fileNamesFor(record.url)) if (draft!.add(name, text)) break;
          pages++;
        }
      }
    } finally {
      await archived?.close();
    }
    return { what: counted(pages, 'page'), warnings: archived ? [...archived.held.warnings, ...archived.caveats] : [] };
  },
};
