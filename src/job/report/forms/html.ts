// The report as one HTML file of bounded size, which runs no script and loads nothing.
import { counted, formatBytes, formatCount } from '../../../base/units.js';
import { VERSION } from '../../../base/version.js';
import { shorten } from '../../../page/detach.js';
import type { Site } from '../findings/site.js';
import type { Report } from '../report.js';
import type { Verdict } from '../verdict.js';
import { chartsOf } from './charts.js';
import { type Markup, markup } from './markup.js';
import { type Detail, type Finding, type Folder, type OutlineRow, countIn, isFolder } from './outline.js';
import { type Section, folderCaption, totalText } from './sections.js';
import { STYLE } from './style.js';

/** A section stops taking findings once it has this many characters. */
const SECTION_CHARACTERS = 400_000;
const MAX_TEXT_LENGTH = 300;
/** This many are shown at first, and the rest are folded away. */
const OPEN_ROWS = 15;
const OPEN_EXAMPLES = 1;
const OPEN_DETAILS = 5;
/** The findings of a section share this many lines of detail, though each may have `LEAST_DETAILS`. */
const DETAIL_LINES = 3000;
const LEAST_DETAILS = 20;

const more = (count: number, name: string): string => `and ${counted(count, `more ${name}`)}`;

/** A closed `details` element hides its content on paper too. So `rest` follows it, and the style sheet hides that. */
const folded = (summary: string, rest: Markup): Markup =>
  markup`<details><summary>${summary}</summary></details>${rest}`;

class SectionWriter {
  private room = SECTION_CHARACTERS;

  constructor(
    private readonly section: Section,
    private readonly site: Site,
  ) {}

  write(): Markup {
    const { id, title, kind, total, remarks, rows } = this.section;
    const count = kind !== 'ranking' && markup` <span class="quiet">${totalText(this.section)}</span>`;
    const said = remarks.map((remark) => markup`<p class="quiet">${shorten(remark, 2 * MAX_TEXT_LENGTH)}</p>`);
    const list = total > 0 && this.list(rows, total, OPEN_ROWS);
    return markup`<section id="${id}"><h2>${title}${count}</h2>${said}${list}</section>\n`;
  }

  private list(rows: OutlineRow[], total: number, open: number): Markup {
    const items: Markup[] = [];
    for (const row of rows) {
      if (this.room <= 0) break;
      items.push(isFolder(row) ? this.folder(row) : this.finding(row));
    }
    const left = total - countIn(rows.slice(0, items.length));
    const ending =
      left > 0 && markup`<li class="quiet">${formatCount(left)} more are listed by --all, --csv and --json.</li>`;
    if (items.length <= open) return markup`<ul class="rows">${items}${ending}</ul>`;
    const summary = `and ${formatCount(total - countIn(rows.slice(0, open)))} more`;
    const rest = folded(summary, markup`<ul class="rows">${items.slice(open)}${ending}</ul>`);
    return markup`<ul class="rows">${items.slice(0, open)}</ul>${rest}`;
  }

  private folder(folder: Folder): Markup {
    const { lead, url, note } = folderCaption(folder);
    const caption = markup`<b class="${this.section.kind}">${lead}</b> <b>${this.shown(url)}</b>${this.note(note)}`;
    // Folders come first, and one of them must not leave the other rows without room.
    const reserved = this.room / 2;
    this.room -= reserved;
    const examples = this.list(folder.examples, folder.count, OPEN_EXAMPLES);
    this.room += reserved - caption.source.length;
    return markup`<li class="folder">${caption}${examples}</li>\n`;
  }

