// A page as Markdown, in three steps: copy what the page shows, find its main content, and write that.
import { detach } from '../detach.js';
import { isElement, type Document, type Element, type ParentNode } from '../html/dom.js';
import { findAll } from '../html/query.js';
import { assertSelector } from '../html/select.js';
import { MAX_BASE_CHARACTERS, parseUrl } from '../resolve.js';
import { writeBlocks } from './blocks.js';
import type { Box } from './box.js';
import { headingIdsIn } from './heading-ids.js';
import { InlineWriter, escape, escapeLineStart } from './inline.js';
import { findMainContent } from './main-content.js';
import { declarationsOf } from './page-kind.js';
import { ShownPage } from './shown.js';

export interface MarkdownSettings {
  /** Selectors for the main content. It is found as usual on a page where none matches. */
  content?: readonly string[];
  /** Selectors for what to leave out. */
  drop?: readonly string[];
}

function isWithin(element: Element, others: ReadonlySet<ParentNode>): boolean {
  for (let { parent } = element; parent; parent = parent.parent) if (others.has(parent)) return true;
  return false;
}

/** In the page's order, each once. */
const matchesOf = (document: Document, selectors: readonly string[] = []): Set<Element> =>
  new Set(selectors.length > 0 ? findAll(document, selectors.join(', ')) : []);

export class MarkdownWriter {
  /** A bad selector is a usage error. */
  constructor(private readonly settings: MarkdownSettings = {}) {
    for (const css of settings.content ?? []) assertSelector(css, '--content');
    for (const css of settings.drop ?? []) assertSelector(css, '--drop');
  }

  /** The document is left as it was. */
  write(document: Document, base: string, charset: string): { markdown: string; headingIds?: string[] } {
    let linksLeft = MAX_BASE_CHARACTERS / base.length;
    const inline = new InlineWriter((href) => (linksLeft-- > 0 ? parseUrl(href, base, charset) : undefined));
    const parts = this.contentOf(document).map((box) => ({ ids: headingIdsIn(box), ...writeBlocks(box, inline) }));
    const markdown = detach(parts.flatMap(({ blocks }) => blocks).join('\n\n'));
    const headingIds = parts.flatMap(({ ids, headings }) => headings.map((heading) => detach(ids.get(heading) ?? '')));
    return headingIds.some(Boolean) ? { markdown, headingIds } : { markdown };
  }

  private contentOf(document: Document): Box[] {
    const dropped = matchesOf(document, this.settings.drop);
    const chosen = matchesOf(document, this.settings.content);
    const page = new ShownPage(document, dropped);
    if (chosen.size > 0) {
      const outermost = [...chosen].filter((element) => !isWithin(element, chosen) && !isWithin(element, dropped));
      return outermost.flatMap((element) => page.copy(element) ?? []);
    }
    const html = document.children.find(isElement)!;
    const shown = page.copy(html);
    return shown ? [findMainContent(shown, declarationsOf(html))] : [];
  }
}

/** Plain text as one paragraph of Markdown, in which nothing is taken for syntax. */
export const paragraphOf = (text: string): string => escapeLineStart(escape(text).trim());
