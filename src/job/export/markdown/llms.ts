// A site for language models, as llmstxt.org describes. `llms.txt` links to each page, in a section for each top folder,
// and `llms-full.txt` holds each page's Markdown.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DraglineError } from '../../../base/errors.js';
import { LineSorter } from '../../../base/line-sorter.js';
import { counted } from '../../../base/units.js';
import { paragraphOf } from '../../../page/markdown/markdown.js';
import type { Format } from '../format.js';
import type { Write } from '../staged-output.js';
import { DistinctPages } from '../../distinct/distinct-pages.js';
import type { PageWith } from '../../pages.js';

/** Both files have this near their start, which tells them from files written by hand. */
const SIGNATURE = '<!-- Exported by Dragline -->';
const MAX_TEXT_LENGTH = 500;
const TOP_SECTION = 'Pages';

type MarkdownPage = PageWith<'markdown'>;

interface Site {
  name: string;
  description: string | undefined;
  host: string;
}

const inline = (text: string): string => paragraphOf(text.slice(0, MAX_TEXT_LENGTH).toWellFormed());
const destinationOf = (url: string): string =>
  url.replace(/[()<>\\ ]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);
const nameOf = (page: MarkdownPage): string => inline(page.title ?? '') || inline(page.url);

function siteOf({ url, depth, title, meta }: MarkdownPage): Site {
  const { host } = new URL(url);
  const name = inline(meta?.openGraph?.site_name ?? (depth === 0 ? (title ?? '') : ''));
  return { name: name || host, description: depth === 0 ? meta?.description : undefined, host };
}

function headOf({ name, description }: Site): string {
  const summary = inline(description ?? '');
  return `# ${name}\n\n${summary && `> ${summary}\n\n`}${SIGNATURE}\n`;
}

/** Empty for the pages at the top of the site. */
function sectionOf(url: string, site: Site): string {
  const { host, pathname } = new URL(url);
  if (host !== site.host) return host;
  const folder = /^\/([^/]+)\//.exec(pathname)?.[1] ?? '';
  return inline(new URLSearchParams(`=${folder.replace(/[+&]/g, encodeURIComponent)}`).get('')!);
}

/** A line that sorts by section and then by URL. */
function indexLine(page: MarkdownPage, site: Site): string {
  const { url } = page;
  const notes = inline(page.meta?.description ?? '');
  return `${sectionOf(url, site)}\t${url}\t- [${nameOf(page)}](${destinationOf(url)})${notes && `: ${notes}`}`;
}

/** The page's own first heading stands for its title. */
function fullText(page: MarkdownPage): string {
  const markdown = page.markdown.trim();
  const heading = /^# .*/.exec(markdown)?.[0];
  const body = markdown.slice(heading?.length ?? 0).trimStart();
  const source = `Source: <${destinationOf(page.url)}>`;
  return `\n---\n\n${heading ?? `# ${nameOf(page)}`}\n\n${source}\n${body && `\n${body}\n`}`;
}

async function writeIndex(write: Write, lines: LineSorter): Promise<void> {
  let current: string | undefined;
  for await (const batch of lines.sorted()) {
    let text = '';
    for (const line of batch) {
      const [section, , item] = line.split('\t');
      if (section !== current) text += `\n## ${section || TOP_SECTION}\n\n`;
      current = section;
      text += `${item}\n`;
    }
    await write(text);
  }
}

/** A site that was down must not cost its user the last good list. */
function assertListsNoPages(path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile() || !readFileSync(path).includes('\n- [')) return;
  const cure = 'Delete it first if that is what you want.';
  throw new DraglineError('empty', `The export has no pages, so ${path} was left as it is. ${cure}`);
}

export const format: Format = {
  listing: { name: '.dragline-llms', opening: new RegExp(`\n${SIGNATURE}`) },
  async write(job, { staged, all }) {
    const pages = new DistinctPages(job, 'markdown', all);
    const index = new LineSorter();
    let site: Site | undefined;
    let count = 0;
    try {
      const writeFull = staged!.begin('llms-full.txt');
      for await (const page of pages) {
        // No link can stand for a POST.
        if (page.method !== undefined) continue;
        if (!site) {
          site = siteOf(pages.first!);
          await writeFull(headOf(site));
        }
        await writeFull(fullText(page));
        index.add(indexLine(page, site));
        count++;
      }
      if (count === 0) assertListsNoPages(join(staged!.destination, 'llms.txt'));
      const head = headOf(site ?? { name: inline(job.firstSeed ?? job.label), description: undefined, host: '' });
      if (!site) await writeFull(head);
      const write = staged!.begin('llms.txt');
      await write(head);
      await writeIndex(write, index);
    } finally {
      index.close();
    }
    return { what: counted(count, 'page'), warnings: pages.warnings };
  },
};
