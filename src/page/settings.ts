// What a crawl's options ask of reading.
import { type Settings, keepsNotes, keepsRoutes } from '../options/settings.js';
import type { ReadSettings } from './reading.js';

/** `hasOnPage` says that a program's handler will be given each page. */
export function readSettingsFor(settings: Settings, hasOnPage: boolean): ReadSettings {
  const { find, regex, ignoreCase, word, markdown, content, drop, select, each, meta, pdf, assets, robotsAgent } =
    settings;
  return {
    find: { patterns: find, regex, ignoreCase, word, in: settings.in },
    text: settings.text,
    markdown,
    content,
    drop,
    select,
    each,
    follow: settings.follow || [],
    meta,
    pdf,
    assets,
    unsafeLinks: settings.login !== undefined || settings.cookies !== undefined,
    hasHandler: hasOnPage,
    // Links' text nearly doubles the cost of reading a page, and an archive alone has no use for it.
    linkDetails: keepsNotes({ ...settings, warc: false }),
    anchors: settings.checkLinks,
    routes: keepsRoutes(settings),
    robotsAgent,
  };
}

/** Throws a usage error for a bad selector. Selectors run on other threads, but a mistake must be told before any work. */
export async function checkSelectors(settings: ReadSettings): Promise<void> {
  const { select = {}, follow = [], content = [], drop = [] } = settings;
  if (Object.keys(select).length + follow.length + content.length + drop.length === 0) return;
  const { treeFields } = await import('./formats/tree-fields.js');
  // `content` and `drop` also apply to Markdown that is made later from an archive.
  await treeFields({ ...settings, markdown: content.length + drop.length > 0 });
}
