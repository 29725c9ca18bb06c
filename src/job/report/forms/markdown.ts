// The report as Markdown, for a CI job's summary or a comment. It has a bounded size, and whatever a page wrote is
// escaped or in a code span, where no dialect makes a link, a mention or markup of it.
import { counted, formatCount } from '../../../base/units.js';
import { shorten } from '../../../page/detach.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';
import { type Detail, type Finding, type OutlineRow, countIn, isFolder } from './outline.js';
import { type Section, folderCaption, matters, totalText } from './sections.js';

/** GitHub takes 1 MiB for a job's summary. */
const TOTAL_BYTES = 900_000;
const ROWS: Record<Section['kind'], number> = { fault: 100, warning: 20, seo: 10, information: 20, ranking: 0 };
const EXAMPLES = 3;
/** The rows of a section share this many lines of detail. */
const DETAIL_LINES = 200;
const LEAST_DETAILS = 3;
const MAX_TEXT_LENGTH = 300;

/** Control codes, line ends, and the marks that reorder a line. */
const UNSAFE = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
/** GitHub makes links, mentions and emoji of these, even if they are escaped. */
const AUTOMATIC = /:\/\/|\/\/\w|www\.|@|#\d|:[\w+-]+:/i;

const tidy = (text: string): string => shorten(text, MAX_TEXT_LENGTH).replace(UNSAFE, '\ufffd');

function code(source: string): string {
  const content = tidy(source);
  const longestRun = Math.max(0, ...(content.match(/`+/g) ?? []).map(({ length }) => length));
  const fence = '`'.repeat(longestRun + 1);
  return longestRun > 0 ? `${fence} ${content} ${fence}` : fence + content + fence;
}

const text = (source: string): string =>
  AUTOMATIC.test(source) ? code(source) : tidy(source).replace(/[\\`*_[\]<>|&~$]/g, '\\$&');

class SectionWriter {
  constructor(
    private readonly section: Section,
    private readonly site: Site,
  ) {}

  /** Rows are left out once they have taken `room` bytes. */
  write(room: number): string {
    const { title, kind, total, remarks } = this.section;
    const rows = this.section.rows.slice(0, ROWS[kind]);
    const details = Math.max(LEAST_DETAILS, Math.floor(DETAIL_LINES / rows.length));
    const items = [];
    for (const row of rows) {
      const item = this.row(row, details);
      room -= Buffer.byteLength(item);
      if (room < 0) break;
      items.push(item);
    }
    const left = total - countIn(rows.slice(0, items.length));
    if (left > 0) items.push(`- and ${formatCount(left)} more\n`);
    const blocks = [`### ${title}: ${totalText(this.section)}\n`, ...remarks.map((remark) => `${text(remark)}\n`)];
    return [...blocks, items.join('')].join('\n');
  }

  private row(row: OutlineRow, details: number): string {
    if (!isFolder(row)) return this.finding('', row, details);
    const { lead, url, note } = folderCaption(row);
    const examples = row.examples.slice(0, EXAMPLES).map((example) => this.finding('  ', example, 1));
    return `- **${lead}** ${code(this.site.showShort(url))}${note && ` (${note})`}, such as\n${examples.join('')}`;
  }

  private finding(indent: string, { tag, url, note, details, detailCount }: Finding, limit: number): string {
    const lines = details.slice(0, limit).map((detail) => this.detail(detail));
    const left = detailCount - lines.length;
    if (left > 0) lines.push(`and ${counted(left, `more ${this.section.detailName}`)}`);
    const headline = `${indent}- ${tag && `**${tag}** `}${this.link(url)}${note ? ` ${text(note)}` : ''}\n`;
    return headline + lines.map((line) => `${indent}  - ${line}\n`).join('');
  }

  private detail({ lead, url, note }: Detail): string {
    if (url === undefined) return code(note!);
    return `${lead} ${this.link(url)}${note ? ` ${text(note)}` : ''}`;
  }

  private link(url: string): string {
    const label = code(this.site.showShort(url));
    if (!this.site.canLinkTo(url) || url.length > MAX_TEXT_LENGTH) return label;
    return `[${label}](${new URL(url).href.replace(/[\\()&]/g, '\\$&')})`;
  }
}

export function reportMarkdown(report: Report, sections: Section[], caveats: string[], verdict?: string): string {
  const { site, figures } = report;
  const blocks = [`## Site report: ${code(site.title)}\n`];
  if (verdict !== undefined) blocks.push(`**${verdict}**\n`);
  blocks.push(`${counted(figures.pages, 'page')} and ${counted(figures.records - figures.pages, 'other URL')}.\n`);
  if (caveats.length > 0) blocks.push(caveats.map((caveat) => `> - ${text(caveat)}\n`).join(''));
  const shown = sections.filter(matters);
  for (const section of shown) blocks.push(new SectionWriter(section, site).write(TOTAL_BYTES / shown.length));
  return blocks.join('\n').replace(/\n{3,}/g, '\n\n');
}