  private finding({ url, tag, note, details, detailCount }: Finding): Markup {
    const { kind, detailName, total } = this.section;
    const lines = details.slice(0, Math.max(LEAST_DETAILS, DETAIL_LINES / total)).map((detail) => this.detail(detail));
    if (detailCount > lines.length) lines.push(markup`<li>${more(detailCount - lines.length, detailName)}</li>`);
    const rest =
      detailCount > OPEN_DETAILS + 1 &&
      folded(
        more(detailCount - OPEN_DETAILS, detailName),
        markup`<ul class="details">${lines.splice(OPEN_DETAILS)}</ul>`,
      );
    const body = markup`<div>${this.link(url)}${this.note(note)}<ul class="details">${lines}</ul>${rest}</div>`;
    const item = tag
      ? markup`<li class="finding"><span class="tag ${kind}">${tag}</span>${body}</li>\n`
      : markup`<li class="finding untagged">${body}</li>\n`;
    this.room -= item.source.length;
    return item;
  }

  private detail({ lead, url, note }: Detail): Markup {
    return markup`<li>${lead} ${url && this.link(url)}${this.note(note)}</li>`;
  }

  private note(note: string | undefined): Markup | undefined {
    return note ? markup` <span class="note">${shorten(note, MAX_TEXT_LENGTH)}</span>` : undefined;
  }

  /** A fragment can be of any length, so it is cut here. */
  private link(url: string): Markup {
    if (!this.site.canLinkTo(url)) return markup`<span class="name">${this.shown(url)}</span>`;
    return markup`<a href="${url.replace(/(#.{1000}).+/, '$1')}">${this.shown(url)}</a>`;
  }

  private shown(url: string): string {
    return shorten(this.site.showShort(url), MAX_TEXT_LENGTH);
  }
}

const isWritten = ({ total, remarks }: Section): boolean => total > 0 || remarks.length > 0;

function tile(section: Section): Markup {
  const { id, title, kind, total, isPartial } = section;
  const tone = total > 0 ? kind : kind === 'fault' && !isPartial ? 'good' : 'quiet';
  return markup`<a${isWritten(section) && markup` href="#${id}"`}><b class="${tone}">${formatCount(total)}</b>${title}</a>`;
}

/** The audit's kinds share one tile. */
function tilesOf(lists: Section[]): Markup[] {
  const audit = lists.filter(({ kind }) => kind === 'seo');
  const total = audit.reduce((sum, section) => sum + section.total, 0);
  const first = audit.find(isWritten) ?? audit[0];
  return lists.flatMap((section) => {
    if (section.kind !== 'seo') return tile(section);
    return section === first ? tile({ ...section, title: 'SEO findings', total }) : [];
  });
}

export function reportHtml(report: Report, sections: Section[], caveats: string[], verdict?: Verdict): string {
  const { figures, site } = report;
  const { home } = site;
  const title = shorten(site.title, MAX_TEXT_LENGTH);
  const when = figures.lastFetchedAt?.slice(0, 16).replace('T', ' ');
  const write = (section: Section): Markup => new SectionWriter(section, site).write();
  const lists = sections.filter(({ kind }) => kind !== 'ranking');
  const rankings = sections.filter(({ kind }) => kind === 'ranking');
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Site report: ${title}</title>
<style>${STYLE}</style>
</head>
<body>
<header>
<p class="quiet">Site report</p>
<h1>${home && site.canLinkTo(home) ? markup`<a href="${home}">${title}</a>` : title}</h1>
<p class="quiet">${counted(figures.records, 'URL')}, ${formatBytes(figures.bytes)}${when && `, crawled ${when} UTC`}</p>
${verdict && markup`<p class="verdict ${verdict.failures.length > 0 ? 'fault' : 'good'}">${verdict.sentence}</p>`}
</header>
${caveats.length > 0 && markup`<aside>${caveats.map((caveat) => markup`<p>${caveat}</p>`)}</aside>`}
<nav>${tilesOf(lists)}</nav>
<main>
${figures.records > 0 && !site.folder && markup`<div class="charts">${chartsOf(figures)}</div>`}
${lists.filter(isWritten).map(write)}
<div class="rankings">${rankings.map(write)}</div>
</main>
<footer>Made by Dragline ${VERSION}.</footer>
</body>
</html>
`.source;
}
