// A file for each page, with YAML front matter.
import { counted } from '../../../base/units.js';
import { FileNames } from '../file-name.js';
import type { Format } from '../format.js';
import { fileOf } from './markdown-file.js';
import { DistinctPages } from '../../distinct/distinct-pages.js';

export const format: Format = {
  listing: { name: '.dragline-markdown', opening: /^---\nurl: "http.*\n(?:\w+: ".*\n)*fetchedAt: "/ },
  async write(job, { staged, changed, all }) {
    const pages = new DistinctPages(job, 'markdown', all);
    if (changed) return (await import('./markdown-update.js')).updateExport(job, pages, staged!);
    const names = new FileNames();
    let count = 0;
    for await (const page of pages) {
      const text = fileOf(page);
      names.claim(page.url, (name) => staged!.add(name, text));
      count++;
    }
    return { what: counted(count, 'page'), warnings: pages.warnings };
  },
};
