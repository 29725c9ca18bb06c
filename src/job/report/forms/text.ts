// The report for a terminal: an outline of each section or, with `all`, every finding with every detail.
import { counted, formatBytes, formatCount } from '../../../base/units.js';
import { shorten } from '../../../page/detach.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';
import { type Detail, type Finding, type OutlineRow, countIn, isFolder } from './outline.js';
import { type Section, folderCaption, totalText } from './sections.js';

export interface TextStyle {
  all: boolean;
  colours: Record<'bold' | 'dim' | 'red' | 'yellow' | 'cyan', (text: string) => string>;
  /** Makes text from a page safe for a terminal. */
  plain: (text: string) => string;
}

const ROWS: Record<Section['kind'], number> = { fault: 20, warning: 10, seo: 5, information: 10, ranking: 5 };
/** The rows of a section share these lines, so a short list is shown whole. */
const DETAIL_LINES = 60;
const DETAILS_OF_EXAMPLE = 1;
const MAX_NOTE_LENGTH = 400;
const TAG_WIDTHS: Record<Section['kind'], number> = { fault: 3, warning: 3, seo: 3, information: 3, ranking: 7 };

class SectionText {
  /** Whether the outline has left anything out. */
  isCut = false;
  private readonly tint: (text: string) => string;

  constructor(
    private readonly section: Section,
    private readonly site: Site,
    private readonly colours: TextStyle['colours'],
    private readonly plain: TextStyle['plain'],
  ) {
    const { red, yellow, cyan } = colours;
    this.tint = { fault: red, warning: yellow, seo: yellow, information: cyan, ranking: cyan }[section.kind];
  }

  heading(): string {
    const { title, kind, remarks } = this.section;
    const { bold, dim } = this.colours;
    const count = kind === 'ranking' ? '' : `: ${totalText(this.section)}`;
    return `\n${bold(title + count)}\n${remarks.map((remark) => `  ${dim(this.plain(remark))}\n`).join('')}`;
  }

  outline(): string {
    const { kind, total } = this.section;
    const rows = this.section.rows.slice(0, ROWS[kind]);
    const details = Math.floor(DETAIL_LINES / rows.length);
    const left = kind === 'ranking' ? 0 : total - countIn(rows);
    return rows.map((row) => this.row(row, details)).join('') + this.more('  ', left, `${formatCount(left)} more`);
  }

  async *whole(): AsyncGenerator<string> {
    for await (const { finding, details } of this.section.findings(true)) {
      yield this.headline('  ', finding);
      for await (const batch of details()) yield batch.map((detail) => this.detail('  ', detail)).join('');
    }
  }

  private row(row: OutlineRow, details: number): string {
    if (!isFolder(row)) return this.finding('  ', row, details);
    const { lead, url, note } = folderCaption(row);
    this.isCut = true;
    const example = this.finding('    ', row.examples[0]!, DETAILS_OF_EXAMPLE);
    return `  ${this.tint(lead)} ${this.shown(url)}${note && ` (${note})`}, such as\n${example}`;
  }

  private finding(indent: string, finding: Finding, limit: number): string {
    const { details, detailCount } = finding;
    // "and 1 more" would take as much room as the line that it stands for.
    const shown = details.slice(0, detailCount === limit + 1 ? detailCount : limit);
    const left = detailCount - shown.length;
    const rest = this.more(`${indent}     `, left, counted(left, `more ${this.section.detailName}`));
    return this.headline(indent, finding) + shown.map((detail) => this.detail(indent, detail)).join('') + rest;
  }

  private headline(indent: string, { tag, url, note }: Finding): string {
    const tagged = tag && `${this.tint(tag.padStart(TAG_WIDTHS[this.section.kind]))}  `;
    return `${indent}${tagged}${this.shown(url)}${this.note(note)}\n`;
  }

  private detail(indent: string, { lead, url, note }: Detail): string {
    if (url === undefined) return `${indent}   ${this.note(note)}\n`;
    return `${indent}     ${this.colours.dim(lead ?? '')} ${this.shown(url)}${this.note(note)}\n`;
  }

  private shown(url: string): string {
    return this.plain(this.site.show(url));
  }

  private note(note: string | undefined): string {
    return note ? `  ${this.colours.dim(this.plain(shorten(note, MAX_NOTE_LENGTH)))}` : '';
  }

  private more(indent: string, count: number, what: string): string {
    if (count === 0) return '';
    this.isCut = true;
    return `${indent}${this.colours.dim(`and ${what}`)}\n`;
  }
}

export async function* reportText(
  report: Report,
  sections: Section[],
  caveats: string[],
  { colours, plain, all }: TextStyle,
): AsyncGenerator<string> {
  const { job, figures, summary } = report;
  const statuses = Object.entries(figures.statuses).map(([status, count]) => `${formatCount(count)} × ${status}`);
  const size = `${counted(figures.records, 'URL')}, ${formatBytes(figures.bytes)}`;
  yield `${colours.bold(`${plain(job.label)}: ${summary.state}`)}, ${size}\n`;
  if (statuses.length > 0) yield `  ${statuses.join(', ')}\n`;
  for (const caveat of caveats) yield `  ${colours.yellow(plain(caveat))}\n`;

  let isCut = false;
  for (const section of sections) {
    const text = new SectionText(section, report.site, colours, plain);
    yield text.heading();
    if (all) yield* text.whole();
    else yield text.outline();
    isCut ||= text.isCut;
  }
  if (isCut)
    yield `\n${colours.dim('Add --all, --csv FILE or --json to list everything, or --html FILE for a page to pass on.')}\n`;
}
