// The report as one HTML file of bounded size, which runs no script and loads nothing.
import { shorten } from '../../page/detach.js';
import { originOf, pathOf } from '../../policy/identity.js';
import { counted, formatBytes, formatCount } from '../../units.js';
import { VERSION } from '../../version.js';
import { caveatsOf } from './caveats.js';
import { chartsOf } from './charts.js';
import { type Markup, markup } from './markup.js';
import { type Detail, type Finding, type Folder, type Row, countIn, isFolder } from './outline.js';
import type { Report } from './report.js';
import { type Section, folderCaption, totalOf } from './sections.js';
import { STYLE } from './style.js';

/** A section stops taking findings once it has this many characters. */
const SECTION_CHARACTERS = 400_000;
const MAX_TEXT_LENGTH = 300;
/** This many are shown at first, and the rest are folded away. */
const OPEN_ROWS = 15;
const OPEN_EXAMPLES = 1;
const OPEN_DETAILS = 5;

const more = (count: number, name: string): string => `and ${counted(count, `more ${name}`)}`;

class SectionWriter {
  private room = SECTION_CHARACTERS;

  /** URLs of `origin` are shown by their paths. */
  constructor(
    private readonly section: Section,
    private readonly origin: string | undefined,
  ) {}

  write(): Markup {
    const { id, title, kind, total, remarks, rows } = this.section;
    const count = kind !== 'ranking' && markup` <span class="quiet">${totalOf(this.section)}</span>`;
    const said = remarks.map((remark) => markup`<p class="quiet">${shorten(remark, 2 * MAX_TEXT_LENGTH)}</p>`);
    const list = total > 0 && this.list(rows, total, OPEN_ROWS);
    return markup`<section id="${id}"><h2>${title}${count}</h2>${said}${list}</section>\n`;
  }

  private list(rows: Row[], total: number, open: number): Markup {
    const items: Markup[] = [];
    for (const row of rows) {
      if (this.room <= 0) break;
      items.push(isFolder(row) ? this.folder(row) : this.finding(row));
    }
    const left = total - countIn(rows.slice(0, items.length));
    const ending =
      left > 0 && markup`<li class="quiet">${formatCount(left)} more are listed by “dragline report --all”.</li>`;
    if (items.length <= open) return markup`<ul class="rows">${items}${ending}</ul>`;
    const summary = markup`<summary>and ${formatCount(total - countIn(rows.slice(0, open)))} more</summary>`;
    const rest = markup`<details>${summary}<ul class="rows">${items.slice(open)}${ending}</ul></details>`;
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
    const { kind, detailName } = this.section;
    const lines = details.map((detail) => this.detail(detail));
    if (detailCount > lines.length) lines.push(markup`<li>${more(detailCount - lines.length, detailName)}</li>`);
    const rest =
      detailCount > OPEN_DETAILS + 1 &&
      markup`<details><summary>${more(detailCount - OPEN_DETAILS, detailName)}</summary><ul class="details">${lines.splice(OPEN_DETAILS)}</ul></details>`;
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

  /** Every URL in a job is http(s), so it is safe to link to. A fragment can be of any length, so it is cut here. */
  private link(url: string): Markup {
    return markup`<a href="${url.replace(/(#.{1000}).+/, '$1')}">${this.shown(url)}</a>`;
  }

  private shown(url: string): string {
    return shorten(originOf(url) === this.origin ? pathOf(url) : url, MAX_TEXT_LENGTH);
  }
}

function tile({ id, title, kind, total, isPartial }: Section): Markup {
  const tone = total > 0 ? kind : kind === 'fault' && !isPartial ? 'good' : 'quiet';
  return markup`<a href="#${id}"><b class="${tone}">${formatCount(total)}</b>${title}</a>`;
}

export function reportHtml(report: Report, sections: Section[]): string {
  const { figures, job } = report;
  const home = figures.home ?? job.firstSeed;
  const site = shorten(home?.replace(/^https?:\/\/|\/$/g, '') ?? job.label, MAX_TEXT_LENGTH);
  const when = figures.lastFetchedAt?.slice(0, 16).replace('T', ' ');
  const caveats = caveatsOf(report).map((caveat) => markup`<p>${caveat}</p>`);
  const write = (section: Section): Markup => new SectionWriter(section, home && originOf(home)).write();
  const lists = sections.filter(({ kind }) => kind !== 'ranking');
  const rankings = sections.filter(({ kind }) => kind === 'ranking');
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Site report: ${site}</title>
<style>${STYLE}</style>
</head>
<body>
<header>
<p class="quiet">Site report</p>
<h1>${home ? markup`<a href="${home}">${site}</a>` : site}</h1>
<p class="quiet">${counted(figures.records, 'URL')}, ${formatBytes(figures.bytes)}${when && `, crawled ${when} UTC`}</p>
</header>
<nav>${lists.map(tile)}</nav>
<main>
${caveats.length > 0 && markup`<aside>${caveats}</aside>`}
${figures.records > 0 && markup`<div class="charts">${chartsOf(figures)}</div>`}
${lists.filter(({ total, remarks }) => total > 0 || remarks.length > 0).map(write)}
<div class="rankings">${rankings.map(write)}</div>
</main>
<footer>Made by Dragline ${VERSION}.</footer>
</body>
</html>
`.source;
}
